"""What the store knows of the files of a watched folder."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scanner_agent.domain.page import Capture
from scanner_agent.store.database import Database
from scanner_agent.store.erasure import checksum_of_name
from scanner_agent.store.store import Store
from scanner_agent.store.tables import AMONG, listed
from scanner_drivers.paths import path_text


class StampTable:
    """The size and times that each file had when it was taken."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._unrecorded: dict[Path, tuple[int, ...]] = {}

    def get(self, path: Path) -> tuple[int, ...] | None:
        stamp = self._db.value("SELECT stamp FROM watched_files WHERE path = ?", path_text(path))
        return tuple(stamp) if stamp else self._unrecorded.get(path)

    def values(self) -> list[tuple[int, ...]]:
        return [tuple(json.loads(one)) for one in self._db.column("SELECT stamp || '' FROM watched_files")]

    def __setitem__(self, path: Path, stamp: tuple[int, ...]) -> None:
        """Record a file's stamp.

        An erased file's name is not written down again, so its stamp lasts only until a restart.
        """
        name = path_text(path)
        if self._db.value("SELECT 1 FROM erased_sources WHERE checksum = ?", checksum_of_name(name)):
            self._unrecorded[path] = stamp
        else:
            self._db.execute("REPLACE INTO watched_files VALUES (?, ?)", name, listed(stamp))

    def keep_only(self, paths: Iterable[str]) -> None:
        """Forget the files that have left the folder. One that comes back is known again by its checksum."""
        self._db.execute(f"DELETE FROM watched_files WHERE path NOT {AMONG}", listed(map(path_text, paths)))


class File(NamedTuple):
    """A watched file as it was taken once. A name that came twice is two of these."""

    name: str
    batch: int
    sides: list[list[int]]
    """For each of its pictures in turn, the page or the two halves. Those that are discarded are left out."""

    @property
    def pages(self) -> list[int]:
        return [page for side in self.sides for page in side]


def unpaired_files(db: Database) -> list[File]:
    """The files that wait for their other sides, in any batch, oldest first."""
    return _files(db, "WHERE unpaired AND file IS NOT NULL")


def files_named(db: Database, batch: int, name: str) -> list[File]:
    return _files(db, "WHERE batch = ? AND file = ?", batch, name)


def _files(db: Database, where: str, *params: object) -> list[File]:
    files: list[File] = []
    latest: dict[tuple[str, int], tuple[File, int]] = {}
    sides: dict[str | int, list[int]] = {}
    of_basis = "coalesce((SELECT path || ':' || frame FROM captures WHERE captures.id = basis), id)"
    sql = f"SELECT id, file, batch, number, discarded, {of_basis} FROM pages {where} ORDER BY id"
    for page, name, batch, number, discarded, picture in db.execute(sql, *params):
        if picture not in sides:
            file, last_number = latest.get((name, batch), (None, 0))
            if file is None or number <= last_number:
                files.append(file := File(name, batch, []))
            latest[name, batch] = file, number
            file.sides.append(sides.setdefault(picture, []))
        if not discarded:
            sides[picture].append(page)
    return [file._replace(sides=list(filter(None, file.sides))) for file in files if file.pages]


def first_page_named(db: Database, origin_start: str) -> int | None:
    """The first page that ever came from a file whose origin begins like this."""
    sql = "SELECT min(page) FROM captures WHERE origin > ?1 AND origin < ?1 || '~'"
    page: int | None = db.value(sql, origin_start)
    return page


def taken_with_checksum(db: Database, sha256: str) -> dict[str, int]:
    """The names under which a file with these bytes was taken, each with its first page."""
    sql = "SELECT file, min(page) FROM captures WHERE sha256 = ? AND source = 'folder' GROUP BY file"
    return {file: page for file, page in db.execute(sql, sha256) if file}


_IS_CURRENT = """source = 'folder' AND origin IS NOT NULL AND NOT EXISTS (SELECT 1 FROM captures AS later
    WHERE later.page = captures.page AND later.file = captures.file AND later.id > captures.id)"""
"""A capture is of a watched file, and its page has had no later state of that file."""


def is_current(db: Database, origin: str) -> bool:
    """Whether a file was taken under this name and with these bytes, and was not written over since."""
    return bool(db.value(f"SELECT 1 FROM captures WHERE origin = ? AND {_IS_CURRENT}", origin))


def current_captures(
    store: Store, *, sha256: str | None = None, origin_start: str | None = None, batch: int | None = None
) -> list[Capture]:
    """The captures of the latest states of watched files, oldest first, found by checksum, name or batch."""
    if sha256:
        where = "sha256 = ?1"
    elif origin_start:
        where = "origin > ?1 AND origin < ?1 || '~'"
    else:
        where = "page IN (SELECT id FROM pages WHERE batch = ?1)"
    sql = f"SELECT id FROM captures WHERE {where} AND {_IS_CURRENT}"
    return store.captures.where(id=store.db.column(sql, sha256 or origin_start or batch))


def last_batch_from(db: Database, folder_start: str) -> int | None:
    """The batch that the latest file of a subfolder went to. Files in folders below it do not count."""
    sql = """SELECT batch FROM captures JOIN pages ON pages.id = page
             WHERE origin > ?1 AND origin < ?1 || char(127) AND NOT instr(substr(origin, length(?1) + 1), '/')
             ORDER BY captures.id DESC LIMIT 1"""
    batch: int | None = db.value(sql, folder_start)
    return batch


class Place(NamedTuple):
    page: int
    position: int
    file: str | None


def places(db: Database, batch: int) -> list[Place]:
    sql = "SELECT id, position, file FROM pages WHERE batch = ? ORDER BY position"
    return [Place(*row) for row in db.execute(sql, batch)]


def moved_by_hand(db: Database, batch: int) -> set[int]:
    """The pages of a batch that an operator has given their place, and has not undone that."""
    sql = "SELECT page FROM log WHERE batch = ? AND +kind = 'moved' AND NOT withdrawn"
    return set(db.column(sql, batch))


def commonest_shortfall(db: Database, batch: int) -> tuple[str, int, int] | None:
    """The protocol that most of a batch's files fall short of alike, how many do, and the master of one."""
    sql = """SELECT refeed, count(*), max(master) FROM pages
             WHERE batch = ? AND refeed IS NOT NULL AND file IS NOT NULL AND NOT flawed
             AND NOT derived ->> 'blurred' GROUP BY refeed, derived ->> 'refeed_reason'
             ORDER BY 2 DESC LIMIT 1"""
    return next(((name, count, master) for name, count, master in db.execute(sql, batch)), None)


def last_file_without_dpi(db: Database, batch: int) -> str | None:
    """The file that a batch ends with, if it gives no resolution."""
    sql = """SELECT iif(dpi IS NULL AND width, file, NULL) FROM pages
             WHERE batch = ? ORDER BY position DESC LIMIT 1"""
    name: str | None = db.value(sql, batch)
    return name
