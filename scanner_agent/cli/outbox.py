"""The command `outbox`."""

import time
from typing import Annotated

import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Json, Operator, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.views import OutstandingFile

app = typer.Typer()

_HEADER = ("DOCUMENT", "STATE", "AGE", "DESTINATION", "BATCH", "CLASS", "NOTE")


def age(since: float) -> str:
    minutes = max(0, int(time.time() - since) // 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{minutes // (24 * 60)} days"


def _row(one: OutstandingFile) -> tuple[object, ...]:
    there = f"no. {one.remote_id} there" if one.remote_id else one.file
    note = ": ".join(filter(None, (there, one.why)))
    return one.document, one.kind, age(one.since), one.place or None, one.batch, one.label, note


@app.command()
def outbox(
    batch: BatchName = None,
    forget: Annotated[
        list[int] | None,
        typer.Option(metavar="DOCUMENT", help="Its outdated copy was dealt with, and leaves the outbox."),
    ] = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the documents that are held, refused or changed since they went, and the latest sent."""
    with options.station(state, operator) as client:
        files = client.outbox(batch)
        if forget:
            outdated = [one for one in files if one.kind == "outdated" and one.document in forget]
            if unknown := set(forget) - {one.document for one in outdated}:
                raise AgentError("not-found", f"The outbox has no outdated document {min(unknown)}.")
            for one in outdated:
                client.forget(one.batch, [one.delivery or 0])
            files = client.outbox(batch)
    output.table(files, as_json, _HEADER, _row, "The outbox is empty.")
