"""The state of a batch while a stack goes through the feeder, which may take several runs.

How a run stops (`Stop`) gives the batch's next state. A paused batch `awaits` one of three things.

                     ┌─ EMPTY, or UNCONFIRMED with the expected count ─▶ open
                     ├─ EMPTY, with too few sheets or backs ───────────▶ paused, awaits "reload"
    open ─▶ scanning ┼─ a fault, a cancel, or the daemon's death ──────▶ paused, awaits "reload"
              ▲      ├─ BETWEEN_SHEETS ────────────────────────────────▶ paused, awaits "rest"
              │      └─ UNCONFIRMED ───────────────────────────────────▶ paused, awaits "confirmation"
              └───────────────────────── `begin` ────────────────────────┤
    open ◀────────────────────────── `end_by_hand` ──────────────────────┘

A run that moves no paper leaves its batch as it was, unless that awaits the "rest" of a stack: there is none.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Awaited, Batch
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Source
from scanner_agent.editing import batches, edits, patch_sheets
from scanner_agent.editing.changes import changing
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store

Warn = Callable[[str], None]


class Stop(Enum):
    EMPTY = auto()
    """The scanner has no more paper."""
    UNCONFIRMED = auto()
    """The scanner gives no more, but has not said that its feeder is empty."""
    BETWEEN_SHEETS = auto()
    """The station stopped it, with every sheet that passed stored."""


def awaited(batch: Batch) -> Awaited | None:
    return batch.awaits if batch.state == "paused" else None


def is_continued(batch: Batch) -> bool:
    """Whether the next sheet belongs to the stack that was begun. After an unconfirmed end, it need not."""
    return batch.mid_stack and awaited(batch) != "confirmation"


def begin(store: Store, batch: Batch, source: Source) -> None:
    """Make a batch `scanning`. A stack that is resumed is still counted from its first sheet."""
    resumes = awaited(batch) and batch.reload_place
    start = batch.stack_start if resumes else store.pages.next_sheet(batch.id)
    store.batches.update(
        batch.id, state="scanning", source=source, stack_start=start, mid_stack=is_continued(batch)
    )


def restore(store: Store, before: Batch) -> None:
    """Take back `begin`, since no paper has moved."""
    fields = ("state", "source", "stack_start", "mid_stack")
    store.batches.update(
        patch_sheets.continued(store, before.id).id, **{name: getattr(before, name) for name in fields}
    )


def after_run(store: Store, before: Batch, stop: Stop, why: str, warn: Warn, *, fed: bool) -> None:
    """Take a batch out of `scanning`, as the diagram shows. `fed` is whether the run stored a side."""
    batch = patch_sheets.continued(store, before.id)
    is_backs = batch.source == "backs"
    if not fed and awaited(before) == "rest" and stop is Stop.EMPTY:
        warn(f"The feeder is empty, so the stack ends with sheet {batch.sheets}.")
    elif not fed and not (is_backs and edits.waiting_sides(store, batch.id)[1]):
        restore(store, before)
        advice = _what_to_reload(store, before).advice if before.reload_sheet else before.note or ""
        raise AgentError("scanner", f"The feeder is empty. {advice}".strip())

    is_complete = batches.counted_sheets(store, batch) == batch.expected_sheets
    # The fronts are the count for the backs, unless they may have broken off too.
    has_count = awaited(before) != "confirmation" if is_backs else is_complete
    if stop is Stop.BETWEEN_SHEETS:
        warn(pause(store, batch.id, why, "rest"))
    elif stop is Stop.UNCONFIRMED and not has_count:
        warn(pause(store, batch.id, why, "confirmation"))
    elif is_backs:
        _pair_sides(store, batch)
    else:
        _check_count(store, batch, warn)


def _pair_sides(store: Store, batch: Batch) -> None:
    try:
        edits.pair_sides(store, batch.id)
    except AgentError as error:
        batches.pause(store, batch.id, str(error))
        raise
    _reopen(store, batch.id)


def _check_count(store: Store, batch: Batch, warn: Warn) -> None:
    miscount = batches.miscount(store, batch)
    with store.transaction():
        _reopen(store, batch.id)  # this stack has ended, even if the batch needs another
        if batches.counted_sheets(store, batch) < (batch.expected_sheets or 0):
            batches.pause(store, batch.id, f"{miscount} Load the rest, and scan again.", batch.sheets + 1)
    if miscount:
        warn(miscount)


def after_glass(store: Store, batch_id: int, page: int, warn: Warn) -> None:
    """Count a page from the glass in a paused stack, so that its sheet is not asked for again."""
    with store.transaction():
        batch = store.batches.get(batch_id)
        if awaited(batch) == "confirmation" and batch.source not in ("fronts", "backs"):
            _reopen(store, batch.id)  # the run has flagged the doubtful end
        if batch.state != "paused" or batch.reload_sheet is None:
            return
        if batch.reload_place and not batch.mid_stack:
            store.batches.update(batch.id, mid_stack=True, stack_head=page)
        if batch.lone_front:
            advice = "Scan the back of that sheet on the glass too, or feed the sheet again."
            pause(store, batch.id, advice)
            warn(advice)
        elif batches.counted_sheets(store, batch) == batch.expected_sheets:
            _reopen(store, batch.id)
        elif batch.reload_sheet != _what_to_reload(store, batch).sheet:
            warn(
                pause(store, batch.id, f"Sheet {batch.reload_sheet} was scanned on the glass.", batch.awaits)
            )


def after_failure(store: Store, why: str) -> str:
    """Pause the batch that a failed run or daemon left `scanning`. Returns `why`, with any advice."""
    for batch in store.batches.where(state=["open", "finished"]):
        give_up_back(store, batch)  # an insert broke off, and no run resumes it
    for batch in store.batches.where(state="scanning"):
        why = pause(store, batch.id, why)
    return why


def end_by_hand(store: Store, operator: str, batch: Batch) -> Batch:
    """End a paused stack on the operator's word that every sheet of it is stored."""
    if batch.state != "paused":
        raise AgentError("conflict", f"Batch {batch.name} is not paused.")
    if batch.source == "backs":
        edits.pair_sides(store, batch.id)
    store.log.insert(Entry(operator=operator, kind="stack-ended", batch=batch.id, detail=batch.note))
    return _reopen(store, batch.id)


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


def _reopen(store: Store, batch_id: int) -> Batch:
    with store.transaction():
        batch = patch_sheets.continued(store, batch_id)
        give_up_back(store, batch)
        return store.batches.update(batch.id, state="open", note=None, reload_sheet=None, mid_stack=False)


def give_up_back(store: Store, batch: Batch) -> None:
    """Flag the front that waits for its back, if there is one, and stop waiting."""
    if batch.lone_front:
        with changing(store) as change:
            change.page(batch.lone_front).observed.flag(Flag.BACK_MISSING)
            store.batches.update(batch.id, lone_front=None)


def fronts_without_backs(store: Store, batch: int) -> list[Page]:
    """The fronts of a manual duplex that lack a back.

    The backs come last first, so these are the first fronts.
    """
    fronts, backs = edits.waiting_sides(store, batch)
    return fronts[: max(0, len(fronts) - len(backs))]


class _Reload(NamedTuple):
    sheet: int | None
    place: int | None
    """The sheet's place in the stack, which is what the operator can count."""
    advice: str


def _what_to_reload(store: Store, batch: Batch) -> _Reload:
    """The sheet from which a paused stack must be fed again, with the advice for the operator."""
    if batch.source == "backs":
        if not (left := fronts_without_backs(store, batch.id)):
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
