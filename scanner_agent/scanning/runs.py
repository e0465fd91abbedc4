"""A run: one page from the glass, or a stack through the feeder, into a batch.

A run is in one `Phase`, which says where its next side goes. It stops for one `Stop`, or with a fault.

    its order                        its phase

    pages of the re-feed list ─────▶ REFEEDING
    before or in place of a page ──▶ PLACING ── sheet is whole ──▶ PLACED
    the glass ─────────────────────▶ GLASS                           │ a scanner that feeds
    the glass, in a paused duplex ─▶ MENDING                         │ ahead gives another
    the feeder ────────────────────▶ STACKING ◀──────────────────────┘

Only STACKING makes its batch `scanning`. How it stops gives the batch's next state:

                     ┌─ EMPTY, or UNCONFIRMED with the expected count ─▶ open
                     ├─ EMPTY, with fewer sheets than expected ────────▶ paused, awaits "reload"
    open ─▶ scanning ┼─ a fault, a cancel, or the daemon's death ──────▶ paused, awaits "reload"
              ▲      ├─ BETWEEN_SHEETS ────────────────────────────────▶ paused, awaits "rest"
              │      └─ UNCONFIRMED ───────────────────────────────────▶ paused, awaits "confirmation"
              └────────────────────────── scan ──────────────────────────┤
    open ◀─────────────────────────── `end_stack` ───────────────────────┘

A run that finds no paper leaves its batch as it was, unless that awaits the "rest" of a stack: there is none.
"""

import zlib
from contextlib import closing
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from scanner_agent.analysis.matching import masters
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Awaited, Batch, Job
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Side, Source
from scanner_agent.editing import batches, edits, patch_sheets
from scanner_agent.editing.changes import changing
from scanner_agent.features.page import PageFeatures
from scanner_agent.scanning import dirty_glass
from scanner_agent.scanning.scanner_session import ScannerSession
from scanner_agent.store import evidence
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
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
    """The pages of the re-feed list that come again. None do in a scan of new paper."""


class Phase(Enum):
    REFEEDING = auto()
    PLACING = auto()
    PLACED = auto()
    GLASS = auto()
    MENDING = auto()
    """A sheet that a duplex run tore is scanned on the glass, one side after the other."""
    STACKING = auto()


class Stop(Enum):
    EMPTY = auto()
    """The scanner has no more paper."""
    UNCONFIRMED = auto()
    """The scanner gives no more, but has not said that its feeder is empty."""
    BETWEEN_SHEETS = auto()
    """The station stopped it, with every sheet that passed stored."""


def pause(store: Store, batch_id: int, why: str, awaits: Awaited = "reload") -> str:
    """Pause a batch. Its note, which is returned, says why and what to do."""
    with store.transaction():
        batch = patch_sheets.continued(store, batch_id)
        sheet, place, advice = _what_to_reload(store, batch)
        if awaits == "confirmation":
            advice = (
                f"If that is the whole stack, end it with `scanner-agent end-stack`. "
                f"If not, {advice[0].lower()}{advice[1:]}"
            )
            sheet = place = None
        batches.pause(store, batch.id, f"{why} {advice}", sheet, place, awaits)
    return f"{why} {advice}"


def end_stack(store: Store, operator: str, batch: Batch) -> Batch:
    """End a paused stack on the operator's word that every sheet of it is stored."""
    if batch.state != "paused":
        raise AgentError("conflict", f"Batch {batch.name} is not paused.")
    if batch.source == "backs":
        edits.pair_sides(store, batch.id)
    if batch.lone_front:
        with changing(store) as change:
            change.page(batch.lone_front).observed.flag(Flag.BACK_MISSING)
        store.batches.update(batch.id, lone_front=None)
    store.log.insert(Entry(operator=operator, kind="stack-ended", batch=batch.id, detail=batch.note))
    return _reopen(store, batch.id)


def _reopen(store: Store, batch_id: int) -> Batch:
    with store.transaction():
        batch = patch_sheets.continued(store, batch_id)
        return store.batches.update(batch.id, state="open", note=None, reload_sheet=None, mid_stack=False)


def _fronts_without_backs(store: Store, batch: int) -> list[Page]:
    """In a manual duplex. The backs come last first, so those still missing belong to the first fronts."""
    fronts, backs = edits.waiting_sides(store, batch)
    return fronts[: max(0, len(fronts) - len(backs))]


class _Reload(NamedTuple):
    sheet: int | None
    place: int | None
    """In the stack, which is what the operator can count."""
    advice: str


def _what_to_reload(store: Store, batch: Batch) -> _Reload:
    if batch.source == "backs":
        if not (left := _fronts_without_backs(store, batch.id)):
            return _Reload(None, None, "Scan the backs again.")
        sheet, place = left[-1].sheet, len(edits.waiting_sides(store, batch.id)[1]) + 1
        which = f"the back of sheet {sheet} (sheet {place} of this stack)"
        return _Reload(sheet, place, f"Reload from {which}, and scan again.")
    sheet = store.pages.get(batch.lone_front).sheet if batch.lone_front else store.pages.next_sheet(batch.id)
    place = store.pages.fed_between(batch.id, batch.stack_start or 1, sheet or 1) + 1
    which = (
        f"sheet {sheet}" if place == sheet else f"sheet {place} of this stack (sheet {sheet} of the batch)"
    )
    return _Reload(sheet, place, f"Reload from {which}, and scan again.")


class Stack:
    """One run, from its first frame to its batch's new state."""

    def __init__(self, session: ScannerSession, job: Job, order: ScanOrder) -> None:
        self._session, self._store, self._job, self._order = session, session.store, job, order
        self._batch = self._store.batches.get(order.batch)
        """As it was before the run."""
        self._awaited = self._batch.awaits if self._batch.state == "paused" else None
        self._source = order.source or self._usual_source()
        self._phase = self._first_phase()
        self._protocol = order.protocol or batches.first_protocol(self._store, self._batch)
        self._front: int | None = None
        self._checksums: dict[Side, int] = {}
        self._sheets = self._repeats = self._sides = self._stacked_sides = 0
        self._dirt: list[dirty_glass.Dirt] = []
        self.last: Capture | None = None
        self.emptied_feeder = False

    def _first_phase(self) -> Phase:
        if self._order.pages:
            return Phase.REFEEDING
        if self._order.before or self._order.replace:
            return Phase.PLACING
        if self._source != "flatbed":
            return Phase.STACKING
        is_torn = self._awaited in ("reload", "rest") and self._batch.source == "duplex"
        return Phase.MENDING if is_torn else Phase.GLASS

    def _usual_source(self) -> Source:
        resumes = self._awaited and not (self._order.pages or self._order.before or self._order.replace)
        if resumes and self._batch.source:
            return self._batch.source
        sources = self._session.device().sources
        if not self._order.pages:
            return "flatbed" if "flatbed" in sources else "feeder"
        pages = [self._store.pages.get(page) for page in self._order.pages]
        if "duplex" in sources and any(page.side == "back" for page in pages):
            return "duplex"
        fed = any(evidence.basis(self._store, page).source != "flatbed" for page in pages)
        return "feeder" if "feeder" in sources and (fed or "flatbed" not in sources) else "flatbed"

    def _run(self) -> Run:
        store, source = self._store, self._source
        again = [store.pages.get(page) for page in self._order.pages]
        if source == "backs":
            again = _fronts_without_backs(store, self._batch.id)
        origins = (evidence.basis(store, page).origin for page in again)
        return Run(
            protocols.settings(store.setup.protocols[self._protocol]),
            "feeder" if source in ("fronts", "backs") else source,
            again=tuple(dict.fromkeys(filter(None, origins))),
            turned_over=source == "backs",
        )

    def scan(self) -> None:
        run = self._run()
        self._session.offer(run.source)
        if self._phase is Phase.STACKING:
            self._begin_stack()
        try:
            stop, why = self._feed(run)
        except Exception as error:
            raise self._failure(error) from error  # the runner pauses a batch that is left scanning
        if self._phase is Phase.STACKING:
            self._end_stack(stop, why)
        elif not self._sides:
            raise AgentError("scanner", "The feeder is empty.")
        elif self._phase in (Phase.GLASS, Phase.MENDING):
            self._count_in_a_paused_stack()
        elif why:
            self._warn(f"{why} {self._what_was_stored()}")

    def _warn(self, message: str) -> None:
        warn(self._store, self._job.id, message)

    def _failure(self, error: Exception) -> AgentError:
        message = (
            f"The page could not be stored: {error.strerror}." if isinstance(error, OSError) else str(error)
        )
        if isinstance(error, Fault):
            self._session.quarantine(error, self._job)
        refused = error.kind in _REFUSALS if isinstance(error, Fault) else isinstance(error, AgentError)
        if self._source != "flatbed" and (self._sides or not refused):
            message += f" {self._what_was_stored()}"
        return AgentError("scanner", message)

    def _begin_stack(self) -> None:
        """Enter STACKING. A stack that is resumed is still counted from its first sheet."""
        store, batch = self._store, self._batch
        self._phase = Phase.STACKING
        store.batches.update(
            batch.id,
            state="scanning",
            source=self._source,
            stack_start=batch.stack_start
            if self._awaited and batch.reload_place
            else store.pages.next_sheet(batch.id),
            mid_stack=self._continues_a_stack,
        )

    @property
    def _continues_a_stack(self) -> bool:
        """After an unconfirmed end, nothing says whether new paper is the same stack's."""
        return self._batch.mid_stack and self._awaited != "confirmation"

    def _what_was_stored(self) -> str:
        """No back end tells how many sheets have left the feeder, but the operator can count them."""
        if not self._sheets:
            return "This run stored no whole sheet: any that it put in the output tray must be fed again."
        first = "sheet" if self._sheets == 1 else f"{self._sheets} sheets"
        return (
            f"This run stored its first {first}: any other that it put in the output tray must be fed again."
        )

    def _feed(self, run: Run) -> tuple[Stop, str]:
        """Store frames until the run stops. Return how, and unless the feeder is empty, why."""
        feeds_ahead = self._session.device().feeds_ahead
        try:
            with closing(self._session.frames(run, "scanning")) as frames:
                for frame in frames:
                    if self._phase is Phase.PLACED:
                        self._warn(f"{_FEEDS_AHEAD}. All sheets but the first are at the end of the batch.")
                        self._begin_stack()
                    self._keep(frame, run)
                    if run.source == "flatbed" or (run.source == "duplex" and frame.side == "front"):
                        continue
                    self._count_sheet()
                    # To stop a scanner that feeds ahead would throw away the sheets that it has scanned.
                    if not feeds_ahead and (why := self._reason_to_stop()):
                        return Stop.BETWEEN_SHEETS, why
        except Fault as fault:
            if fault.kind != "unconfirmed" or self._front:
                raise
            return Stop.UNCONFIRMED, str(fault)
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
        place = self._place(frame)
        turned_over = place.page.side == "back" and run.source != "flatbed"
        rotation = self._session.options.back_rotation if turned_over else 0
        self.last = capture = self._session.keep(frame, run, self._job, self._protocol, place, rotation)
        self._front = capture.page if place.awaits_back else None
        self._sides += 1
        if self._phase is Phase.STACKING:
            self._stacked_sides += 1
            self._dirt += self._session.streaks.see(self._batch.id, capture.page, frame)
        # The file's checksum would differ by the time in its tags. No letter fits between these rows.
        checksum = zlib.crc32(frame.pixels[::4].tobytes())
        repeated, self._checksums[frame.side] = self._checksums.get(frame.side) == checksum, checksum
        self._repeats = self._repeats + 1 if repeated else 0
        with self._store.transaction():
            self._store.jobs.update(self._job.id, done=self._sides)
            for flag, applies in ((Flag.REPEATED, repeated), (Flag.TOO_LONG, frame.too_long)):
                if applies and self._phase is not Phase.REFEEDING:
                    with changing(self._store) as change:
                        change.page(capture.page).observed.flag(flag)

    def _place(self, frame: Frame) -> CaptureTarget:
        page, lone = self._new_page(frame), self._batch.lone_front
        is_front = self._phase is Phase.MENDING or (self._source == "duplex" and frame.side == "front")
        match self._phase:
            case Phase.REFEEDING:
                page.observed.matching = True
                return CaptureTarget(page=page)
            case Phase.PLACING:
                before, replace = self._order.before, None if self._sides else self._order.replace
                return CaptureTarget(
                    page=page, before=before, replace=replace, front=self._front, awaits_back=is_front
                )
            case _ if lone and is_front and not self._stacked_sides and self._shows(frame, lone):
                return CaptureTarget(page=page, onto=lone, awaits_back=True)  # it came once before the fault
            case Phase.MENDING if lone:
                page.side, page.starts = "back", False
                return CaptureTarget(page=page, front=lone)
            case _:
                return CaptureTarget(page=page, front=self._front, awaits_back=is_front)

    def _new_page(self, frame: Frame) -> Page:
        at_end = self._phase in (Phase.STACKING, Phase.GLASS, Phase.MENDING)
        follows = self._stacked_sides or self._continues_a_stack or self._source == "backs"
        page = batches.new_page(self._store, self._batch, first=at_end and not follows)
        page.number, page.side = frame.page, "back" if self._source == "backs" else frame.side
        page.observed.unpaired = self._source in ("fronts", "backs")
        return page

    def _shows(self, frame: Frame, page: int) -> bool:
        return masters.shows(self._store, page, PageFeatures(lambda: image_of(frame)))

    def _count_in_a_paused_stack(self) -> None:
        """The sheet that was to be reloaded came from the glass, and must not be asked for again."""
        store = self._store
        with store.transaction():
            batch = store.batches.get(self._batch.id)
            if batch.state != "paused" or batch.reload_sheet is None:
                return
            if batch.lone_front:
                advice = "Scan the back of that sheet on the glass too, or feed the sheet again."
                pause(store, batch.id, advice)
                self._warn(advice)
            elif batch.sheets == batch.expected_sheets:
                _reopen(store, batch.id)
            elif batch.reload_sheet != _what_to_reload(store, batch).sheet:
                done = f"Sheet {batch.reload_sheet} was scanned on the glass."
                self._warn(pause(store, batch.id, done, batch.awaits))

    def _end_stack(self, stop: Stop, why: str) -> None:
        """Leave STACKING, as the second diagram shows."""
        store, before = self._store, self._batch
        batch = patch_sheets.continued(store, before.id)
        if self._stacked_sides:
            self._warn_of_a_seam()
        elif self._awaited == "rest" and stop is Stop.EMPTY:
            self._warn(f"The feeder is empty, so the stack ends with sheet {batch.sheets}.")
        elif self._source != "backs":  # with no new backs, those that are stored may still be paired
            kept = {"state": before.state, "stack_start": before.stack_start, "mid_stack": before.mid_stack}
            store.batches.update(batch.id, **kept)
            advice = _what_to_reload(store, before).advice if before.reload_sheet else before.note or ""
            raise AgentError("scanner", f"The feeder is empty. {advice}".strip())
        if stop is Stop.BETWEEN_SHEETS:
            stored = "" if self.emptied_feeder else f" {self._what_was_stored()}"
            self._warn(pause(store, batch.id, why + stored, "rest"))
        elif self._source == "backs":
            self._pair_sides(batch)  # their count is checked against the fronts'
        elif stop is Stop.UNCONFIRMED and batch.sheets != batch.expected_sheets:
            self._warn(
                pause(store, batch.id, f"{why} Sheets stored by this run: {self._sheets}.", "confirmation")
            )
        else:
            self._check_count(batch)

    def _warn_of_a_seam(self) -> None:
        """Say what was assumed of a resumed run's first sheet, in case the operator meant otherwise."""
        before = self._batch
        if self._awaited == "reload" and before.reload_sheet and self._session.device().feeds_ahead:
            taken = f"This run's first sheet was taken for sheet {before.reload_sheet}."
            self._warn(f"{taken} If you did not reload that one, sheets are missing there.")
        elif self._awaited == "confirmation" and self._source != "backs":
            self._warn(f"This run was taken for a new stack, after sheet {before.sheets}.")

    def _pair_sides(self, batch: Batch) -> None:
        try:
            edits.pair_sides(self._store, batch.id)
        except AgentError as error:
            batches.pause(self._store, batch.id, str(error))
            raise
        _reopen(self._store, batch.id)

    def _check_count(self, batch: Batch) -> None:
        if miscount := batches.miscount(batch):
            self._warn(miscount)
        if batch.sheets < (batch.expected_sheets or 0):
            batches.pause(
                self._store, batch.id, f"{miscount} Load the rest, and scan again.", batch.sheets + 1
            )
        else:
            _reopen(self._store, batch.id)
