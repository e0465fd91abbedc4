"""The second half of an erasure: a job that takes the erased pages out of every file of the state folder.

Each step can be taken again, and the note of what is to do goes last, so the next start ends a job that died.
"""

import glob
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Job
from scanner_agent.erase import reach
from scanner_agent.jobs import JobRunner
from scanner_agent.store import events, state_keys, uploads
from scanner_agent.store.erasure import Erasures
from scanner_agent.store.files import checksum, sync_folder, write_with_checksum
from scanner_agent.store.store import Store
from scanner_agent.wire.envelope import encode_error
from scanner_drivers.files import ImageError, isolated, suffix_of
from scanner_drivers.paths import printable

_WAIT_SECONDS = 0.05
_REBUILT = ".part"
"""What follows the original file's name in the name of a rebuilt one."""


def finish(runner: JobRunner, job: Job) -> None:
    store, erasures = runner.store, Erasures(runner.store.db)
    with store.transaction():
        if not (pending := store.get_state(state_keys.BEING_ERASED)):
            return
        _redact_messages(store, pending.words)
        store.set_state(state_keys.BEING_ERASED, pending := state_keys.Erasure(pending.paths))
    failures = []
    for path in sorted(pending.paths):
        try:
            _remove_from_file(store, path, runner.pause_for_others)
        except (ImageError, OSError) as error:
            failures.append(f"{path} still holds an erased page: {str(error).rstrip('.')}.")
    for file in reach.unaccountable_files(store):
        file.unlink()
    failures += _unlearn(runner)
    store.search.merge()
    erasures.rewrite_database()
    while not erasures.empty_journal():
        runner.pause_for_others(_WAIT_SECONDS)
    waiting = (one.args for one in store.jobs.where(state="queued"))
    uploads.drop_all_but(
        store, {name for args in waiting for name in args.get("uploads", [args.get("upload")])}
    )
    if failures:
        raise AgentError("failed", f"{' '.join(failures)} The next start of the daemon tries again.")
    with store.transaction():
        if store.get_state(state_keys.BEING_ERASED) == pending:  # or the job of a later erasure goes on
            store.set_state(state_keys.BEING_ERASED, None)


def _redact_messages(store: Store, words: set[str]) -> None:
    """Take titles, barcodes and file names out of notices, jobs and recorded replies."""
    if not words:
        return
    spellings = {one for word in words for one in (word, printable(word))}
    spellings |= {msgspec.json.encode(one).decode()[1:-1] for one in spellings}
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, spellings))})(?![^\W_])")

    def mentions(value: object) -> bool:
        return isinstance(value, str) and bool(pattern.search(value))

    for notice in store.notices.where():
        if mentions(notice.message):
            store.notices.delete(notice.id)
    for job in store.jobs.where(state=["done", "failed"]):
        if any(map(mentions, (job.message, *job.warnings, *job.args.values(), *job.result.values()))):
            job.message = "Its message named an erased page." if mentions(job.message) else job.message
            job.warnings = [one for one in job.warnings if not mentions(one)]
            job.args = {name: one for name, one in job.args.items() if not mentions(one)}
            job.result = {name: one for name, one in job.result.items() if not mentions(one)}
            store.jobs.save(job)
    gone = AgentError("conflict", "That request was carried out, but its reply named a page that is erased.")
    Erasures(store.db).replace_replies(mentions, lambda request: encode_error(request, gone)[0])
    store.db.changed(events.StatusChanged())


def _remove_from_file(store: Store, path: str, check: Callable[[], None]) -> None:
    """Delete a capture file, once the pages that stay in it have one of their own."""
    old = store.folder / path
    stem = old.stem.partition(_REBUILT)[0]
    if old.exists() and (staying := store.captures.where(path=path, pruned=False)):
        _rebuild(store, old, stem, staying, check)
    # An attempt that died may have left a part that no record names.
    parts = [file for dot in ("", ".") for file in old.parent.glob(f"{dot}{glob.escape(stem)}{_REBUILT}*")]
    for file in (old, *parts):
        if not store.captures.one(path=str(file.relative_to(store.folder)), pruned=False):
            file.unlink(missing_ok=True)
    if old.parent.is_dir():
        sync_folder(old.parent)


def _rebuild(store: Store, old: Path, stem: str, staying: list[Capture], check: Callable[[], None]) -> None:
    """Write a file of only these captures' pages, and once it is proved to show them, point them to it."""
    if checksum(old) != staying[0].sha256:
        raise ImageError("it is damaged, and other pages need it. Restore it from a backup")
    frames = sorted({one.frame for one in staying})
    with tempfile.TemporaryDirectory(dir=store.folder / "uploads") as scratch:
        part = Path(scratch, "part")
        isolated.write_part(old, frames, part, check)
        found = isolated.survey(part, check)
        places = dict(zip(frames, found, strict=False))
        sizes = ((one, places[one.frame]) for one in staying)
        if len(found) != len(frames) or any((a.width, a.height) != (b.width, b.height) for a, b in sizes):
            raise ImageError("its other pages could not be copied")
        new = old.with_name(f"{stem}{_REBUILT}{staying[0].sha256[:8]}{suffix_of(part)}")
        with part.open("rb") as source:
            sha256 = write_with_checksum(new, partial(shutil.copyfileobj, source))
    file = {"path": str(new.relative_to(store.folder)), "sha256": sha256, "size": new.stat().st_size}
    with store.transaction():
        for one in staying:
            store.captures.update(one.id, frame=places[one.frame].frame, bound=False, **file)
        # A page that was erased meanwhile is in the new file, which is then left to that erasure's job.
        pending = store.get_state(state_keys.BEING_ERASED)
        if pending and store.captures.one(path=file["path"], pruned=True):
            pending.paths.add(str(file["path"]))
            store.set_state(state_keys.BEING_ERASED, pending)


def _unlearn(runner: JobRunner) -> list[str]:
    """Wait for the trainer, which drops each model that has learnt a lost example. Returns its failures."""
    models = runner.trainer.models
    while not runner.trainer.idle:
        runner.pause_for_others(_WAIT_SECONDS)
    models.forget_pages()
    return list(models.failures.values())
