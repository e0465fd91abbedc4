"""What is known of where documents start: from files and packs, and from the station's own batches."""

import time as clock
from typing import NamedTuple

from msgspec import field

from scanner_agent.domain.types import Record
from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.tables import Table

_LONGEST = 30
"""The most pages of a document that teaches joins.

A longer one is more likely a stack that nobody has divided.
"""


class TaughtPlace(Record, kw_only=True):
    """A place between two pages that the station does not keep."""

    key: str
    """The checksum and page of the file that the second page came from."""
    example: int | None = None
    """The page by which that file taught its class. If that is withdrawn, the place teaches no more."""
    time: float = field(default_factory=clock.time)
    version: str
    numbers: list[float]
    starts: bool
    chance: float = 1.0
    failed_audit: bool = False


class KnownPlace(NamedTuple):
    """A place in a batch, before `page`, that is known from something other than the station's guess."""

    time: float
    page: int
    previous: int
    revisions: int
    starts: bool
    chance: float
    failed_audit: bool


class Boundaries(Table[TaughtPlace]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, "boundaries", TaughtPlace, events.BoundaryTaught)

    def has_file(self, sha256: str) -> bool:
        return self._first("key > ? AND key < ?", f"{sha256}:", f"{sha256};") is not None

    def taught(self, limit: int) -> list[tuple[float, int]]:
        """The time and id of the latest taught examples that still count."""
        sql = """SELECT boundaries.time, boundaries.id FROM boundaries LEFT JOIN pages ON pages.id = example
                 WHERE example IS NULL OR teaches_content ORDER BY boundaries.id DESC LIMIT ?"""
        return [(time, place) for time, place in self._db.execute(sql, limit)]

    def known(self, limit: int) -> list[KnownPlace]:
        """The latest places that a code or the operator decided, or that lie in a document known to be whole.

        A document is known to be whole if it was validated, or if a separator or label ends it.
        """
        sql = f"""
            SELECT
                coalesce((SELECT max(time) FROM log WHERE log.page = page.id AND +kind = 'cut'), page.time),
                page.id, last.id, page.revision + last.revision, page.document != last.document,
                coalesce(nullif(page.observed ->> '$.boundary.audit', 0), 1), page.derived ->> 'miscut'
            FROM pages AS page INDEXED BY pages_by_known_place JOIN pages AS last ON last.id = page.previous
            WHERE page.previous IS NOT NULL AND (page.guess IS NULL OR page.manual_cut IS NOT NULL)
            AND page.trouble IS NULL AND last.trouble IS NULL AND page.state NOT IN ('captured', 'unpaired')
            AND NOT page.join_lapsed
            AND (page.manual_cut IS NOT NULL OR page.gap IN ('code', 'separator-back') OR
                (page.lead = page.id OR NOT EXISTS
                    (SELECT 1 FROM pages WHERE lead = page.lead LIMIT 1 OFFSET {_LONGEST}))
                AND ((SELECT teaches_content FROM pages WHERE id = page.lead)
                    OR page.lead != page.id AND EXISTS
                    (SELECT 1 FROM pages AS one JOIN pages AS next ON next.previous = one.id
                     WHERE one.lead = page.lead AND next.gap = 'code' AND next.lead != page.lead)))
            ORDER BY page.id DESC LIMIT ?"""
        return [KnownPlace(*row) for row in self._db.execute(sql, limit)]
