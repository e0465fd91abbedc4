"""Requests that find pages by their words."""

from typing import Annotated

from msgspec import Meta, Struct

from scanner_agent.domain.types import Id
from scanner_agent.wire import views
from scanner_agent.wire.ops import Request, reads
from scanner_agent.wire.requests import Limit


class FoundPage(views.Page):
    snippet: str = ""
    """The line of its text, or the barcode, title or name, that matches best."""


class FoundPages(Struct):
    pages: list[FoundPage]
    next: int | None = None
    """The `after` that lists the rest."""
    unread: int = 0
    """How many of the station's pages have no text yet."""
    warnings: list[str] = []


@reads("slow", console=True)
class Search(Request[FoundPages]):
    """The pages that hold every word of `query`, newest first. The query is plain text."""

    query: Annotated[str, Meta(max_length=500)]
    after: Id | None = None
    limit: Limit = 20
