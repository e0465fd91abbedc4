"""The shift report."""

from datetime import datetime
from typing import Annotated

import typer
from msgspec.structs import astuple

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Json, State
from scanner_agent.wire.report import ShiftReport

app = typer.Typer()

_BAR_WIDTH = 40


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def _figures(made: ShiftReport) -> dict[str, str]:
    errors, pace, measured = made.errors, "not known yet", "not measured: no spot check was answered"
    if made.pages_per_hour is not None:
        rates = f"{made.sheets_per_hour:.0f} sheets and {made.pages_per_hour:.0f} pages an hour"
        pace = f"{rates}, over {made.working_seconds / 60:.1f} minutes of work"
    if errors.interval:
        checks = f"{errors.audits_wrong} wrong of {errors.audited} spot checks"
        low, high = errors.interval
        measured = f"{errors.measured:.1%}: {checks} (95% interval {low:.1%} to {high:.1%})"
    return {
        "Scanned": f"{made.sheets} sheets, {made.pages} pages ({made.discarded} discarded)",
        "Pace": pace,
        "Needed nobody": f"{made.alone} of {made.pages} pages ({made.alone_share or 0:.0%})",
        "Measured error": measured,
        "Known errors": f"{errors.known} accepted by the station, then corrected",
        "Rescans": str(made.rescans),
        "Flaws": _counts(made.flaws),
        "Jams and faults": _counts(made.faults),
    }


def _plot(made: ShiftReport) -> None:
    output.say("", "Pages scanned (# needed nobody, + needed somebody)")
    scale = min(1.0, _BAR_WIDTH / max(period.pages for period in made.periods))
    for period in (period for period in made.periods if period.pages):
        bar = ("#" * round(period.alone * scale)).ljust(round(period.pages * scale), "+")
        output.say(f"{_clock(period.time)}  {bar} {period.pages}")


def _print(made: ShiftReport) -> None:
    since = f", since {_clock(made.since)}" if made.since else ""
    output.say(f"Shift report: {f'batch {made.batch}' if made.batch else 'all batches'}{since}", "")
    for name, figure in _figures(made).items():
        output.say(f"{name:<16} {figure}")
    if made.periods:
        _plot(made)
    output.say("", "Who did what")
    header = ("OPERATOR", "SCANNED", "VALIDATED", "WITHDRAWN", "EDITS", "CLASS CHANGES", "FILES DELIVERED")
    output.table(made.operators, False, header, astuple, "Nobody did anything.")
    output.say("", "Delivered")
    output.table(
        made.delivered, False, ("BATCH", "DESTINATION", "FILES", "PAGES", "BYTES"), astuple, "Nothing."
    )
    output.say("", "Still waits")
    waits = ("BATCH", "STATE", "TO REVIEW", "SPOT CHECKS", "TO RE-FEED", "PAGES NOT DELIVERED")
    output.table(made.waiting, False, waits, astuple, "Nothing.")


@app.command()
def report(
    batch: BatchName = None,
    since: Annotated[
        datetime | None, typer.Option(formats=options.TIMES, metavar="DATE", help="Local; a time may follow.")
    ] = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Report on the work: its pace, errors and troubles, who did what, and what was delivered or waits."""
    with options.station(state) as client:
        made = client.report(batch, max(0.0, since.timestamp()) if since else None)
    if as_json:
        output.emit(made)
    else:
        _print(made)
