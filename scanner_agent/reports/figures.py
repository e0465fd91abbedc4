"""The figures of how well the station works, and their wording for an operator.

`status`, the shift report and the console all show these. What counts in them is decided once for each
page, by `domain/settle.py`: `alone`, `mistaken` and `miscut`.
"""

import math

from scanner_agent.domain.types import Unit, counted
from scanner_agent.store.shift import ReviewCounts
from scanner_agent.wire.report import ShiftReport
from scanner_agent.wire.views import Figure, Review
from scanner_models.metrics import audited_error

_NONE = "–"


def review(counts: ReviewCounts) -> Review:
    """The shares and the estimated error that follow from the counts."""
    error, interval = audited_error(counts.audits) or (None, None)
    return Review(
        judged=counts.judged,
        accepted=counts.accepted,
        accepted_share=counts.accepted / counts.judged if counts.judged else None,
        audited=sum(answered for _, answered, _ in counts.audits),
        audits_wrong=sum(wrong for _, _, wrong in counts.audits),
        error=error,
        error_interval=interval,
        errors_known=counts.mistaken,
    )


def of_verdicts(classes: Review, cuts: Review, unit: Unit) -> list[Figure]:
    """How much the station decided alone, and how often wrongly. Cuts appear only if it judged any."""
    return [
        _accepted(classes, unit),
        _spot_checks(classes, unit),
        _known_errors(classes, cuts, unit),
        *([_cuts(cuts)] if cuts.judged else []),
    ]


def of_throughput(report: ShiftReport, *, has_scanner: bool) -> list[Figure]:
    """How much came in, and how fast. A mailroom counts documents, and any other station pages."""
    total = report.documents if report.unit == "document" else report.pages
    came = [
        *([counted(report.pages, "page")] if report.unit == "document" else []),
        *([counted(report.sheets, "sheet")] if has_scanner else []),
        f"{counted(report.discarded, 'page')} discarded",
    ]
    minutes = report.working_seconds / 60
    rate, worked = _NONE, "Less than a minute of work is too little to tell."
    if minutes >= 1:
        rate = f"{total * 60 / minutes:,.0f}"
        worked = f"Over {counted(round(minutes), 'minute')} of work, not counting breaks."
    plural = f"{report.unit}s".capitalize()
    return [Figure(plural, f"{total:,}", f"{', '.join(came)}."), Figure(f"{plural} an hour", rate, worked)]


def _share(review: Review) -> str:
    """The share that was accepted alone, rounded down so that 100% means every one."""
    return f"{100 * review.accepted // review.judged}%" if review.judged else _NONE


def _accepted(classes: Review, unit: Unit) -> Figure:
    note = f"The station has judged no {unit}."
    if classes.judged:
        note = f"{classes.accepted} of {counted(classes.judged, unit)} got a class with no question to you."
    return Figure("Accepted alone", _share(classes), note)


def _spot_checks(classes: Review, unit: Unit) -> Figure:
    """The figure for spot checks.

    Its value is the plain count, and its range weighs each by the rate that drew it.
    """
    if not classes.error_interval:
        return Figure("Wrong in spot checks", _NONE, "No spot check has been answered.")
    low, high = classes.error_interval
    least, most = math.floor(100 * low), math.ceil(100 * high)
    reach = f"{least} to {most}" if least else f"up to {most}"
    note = f"So {reach} in 100 {unit}s accepted alone may be wrong. More spot checks narrow this."
    return Figure("Wrong in spot checks", f"{classes.audits_wrong} of {classes.audited}", note)


def _known_errors(classes: Review, cuts: Review, unit: Unit) -> Figure:
    note = f"{unit.capitalize()}s that the station was sure of, and somebody gave another class."
    if cuts.errors_known:
        wrong = f"the class of {counted(classes.errors_known, unit)}, and {counted(cuts.errors_known, 'cut')}"
        note = f"The station was sure, and somebody corrected it: {wrong}."
    return Figure("Known errors", str(classes.errors_known + cuts.errors_known), note)


def _cuts(cuts: Review) -> Figure:
    note = f"{cuts.accepted} of {counted(cuts.judged, 'place')} where a document might start."
    if cuts.audited:
        note += f" Wrong in spot checks: {cuts.audits_wrong} of {cuts.audited}."
    return Figure("Cuts decided alone", _share(cuts), note)
