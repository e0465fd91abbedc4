"""Keeps page labels, and the breaks in the page numbers, in step with a batch's pages."""

from collections.abc import Iterator
from itertools import groupby

from scanner_agent.domain.page_labels import Pagination, Printed
from scanner_agent.domain.pagination import REACH, PageToNumber, paginate
from scanner_agent.store.page_numbers import PageNumberQueries
from scanner_agent.store.store import Store


def changes(store: Store, batch: int, position: int) -> Iterator[tuple[int, Pagination]]:
    """The pages whose numbering differs after a change at this position, each with its new one.

    Each document is numbered by itself. Only so many pages before the change are looked at, so a new page
    costs the same in a book of any length. The earlier half of those is only there to be counted from.
    """
    queries = PageNumberQueries(store.db)
    before = queries.before(batch, position, 2 * REACH)
    rows = before + queries.from_position(batch, position)
    skips_blanks, found = queries.skips_blanks(batch), dict[int, Pagination]()
    for _, document in groupby((row for row in rows if row.document), lambda row: row.document):
        pages = [PageToNumber(row.id, row.printed or Printed(), row.given) for row in document]
        found |= zip((page.id for page in pages), paginate(pages, skips_blanks=skips_blanks), strict=True)
    for row in rows[REACH if len(before) == 2 * REACH else 0 :]:
        if (now := found.get(row.id, Pagination())) != (row.pagination or Pagination()):
            yield row.id, now


def open_breaks(store: Store, batch: int) -> list[str]:
    """A sentence for each break in a batch's page numbers that the operator has not accepted."""
    return [str(page.sequence_break) for page in store.pages.with_breaks(batch) if not page.break_is_accepted]
