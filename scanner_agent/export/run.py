"""An export: a batch's files, each delivered once. The command line and the daemon both run this."""

import os
import posixpath
import tempfile
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.export.deliveries import page_difference
from scanner_agent.export.destinations import kind_of
from scanner_agent.export.destinations.base import Destination, ExportOrder, ReadyFile
from scanner_agent.export.folder import FileError
from scanner_agent.export.formats import FORMATS, KINDS
from scanner_agent.export.naming import volume_name
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item, State
from scanner_agent.export.sources import Sources
from scanner_agent.export.task import Task
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery, Plan, PlannedFile
from scanner_drivers.paths import path_text

_OPENCV_NO_MEMORY = -4
_POLL_SECONDS = 0.2
_WORKERS = min(len(os.sched_getaffinity(0)), 4)
"""How many files or pages are made at once. Each thread holds a page in memory."""


@contextmanager
def exporting(client: Client, target: Target, order: ExportOrder) -> Iterator["ExportRun"]:
    """Open a destination for an export."""
    over = threading.Event()

    def heartbeat() -> None:
        order.heartbeat()
        if over.is_set():
            raise AgentError("failed", "The export has ended.")

    try:
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scanner-agent-")))
            destination = stack.enter_context(kind_of(target).opened(client, target, order, scratch))
            # A document's thread waits for its pages, so those need threads of their own.
            pages, files = (stack.enter_context(ThreadPoolExecutor(_WORKERS)) for _ in range(2))
            stack.callback(over.set)
            yield ExportRun(
                client, destination, Sources(client, scratch, heartbeat), target, order, files, pages
            )
    except BrokenPipeError:
        raise
    except OSError as error:
        where = target.url or path_text(Path(target.path))
        raise AgentError("storage", f"Cannot deliver to {where}: {error.strerror or error}.") from None


@dataclass
class ExportRun:
    _client: Client
    _destination: Destination
    _sources: Sources
    _target: Target
    _order: ExportOrder
    _files: ThreadPoolExecutor
    _pages: ThreadPoolExecutor

    def __post_init__(self) -> None:
        self._format = self._target.format_for(self._client.status().preset)
        self._form = FORMATS[self._format]
        try:
            self._names = self._target.names(self._format)
        except ValueError as error:
            raise AgentError("invalid", f"Cannot export: {error}.") from None

    def run(self, name: str | None) -> Iterator[Item]:
        """Deliver the named batch, or all batches from the oldest on."""
        batches = self._client.batches(name).batches if name else list(self._client.all_batches())
        for batch in reversed(batches):
            yield from self.deliver(batch, self.plan(batch))

    def plan(self, batch: views.Batch) -> Plan:
        self._order.heartbeat()
        ask = partial(self._client.parcels, batch.name, self._target.id, self._format, self._order.automatic)
        plan = ask()
        if self._destination.adopt(batch, plan):
            plan = ask()
        # An automatic export comes back when a file is due. Any other waits for pages that are judged again.
        is_idle = False
        while not (self._order.automatic or is_idle) and any(one.due for one in plan.parcels):
            self._order.heartbeat()
            time.sleep(_POLL_SECONDS)
            is_idle, plan = self._client.status().idle, ask()
        # Access copies and ALTO that are there already must go on following their masters.
        principal, *extras = self._form.kinds
        kinds = {principal, *(kind for kind in extras if getattr(self._target, kind))}
        kinds |= {one.contents.kind for one in plan.deliveries}
        # A refused upload is tried again when somebody asks, or once its document has changed.
        holding = {one.upload.id for one in plan.parcels if one.upload and self._order.automatic}
        given_up = (one for one in plan.uploads if one.refusal or self._order.afresh)
        if refused := [one.id for one in given_up if one.id not in holding]:
            self._client.retire_deliveries(refused)
            plan = ask()
        if self._order.afresh:
            self._forget_missing_files(plan.deliveries)
            plan = ask()
        plan.parcels = [one for one in plan.parcels if one.contents.kind in kinds]
        if not self._form.by_document:
            _defer_renumbering(plan.parcels, self._waits)
        return plan

    def _forget_missing_files(self, deliveries: Sequence[Delivery]) -> None:
        """Take lost files out of the ledger first, so that `prune` trusts none even if the export fails."""
        for delivery in deliveries:
            self._order.heartbeat()
            trusted = not (delivery.changed or delivery.only_copy)
            if trusted and not self._destination.holds(delivery):
                self._client.retire_deliveries([delivery.id])

    def _waits(self, planned: PlannedFile) -> bool:
        forced = (planned.overdue or self._order.include_waiting) and planned.contents.parts
        return bool(planned.waits and (planned.unsettled or not forced))

    @property
    def _sends_changes(self) -> bool:
        return self._order.again or self._order.afresh or self._destination.takes_corrections

    def deliver(self, batch: views.Batch, plan: Plan) -> Iterator[Item]:
        try:
            self._destination.begin(batch, plan)
        except FileError as error:
            yield Item("failed", "sidecar", batch.name, None, [], str(error))
            return
        claimed = {delivery for planned in plan.parcels for delivery in planned.replaces}
        unwanted = (one for one in plan.deliveries if one.changed and one.id not in claimed)
        withdrawals = (item for delivery in unwanted for item in self._withdraw(batch, delivery))
        if self._destination.takes_corrections:
            yield from withdrawals  # first, since a new document may have the serial number of one of them
        yield from self._send_all(batch, plan)
        yield from withdrawals
        yield from self._destination.finish(batch, plan)

    def _withdraw(self, batch: views.Batch, delivery: Delivery) -> Iterator[Item]:
        """Remove a file that the batch calls for no more. While it is there, it stays in the ledger."""
        self._order.heartbeat()
        may_go = self._sends_changes and not (self._order.automatic and delivery.due)
        try:
            is_removed = may_go and self._destination.withdraw(delivery)
        except FileError as error:
            yield self._uncorrected(batch, delivery.contents, delivery, error)
            return
        if is_removed or not self._order.afresh:
            state: State = "removed" if is_removed else "changed"
            yield Item.of(state, batch, delivery.contents, delivery.file, delivery.changed)

    def _uncorrected(self, batch: views.Batch, contents: Contents, old: Delivery, error: FileError) -> Item:
        """Report a correction that failed.

        In an automatic export that is no failure: the file stays in the outbox.
        """
        if self._order.automatic:
            return Item.of("changed", batch, contents, old.file, str(error))
        return Item.of("failed", batch, contents, None, str(error))

    def _send_all(self, batch: views.Batch, plan: Plan) -> Iterator[Item]:
        earlier = {one.id: one for one in plan.deliveries}
        steps: list[Item | list[PlannedFile]] = []
        # Renumbered masters take one another's names, so none is removed until all are staged.
        together: list[PlannedFile] = []
        for planned in plan.parcels:
            if item := self._held(batch, planned, earlier) or self._correct(batch, planned, earlier):
                steps.append(item)
            elif planned.contents.kind == "master" and planned.replaces:
                together.append(planned)
            else:
                steps.append([planned])
        steps.append(together)

        going = [planned for step in steps if isinstance(step, list) for planned in step]
        # They are imported here, since OpenCV breaks if two threads import it at once.
        kinds = {planned.contents.kind for planned in going}
        self._renderers = {kind: import_module(f"{__package__}.{KINDS[kind].module}") for kind in kinds}
        total, done = (
            sum(len((one.contents.whole or one.contents).parts) for one in going),
            set[tuple[str, int]](),
        )
        with self._order.progress(f"Exporting {batch.name}", total) as show:

            def count(planned: PlannedFile, *pages: int) -> None:
                done.update((planned.contents.kind, page) for page in pages)
                show(len(done))

            def stage(planned: PlannedFile) -> ReadyFile:
                ready = self._stage(batch, plan, planned, partial(count, planned))
                count(planned, *planned.contents.pages)
                return ready

            staging = _in_advance(self._files.submit(stage, planned) for planned in going)
            for step in steps:
                if isinstance(step, Item):
                    yield step
                else:
                    yield from self._send(batch, step, list(islice(staging, len(step))), earlier)

    def _held(self, batch: views.Batch, planned: PlannedFile, earlier: dict[int, Delivery]) -> Item | None:
        """The report of a file that does not go now, or None if it goes."""
        order, contents = self._order, planned.contents
        old = next((earlier[one] for one in planned.replaces if one in earlier), None)
        if old and planned.state == "delivered" and not (order.afresh or self._gains_text(planned, old)):
            return Item.of("earlier", batch, contents, old.file, sha256=old.sha256)
        if old and not self._sends_changes:
            own = set(old.contents.pages) & set(contents.pages)
            why = old.changed if own else f"{self._sources.name(contents.parts[0])} now has its number"
            return Item.of("changed", batch, contents, old.file, why)
        if planned.upload:
            return Item.of("waiting", batch, contents, None, planned.upload.refusal or "it is on its way")
        if self._waits(planned):
            return Item.of("waiting", batch, contents, None, planned.waits)
        if planned.pruned and planned.state != "changed":
            return Item.of("pruned", batch, contents, None, "the captures were pruned")
        return None

    def _gains_text(self, planned: PlannedFile, old: Delivery) -> bool:
        return self._order.again and old.contents.lacks_text and self._target.text and not planned.pruned

    def _replaced(self, planned: PlannedFile) -> list[int]:
        """The deliveries that a file replaces.

        Where they are corrected in place, one cut in two lives on as its first part.
        """
        return planned.inherits if self._destination.takes_corrections else planned.replaces

    def _correct(self, batch: views.Batch, planned: PlannedFile, earlier: dict[int, Delivery]) -> Item | None:
        """Correct a delivered document in place. Returns None if a file must be sent."""
        if not (old := [earlier[one] for one in planned.inherits]):
            return None
        needs_file = bool(page_difference(old[0].contents, planned)) or self._gains_text(planned, old[0])
        try:
            return self._destination.correct(batch, planned, old, needs_file)
        except FileError as error:
            return self._uncorrected(batch, planned.contents, old[0], error)

    def _send(
        self,
        batch: views.Batch,
        files: Sequence[PlannedFile],
        staging: Sequence[Future[ReadyFile]],
        earlier: dict[int, Delivery],
    ) -> Iterator[Item]:
        """Send files once all of them are staged. If one cannot be, none goes."""
        old = {one: earlier[one] for planned in files for one in self._replaced(planned) if one in earlier}
        try:
            yield from self._destination.send(batch, [job.result() for job in staging], list(old.values()))
        except FileError as error:
            for job in staging:
                if not (job.cancel() or job.exception()):
                    self._destination.drop(job.result().staged)
            for planned in files:
                yield Item.of("failed", batch, planned.contents, None, str(error))
        else:
            for delivery in old:
                del earlier[delivery]

    def _stage(
        self, batch: views.Batch, plan: Plan, planned: PlannedFile, on_page: Callable[[int], None]
    ) -> ReadyFile:
        self._sources.heartbeat()
        kind, capture = KINDS[planned.contents.kind], self._sources.capture(planned.contents.parts[0])
        name, own_suffix = self._names.name(batch, planned), Path(capture.path).suffix
        if planned.divided and not self._form.by_document and own_suffix != ".pdf":
            own_suffix = ".tif"
        if planned.title and not (planned.contents.title or self._target.template):
            name = volume_name(batch, planned.contents.number, len(plan.parcels))
        place = ""
        if planned.contents.kind != self._form.kinds[0]:
            place = f"-{capture.frame + 1:04}" if planned.shared else ""
            place += planned.contents.letter
        name += place
        shown = replace(planned.contents, kind="access" if self._target.access else "master")
        image = self._names.name(batch, replace(planned, contents=shown))
        image += f"{place}{KINDS['access'].suffix}" if self._target.access else own_suffix
        to_image = posixpath.relpath(f"/{image}", posixpath.dirname(f"/{name}"))

        task = Task(planned, self._target, self._sources, self._pages, on_page, to_image)
        if planned.waits:
            task.remark(f"sent though {planned.waits}")
        try:
            staged = self._destination.stage(self._renderers[planned.contents.kind].render(task))
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "code", None) == _OPENCV_NO_MEMORY:
                where = self._sources.name(planned.contents.parts[0])
                raise FileError(f"there is not enough memory to make the file of {where}") from None
            raise
        contents = replace(
            planned.contents,
            own_pages=True,
            lacks_text=task.lacks_text,
            languages=planned.contents.languages if task.has_read else None,
            left_behind=task.left_behind,
        )
        return ReadyFile(planned, contents, name + (kind.suffix or own_suffix), staged, task.remarks)


def _defer_renumbering(files: Sequence[PlannedFile], waits: Callable[[PlannedFile], bool]) -> None:
    """Hold all renumbered masters if one waits, since another would take its name."""
    changed = [one for one in files if one.state == "changed"]
    claims = Counter(delivery for one in changed for delivery in one.replaces)
    for planned in changed:
        if waits(planned) and any(claims[delivery] > 1 for delivery in planned.replaces):
            for other in changed:
                other.waits, other.unsettled = other.waits or planned.waits, True
            return


def _in_advance(jobs: Iterator[Future[ReadyFile]]) -> Iterator[Future[ReadyFile]]:
    """Start enough jobs ahead of the one that is asked for to keep all workers busy."""
    started = deque(islice(jobs, 2 * _WORKERS))
    while started:
        started.extend(islice(jobs, 1))
        yield started.popleft()
