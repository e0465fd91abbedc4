"""The commands that find pages by their words, and that erase pages."""

import sys
import time
from typing import Annotated

import typer

from scanner_agent.cli import options, output, ranges
from scanner_agent.cli.options import Json, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import counted
from scanner_agent.wire.client import Client
from scanner_agent.wire.search import FoundPages

app = typer.Typer()

_FEW_UNREAD, _WAIT_SECONDS = 20, 30.0
"""Even without `--wait`, a search waits for OCR if at most this many pages are unread, and for at most this
long.
"""
_PAGES_A_REQUEST = 100


@app.command(context_settings={"ignore_unknown_options": True})
def search(
    words: Annotated[list[str], typer.Argument(metavar="WORDS...", help="A page must hold them all.")],
    limit: Annotated[int, typer.Option(min=1, help="List so many at most.")] = 100,
    wait: Annotated[bool, typer.Option("--wait", help="First have all unread pages read.")] = False,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Find pages by their text, barcodes or title, or by the name of their file or batch. Newest first."""
    query = options.path_text(" ".join(words))
    if not query.strip():
        raise AgentError("invalid", "Give a word to search for.")
    with options.station(state) as client:
        found = client.search(query, limit=min(limit, _PAGES_A_REQUEST))
        if found.unread and (wait or found.unread <= _FEW_UNREAD):
            _wait_for_reading(client, float("inf") if wait else _WAIT_SECONDS)
            found = client.search(query, limit=min(limit, _PAGES_A_REQUEST))
        while found.next and (room := limit - len(found.pages)):
            more = client.search(query, found.next, min(room, _PAGES_A_REQUEST))
            found.pages, found.next = found.pages + more.pages, more.next
    _show(found, as_json)


def _wait_for_reading(client: Client, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while client.status().reading and time.monotonic() < deadline:
        time.sleep(0.1)


def _show(found: FoundPages, as_json: bool) -> None:
    header = *output.PAGE_COLUMNS, "SNIPPET"
    output.table(
        found.pages, as_json, header, lambda page: (*output.page_row(page), page.snippet), "No pages."
    )
    output.warn(*found.warnings)
    if found.next:
        output.note(f"These are the newest {len(found.pages)}. For more, add a word or raise --limit.")


@app.command()
def erase(
    pages: ranges.Pages,
    force: Annotated[bool, typer.Option("--force", help="Do not ask first.")] = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Remove all that the station holds of these pages, and what they taught. It cannot be undone."""
    with options.station(state, operator) as client:
        ids = ranges.page_ids(client, pages)
        if not force and sys.stdin.isatty():
            force = _ask(client, ids)
        output.require_done(output.follow(client, client.erase(ids, force), "Erasing"))
    output.show({"erased": ids}, as_json, f"Erased {counted(len(ids), 'page')}.")


def _ask(client: Client, pages: list[int]) -> bool:
    """Show what the daemon says an erasure would do. A no ends the command."""
    try:
        client.erase(pages)
    except AgentError as refusal:
        if refusal.code != "unconfirmed":
            raise
        output.note(" ".join(objection.message for objection in refusal.objections))
    return typer.confirm("Erase?", abort=True, err=True)
