"""What the store knows of the files of a watched folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, listed
from scanner_drivers.paths import path_text


class StampTable:
    """The size and times that each file had when it was taken."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, path: Path) -> tuple[int, ...] | None:
        stamp = self._db.value("SELECT stamp FROM watched_files WHERE path = ?", path_text(path))
        return tuple(stamp) if stamp else None

    def __setitem__(self, path: Path, stamp: tuple[int, ...]) -> None:
        self._db.execute("REPLACE INTO watched_files VALUES (?, ?)", path_text(path), listed(stamp))

    def keep_only(self, paths: Iterable[str]) -> None:
        """Forget the files that have left the folder. One that comes back is known again by its checksum."""
        self._db.execute(f"DELETE FROM watched_files WHERE path NOT {AMONG}", listed(map(path_text, paths)))


class File(NamedTuple):
    """A watched file as it was taken once. A name that came twice is two of these."""

    name: str
    batch: int
    pages: list[int]
    """In the file's order, without those that are discarded."""


def unpaired_files(db: Database) -> list[File]:
    """Those that wait for their other sides, in any batch, oldest first."""
    return _files(db, "WHERE unpaired AND file IS NOT NULL")


def files_named(db: Database, batch: int, name: str) -> list[File]:
    return _files(db, "WHERE batch = ? AND file = ?", batch, name)


def _files(db: Database, where: str, *params: object) -> list[File]:
    files: list[File] = []
    latest: dict[tuple[str, int], tuple[File, int]] = {}
    sql = f"SELECT id, file, batch, number, discarded FROM pages {where} ORDER BY id"
    for page, name, batch, number, discarded in db.execute(sql, *params):
        file, last_number = latest.get((name, batch), (None, 0))
        if file is None or number <= last_number:
            files.append(file := File(name, batch, []))
        latest[name, batch] = file, number
        if not discarded:
            file.pages.append(page)
    return [file for file in files if file.pages]


def first_page_named(db: Database, origin_start: str) -> int | None:
    """The first page that ever came from a file whose origin begins like this."""
    sql = "SELECT min(page) FROM captures WHERE origin > ?1 AND origin < ?1 || '~'"
    page: int | None = db.value(sql, origin_start)
    return page


def taken_with_checksum(db: Database, sha256: str) -> dict[str, int]:
    """The names under which a file with these bytes was taken, each with its first page."""
    sql = "SELECT file, min(page) FROM captures WHERE sha256 = ? AND source = 'folder' GROUP BY file"
    return {file: page for file, page in db.execute(sql, sha256) if file}


def last_file_without_dpi(db: Database, batch: int) -> str | None:
    """The file that a batch ends with, if it gives no resolution."""
    sql = """SELECT iif(dpi IS NULL AND width, file, NULL) FROM pages
             WHERE batch = ? ORDER BY position DESC LIMIT 1"""
    name: str | None = db.value(sql, batch)
    return name
