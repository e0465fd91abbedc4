"""How the station stands, and its settings."""

import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import Json, State
from scanner_agent.cli.outbox import age
from scanner_agent.domain.types import counted
from scanner_agent.wire import requests, views

app = typer.Typer()


_AUTOMATIC = float("-inf")
_HELD_SHOWN = 10


def _audit_rate(text: str) -> float:
    return _AUTOMATIC if text.strip().lower() == "auto" else float(text)


def _clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def _held(outstanding: views.Outstanding) -> Iterator[tuple[str, str]]:
    files = [one for one in outstanding.files if one.kind in ("overdue", "held")][:_HELD_SHOWN]
    for one in files:
        where = f"batch {one.batch}, document {one.document} for {one.place}"
        yield one.kind.capitalize(), f"{where}, {age(one.since)}: {one.why}"
    if more := outstanding.held + outstanding.overdue - len(files):
        yield "Held", f"and {more} more"


def _lines(status: views.Status) -> Iterator[tuple[str, str]]:
    scanner, batch, cascade = status.scanner, status.batch, status.cascade
    if scanner.device:
        hold = f"leave {scanner.page_name} on the glass until it is answered"
        doing = scanner.message or (hold if scanner.state == "hold" else scanner.state)
        yield "Scanner", f"{scanner.device} ({doing})"
    if scanner.folder:
        yield "Folder", scanner.folder
    if batch:
        size = counted(batch.documents if status.kind.unit == "document" else batch.pages, status.kind.unit)
        sheets = "" if status.kind.folder_only else f" on {counted(batch.sheets, 'sheet')}"
        yield "Batch", f"{batch.name}: {batch.state}, {size}{sheets}. {batch.note or ''}".rstrip()
    again = f"{status.refeed} to {'retake' if status.kind.folder_only else 're-feed'}"
    to_do = f"{status.waiting} to answer; {again}"
    yield "Pages", f"{output.counts_text(status.states)}; {to_do}; room for {status.pages_that_fit} more"
    for place, figure in enumerate(status.figures):
        yield "" if place else "Verdicts", f"{figure.name:<21} {figure.value:<7} {figure.note}"
    settings, accepted = status.settings, f"of the accepted {status.kind.unit}s"
    how = "as set" if settings.audit_rate_fixed else "by how they go"
    yield "Allowed", f"{settings.max_error:.1%} {accepted} may be wrong"
    yield "", f"{settings.audit_rate:.1%} {accepted} get a spot check, {how}"
    for task, learning in status.learning.items():
        last = f"last step {_clock(learning.last_step)}" if learning.last_step else "no step yet"
        examples = counted(learning.examples, "example")
        line = f"{examples}, {learning.pending} pending, {learning.last_failure or last}"
        yield task.capitalize(), line + (", learning now" if learning.busy else "")
    if len(cascade.stages) > 1:
        saved = f"{cascade.seconds_saved:.0f} s saved ({cascade.share_saved or 0:.0%})"
        yield "Cascade", f"ended at: {output.counts_text(cascade.stages)}; {saved}"
    yield from _held(status.outstanding)
    for warning in status.warnings:
        yield "Warning", warning
    for notice in status.notices:
        yield "Notice", f"{_clock(notice.time)} {notice.message}"


@app.command()
def status(
    wait_idle: Annotated[
        bool, typer.Option("--wait-idle", help="Return when all queued learning is done.")
    ] = False,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show the scanner, the batch, the learning and the measured error."""
    with options.connect(state) as client:
        now = client.wait_idle() if wait_idle else client.status()
    output.show(now, as_json, *(f"{title:<9} {text}" for title, text in _lines(now)))


@app.command()
def settings(
    learn_every: Annotated[int | None, typer.Option(help="Answers a step: 1 is online, 0 when told.")] = None,
    max_error: Annotated[
        float | None, typer.Option(help="Wrong verdicts among the accepted, as 0.02.")
    ] = None,
    audit_rate: Annotated[
        float | None,
        typer.Option(
            parser=_audit_rate, metavar="FLOAT|auto", help="Accepted pages to spot-check, as 0.1, or auto."
        ),
    ] = None,
    max_loss: Annotated[
        float | None, typer.Option(help="Accuracy that may be traded for time, as 0.01.")
    ] = None,
    folder_dpi: Annotated[
        int | None, typer.Option(help="Of the watched folder's files; 0 trusts them.")
    ] = None,
    default_protocol: Annotated[
        str | None, typer.Option(help="What every page is first scanned with.")
    ] = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Show or change the settings that an operator may tune."""
    given = options.given(
        learn_every=learn_every,
        max_error=max_error,
        audit_rate=audit_rate,
        max_loss=max_loss,
        folder_dpi=folder_dpi,
        default_protocol=default_protocol,
    )
    if audit_rate == _AUTOMATIC:
        given["audit_rate"] = None
    if folder_dpi == 0:
        given["folder_dpi"] = None
    with options.station(state) as client:
        now = client.configure(**given)
    output.show(now, as_json, *(f"{name:<17} {getattr(now, name)}" for name in now.__struct_fields__))


@app.command()
def log(
    page: Annotated[int | None, typer.Option(help="Only what was done to this page.")] = None,
    batch: options.BatchName = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List every answer, withdrawal, edit, class operation and learning step."""
    with options.station(state) as client:
        part = client.log(None, 500, page, batch)
        entries = part.entries
        while part.next:
            part = client.log(part.next, 500, page, batch)
            entries += part.entries
        ids = [] if as_json else sorted({entry.page for entry in entries if entry.page})
        parts = (requests.Pages(ids=ids[at : at + 500], limit=500) for at in range(0, len(ids), 500))
        names = {one.id: one.name for listing in parts for one in client.all_pages(listing)}

    def row(entry: views.LogEntry) -> tuple[Any, ...]:
        detail = "withdrawn" if entry.withdrawn else entry.detail
        task = None if entry.batch else entry.task
        return (
            _clock(entry.time),
            entry.operator,
            entry.kind,
            task,
            names.get(entry.page or 0),
            entry.label,
            detail,
        )

    output.table(
        entries, as_json, ("TIME", "OPERATOR", "KIND", "TASK", "PAGE", "CLASS", "DETAIL"), row, "Empty."
    )
