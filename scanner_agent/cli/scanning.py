"""Commands that move paper."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from scanner_agent.cli import options, output, ranges
from scanner_agent.cli.options import BatchName, Json, State
from scanner_agent.domain.types import Source
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client

app = typer.Typer()
refeed = typer.Typer(
    no_args_is_help=True, help="List the pages that need a better scan, and scan them again."
)
app.add_typer(refeed, name="refeed")


def _follow_run(client: Client, outcome: views.Outcome, as_json: bool) -> None:
    """Print a run's finished pages, however it ends."""
    try:
        job = output.follow(client, outcome, "Scanning")
    except KeyboardInterrupt:
        print("Cancelling.", file=sys.stderr)
        client.cancel()
        job = output.follow(client, outcome, "Cancelling")
    if pages := list(client.all_pages(requests.Pages(job=outcome.job))):
        output.show_pages(pages, as_json)
        # A gap is sure only a page later, so it may lie before the pages of this run.
        shown = {page.sequence_break.text for page in pages if page.sequence_break}
        [batch] = client.batches(name=pages[-1].batch_name).batches
        output.warn(*(text for text in batch.sequence_breaks if text not in shown))
    output.require_done(job)


@app.command()
def scan(
    source: Annotated[Source | None, typer.Option(help="fronts, then backs, is manual duplex.")] = None,
    batch: BatchName = None,
    before: Annotated[int | None, typer.Option(metavar="PAGE", help="Insert before this page.")] = None,
    replace: Annotated[int | None, typer.Option(metavar="PAGE", help="Take this page's place.")] = None,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Scan the page on the glass or the stack in the feeder. It also resumes a paused batch."""
    with options.connect(state, operator) as client:
        _follow_run(client, client.scan(source, batch, before, replace), as_json)


def _stopped(client: Client, outcome: views.Outcome, as_json: bool) -> None:
    job = output.follow(client, outcome, "Stopping")
    output.show(
        {"job": outcome.job}, as_json, (job.message or "Stopped.") if job else "Nothing is being scanned."
    )


@app.command()
def pause(state: State = None, as_json: Json = False) -> None:
    """Stop the run after the sheet in hand."""
    with options.connect(state) as client:
        _stopped(client, client.pause(), as_json)


@app.command()
def cancel(state: State = None, as_json: Json = False) -> None:
    """Stop the run now. Finished pages are kept."""
    with options.connect(state) as client:
        _stopped(client, client.cancel(), as_json)


@app.command()
def end_stack(batch: BatchName = None, state: State = None, as_json: Json = False) -> None:
    """Say that every sheet of a paused stack is stored."""
    with options.station(state) as client:
        ended = client.end_stack(batch)
        output.show(ended, as_json, f"The stack is ended. Sheets in batch {ended.name}: {ended.sheets}.")
        output.warn(*ended.warnings)


@refeed.command("list")
def refeed_list(batch: BatchName = None, state: State = None, as_json: Json = False) -> None:
    """List the pages to scan again, in a group for each protocol."""
    with options.station(state) as client:
        groups = client.refeed_list(batch)
        if as_json or not groups:
            output.table(groups, as_json, (), lambda _: (), "No page needs to be scanned again.")
            return
        for group in groups:
            output.say(f"{group.protocol}: {group.count} to scan again")
            output.show_pages(client.all_pages(requests.Pages(ids=group.pages)), as_json)


@refeed.command("run")
def refeed_run(
    protocol: Annotated[str | None, typer.Argument(help="The group, if there are several.")] = None,
    source: Literal["flatbed", "feeder", "duplex"] | None = None,
    batch: BatchName = None,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Scan the sheets of a group again. They may come in any order."""
    with options.connect(state, operator) as client:
        _follow_run(client, client.refeed(protocol, source, batch), as_json)


@refeed.command("waive")
def refeed_waive(
    pages: ranges.Pages,
    undo: Annotated[bool, typer.Option("--undo", help="Put them back on the list.")] = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Take pages off the list as they are."""
    with options.station(state, operator) as client:
        output.show_pages(client.edit_pages(ranges.page_ids(client, pages), waived=not undo).pages, as_json)


@app.command()
def separator(
    file: Annotated[Path, typer.Argument(help="The PDF to write.")] = Path("separator.pdf"),
    state: State = None,
    as_json: Json = False,
) -> None:
    """Write a PATCHT separator sheet, to print."""
    from PIL import Image

    from scanner_drivers.separator import separator_sheet

    sheet = Image.fromarray(separator_sheet(600) > 127)
    with file.open("xb") as pdf:
        sheet.save(pdf, "PDF", resolution=600)
    output.show({"file": str(file)}, as_json, f"Print {file}, and put a copy before each document.")
