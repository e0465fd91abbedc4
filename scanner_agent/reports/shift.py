"""The shift report: what was scanned, answered and delivered, in one batch or since a time."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from scanner_agent.domain import names
from scanner_agent.domain.states import Reason, State
from scanner_agent.editing import batches
from scanner_agent.reports import figures, places
from scanner_agent.store.shift import ScannedPage, Shift
from scanner_agent.store.store import Store
from scanner_agent.wire import report, views

_HOUR = 3600
_DAY = 24 * _HOUR
_BREAK_SECONDS = 600
"""The longest gap that counts as work. Preparing the next stack takes minutes; anything longer is a break."""
_PERIOD_SECONDS = (60, 300, 900, _HOUR, 6 * _HOUR, _DAY, 7 * _DAY, 28 * _DAY, 364 * _DAY)
_MOST_PERIODS = 40
"""The most periods in a report, which is as many columns as a plot on paper holds."""


def working_seconds(moments: Sequence[float]) -> float:
    """The time from each moment to the next, without the breaks."""
    gaps = (later - earlier for earlier, later in pairwise(moments))
    return sum(gap for gap in gaps if gap <= _BREAK_SECONDS)


def periods(pages: Sequence[ScannedPage]) -> tuple[list[report.ReportPeriod], int]:
    """Equal periods that start on the local clock's round times, and their length in seconds."""
    if not pages:
        return [], _HOUR
    first, last = pages[0].time, pages[-1].time
    fitting = (seconds for seconds in _PERIOD_SECONDS if last - first < seconds * _MOST_PERIODS)
    seconds = next(fitting, _PERIOD_SECONDS[-1])
    start = first - (first + time.localtime(first).tm_gmtoff) % min(seconds, _DAY)
    found = [report.ReportPeriod(start + n * seconds) for n in range(int((last - start) // seconds) + 1)]
    for page in pages:
        period = found[int((page.time - start) // seconds)]
        period.pages += 1
        period.documents += page.starts_document
        period.judged += page.judged
        period.alone += page.alone
    return found, seconds


def _operators(shift: Shift) -> list[report.Work]:
    """What each operator did. Names that differ only in case or spacing are one operator."""
    spellings: dict[str, str] = {}
    work: dict[str, Counter[str]] = {}
    for kind, counts in shift.work().items():
        for operator, count in counts.items():
            name = spellings.setdefault(names.key(operator), operator or "the station")
            work.setdefault(name, Counter())[kind] += count
    return [report.Work(name, **work[name]) for name in sorted(work, key=names.key)]


def _waiting(store: Store, shift: Shift, only: int | None) -> list[report.Waiting]:
    """The batches, or the one, with pages to answer, to scan again or to deliver."""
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


def shift_report(
    store: Store, request: report.Report, destinations: Mapping[str, str], kind: views.StationKind
) -> report.ShiftReport:
    """Make the report. `destinations` maps the ledger's ids to the names in the configuration."""
    batch = batches.find(store, request.batch) if request.batch else None
    shift = Shift(store.db, batch.id if batch else None, request.since or 0.0)
    pages, sheets, seconds = shift.pages(), shift.sheets(), working_seconds(shift.moments())
    classes, cuts, blurred = (
        figures.review(shift.classes()),
        figures.review(shift.boundaries()),
        shift.blurred(),
    )
    timeline, period_seconds = periods(pages)
    made = report.ShiftReport(
        batch=batch.name if batch else None,
        since=request.since,
        time=time.time(),
        sheets=sheets,
        pages=len(pages),
        discarded=shift.discarded(),
        working_seconds=round(seconds, 3),
        sheets_per_hour=round(sheets * _HOUR / seconds, 1) if seconds else None,
        pages_per_hour=round(len(pages) * _HOUR / seconds, 1) if seconds else None,
        unit=kind.unit,
        documents=sum(page.starts_document for page in pages),
        judged=classes.judged,
        alone=classes.accepted,
        alone_share=classes.accepted_share,
        errors=report.Errors(
            classes.audited, classes.audits_wrong, classes.error, classes.error_interval, classes.errors_known
        ),
        boundaries=cuts,
        rescans=shift.rescans(),
        flaws=({Reason.BLURRED.value: blurred} if blurred else {}) | shift.flags(),
        faults=shift.faults(),
        periods=timeline,
        period_seconds=period_seconds,
        operators=_operators(shift),
        delivered=[
            report.Delivered(
                store.batches.get(of).name,
                destinations.get(to) or places.unnamed(store, of, to),
                files,
                sent_pages,
                size,
                folder=None if to in destinations else to,
            )
            for of, to, files, sent_pages, size in shift.delivered()
        ],
        waiting=_waiting(store, shift, batch.id if batch else None),
    )
    made.figures = [
        *figures.of_throughput(made, has_scanner=not kind.folder_only),
        *figures.of_verdicts(classes, cuts, kind.unit),
    ]
    return made
