"""Removes what the database holds of erased pages, beyond the records of the pages and their captures."""

import hashlib
from collections.abc import Callable, Iterable

from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, listed


def checksum_of_name(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()


class Erasures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def bar_sources(self, checksums: Iterable[str]) -> None:
        """Keep erased sources from being taken again: a file by the checksum of its bytes, a sheet by that of
        its origin.
        """
        self._db.execute("REPLACE INTO erased_sources SELECT value FROM json_each(?)", listed(checksums))

    def forget_watched_file(self, path: str) -> None:
        self.bar_sources([checksum_of_name(path)])
        self._db.execute("DELETE FROM watched_files WHERE path = ?", path)

    def files_of_other_pages(self, files: Iterable[str], pages: list[int]) -> list[str]:
        """Those of these imported files that other pages came from too."""
        sql = f"""SELECT file FROM pages WHERE file {AMONG} AND id NOT {AMONG}
                  UNION SELECT file FROM captures WHERE file {AMONG} AND page NOT {AMONG}"""
        return self._db.column(sql, *(listed(files), listed(pages)) * 2)

    def acts_on(self, pages: list[int]) -> list[int]:
        sql = f"""SELECT id FROM acts WHERE page {AMONG}
                  OR EXISTS (SELECT 1 FROM json_each(changes, '$.edits') WHERE value ->> 0 {AMONG})"""
        return self._db.column(sql, listed(pages), listed(pages))

    def delete_traces(self, pages: list[int]) -> None:
        """Delete text, features and notices. Log lines are only emptied: backups are matched by them."""
        captures = f"(SELECT id FROM captures WHERE page {AMONG})"
        for sql in (
            f"DELETE FROM readings WHERE capture IN {captures}",
            f"DELETE FROM pdf_texts WHERE capture IN {captures}",
            f"DELETE FROM extracts WHERE page {AMONG}",
            f"DELETE FROM boundaries WHERE example {AMONG}",
            f"DELETE FROM notices WHERE about {AMONG}",
            f"""UPDATE log SET kind = 'redacted', label = NULL, detail = NULL, standing = FALSE,
                failed_audit = FALSE WHERE page {AMONG} AND kind != 'erased'""",
        ):
            self._db.execute(sql, listed(pages))
        self._db.changed(events.ExamplesChanged())
        self._db.changed(events.StatusChanged())

    def replace_replies(self, mentions: Callable[[str], bool], instead: Callable[[str], bytes]) -> None:
        """Replace the recorded replies that mention something. Their requests still have no second effect."""
        for request, reply in self._db.execute("SELECT id, reply FROM replies"):
            if mentions(reply.decode()):
                self._db.execute("UPDATE replies SET reply = ? WHERE id = ?", instead(request), request)

    def rewrite_database(self) -> None:
        """Build the file afresh, which leaves nothing of deleted rows in its free space."""
        self._db.execute("VACUUM")

    def empty_journal(self) -> bool:
        """Cut the write-ahead log to nothing. False if a backup or a check is still reading from it."""
        return not self._db.value("PRAGMA wal_checkpoint(TRUNCATE)")
