"""An export: a batch's files, each delivered once. The command line and the daemon both run this."""

import os
import posixpath
import tempfile
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.export import folder as folders
from scanner_agent.export.folder import FileError, Folder, NameTaken, Staged
from scanner_agent.export.formats import FORMATS, KINDS
from scanner_agent.export.naming import volume_name
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item, State
from scanner_agent.export.sidecars import Layout, Sidecars
from scanner_agent.export.sources import Sources
from scanner_agent.export.task import Task
from scanner_agent.wire import destinations, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery, Plan, PlannedFile
from scanner_drivers.paths import path_text

_LOCK_SECONDS = 600.0
_NAME_TRIES = 1000
_OPENCV_NO_MEMORY = -4
_WORKERS = min(len(os.sched_getaffinity(0)), 4)
"""Each holds a page in memory, and perhaps runs a Tesseract."""

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class ExportOrder:
    again: bool = False
    """Also send what has changed since its delivery."""
    afresh: bool = False
    """Send everything, as if the destination had had nothing."""
    include_waiting: bool = False
    automatic: bool = False
    """Nobody asked, so only what is finished goes, and another export is not waited for."""
    heartbeat: Callable[[], None] = field(default=lambda: None)
    """Called often, from any thread. It may raise, to stop the export."""
    configured: bool = False
    """The configuration names the folder, so its path need not be remembered for a prune."""
    progress: Progress = field(default=lambda what, total: nullcontext(lambda done: None))
    """Opens a progress bar for a batch, which counts pages."""


class _Ready(NamedTuple):
    contents: Contents
    name: str
    staged: Staged
    remarks: list[str]


@contextmanager
def exporting(client: Client, target: Target, order: ExportOrder) -> Iterator["ExportRun"]:
    """The folder must exist: one that is missing may be a share that is not mounted."""
    lock_timeout, over = 0 if order.automatic else _LOCK_SECONDS, threading.Event()

    def heartbeat() -> None:
        order.heartbeat()
        if over.is_set():
            raise AgentError("failed", "The export has ended.")

    try:
        with ExitStack() as stack:
            folder = stack.enter_context(
                folders.opened(client, Path(target.path), lock_timeout, order.heartbeat)
            )
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scanner-agent-")))
            # A document's thread waits for its pages, so those need threads of their own.
            pages, files = (stack.enter_context(ThreadPoolExecutor(_WORKERS)) for _ in range(2))
            stack.callback(over.set)
            if not order.configured:
                destinations.remember(target.path)
            yield ExportRun(client, folder, Sources(client, scratch, heartbeat), target, order, files, pages)
    except BrokenPipeError:
        raise
    except OSError as error:
        where = path_text(Path(target.path))
        raise AgentError("storage", f"Cannot deliver to {where}: {error.strerror or error}.") from None


@dataclass
class ExportRun:
    _client: Client
    _folder: Folder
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
        """A batch, or all from the oldest on."""
        batches = self._client.batches(name).batches if name else list(self._client.all_batches())
        for batch in reversed(batches):
            yield from self.deliver(batch, self.plan(batch))

    def plan(self, batch: views.Batch) -> Plan:
        self._order.heartbeat()
        ask = partial(self._client.parcels, batch.name, self._folder.id, self._format, self._order.automatic)
        plan = ask()
        # Access copies and ALTO that are there already must go on following their masters.
        principal, *extras = self._form.kinds
        kinds = {principal, *(kind for kind in extras if getattr(self._target, kind))}
        kinds |= {one.contents.kind for one in plan.deliveries}
        if self._order.afresh:
            self._forget_missing_files(plan.deliveries)
            plan = ask()
        plan.parcels = [one for one in plan.parcels if one.contents.kind in kinds]
        if not self._form.by_document:
            _defer_renumbering(plan.parcels, self._waits)
        return plan

    def _forget_missing_files(self, deliveries: Sequence[Delivery]) -> None:
        """Before anything can fail, so that `prune` trusts none of them and any later export sends them."""
        for delivery in deliveries:
            self._order.heartbeat()
            trusted = not (delivery.changed or delivery.only_copy)
            if trusted and not self._folder.holds(delivery.file, delivery.sha256):
                self._client.retire_deliveries([delivery.id])

    def _waits(self, planned: PlannedFile) -> bool:
        forced = (planned.overdue or self._order.include_waiting) and planned.contents.parts
        return bool(planned.waits and (planned.unsettled or not forced))

    def deliver(self, batch: views.Batch, plan: Plan) -> Iterator[Item]:
        target, order = self._target, self._order
        layout = Layout.of(
            self._names.sidecar_prefix(batch), plan.deliveries, bag=target.bag, mets=target.mets
        )
        try:
            for delivery in layout.strays(plan.deliveries):
                self._folder.move(delivery, layout.place(delivery.file))
                delivery.file = layout.place(delivery.file)
        except FileError as error:
            yield Item("failed", "sidecar", batch.name, None, [], f"it cannot become a bag, as {error}")
            return
        yield from self._send_all(batch, plan, layout)

        claimed = {delivery for planned in plan.parcels for delivery in planned.replaces}
        for delivery in plan.deliveries:
            if delivery.changed and delivery.id not in claimed:
                yield from self._withdraw(batch, delivery)
        if not self._form.by_document and (plan.parcels or plan.deliveries):
            is_as_planned = all(one.state == "delivered" for one in plan.parcels) and not (
                order.again or order.afresh
            )
            sent = plan.deliveries if is_as_planned else None
            sidecars = Sidecars(self._client, self._folder, batch, layout, sent)
            yield from sidecars.deliver(plan.revision, afresh=order.afresh)

    def _withdraw(self, batch: views.Batch, delivery: Delivery) -> Iterator[Item]:
        """Remove a file whose pages are now left out. While it lies there, it stays in the ledger."""
        folder, name = self._folder, delivery.file
        if not (self._order.again or self._order.afresh):
            yield _item("changed", batch, delivery.contents, name, delivery.changed)
        elif folder.exists(name) and not folder.is_spare(delivery):
            why = "is the only copy of a pruned capture" if delivery.only_copy else "was altered there"
            advice = "so it is left alone; move it away, and export again"
            yield _item(
                "failed", batch, delivery.contents, name, f"{name} is out of date, but {why}, {advice}"
            )
        elif folder.take_back(delivery):
            yield _item("removed", batch, delivery.contents, name, delivery.changed)

    def _send_all(self, batch: views.Batch, plan: Plan, layout: Layout) -> Iterator[Item]:
        earlier = {one.id: one for one in plan.deliveries}
        steps: list[Item | list[PlannedFile]] = []
        # Renumbered masters take one another's names, so none is removed until all are staged.
        together: list[PlannedFile] = []
        for planned in plan.parcels:
            if item := self._held(batch, planned, earlier):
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
        total, done = sum(len(planned.contents.parts) for planned in going), set[tuple[str, int]]()
        with self._order.progress(f"Exporting {batch.name}", total) as show:

            def count(planned: PlannedFile, *pages: int) -> None:
                done.update((planned.contents.kind, page) for page in pages)
                show(len(done))

            def stage(planned: PlannedFile) -> _Ready:
                ready = self._stage(batch, plan, layout, planned, partial(count, planned))
                count(planned, *_pages(planned.contents))
                return ready

            staging = _in_advance(self._files.submit(stage, planned) for planned in going)
            for step in steps:
                if isinstance(step, Item):
                    yield step
                else:
                    yield from self._send(batch, step, list(islice(staging, len(step))), earlier)

    def _held(self, batch: views.Batch, planned: PlannedFile, earlier: dict[int, Delivery]) -> Item | None:
        """Why a parcel does not go now, if it does not."""
        order, contents = self._order, planned.contents
        old = next((earlier[one] for one in planned.replaces if one in earlier), None)
        gains_text = old and old.contents.lacks_text and self._target.text and not planned.pruned
        if old and planned.state == "delivered" and not (order.afresh or (order.again and gains_text)):
            return Item("earlier", contents.kind, batch.name, old.file, _pages(contents), sha256=old.sha256)
        if old and not (order.again or order.afresh):
            own = set(_pages(old.contents)) & set(_pages(contents))
            why = old.changed if own else f"{self._sources.name(contents.parts[0])} now has its number"
            return _item("changed", batch, contents, old.file, why)
        if self._waits(planned):
            return _item("waiting", batch, contents, None, planned.waits)
        if planned.pruned and planned.state != "changed":
            return _item("pruned", batch, contents, None, "the captures were pruned")
        return None

    def _send(
        self,
        batch: views.Batch,
        parcels: Sequence[PlannedFile],
        staging: Sequence[Future[_Ready]],
        earlier: dict[int, Delivery],
    ) -> Iterator[Item]:
        """Once all are staged, take back what they replace, and publish. If one cannot be, none goes."""
        old = {one: earlier[one] for planned in parcels for one in planned.replaces if one in earlier}
        try:
            for job in staging:
                self._require_free(job.result(), old)
            for delivery in old.values():
                self._folder.take_back(earlier.pop(delivery.id))
        except FileError as error:
            for job in staging:
                if not (job.cancel() or job.exception()):
                    self._folder.drop(job.result().staged)
            for planned in parcels:
                yield _item("failed", batch, planned.contents, None, str(error))
            return
        for job in staging:
            yield self._publish(batch, job.result())

    def _stage(
        self,
        batch: views.Batch,
        plan: Plan,
        layout: Layout,
        planned: PlannedFile,
        on_page: Callable[[int], None],
    ) -> _Ready:
        self._sources.heartbeat()
        kind, capture = KINDS[planned.contents.kind], self._sources.capture(planned.contents.parts[0])
        name, own_suffix = self._names.name(batch, planned), Path(capture.path).suffix
        if planned.divided and not self._form.by_document and own_suffix != ".pdf":
            own_suffix = ".tif"
        if planned.title and not self._target.template:
            name = volume_name(batch, planned.contents.number, len(plan.parcels))
        if planned.shared and planned.contents.kind != self._form.kinds[0]:
            name += f"-{capture.frame + 1:04}"
        master = self._names.name(batch, replace(planned, contents=replace(planned.contents, kind="master")))
        to_master = posixpath.relpath(f"/{master}{own_suffix}", posixpath.dirname(f"/{name}"))

        task = Task(planned, self._target, self._sources, self._pages, on_page, to_master)
        if planned.waits:
            task.remark(f"sent though {planned.waits}")
        try:
            staged = self._folder.stage(self._renderers[planned.contents.kind].render(task))
        except Exception as error:
            if isinstance(error, MemoryError) or getattr(error, "code", None) == _OPENCV_NO_MEMORY:
                where = self._sources.name(planned.contents.parts[0])
                raise FileError(f"there is not enough memory to make the file of {where}") from None
            raise
        contents = replace(
            planned.contents,
            own_pages=True,
            lacks_text=task.lacks_text,
            left_behind=task.left_behind,
            mark=self._folder.mark() if self._target.consumer else None,
        )
        return _Ready(contents, layout.place(name + (kind.suffix or own_suffix)), staged, task.remarks)

    def _require_free(self, ready: _Ready, old: dict[int, Delivery]) -> None:
        """A number is a master's only name, so nothing is taken back unless that will be free."""
        folder, name = self._folder, ready.name
        if self._form.by_document or not folder.exists(name):
            return
        ours = next((one for one in old.values() if one.file == name), None)
        if (ours and folder.is_spare(ours)) or folder.holds(name, ready.staged.sha256):
            return
        if ours and ours.only_copy:
            raise NameTaken(f"{name} is the only copy of a pruned capture; move it away, and export again")
        raise NameTaken(folders.foreign(name))

    def _publish(self, batch: views.Batch, ready: _Ready) -> Item:
        """Mail must go out, so a PDF whose name is taken gets another."""
        contents, name = ready.contents, ready.name
        for attempt in range(2, _NAME_TRIES):
            try:
                self._folder.publish(ready.staged, batch.name, name, contents)
            except FileError as error:
                why = str(error)
                if not self._form.by_document or not isinstance(error, NameTaken):
                    break
                name = f"-{attempt}".join(posixpath.splitext(ready.name))
            else:
                renamed = [f"another file has the name {ready.name}"] if name != ready.name else []
                remarks = "; ".join(ready.remarks + renamed) or None
                pages = _pages(contents)
                return Item("delivered", contents.kind, batch.name, name, pages, remarks, ready.staged.sha256)
        self._folder.drop(ready.staged)
        return _item("failed", batch, contents, None, why)


def _defer_renumbering(parcels: Sequence[PlannedFile], waits: Callable[[PlannedFile], bool]) -> None:
    """No master takes the name of one that cannot move yet."""
    changed = [one for one in parcels if one.state == "changed"]
    claims = Counter(delivery for one in changed for delivery in one.replaces)
    for planned in changed:
        if waits(planned) and any(claims[delivery] > 1 for delivery in planned.replaces):
            for other in changed:
                other.waits, other.unsettled = other.waits or planned.waits, True
            return


def _in_advance(jobs: Iterator[Future[_Ready]]) -> Iterator[Future[_Ready]]:
    """Start enough jobs ahead of the one that is asked for to keep all workers busy."""
    started = deque(islice(jobs, 2 * _WORKERS))
    while started:
        started.extend(islice(jobs, 1))
        yield started.popleft()


def _pages(contents: Contents) -> list[int]:
    return [part.page for part in contents.parts]


def _item(state: State, batch: views.Batch, contents: Contents, file: str | None, why: str | None) -> Item:
    return Item(state, contents.kind, batch.name, file, _pages(contents), why)
