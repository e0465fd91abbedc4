"""What is computed from a page's basis and stored: feature groups, text, reduced page and thumbnail."""

import zlib
from collections.abc import Callable

from scanner_agent.store.database import Database

TEXT = "text"
REDUCED_PAGE = "digest"
THUMBNAIL = "thumbnail.jpg"

_SAMPLE = 50
"""How many of the latest reduced pages tell their usual size."""


class Extracts:
    def __init__(self, db: Database, notify: Callable[[str], object]) -> None:
        self._db, self._notify = db, notify

    def get(self, page: int, name: str, version: str = "") -> bytes | None:
        """A stored value, or None. A damaged one is dropped with a notice, so that it is computed again."""
        sql = "SELECT CAST(value AS BLOB), checksum FROM extracts WHERE page = ? AND name = ? AND version = ?"
        with self._db.transaction():
            for value, checksum in self._db.execute(sql, page, name, version):
                if checksum is None and version:  # a feature group of format 1, which had no checksums
                    self.keep(page, name, value, version)
                if checksum in (None, zlib.crc32(value)):
                    return bytes(value)
                self._db.execute("DELETE FROM extracts WHERE page = ? AND name = ?", page, name)
                self._notify(
                    f"What was stored as `{name}` of the page with id {page} was damaged, and is dropped. "
                    "Run `scanner-agent verify`, and check the disk."
                )
        return None

    def keep(self, page: int, name: str, value: bytes, version: str = "") -> None:
        sql = "REPLACE INTO extracts VALUES (?, ?, ?, ?, ?)"
        self._db.execute(sql, page, name, version, value, zlib.crc32(value))

    def names(self, page: int) -> list[str]:
        return self._db.column("SELECT name FROM extracts WHERE page = ?", page)

    def drop_all_but_thumbnail(self, page: int) -> None:
        self._db.execute("DELETE FROM extracts WHERE page = ? AND name != ?", page, THUMBNAIL)

    def examples_without_reduced_page(self, since: int = 0) -> list[int]:
        """The examples, validated from this log entry on, that have no stored reduced page."""
        sql = """SELECT page FROM log WHERE id >= ? AND standing AND NOT EXISTS
                 (SELECT 1 FROM extracts WHERE extracts.page = log.page AND name = ?) ORDER BY id"""
        return list(dict.fromkeys(self._db.column(sql, since, REDUCED_PAGE)))

    def usual_reduced_page_size(self) -> float:
        sql = """SELECT avg(length(value)) FROM extracts WHERE name = ? AND page IN
                 (SELECT page FROM log WHERE standing ORDER BY id DESC LIMIT ?)"""
        return float(self._db.value(sql, REDUCED_PAGE, _SAMPLE) or 0)
