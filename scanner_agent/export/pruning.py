"""Deleting captures, on proof that all they hold was delivered, and once learning can do without them."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch, Job
from scanner_agent.editing import batches
from scanner_agent.export import deliveries
from scanner_agent.export.formats import FORMATS, Format
from scanner_agent.export.off_limits import off_limits
from scanner_agent.export.options import ExportOptions, Target
from scanner_agent.export.plan import BatchPlanner, name_of
from scanner_agent.jobs import JobRunner
from scanner_agent.learning import models
from scanner_agent.store import disk_space, evidence, state_keys
from scanner_agent.store.extracts import REDUCED_PAGE, TEXT
from scanner_agent.store.ledger import CaptureRow, Ledger
from scanner_agent.store.store import Store
from scanner_agent.wire import destinations
from scanner_agent.wire.exports import Delivery, Prune
from scanner_agent.workers import queue_job, warn
from scanner_drivers.files import ImageError, isolated
from scanner_models.judge import Unavailable

_DAY = 24 * 3600
_ONCE_READ_AS_ONE_PAGE = (".gif", ".png", ".webp", ".avif", ".pbm", ".pgm", ".ppm")
"""Release 0.1 imported only the first picture of these files."""
_UNSETTLED = ("review", "captured", "matching", "unpaired")


class _NotPrunable(Exception):
    """Raised when none of a batch may be pruned. The message says why."""


class _File(NamedTuple):
    path: str
    size: int
    pages: list[int]


def queue_prune(store: Store, operator: str, request: Prune, options: ExportOptions) -> int:
    if request.batch:
        batches.find(store, request.batch)
    disk_space.release_reserve(store.folder)
    return queue_job(store, "prune", operator, request=request, destinations=options.destinations)


def candidates(store: Store, name: str | None, left_out: bool) -> list[Batch]:
    if name:
        return [batches.find(store, name)]
    return store.batches.where(id=Ledger(store).batches_with_captures(left_out=left_out))


def in_need_of_proof(store: Store, name: str | None, left_out: bool, days: float) -> list[Batch]:
    """The candidates and the batches that share a file with them, unless it is too early for those."""
    own = [batch.id for batch in candidates(store, name, left_out)]
    others = [other for batch in own for other in Ledger(store).batches_sharing_files(batch)]
    return [batch for batch in store.batches.where(id=own + others) if not too_early(store, batch, days)]


def too_early(store: Store, batch: Batch, days: float) -> str | None:
    """The reasons to keep a batch that need no look at its files."""
    if not batch.is_over:
        return "it is not finished"
    times = [one.time for one in Ledger(store).standing(batch.id, None) if one.contents.parts]
    if max(times, default=0) > time.time() - days * _DAY:
        return f"it was delivered less than {days:g} days ago"
    return None


def prune(runner: JobRunner, job: Job) -> None:
    """The job that prunes batches. Its result counts the `batches`, `files` and `bytes`."""
    store = runner.store
    request = msgspec.convert(job.args["request"], Prune)
    targets = msgspec.convert(job.args.get("destinations", {}), dict[str, Target])
    _delete_marked(store)
    totals = Counter({"batches": 0, "files": 0, "bytes": 0})
    for batch in candidates(store, request.batch, request.left_out):
        runner.pause_for_others()
        pruning = _Pruning(store, batch.id, request, targets, partial(runner.pause_for_others, 0))
        try:
            pruning.run()
        except _NotPrunable as why:
            warn(store, job.id, f"Batch {batch.name} is kept: {why}.")
        if remarks := list(dict.fromkeys(pruning.remarks)):
            warn(store, job.id, f"Batch {batch.name} is kept in part: {'; '.join(remarks[:3])}.")
        gone = pruning.gone
        totals.update(batches=int(bool(gone)), files=len(gone), bytes=sum(file.size for file in gone))
        store.jobs.update(job.id, done=totals["files"], result=dict(totals))
    if store.setup.by_document and not request.dry_run:
        Ledger(store).drop_pruned_letters()
    store.jobs.update(job.id, result=dict(totals))


class _Pruning:
    """Prunes one batch."""

    def __init__(
        self,
        store: Store,
        batch: int,
        request: Prune,
        targets: dict[str, Target],
        heartbeat: Callable[[], None],
    ) -> None:
        self._store, self._batch, self._request, self._heartbeat = store, batch, request, heartbeat
        self._options = ExportOptions(targets)
        self._targets = {one.id: (name, one) for name, one in targets.items()}
        self._proofs = {(one.batch, one.destination, one.kind): one for one in request.proofs}
        self._pictures_in = cache(partial(_count_pictures, store.folder, heartbeat))
        self.gone: list[_File] = []
        self.remarks: list[str] = []

    def run(self) -> None:
        store = self._store
        for batch in store.batches.where(id=[self._batch, *Ledger(store).batches_sharing_files(self._batch)]):
            if not too_early(store, batch, self._request.days):
                self._look_in_configured_destinations(batch)
        waiting = self._prunable()
        if self._request.dry_run:
            self.gone = waiting
            return
        # The groups start small, so that on a full disk each makes room for the reduced pages of the next.
        while waiting:
            size = 1 + 3 * len(self.gone)
            group, waiting = waiting[:size], waiting[size:]
            for page in (page for file in group for page in file.pages):
                self._heartbeat()
                _keep_for_learning(store, store.pages.get(page))
            # That took time, so check again, in the transaction that marks the files.
            with store.transaction():
                still = {file.path for file in self._prunable()}
                self.gone += _mark(store, [file for file in group if file.path in still])
            _delete_marked(store)

    def _look_in_configured_destinations(self, batch: Batch) -> None:
        """Check a batch's files in the configured destinations, unless the client found them all.

        Only the daemon knows which destinations are a consumer's.
        """

        def is_proved(one: Delivery) -> bool:
            proof = self._proofs.get((batch.name, one.destination, one.contents.kind))
            return bool(proof and not proof.fault)

        sent = [one for one in deliveries.listing(self._store, batch.id, None) if not is_proved(one)]
        paths = {key: Path(one.path) for key, (_, one) in self._targets.items() if one.path}
        consumers = [key for key, (_, one) in self._targets.items() if one.consumer]
        found = destinations.prove(
            batch.name, sent, paths.get, (), off_limits(self._store), self._heartbeat, consumers
        )
        self._proofs |= {(one.batch, one.destination, one.kind): one for one in found}

    def _prunable(self) -> list[_File]:
        """The batch's files that no page needs, in this batch or in any other."""
        planner = BatchPlanner(self._store, self._batch)
        needed = self._needed(planner, self._proved(planner))
        self.remarks = [why for why in needed.values() if why]
        own = {one.path: one for one in planner.held if not (one.pruned or one.path in needed)}
        rows = list(planner.held)
        for batch in Ledger(self._store).batches_sharing_files(self._batch):
            other = BatchPlanner(self._store, batch)
            rows += other.held
            try:
                theirs = set(self._needed(other, self._proved(other)))
            except _NotPrunable:
                theirs = {one.path for one in other.held}
            for path in sorted(theirs & own.keys()):
                self.remarks.append(
                    f"batch {other.batch.name} still needs the file of {name_of(own.pop(path))}"
                )
        pages = defaultdict(list)
        for one in rows:
            pages[one.path].append(one.page)
        return [_File(path, one.size, pages[path]) for path, one in own.items()]

    def _proved(self, planner: BatchPlanner) -> list[Delivery]:
        """The deliveries that were found to hold the whole batch as it is now, or raise _NotPrunable."""
        store = self._store
        if why := too_early(store, planner.batch, self._request.days):
            raise _NotPrunable(why)
        # A PDF is lossy and has no blanks, so it stands in for the captures only in a mailroom.
        forms = [form for form in FORMATS.values() if planner.mail or not form.by_document]
        places = sorted({place for place, _ in Ledger(store).kinds_sent(planner.batch.id)})
        copies = [copy for place in places for form in forms if (copy := self._copy(planner, place, form))]
        if not _covers_batch(planner, copies):
            raise _NotPrunable(
                f"no destination has had all its {'files' if planner.mail else 'masters'} as they are now"
            )
        doubts = [self._doubt(planner.batch, copy) for copy in copies]
        sound = [copy for copy, doubt in zip(copies, doubts, strict=True) if not doubt]
        if not _covers_batch(planner, sound):
            raise _NotPrunable(next(filter(None, doubts)))
        for place, (name, target) in self._targets.items():
            form = FORMATS[target.format_for(store.setup.preset)]
            if target.automatic and self._copy(planner, place, form) is None:
                raise _NotPrunable(f"{name} has not had all of it as it is now")
        return [delivery for copy in sound for delivery in copy]

    def _copy(self, planner: BatchPlanner, destination: str, form: Format) -> list[Delivery] | None:
        """The files that a destination has had, if they are all that it takes of the batch as it is now."""
        files = [
            one for one in planner.files(form) if one.contents.kind == form.kinds[0] and one.contents.parts
        ]
        plan = deliveries.plan(self._store, planner, destination, form, files, self._options)
        files = plan.parcels
        if any(one.state != "delivered" and not (one.pruned and one.state == "new") for one in files):
            return None
        current = {delivery for one in files for delivery in one.replaces}
        return [one for one in plan.deliveries if one.id in current]

    def _doubt(self, batch: Batch, copy: Sequence[Delivery]) -> str | None:
        """Why these files of one destination do not prove the delivery. None if they do."""
        if all(one.remote_id for one in copy):
            return None  # a server's delivery stands in the ledger only once its task has succeeded
        if untaken := next((one for one in copy if one.untaken), None):
            return f"{untaken.file} has not been taken by its consumer"
        kind = copy[0].contents.kind
        proof = self._proofs.get((batch.name, copy[0].destination, kind))
        if proof and proof.fault:
            advice = "`export --afresh` sends it again"
            if kind == "pdf":
                advice = f"if no consumer took it, {advice}; a consumer's folder needs `consumer = true`"
            return f"{proof.fault} is missing or altered in its destination; {advice}"
        if not (proof and all(one.id <= proof.newest for one in copy)):
            return "its files could not be checked in their destination; name it with `prune --check FOLDER`"
        return None

    def _needed(self, planner: BatchPlanner, sent: Sequence[Delivery]) -> dict[str, str | None]:
        """The files that a page of this batch still needs, each with a reason if the operator should hear it.

        A document with a page that still waits for the operator is kept whole, as is the one before a
        doubtful place: either may have to be sent again.
        """
        whole = {one.sha256 for one in sent}
        holders = defaultdict(list)
        for delivery in sent:
            for part in delivery.contents.parts:
                holders[part.capture].append(delivery.contents)
        rows = [one for one in planner.held if not one.pruned]
        before_doubts = {one.previous for one in rows if one.doubtful}
        waiting = [
            one for one in rows if one.state in _UNSETTLED or one.refeed_reason or one.page in before_doubts
        ]
        documents = {one.document for one in waiting if planner.mail} - {None}
        needed: dict[str, str | None] = dict.fromkeys(
            one.path for one in waiting + [one for one in rows if one.document in documents]
        )

        left_out = self._request.left_out
        for one in rows:
            held_by = holders[one.capture]
            if one.sha256 in whole or one.path in needed:
                continue
            if one.capture != one.master and one.document and not _was_asked_for(self._store, one):
                needed[one.path] = f"{name_of(one)} has a second capture that may show another sheet"
            elif one.path.endswith(_ONCE_READ_AS_ONE_PAGE) and self._pictures_in(one.path) > one.frames:
                needed[one.path] = f"{one.path} holds pictures after {name_of(one)} that were never imported"
            elif held_by and one.path.endswith(".pdf") and not any(file.own_pages for file in held_by):
                again = "`export --afresh` sends its own pages"
                needed[one.path] = f"only a picture of the PDF of {name_of(one)} was delivered, and {again}"
            elif held_by and not left_out and all(file.left_behind for file in held_by):
                needed[one.path] = f"the file of {name_of(one)} holds more than was delivered"
            elif not held_by and one.capture == one.master and one.document and not one.blank:
                needed[one.path] = f"{name_of(one)} was never delivered"
            elif not (held_by or left_out):
                needed[one.path] = None
        return needed


def _count_pictures(folder: Path, heartbeat: Callable[[], None], path: str) -> float:
    """How many pictures a file holds. Infinite if it cannot be read, since it may then hold any number."""
    heartbeat()
    try:
        return len(isolated.page_frames(folder / path))
    except ImageError:
        return math.inf if (folder / path).exists() else 0


def _covers_batch(planner: BatchPlanner, copies: Sequence[Sequence[Delivery]]) -> bool:
    """Whether these hold the whole batch. Destinations that take only some classes may do so between them."""
    sent = {page for copy in copies for one in copy for page in one.contents.pages}
    documents = planner.files(FORMATS["pdf"]) if planner.mail else []
    return bool(copies) and all(one.pruned or sent.issuperset(one.contents.pages) for one in documents)


def _was_asked_for(store: Store, held: CaptureRow) -> bool:
    """Whether a capture and its page's master are known to show one sheet, since a person had it rescanned.

    The station asked for the sheet and recognised it, or the operator said `page master` or `page same`.
    The first release also joined watched files by likeness, and nothing is sure of a page that has one.
    """
    chosen, _ = store.pages.get(held.page).manual.master or (None, None)

    def is_vouched_for(one: Capture) -> bool:
        if not one.job:
            return any(
                other.page != one.page for other in store.captures.where(path=one.path, frame=one.frame)
            )
        return not one.doubtful or one.id == chosen or one.id not in (held.capture, held.master)

    return all(map(is_vouched_for, store.captures.where(page=held.page)[1:]))


def _may_teach(store: Store, page: Page) -> bool:
    """Whether a page is an example, was one, or is about to be."""
    return page.derived.state == "audit" or bool(store.log.one(page=page.id, kind="validation"))


def _keep_for_learning(store: Store, page: Page) -> None:
    """Store what an example needs to be learnt without its captures: its reduced page and, if
    used, its text.
    """
    if not _may_teach(store, page):
        return
    features = evidence.page_features(store, page)
    if not store.extracts.get(page.id, REDUCED_PAGE):
        try:
            evidence.keep(store, page, features, features.digest.to_bytes())
        except Unavailable:
            return
    if page.derived.learnable and TEXT in models.stages(store.setup, "content"):
        evidence.Stored(store, page.id).has(TEXT)


def _mark(store: Store, files: list[_File]) -> list[_File]:
    """Set as pruned the files that learning can do without, and note them for deletion."""

    def spared(page: int) -> bool:
        return REDUCED_PAGE in store.extracts.names(page) or not _may_teach(store, store.pages.get(page))

    files = [file for file in files if all(map(spared, file.pages))]
    for file in files:
        store.captures.mark_pruned(file.pages, file.path)
    store.set_state(state_keys.BEING_PRUNED, [file.path for file in files])
    return files


def _delete_marked(store: Store) -> None:
    """Delete the files that are marked as pruned.

    The mark comes first, so that no record names a file that is gone. After a crash, the next prune finishes
    this.
    """
    for path in store.get_state(state_keys.BEING_PRUNED) or []:
        (store.folder / path).unlink(missing_ok=True)
    store.set_state(state_keys.BEING_PRUNED, None)
