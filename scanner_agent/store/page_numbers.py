"""What a batch's numbering is worked out from, and the breaks that it has."""

from typing import NamedTuple

import msgspec

from scanner_agent.domain.page_labels import Pagination, Printed
from scanner_agent.store.database import Database


class NumberRow(NamedTuple):
    id: int
    document: int | None
    printed: Printed | None
    given: str | None
    pagination: Pagination | None


_ROW = """json_array(id, document, derived -> 'printed_number', manual ->> 'page_label',
                     observed -> 'pagination')"""


class PageNumberQueries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def before(self, batch: int, position: int, count: int) -> list[NumberRow]:
        """The last `count` pages in documents before this position, in order."""
        where = "position < ? AND document IS NOT NULL ORDER BY position DESC LIMIT ?"
        return self._rows(where, batch, position, count)[::-1]

    def from_position(self, batch: int, position: int) -> list[NumberRow]:
        return self._rows("position >= ? ORDER BY position", batch, position)

    def _rows(self, where: str, *params: int) -> list[NumberRow]:
        rows = self._db.column(f"SELECT {_ROW} FROM pages WHERE batch = ? AND {where}", *params)
        return msgspec.json.decode(f"[{','.join(rows)}]", type=list[NumberRow])

    def labels(self, batch: int) -> dict[int, str]:
        """The page labels of a batch, by page id."""
        sql = "SELECT id, observed ->> '$.pagination.label' FROM pages WHERE batch = ?"
        return {page: label for page, label in self._db.execute(sql, batch) if label}

    def skips_blanks(self, batch: int) -> bool:
        """Whether the operator has said that blank pages are not captured: of the batch, or at a gap."""
        sql = """SELECT skip_blanks OR EXISTS (SELECT 1 FROM pages WHERE batch = ?1 AND skips_blanks)
                 FROM batches WHERE id = ?1"""
        return bool(self._db.value(sql, batch))
