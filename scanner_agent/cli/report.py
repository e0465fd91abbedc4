"""The shift report."""

from datetime import datetime
from typing import Annotated

import typer
from msgspec.structs import astuple

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Json, State
from scanner_agent.wire import destinations
from scanner_agent.wire.report import Delivered, ShiftReport
from scanner_drivers.paths import path_text

app = typer.Typer()

_BAR_WIDTH = 40


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def _figures(made: ShiftReport) -> dict[str, str]:
    return {one.name: f"{one.value:<7} {one.note}" for one in made.figures} | {
        "Rescans": str(made.rescans),
        "Flaws": output.counts_text(made.flaws),
        "Jams and faults": output.counts_text(made.faults),
    }


def _plot(made: ShiftReport) -> None:
    output.say("", f"{made.unit.capitalize()}s over time (# accepted alone, + asked about, . not judged)")
    totals = [period.documents if made.unit == "document" else period.pages for period in made.periods]
    scale = _BAR_WIDTH / max(_BAR_WIDTH, *totals)
    for period, total in zip(made.periods, totals, strict=True):
        if total:
            bar = ("#" * round(period.alone * scale)).ljust(round(period.judged * scale), "+")
            output.say(f"{_clock(period.time)}  {bar.ljust(round(total * scale), '.')} {total}")


def _delivered_row(one: Delivered) -> tuple[object, ...]:
    """The daemon knows a folder only by its id, but the user who exported there has its path."""
    path = destinations.recall(one.folder) if one.folder else None
    return one.batch, path_text(path) if path else one.destination, one.files, one.pages, one.size


def _print(made: ShiftReport) -> None:
    since = f", since {_clock(made.since)}" if made.since else ""
    output.say(f"Shift report: {f'batch {made.batch}' if made.batch else 'all batches'}{since}", "")
    for name, figure in _figures(made).items():
        output.say(f"{name:<21} {figure}")
    if made.periods:
        _plot(made)
    output.say("", "Who did what")
    header = ("OPERATOR", "SCANNED", "ANSWERED", "WITHDRAWN", "EDITS", "CLASS CHANGES", "FILES DELIVERED")
    output.table(made.operators, False, header, astuple, "Nobody did anything.")
    output.say("", "Delivered")
    output.table(
        made.delivered, False, ("BATCH", "DESTINATION", "FILES", "PAGES", "BYTES"), _delivered_row, "Nothing."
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
        made = client.report(batch, options.seconds(since) if since else None)
    if as_json:
        output.emit(made)
    else:
        _print(made)
