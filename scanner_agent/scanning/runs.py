"""A run: one page from the glass, or one pass of the feeder, into a batch.

A run is in one `Phase`, which says where its next side goes.

    what was ordered                 its phase

    pages of the re-feed list ─────▶ REFEEDING
    before or in place of a page ──▶ PLACING ── sheet is whole ──▶ PLACED
    the glass ─────────────────────▶ GLASS                           │ a scanner that feeds
    the glass, in a paused duplex ─▶ MENDING                         │ ahead gives another
    the feeder ────────────────────▶ STACKING ◀──────────────────────┘

Only STACKING makes its batch `scanning`. `stacks.py` draws the batch's states.
"""

import zlib
from contextlib import closing
from enum import Enum, auto

from msgspec import Struct

from scanner_agent.analysis.matching import masters
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch, Job
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Side, Source
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.features.page import PageFeatures
from scanner_agent.scanning import dirty_glass, stacks
from scanner_agent.scanning.scanner_session import ScannerSession
from scanner_agent.scanning.stacks import Stop
from scanner_agent.store import evidence
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.workers import warn
from scanner_drivers.files import image_of
from scanner_drivers.scanner import Fault, Frame, Run

_REFUSALS = ("missing", "denied", "busy", "unsupported")
"""Faults that, before a run's first frame, mean that no paper has moved."""
_FEEDS_AHEAD = "This scanner takes the whole stack through by itself"


class ScanOrder(Struct, kw_only=True):
    """The arguments of a scan or re-feed job."""

    batch: int
    source: Source | None = None
    before: int | None = None
    replace: int | None = None
    protocol: str | None = None
    pages: list[int] = []
    """The pages of the re-feed list that come again. Empty in a scan of new paper."""


class Phase(Enum):
    REFEEDING = auto()
    PLACING = auto()
    PLACED = auto()
    GLASS = auto()
    MENDING = auto()
    """A sheet that a duplex run tore is scanned on the glass, one side after the other."""
    STACKING = auto()


def _first_phase(order: ScanOrder, batch: Batch, source: Source) -> Phase:
    if order.pages:
        return Phase.REFEEDING
    if order.before or order.replace:
        return Phase.PLACING
    if source != "flatbed":
        return Phase.STACKING
    is_torn = stacks.awaited(batch) in ("reload", "rest") and batch.source == "duplex"
    return Phase.MENDING if is_torn else Phase.GLASS


def _default_source(session: ScannerSession, order: ScanOrder, batch: Batch) -> Source:
    """A paused stack's own source, for a re-feed the one that its pages came from, and else the glass."""
    if batch.source and stacks.awaited(batch) and not (order.pages or order.before or order.replace):
        return batch.source
    store, sources = session.store, session.device().sources
    pages = [store.pages.get(page) for page in order.pages]
    if "duplex" in sources and any(page.side == "back" for page in pages):
        return "duplex"
    were_fed = any(evidence.basis(store, page).source != "flatbed" for page in pages)
    return "feeder" if "flatbed" not in sources or (were_fed and "feeder" in sources) else "flatbed"


class ScanRun:
    """One run, from its first frame to its batch's new state."""

    def __init__(self, session: ScannerSession, job: Job, order: ScanOrder) -> None:
        self._session, self._store, self._job, self._order = session, session.store, job, order
        self._batch = self._store.batches.get(order.batch)
        """The batch as it was before the run."""
        self._source = order.source or _default_source(session, order, self._batch)
        self._phase = _first_phase(order, self._batch, self._source)
        self._protocol = order.protocol or batches.first_protocol(self._store, self._batch)
        self._front: int | None = None
        """The page whose back is the next frame."""
        self._sheets = self._sides = self._stacked_sides = self._repeats = 0
        self._checksums: dict[Side, int] = {}
        self._dirt: list[dirty_glass.Dirt] = []
        self.last: Capture | None = None
        self.emptied_feeder = False

    def scan(self) -> None:
        store, run = self._store, self._driver_run()
        self._session.offer(run.source)
        if self._phase is Phase.STACKING:
            stacks.begin(store, self._batch, self._source)
        try:
            stop, why = self._feed(run)
        except Exception as error:
            raise self._failure(error) from error  # the worker pauses a batch that is left scanning
        if self._phase is Phase.STACKING:
            self._warn_of_assumed_sheet()
            stacks.after_run(store, self._batch, stop, why, self._warn, fed=bool(self._stacked_sides))
        elif not self.last:
            raise AgentError("scanner", "The feeder is empty.")
        elif self._phase in (Phase.GLASS, Phase.MENDING):
            stacks.after_glass(store, self._batch.id, self.last.page, self._warn)
        elif why:
            self._warn(why)

    def _driver_run(self) -> Run:
        store, source = self._store, self._source
        again = [store.pages.get(page) for page in self._order.pages]
        if source == "backs":
            again = stacks.fronts_without_backs(store, self._batch.id)
        origins = (evidence.basis(store, page).origin for page in again)
        return Run(
            protocols.settings(store.setup.protocols[self._protocol]),
            "feeder" if source in ("fronts", "backs") else source,
            again=tuple(dict.fromkeys(filter(None, origins))),
            turned_over=source == "backs",
        )

    def _feed(self, run: Run) -> tuple[Stop, str]:
        """Store frames until the run stops. Return how, and unless the feeder is empty, why."""
        feeds_ahead = self._session.device().feeds_ahead
        try:
            with closing(self._session.frames(run, "scanning")) as frames:
                for frame in frames:
                    if self._phase is Phase.PLACED:
                        self._warn(f"{_FEEDS_AHEAD}. All sheets but the first are at the end of the batch.")
                        self._phase = Phase.STACKING
                        stacks.begin(self._store, self._batch, self._source)
                    self._keep(frame, run)
                    if run.source == "flatbed" or (run.source == "duplex" and frame.side == "front"):
                        continue
                    self._count_sheet()
                    # To stop a scanner that feeds ahead would throw away the sheets that it has scanned.
                    if not feeds_ahead and (why := self._reason_to_stop()):
                        return Stop.BETWEEN_SHEETS, f"{why} {self._what_was_stored()}"
        except Fault as fault:
            if fault.kind != "unconfirmed" or self._front:
                raise
            if dirt := dirty_glass.advice(self._store, self._batch.id, self._dirt):
                self._warn(dirt)
            return Stop.UNCONFIRMED, f"{fault} Sheets stored by this run: {self._sheets}."
        self.emptied_feeder = run.source != "flatbed"
        if feeds_ahead and self._stacked_sides and (why := self._reason_to_stop()):
            return Stop.BETWEEN_SHEETS, f"{why} {_FEEDS_AHEAD}, and every sheet that passed is stored."
        return Stop.EMPTY, ""

    def _count_sheet(self) -> None:
        options = self._session.options
        self._sheets += 1
        if self._phase is Phase.PLACING:
            self._phase = Phase.PLACED
        if self._repeats >= options.repeat_limit:
            raise AgentError("scanner", "The scanner repeats one image. Its copies are flagged.")
        if self._sheets >= options.run_limit:
            raise AgentError("limit", f"A run stops at {options.run_limit} sheets.")

    def _reason_to_stop(self) -> str | None:
        if self._phase is Phase.PLACED:
            return "One sheet is put in place at a time."
        asked = "The run was paused." if self._session.pausing.is_set() else None
        return dirty_glass.advice(self._store, self._batch.id, self._dirt) or asked

    def _keep(self, frame: Frame, run: Run) -> None:
        """Store a frame where the phase says, and flag what is wrong with it."""
        place = self._place(frame)
        turned_over = place.page.side == "back" and run.source != "flatbed"
        rotation = self._session.options.back_rotation if turned_over else 0
        self.last = capture = self._session.keep(frame, run, self._job, self._protocol, place, rotation)
        self._front = capture.page if place.awaits_back else None
        self._sides += 1
        if self._phase is Phase.STACKING:
            self._stacked_sides += 1
            self._dirt += self._session.streaks.see(self._batch.id, capture.page, frame)
        # Every fourth row is quicker to hash, and no letter fits between two of them.
        checksum = zlib.crc32(frame.pixels[::4].tobytes())
        repeated, self._checksums[frame.side] = self._checksums.get(frame.side) == checksum, checksum
        self._repeats = self._repeats + 1 if repeated else 0
        with self._store.transaction():
            self._store.jobs.update(self._job.id, done=self._sides)
            for flag, applies in ((Flag.REPEATED, repeated), (Flag.TOO_LONG, frame.too_long)):
                if applies and self._phase is not Phase.REFEEDING:
                    self._flag(capture.page, flag)

    def _place(self, frame: Frame) -> CaptureTarget:
        """Where a frame's capture goes, by the run's phase."""
        page = batches.new_page(self._store, self._batch, first=False)
        page.number, page.side = frame.page, "back" if self._source == "backs" else frame.side
        page.observed.unpaired = self._source in ("fronts", "backs")
        is_front = self._phase is Phase.MENDING or (self._source == "duplex" and frame.side == "front")
        place = CaptureTarget(page=page, front=self._front, awaits_back=is_front)
        if self._phase is Phase.REFEEDING:
            page.observed.matching, place.awaits_back = True, False
        elif self._phase is Phase.PLACING:
            place.before, place.replace = self._order.before, None if self._sides else self._order.replace
        elif self._stacked_sides or self._source == "backs":
            pass  # it follows the side before it
        elif self._batch.lone_front and is_front:
            self._place_after_lone_front(place, frame, self._store.pages.get(self._batch.lone_front))
        else:
            self._begin_at_end(page)
        return place

    def _place_after_lone_front(self, place: CaptureTarget, frame: Frame, lone: Page) -> None:
        """Place the first side after a fault that came between a sheet's front and its back."""
        if lone.manual.discarded:  # its other half, if it has one, still stands for the front
            lone = next(map(self._store.pages.get, self._store.pages.halves_beside(lone)), lone)
        if lone.manual.discarded:
            place.replace = lone.id
        elif masters.shows(self._store, lone.id, PageFeatures(lambda: image_of(frame))):
            place.onto = lone.id
        elif self._phase is Phase.MENDING:
            place.page.side, place.front, place.awaits_back = "back", lone.id, False

    def _begin_at_end(self, page: Page) -> None:
        """Decide whether the run's first page starts a document, and flag it where that is only assumed."""
        store, batch, awaited = self._store, self._batch, stacks.awaited(self._batch)
        stacks.give_up_back(store, batch)
        would_start = batches.new_page(store, batch, first=True).starts
        page.starts = would_start and not stacks.is_continued(batch)
        if would_start and awaited in ("rest", "confirmation"):
            page.observed.flag(Flag.STACK_BREAK)
        self._flag_unconfirmed_end()

    def _flag_unconfirmed_end(self) -> None:
        """New paper ends the batch's wait for confirmation, so the question passes to its last page."""
        is_doubted = stacks.awaited(self._batch) == "confirmation" and self._source != "backs"
        if is_doubted and (last := self._store.pages.last_in(self._batch.id)):
            self._flag(last.id, Flag.STACK_BREAK)

    def _warn_of_assumed_sheet(self) -> None:
        """Warn which sheet the run's first was taken for, after a jam on a scanner that feeds ahead.

        Such a scanner leaves sheets in the output tray that look scanned, but were never stored.
        """
        batch = self._batch
        was_owed = stacks.awaited(batch) == "reload" and batch.reload_sheet
        if was_owed and self._stacked_sides and self._session.device().feeds_ahead:
            taken = f"This run's first sheet was taken for sheet {batch.reload_sheet}."
            self._warn(f"{taken} If you did not reload that one, sheets are missing there.")

    def _failure(self, error: Exception) -> AgentError:
        """The error that the job ends with. What came of an unfinished side is kept aside."""
        message = (
            f"The page could not be stored: {error.strerror}." if isinstance(error, OSError) else str(error)
        )
        if isinstance(error, Fault):
            self._session.quarantine(error, self._job)
            if error.kind in _REFUSALS and not self._sides:
                if self._phase is Phase.STACKING:
                    stacks.restore(self._store, self._batch)
                return AgentError("scanner", message)
        if self._phase is Phase.STACKING and not self._stacked_sides:
            self._flag_unconfirmed_end()
        if self._source != "flatbed" and (self._sides or not isinstance(error, AgentError)):
            message += f" {self._what_was_stored()}"
        return AgentError("scanner", message)

    def _what_was_stored(self) -> str:
        """A sentence on how many sheets the run stored.

        No back end tells how many left the feeder, but the operator can count.
        """
        if not self._sheets:
            return "This run stored no whole sheet: any that it put in the output tray must be fed again."
        first = "sheet" if self._sheets == 1 else f"{self._sheets} sheets"
        return (
            f"This run stored its first {first}: any other that it put in the output tray must be fed again."
        )

    def _flag(self, page: int, flag: Flag) -> None:
        with changing(self._store) as change:
            change.page(page).observed.flag(flag)

    def _warn(self, message: str) -> None:
        warn(self._store, self._job.id, message)
