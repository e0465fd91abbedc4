"""Packing what a station has been taught, for another to unpack."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from scanner_agent.backup import pack_format
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job
from scanner_agent.domain.types import TASKS
from scanner_agent.editing import classes
from scanner_agent.features import page_pairs
from scanner_agent.jobs import JobRunner
from scanner_agent.learning import boundary_model
from scanner_agent.station import OPERATOR
from scanner_agent.store import evidence, previews, uploads
from scanner_agent.store.extracts import THUMBNAIL
from scanner_agent.store.files import durably
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
from scanner_agent.wire.backups import MAX_PACK
from scanner_agent.workers import warn
from scanner_models.judge import Unavailable


def expected_size(store: Store) -> int:
    """Estimate a pack's size from the latest examples, which is quick however many there are."""
    return round(store.extracts.usual_reduced_page_size() * store.tallies.counts("examples").total())


def example_keys(store: Store) -> dict[int, str]:
    """A name for each page that was ever validated, by which any station knows it again."""
    keys: dict[int, str] = {}
    taken, copies = set[str](), Counter[str]()
    for page, source in store.pages.sources():
        key = source
        while key in taken:
            copies[source] += 1
            key = f"{source}#{copies[source]}"
        keys[page] = key
        taken.add(key)
    return keys


def pack(runner: JobRunner, job: Job) -> None:
    """The job that writes a pack.

    Its result counts the `classes`, `protocols` and `examples`, and the `bytes`.
    """
    store, path = runner.store, uploads.new_path(runner.store, job.id, "pack")
    while not runner.trainer.idle:  # it may still be reading an example's text
        runner.pause_for_others(0.05)
    with store.transaction():
        header, entries, keys = _header(store), _entries_to_pack(store), example_keys(store)
    held: dict[int, bool] = {}

    def records() -> Iterator[pack_format.Header | pack_format.Item]:
        yield header
        for entry in entries:
            if entry.page is None or entry.label is None:
                yield pack_format.Step(entry.task)
                continue
            if entry.page not in held:
                runner.pause_for_others()
                example = _example(store, entry.page, keys.get(entry.page))
                held[entry.page] = example is not None
                yield from filter(None, [example])
                if len(held) % 10 == 0:
                    store.jobs.update(job.id, done=len(held))
            if held[entry.page]:
                yield pack_format.Lesson(keys[entry.page], entry.label, entry.chance, entry.failed_audit)
        for key, one in boundary_model.to_pack(store):
            runner.pause_for_others()
            numbers = page_pairs.to_numbers(one.place)
            yield pack_format.Boundary(
                key, page_pairs.VERSION, numbers, one.starts, one.chance, one.failed_audit
            )

    with durably(path) as file:
        pack_format.write(file, records())
        size, examples = file.tell(), sum(held.values())
        if size > MAX_PACK or examples > pack_format.MAX_EXAMPLES:
            limits = f"{pack_format.MAX_EXAMPLES} examples and {MAX_PACK // 1024**3} GB"
            raise AgentError("limit", f"A pack may hold {limits} at most.")
    if examples < len(held):
        warn(store, job.id, f"Examples left out because their pages cannot be read: {len(held) - examples}.")
    result = {"classes": len(header.classes), "protocols": len(header.protocols)}
    store.jobs.update(job.id, done=len(held), result=result | {"examples": examples, "bytes": size})


def _packed_class_id(store: Store, class_id: int) -> int:
    """The id by which a pack refers to a class.

    A pack holds no removed class, so its successor stands for it.
    """
    return next(one.id for one in classes.lineage(store, class_id) if one.state != "removed")


def _header(store: Store) -> pack_format.Header:
    setup = store.setup
    first_names = {one.label: one.detail for one in store.log.where(kind="add", operator=OPERATOR)}
    every_class = {
        one.id: pack_format.Class(
            one.task,
            one.name,
            one.state,
            one.protocol,
            one.blurred,
            one.merged_into and _packed_class_id(store, one.merged_into),
            first_names.get(one.id),
        )
        for one in store.classes.where()
        if one.state != "removed"
    }
    settings = msgspec.convert(setup, pack_format.PackedSettings, from_attributes=True)
    return pack_format.Header(setup.preset, settings, setup.protocols, every_class)


def _entries_to_pack(store: Store) -> list[Entry]:
    """The validations that teach and are not forgotten, and the steps that close them."""
    remembered_from = {
        one: max(link.forgets_before for link in classes.lineage(store, one)) for one in store.classes.ids()
    }
    lessons = [lesson[0] for task in TASKS for lesson in store.log.lessons(task)]
    entries, open_tasks = [], set()
    for entry in store.log.where(id=lessons):
        if entry.label is not None and entry.id >= remembered_from[entry.label]:
            entry.label = _packed_class_id(store, entry.label)
            entries.append(entry)
            open_tasks.add(entry.task)
        elif entry.kind == "step" and entry.task in open_tasks:
            entries.append(entry)
            open_tasks.remove(entry.task)
    return entries


def _example(store: Store, page_id: int, key: str | None) -> pack_format.Example | None:
    """A page as an example in a pack. None if it has no key, or cannot be read."""
    page = store.pages.get(page_id)
    try:
        reduced = evidence.ensure_reduced_page(store, page)
    except Unavailable:
        return None
    if key is None:
        return None
    text = evidence.stored_text(store, page)
    thumbnail = previews.thumbnail(store, page) if store.extracts.get(page.id, THUMBNAIL) else None
    return pack_format.Example(
        key,
        page.file and Path(page.file).name,
        page.number,
        page.width,
        page.height,
        page.dpi,
        reduced,
        text,
        thumbnail,
    )
