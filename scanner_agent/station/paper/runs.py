"""A run: one page from the glass, or a stack through the feeder, into a batch."""

from contextlib import closing

from msgspec import Struct

from scanner_agent.features.page import PageFeatures
from scanner_agent.station import protocols
from scanner_agent.station.pages import batches, edits, masters
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.paper import intake
from scanner_agent.station.paper.port import Port
from scanner_agent.station.worker import warn
from scanner_agent.store.records import Batch, Capture, Job, Place
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import Side, Source
from scanner_drivers.images import image_of
from scanner_drivers.scanner import Fault, Frame, Run

NO_FRONTS = "No fronts wait for their backs. Scan the fronts first."
_PICKED_AHEAD = "Feeders pick ahead, so look for an unscanned sheet in the output tray."


class Order(Struct, kw_only=True):
    """The arguments of a scan or re-feed job."""

    batch: int
    source: Source | None = None
    before: int | None = None
    replace: int | None = None
    protocol: str | None = None
    pages: list[int] = []
    """The pages of the re-feed list that come again. None do in a scan of new paper."""


def what_to_reload(store: Store, batch: Batch) -> tuple[int | None, str]:
    if batch.source == "backs":
        waiting = store.pages.select(
            "batch = ? AND unpaired AND NOT discarded ORDER BY position DESC", batch.id
        )
        left = [page.sheet for page in waiting if page.side == "front"][
            sum(page.side == "back" for page in waiting) :
        ]
        sheet = left[0] if left else None
        return (
            sheet,
            f"Reload from the back of sheet {sheet}, and scan again." if left else "Scan the backs again.",
        )
    sheet = (
        store.pages.get(batch.lone_front).sheet if batch.lone_front else intake.next_sheet(store, batch.id)
    )
    return sheet, f"Reload from sheet {sheet}, and scan again."


class Stack:
    """One run, from its first frame to its batch's new state."""

    def __init__(self, port: Port, job: Job, order: Order) -> None:
        self._port, self._store, self._job, self._order = port, port.store, job, order
        self._batch = self._store.batches.get(order.batch)
        self._source = order.source or self._usual_source()
        self._protocol = order.protocol or batches.first_protocol(self._store, self._batch)
        self._front: int | None = None
        self._checksums: dict[Side, str] = {}
        self._sheets = self._repeats = self._frames = 0
        self.last: Capture | None = None

    def _usual_source(self) -> Source:
        if self._batch.state == "paused" and self._batch.source and not self._order.pages:
            return self._batch.source
        sources = self._port.device().sources
        if not self._order.pages:
            return "flatbed" if "flatbed" in sources else "feeder"
        pages = [self._store.pages.get(page) for page in self._order.pages]
        if "duplex" in sources and any(page.side == "back" for page in pages):
            return "duplex"
        fed = any(self._store.captures.get(page.basis).source != "flatbed" for page in pages if page.basis)
        return "feeder" if "feeder" in sources and (fed or "flatbed" not in sources) else "flatbed"

    def _run(self) -> Run:
        store, source = self._store, self._source
        again = [store.pages.get(page) for page in self._order.pages]
        if source == "backs":
            waiting = store.pages.select(
                "batch = ? AND unpaired AND NOT discarded ORDER BY position", self._batch.id
            )
            fronts = [page for page in waiting if page.side == "front"]
            if not fronts:
                raise AgentError("conflict", NO_FRONTS)
            again = fronts[: max(0, 2 * len(fronts) - len(waiting))]
        origins = (store.captures.get(page.basis).origin for page in again if page.basis)
        return Run(
            protocols.settings(store.setup.protocols[self._protocol]),
            "feeder" if source in ("fronts", "backs") else source,
            again=tuple(dict.fromkeys(filter(None, origins))),
            turned_over=source == "backs",
        )

    def scan(self) -> None:
        run = self._run()
        self._port.offer(run.source)
        fed = run.source != "flatbed" and not self._order.pages
        if fed:
            self._store.batches.update(self._batch.id, state="scanning", source=self._source)
        try:
            stopped = self._feed(run)
        except Exception as error:
            message = (
                f"The page could not be stored: {error.strerror}."
                if isinstance(error, OSError)
                else str(error)
            )
            if isinstance(error, Fault) and error.kind == "cancelled" and run.source != "flatbed":
                message += f" {_PICKED_AHEAD}"
            if fed:
                message = self._pause(message)
            if isinstance(error, Fault):
                self._port.quarantine(error, self._job)
            raise AgentError("scanner", message) from error
        if stopped:
            warn(self._store, self._job.id, self._pause(stopped) if fed else stopped)
        elif fed:
            self._end()
        elif self._frames and not (self._order.pages or self._order.before or self._order.replace):
            self._count_in_a_paused_stack()
        if not (self._frames or stopped or self._source == "backs"):
            raise AgentError("scanner", "The feeder is empty.")

    def _feed(self, run: Run) -> str | None:
        """Store frames until the paper ends. If the operator paused the run before that, say so."""
        options = self._port.options
        with closing(self._port.frames(run, "scanning")) as frames:
            for frame in frames:
                self._keep(frame, run)
                if run.source == "flatbed" or (run.source == "duplex" and frame.side == "front"):
                    continue
                self._sheets += 1
                if self._repeats >= options.repeat_limit:
                    raise AgentError("scanner", "The scanner repeats one image. Its copies are flagged.")
                if self._sheets >= options.run_limit:
                    raise AgentError("limit", f"A run stops at {options.run_limit} sheets. {_PICKED_AHEAD}")
                if self._port.pausing.is_set():
                    return f"The run was paused. {_PICKED_AHEAD}"
        return None

    def _keep(self, frame: Frame, run: Run) -> None:
        place = self._place(frame)
        self.last = capture = self._port.keep(frame, run, self._job, self._protocol, place)
        self._front = capture.page if place.awaits_back else None
        self._frames += 1
        repeated = self._checksums.get(frame.side) == capture.sha256
        self._checksums[frame.side] = capture.sha256
        self._repeats = self._repeats + 1 if repeated else 0
        with self._store.transaction():
            self._store.jobs.update(self._job.id, done=self._frames)
            if repeated and not self._order.pages:
                with changing_page(self._store, capture.page) as page:
                    page.flag("repeated")

    def _place(self, frame: Frame) -> Place:
        order, source = self._order, self._source
        starts = not (
            self._frames or self._batch.mid_stack or order.before or order.pages or source == "backs"
        )
        page = batches.new_page(self._store, self._batch, first=starts)
        page.file, page.number = frame.name, frame.page
        page.side = "back" if source == "backs" else frame.side
        page.rotation = self._port.options.back_rotation if page.side == "back" else 0
        if order.pages:
            page.matching = True
            return Place(page=page)
        page.unpaired = source in ("fronts", "backs")
        awaits_back = source == "duplex" and frame.side == "front"
        if awaits_back and not self._frames and (lone := self._batch.lone_front) and self._shows(frame, lone):
            return Place(page=page, onto=lone, awaits_back=True)  # reloaded after a fault between its sides
        replace = None if self._frames else order.replace
        return Place(
            page=page, before=order.before, replace=replace, front=self._front, awaits_back=awaits_back
        )

    def _shows(self, frame: Frame, page: int) -> bool:
        return masters.shows(self._store, page, PageFeatures(lambda: image_of(frame)))

    def _pause(self, why: str) -> str:
        with self._store.transaction():
            sheet, advice = what_to_reload(self._store, self._store.batches.get(self._batch.id))
            batches.pause(self._store, self._batch.id, f"{why} {advice}", sheet)
        return f"{why} {advice}"

    def _count_in_a_paused_stack(self) -> None:
        """The sheet that was to be reloaded came from the glass, and must not be asked for again."""
        store = self._store
        with store.transaction():
            batch = store.batches.get(self._batch.id)
            if batch.state != "paused" or batch.reload_sheet in (None, what_to_reload(store, batch)[0]):
                return
            if batch.sheets == batch.expected_sheets:
                self._reopen()
            else:
                self._pause(f"Sheet {batch.reload_sheet} was scanned on the glass.")

    def _reopen(self) -> None:
        self._store.batches.update(
            self._batch.id, state="open", note=None, reload_sheet=None, mid_stack=False
        )

    def _end(self) -> None:
        store = self._store
        if not self._frames and self._source != "backs":
            store.batches.update(self._batch.id, state=self._batch.state)
            return
        batch = store.batches.get(self._batch.id)
        if self._source == "backs":
            try:
                with store.transaction():
                    edits.pair_sides(store, batch.id)
            except AgentError as error:
                batches.pause(store, batch.id, str(error))
                raise
        elif miscount := batches.miscount(batch):
            warn(store, self._job.id, miscount)
            if batch.sheets < (batch.expected_sheets or 0):
                batches.pause(store, batch.id, f"{miscount} Load the rest, and scan again.", batch.sheets + 1)
                return
        self._reopen()
