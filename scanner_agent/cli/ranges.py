"""Pages as they are named on the command line: ids, and ranges of ids such as 10-25."""

import re
from typing import Annotated

import typer

from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import requests
from scanner_agent.wire.client import Client

MOST_PAGES = 1000
"""The most pages that one request can name, and so change all or none of."""

HELP = "Ids as `pages` prints them, or ranges such as 10-25."
Pages = Annotated[list[str], typer.Argument(metavar="PAGE_ID...", help=HELP)]

_RANGE = re.compile(r"([0-9]{1,15})(?:[-\N{EN DASH}]([0-9]{1,15}))?")


def parse(texts: list[str]) -> list[range]:
    found = []
    for text in " ".join(texts).replace(",", " ").split() or [""]:
        if not (match := _RANGE.fullmatch(text)):
            raise AgentError(
                "invalid", f"{text!r} is no page. Give an id such as 12, or a range such as 10-25."
            )
        first, last = int(match[1]), int(match[2] or match[1])
        if last < first:
            raise AgentError("invalid", f"The range {text} runs backwards. Write {last}-{first}.")
        found.append(range(first, last + 1))
    if sum(map(len, found)) > MOST_PAGES:
        raise AgentError("invalid", f"One command takes {MOST_PAGES} pages at most.")
    return found


def has_range(texts: list[str]) -> bool:
    return any(len(some) > 1 for some in parse(texts))


def page_ids(client: Client, texts: list[str]) -> list[int]:
    """Expand ids and ranges to page ids.

    A range's ends must exist; between them, only pages of batches count.
    """
    ranges = parse(texts)
    ends = {end for some in ranges for end in (some[0], some[-1])}
    named = list(dict.fromkeys(page for some in ranges for page in some))
    found = {page.id: page for page in client.all_pages(requests.Pages(ids=named, limit=500))}
    if missing := ends - found.keys():
        raise AgentError("not-found", f"There is no page {min(missing)}.")
    return [page for page in named if page in ends or (page in found and found[page].batch)]
