"""The full-text index of pages. Triggers queue each page that changes, and `catch_up` indexes it again."""

from collections.abc import Callable
from pathlib import Path

from scanner_agent.domain.search_text import index_text
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, listed
from scanner_drivers.files import ImageError, isolated

_PAGES_AT_ONCE = 25
_LEAST_PDF_TEXT = 100
"""The fewest characters of a PDF's own text that count.

Less may be only a stamp on a scan, so the page counts as unread until OCR has read it.
"""


class SearchIndex:
    def __init__(self, db: Database, state: Path) -> None:
        self._db, self._state = db, state

    def find(self, terms: list[list[str]], limit: int, before: int | None = None) -> list[int]:
        """The pages that hold a spelling of every term, newest first. Folded text has no quotation mark."""
        if not terms:
            return []
        match = " AND ".join("(" + " OR ".join(f'"{one}"' for one in term) + ")" for term in terms)
        sql = "SELECT rowid FROM search_index(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?"
        return self._db.column(sql, match, before or 2**62, limit)

    def texts(self, page: int) -> list[str]:
        """All that a page is found by: its title, text and barcodes, and the names of its files and batch."""
        sql = """SELECT manual ->> 'title', pdf_texts.text, readings.text,
                     (SELECT CAST(value AS TEXT) FROM extracts WHERE page = ?1 AND name = 'text'),
                     (SELECT group_concat(DISTINCT code.value ->> 'text')
                      FROM captures, json_each(findings, '$.barcodes') AS code WHERE page = ?1),
                     batches.name, file
                 FROM pages LEFT JOIN batches ON batches.id = batch
                 LEFT JOIN readings ON readings.capture = master
                 LEFT JOIN pdf_texts ON pdf_texts.capture = master
                 WHERE pages.id = ?1 AND pages.state NOT IN ('matching', 'erased')"""
        for *texts, batch, file in self._db.execute(sql, page):
            files = [file, *self._db.column("SELECT file FROM captures WHERE page = ?", page)]
            names = dict.fromkeys(Path(one).name for one in files if one)
            return list(filter(None, (*texts, *names, batch)))
        return []

    def unread(self) -> int:
        """How many pages with content have no text yet."""
        return int(self._db.value("SELECT count(*) FROM search_unread"))

    def catch_up(self, check: Callable[[], object] = lambda: None) -> None:
        """Index the queued pages. Call it outside a transaction. `check` may raise to give up."""
        queued = "SELECT page FROM search_queue ORDER BY page DESC LIMIT ?"
        while pages := self._db.column(queued, _PAGES_AT_ONCE):
            for capture, path, frame in self._without_pdf_text(pages):
                check()
                self._keep_pdf_text(capture, path, frame)
            check()
            with self._db.transaction():
                if not self._without_pdf_text(pages):  # or one has just got another master
                    self.update(pages)

    def update(self, pages: list[int]) -> None:
        """Index these pages as they are now. Call it in a transaction."""
        db, among = self._db, listed(pages)
        for page in sorted(pages):
            text = index_text("\n".join(texts)) if (texts := self.texts(page)) else None
            if text != db.value("SELECT text FROM search_index WHERE rowid = ?", page):
                db.execute("DELETE FROM search_index WHERE rowid = ?", page)
                if text:
                    db.execute("INSERT INTO search_index (rowid, text) VALUES (?, ?)", page, text)
        db.execute(f"DELETE FROM search_queue WHERE page {AMONG}", among)
        db.execute(f"DELETE FROM search_unread WHERE page {AMONG}", among)
        sql = f"""INSERT INTO search_unread SELECT pages.id FROM pages JOIN captures ON captures.id = master
                  WHERE pages.id {AMONG} AND captures.width AND (NOT blank OR state = 'validated')
                  AND NOT (pruned OR matching OR discarded OR separator)
                  AND NOT EXISTS (SELECT 1 FROM readings WHERE capture = master)
                  AND NOT EXISTS (SELECT 1 FROM pdf_texts WHERE capture = master AND length(text) >= ?)"""
        db.execute(sql, among, _LEAST_PDF_TEXT)

    def merge(self) -> None:
        """Rewrite the index as one segment. Until then, its older segments hold the words of deleted rows."""
        self._db.execute("INSERT INTO search_index (search_index) VALUES ('optimize')")

    def _without_pdf_text(self, pages: list[int]) -> list[tuple[int, str, int]]:
        sql = f"""SELECT master, path, frame FROM pages JOIN captures ON captures.id = master
                  WHERE pages.id {AMONG} AND path LIKE '%.pdf' AND NOT pruned
                  AND NOT EXISTS (SELECT 1 FROM pdf_texts WHERE capture = master)"""
        return list(map(tuple, self._db.execute(sql, listed(pages))))

    def _keep_pdf_text(self, capture: int, path: str, frame: int) -> None:
        try:
            text = isolated.pdf_text(self._state / path, frame)
        except ImageError:
            text = ""  # the page then counts as unread, and OCR says what is wrong with its file
        sql = "REPLACE INTO pdf_texts SELECT id, ? FROM captures WHERE id = ? AND path = ? AND NOT pruned"
        self._db.execute(sql, text, capture, path)
