"""The queue of pages whose verdicts or states may be out of date, and the queries that fill it."""

from collections.abc import Collection, Iterable
from enum import IntEnum

from scanner_agent.domain.page import Page
from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, listed

_ACCEPTED = "state IN ('accepted', 'audit')"
_BY_MODEL = "observed ->> '$.content.accepted' AND manual ->> '$.labels.content' IS NULL"
"""These two conditions are those of the indexes `pages_accepted` and `pages_by_verdict`."""


class Cause(IntEnum):
    """Why a page is in the queue. Lower numbers are taken first. They are stored, so they never change."""

    RULES_CHANGED = 1
    """A class or a protocol has changed, so the page is settled again."""
    CLASS_CORRECTED = 2
    """The operator overruled its accepted class, or took that back. Pages like it are affected."""
    BOUNDARY_CORRECTED = 3
    """The operator overruled a sure guess of whether it starts a document. Its batch is affected."""
    EXAMPLE_LOST = 4
    """It no longer teaches what it did. Pages that were accepted since are affected."""
    UNSUPPORTED = 5
    """It was accepted on examples, a class or an allowed error that no longer hold."""
    NEW_BOUNDARY_MODEL = 6
    NEW_MODEL = 7
    PROVISIONAL_BOUNDARY = 8
    """Whether it starts a document was guessed before its printed number was read."""


_WAIT_FOR_OPEN_PAGES = Cause.NEW_BOUNDARY_MODEL, Cause.NEW_MODEL
"""With these causes nothing is known to be wrong, so a page that the operator has open is left alone."""


class StalePages:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, cause: Cause, pages: Collection[int]) -> None:
        """Queue pages. One that is already queued for this cause keeps its turn."""
        if pages:
            sql = "INSERT OR IGNORE INTO stale_pages (cause, page) SELECT ?, value FROM json_each(?)"
            with self._db.transaction():
                self._db.execute(sql, int(cause), listed(pages))
                self._db.changed(events.PagesStale())

    def remove(self, cause: Cause, pages: Iterable[int]) -> None:
        self._db.execute(
            f"DELETE FROM stale_pages WHERE cause = ? AND page {AMONG}", int(cause), listed(pages)
        )

    def next(self, cause: Cause, limit: int, open_pages: Iterable[int] = ()) -> list[int]:
        """The pages that have waited longest for this cause."""
        skipped = listed(open_pages if cause in _WAIT_FOR_OPEN_PAGES else ())
        sql = f"SELECT page FROM stale_pages WHERE cause = ? AND page NOT {AMONG} ORDER BY id LIMIT ?"
        return self._db.column(sql, int(cause), skipped, limit)

    def may_be_wrong(self, batch: int, *, every_verdict: bool) -> set[int]:
        """The pages of a batch whose class or cut is in question until the queue has been worked off.

        A correction or a lost example may bear on any verdict, until its turn has shown on which.
        """
        spreading = Cause.CLASS_CORRECTED, Cause.BOUNDARY_CORRECTED, Cause.EXAMPLE_LOST
        every_verdict = every_verdict or any(self.next(cause, 1) for cause in spreading)
        queued = "EXISTS (SELECT 1 FROM stale_pages WHERE page = pages.id AND cause IN ({:d}, {:d}))"
        classes = f"""SELECT id FROM pages WHERE batch = ?1
                      AND (?2 AND {_BY_MODEL} OR {queued.format(Cause.RULES_CHANGED, Cause.UNSUPPORTED)})"""
        cuts = f"""SELECT id, previous FROM pages WHERE batch = ?1 AND guess = 'sure' AND answer IS NULL
                   AND (?2 OR {queued.format(Cause.RULES_CHANGED, Cause.NEW_BOUNDARY_MODEL)})"""
        rows = (row for sql in (classes, cuts) for row in self._db.execute(sql, batch, every_verdict))
        return {page for row in rows for page in row if page}

    def note_change(self, old: Page, new: Page) -> None:
        """Queue a page whose change bears on the verdicts of other pages, or leaves a guess to be checked."""
        was, now = old.derived, new.derived
        if new.observed.boundary and new.observed.boundary.provisional:
            self.add(Cause.PROVISIONAL_BOUNDARY, [new.id])
        if (was.mistaken or now.mistaken) and (was.mistaken, was.label) != (now.mistaken, now.label):
            self.add(Cause.CLASS_CORRECTED, [new.id])
        if now.miscut != was.miscut:
            self.add(Cause.BOUNDARY_CORRECTED, [new.id])
        taught = was.teaches.get("content")
        if taught and (taught, old.observed.revision) != (now.teaches.get("content"), new.observed.revision):
            self.add(Cause.EXAMPLE_LOST, [new.id])

    def note_class_change(self) -> None:
        """Queue the pages that a change to a class or a protocol bears on: all those of unfinished batches.

        A finished batch was scanned to the protocols of its day. So of its pages only those count that would
        yet be delivered as a retired class, or that wait because of one.
        """
        sql = f"""SELECT id FROM pages WHERE batch IN (SELECT id FROM batches WHERE state != 'finished')
                  UNION SELECT id FROM pages INDEXED BY pages_accepted
                  WHERE {_ACCEPTED} AND label IN (SELECT id FROM classes WHERE state != 'active')
                  AND NOT EXISTS (SELECT 1 FROM deliveries WHERE batch = pages.batch)
                  UNION SELECT id FROM pages
                  WHERE state = 'review' AND derived ->> 'reasons' LIKE '%"retired"%'"""
        with self._db.transaction():
            self.add(Cause.RULES_CHANGED, self._db.column(sql))

    def accepted_since(self, labels: Iterable[int], entry: int) -> list[int]:
        """The undelivered pages that were given one of these classes once the log had reached this entry.

        They include those that wait for something other than their class.
        """
        sql = f"""SELECT id FROM pages INDEXED BY pages_by_verdict WHERE {_BY_MODEL}
                  AND observed ->> '$.content.best' {AMONG} AND observed ->> 'judged_at' >= ?"""
        return self.undelivered(self._db.column(sql, listed(labels), entry))

    def latest_accepted(self, labels: Iterable[int], count: int) -> list[int]:
        """The pages that were last accepted as each of these classes, delivered or not."""
        sql = f"""SELECT id FROM pages INDEXED BY pages_accepted
                  WHERE {_ACCEPTED} AND state = 'accepted' AND label = ? ORDER BY id DESC LIMIT ?"""
        return sorted(page for label in labels for page in self._db.column(sql, label, count))[-count:]

    def least_sure(self, batch: int | None, count: int) -> list[int]:
        """The accepted, undelivered pages of a batch that have the lowest confidence."""
        sql = """SELECT id FROM pages WHERE state = 'accepted' AND batch = ?
                 ORDER BY observed ->> '$.content.confidence'"""
        return self.undelivered(self._db.column(sql, batch))[:count]

    def doubtful_boundaries(self) -> list[int]:
        sql = """SELECT id FROM pages WHERE state IN ('review', 'captured')
                 AND +guess = 'doubtful' AND answer IS NULL ORDER BY batch, position"""
        return self._db.column(sql)

    def undelivered(self, pages: list[int]) -> list[int]:
        """Those of these pages that are in no delivered file, in the same order."""
        sql = f"""SELECT part.value ->> 0 FROM deliveries, json_each(contents, '$.parts') AS part
                  WHERE batch IN (SELECT batch FROM pages WHERE id {AMONG})
                  AND NOT retired AND contents ->> 'kind' != 'sidecar'"""
        delivered = set(self._db.column(sql, listed(pages)))
        return [page for page in pages if page not in delivered]
