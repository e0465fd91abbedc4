"""What OCR read on each capture. A page's text is the reading of its master."""

import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakValueDictionary

import msgspec

from scanner_agent.domain.page import Capture
from scanner_agent.domain.reading import Reading
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, listed

_LANGUAGES = "coalesce(json(batches.languages), ?1)"
"""SQL for the languages of a page's batch. The parameter gives the station's."""
_RECENT_SECONDS, _RECENT_CAPTURES = 7 * 86_400, 1000
"""Only recent pages call for a language, so that a stray letter does not warn for ever."""


class Readings:
    """The stored OCR results.

    One is current while its capture's rotation and its batch's languages are unchanged.

    One that is not stays until it is replaced, so a page keeps its text while it waits, and after a prune.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._locks = WeakValueDictionary[int, threading.Semaphore]()

    def lock(self, capture: int) -> threading.Semaphore:
        """The lock to hold while OCR reads a capture, so that no two threads read it at once."""
        with self._db.transaction():
            return self._locks.setdefault(capture, threading.Semaphore())

    def text(self, capture: Capture) -> str | None:
        """A capture's text, in whatever languages it was read.

        None if it is unread, or was read another way up.
        """
        sql = "SELECT text FROM readings WHERE capture = ? AND (rotation = ? OR ?)"
        text: str | None = self._db.value(sql, capture.id, capture.rotation, capture.pruned)
        return text

    def current(self, capture: int, rotation: int, languages: Iterable[str]) -> Reading | None:
        """A capture's reading, if it has this rotation and these languages.

        A damaged one gives None, and is read again.
        """
        sql = "SELECT words FROM readings WHERE capture = ? AND rotation = ? AND languages = ?"
        if words := self._db.value(sql, capture, rotation, listed(languages)):
            with suppress(zlib.error):
                return msgspec.json.decode(zlib.decompress(words), type=Reading)
        return None

    def keep(self, capture: int, reading: Reading) -> None:
        """Store a reading, unless its capture was pruned or removed meanwhile."""
        sql = """INSERT INTO readings SELECT id, ?, ?, ?, ?, ? FROM captures WHERE id = ? AND NOT pruned
                 ON CONFLICT DO UPDATE SET (rotation, languages, missing_language, text, words) = (
                     excluded.rotation, excluded.languages, excluded.missing_language, excluded.text,
                     excluded.words)"""
        about = reading.rotation, listed(reading.languages), reading.missing_language
        self._db.execute(sql, *about, reading.text, zlib.compress(msgspec.json.encode(reading)), capture)

    def forget(self, page: int) -> None:
        """Have a page read again, as when another part of its capture has become the page."""
        captures = "SELECT id FROM captures WHERE page = ? AND NOT pruned"
        self._db.execute(f"DELETE FROM readings WHERE capture IN ({captures})", page)

    def missing_languages(self, languages: Iterable[str]) -> dict[str, int]:
        """For each language that current readings call for, the number of pages that can be read again."""
        sql = f"""SELECT missing_language, count(*) FROM readings
                  CROSS JOIN captures ON captures.id = capture CROSS JOIN pages ON pages.id = page
                  JOIN batches ON batches.id = batch
                  WHERE missing_language IS NOT NULL AND master = capture AND NOT (pruned OR discarded)
                  AND readings.languages = {_LANGUAGES} AND captures.time > ?2
                  AND capture > (SELECT max(id) FROM captures) - {_RECENT_CAPTURES} GROUP BY 1"""
        return dict(map(tuple, self._db.execute(sql, listed(languages), time.time() - _RECENT_SECONDS)))

    def batch_languages(self) -> list[str]:
        """A value that changes whenever some batch's own languages do."""
        return self._db.column("SELECT id || languages FROM batches WHERE languages IS NOT NULL")

    def unread(
        self, languages: Iterable[str], *, every: bool, among: Iterable[int] | None = None
    ) -> list[int]:
        """The pages with content whose master has no current reading, `among` some or all.

        Without `every`, only those that were read before, or whose batch has languages of its own.
        """
        sql = f"""SELECT pages.id FROM pages JOIN batches ON batches.id = batch
                  JOIN captures ON captures.id = master LEFT JOIN readings ON capture = master
                  WHERE inspected AND NOT (pruned OR matching OR discarded OR separator)
                  AND (NOT blank OR pages.state = 'validated')
                  AND (readings.rotation IS NOT pages.rotation OR readings.languages IS NOT {_LANGUAGES})
                  AND (?2 OR capture IS NOT NULL OR batches.languages IS NOT NULL)"""
        if among is None:
            return self._db.column(sql, listed(languages), every)
        return self._db.column(f"{sql} AND pages.id {AMONG}", listed(languages), every, listed(among))
