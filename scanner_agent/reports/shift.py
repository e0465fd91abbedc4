"""The shift report, for whoever answers for the work."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from scanner_agent.domain import names
from scanner_agent.domain.states import Reason, State
from scanner_agent.editing import batches
from scanner_agent.store.shift import Shift
from scanner_agent.store.store import Store
from scanner_agent.wire import report
from scanner_models.metrics import audited_error

_HOUR = 3600
_DAY = 24 * _HOUR
_BREAK_SECONDS = 600
"""Preparing the next stack takes minutes, and is work. A longer silence is a break."""
_PERIOD_SECONDS = (60, 300, 900, _HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)
_MOST_PERIODS = 40
"""As many columns as a plot on paper holds."""


def working_seconds(moments: Sequence[float]) -> float:
    gaps = (later - earlier for earlier, later in pairwise(moments))
    return sum(gap for gap in gaps if gap <= _BREAK_SECONDS)


def periods(pages: Sequence[tuple[float, bool]]) -> tuple[list[report.ReportPeriod], int]:
    """Equal periods that start on the local clock's round times, and their length in seconds."""
    if not pages:
        return [], _HOUR
    first, last = pages[0][0], pages[-1][0]
    fitting = (seconds for seconds in _PERIOD_SECONDS if last - first < seconds * _MOST_PERIODS)
    seconds = next(fitting, _PERIOD_SECONDS[-1])
    start = first - (first + time.localtime(first).tm_gmtoff) % min(seconds, _DAY)
    found = [
        report.ReportPeriod(start + n * seconds, 0, 0) for n in range(int((last - start) // seconds) + 1)
    ]
    for scanned, alone in pages:
        period = found[int((scanned - start) // seconds)]
        period.pages += 1
        period.alone += alone
    return found, seconds


def _errors(shift: Shift) -> report.Errors:
    audits = shift.audits()
    audited, wrong = sum(count for _, count, _ in audits), sum(count for _, _, count in audits)
    error, interval = audited_error(audits) or (None, None)
    return report.Errors(audited, wrong, error, interval, shift.known_errors())


def _operators(shift: Shift) -> list[report.Work]:
    """A name counts as one however it was typed."""
    spellings: dict[str, str] = {}
    work: dict[str, Counter[str]] = {}
    for kind, counts in shift.work().items():
        for operator, count in counts.items():
            name = spellings.setdefault(names.key(operator), operator or "the station")
            work.setdefault(name, Counter())[kind] += count
    return [report.Work(name, **work[name]) for name in sorted(work, key=names.key)]


def _waiting(store: Store, shift: Shift, only: int | None) -> list[report.Waiting]:
    undelivered, refeed = shift.undelivered(), store.tallies.counts("refeed")
    found = []
    for batch in store.batches.where(id=only) if only else store.batches.where():
        states = store.tallies.counts(f"states {batch.id}")
        counts = (
            states[State.REVIEW],
            states[State.AUDIT],
            refeed[str(batch.id)],
            undelivered.get(batch.id, 0),
        )
        if any(counts) or batch.state == "paused":
            found.append(report.Waiting(batch.name, batch.state, *counts))
    return found


def shift_report(store: Store, request: report.Report, destinations: Mapping[str, str]) -> report.ShiftReport:
    """`destinations` gives the names of the configured ones by their ids in the ledger."""
    batch = batches.find(store, request.batch) if request.batch else None
    shift = Shift(store.db, batch.id if batch else None, request.since or 0.0)
    pages, sheets, seconds = shift.pages(), shift.sheets(), working_seconds(shift.moments())
    alone, blurred = sum(alone for _, alone in pages), shift.blurred()
    timeline, period_seconds = periods(pages)
    return report.ShiftReport(
        batch=batch.name if batch else None,
        since=request.since,
        time=time.time(),
        sheets=sheets,
        pages=len(pages),
        discarded=shift.discarded(),
        working_seconds=round(seconds, 3),
        sheets_per_hour=round(sheets * _HOUR / seconds, 1) if seconds else None,
        pages_per_hour=round(len(pages) * _HOUR / seconds, 1) if seconds else None,
        alone=alone,
        alone_share=alone / len(pages) if pages else None,
        errors=_errors(shift),
        rescans=shift.rescans(),
        flaws=({Reason.BLURRED.value: blurred} if blurred else {}) | shift.flags(),
        faults=shift.faults(),
        periods=timeline,
        period_seconds=period_seconds,
        operators=_operators(shift),
        delivered=[
            report.Delivered(store.batches.get(of).name, destinations.get(to, f"folder {to[:6]}"), *counts)
            for of, to, *counts in shift.delivered()
        ],
        waiting=_waiting(store, shift, batch.id if batch else None),
    )
