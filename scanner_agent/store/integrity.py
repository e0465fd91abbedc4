"""Checking a database and the captures that it names, in a state folder or in a backup."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from scanner_agent.store.files import checksum
from scanner_agent.wire.backups import Damage
from scanner_agent.wire.endpoints import DATABASE


class CaptureFile(NamedTuple):
    """A capture file on record. The pages of an imported file share it, so it may have several captures."""

    path: str
    sha256: str
    size: int
    captures: list[int]
    pages: list[int]


def reading(database: Path, *, frozen: bool = False) -> closing[sqlite3.Connection]:
    """A connection that neither waits for the station's writer nor holds it up.

    A `frozen` file is one that nobody writes, so that SQLite needs to make no file beside it.
    """
    mode = "immutable=1" if frozen else "mode=ro"
    return closing(sqlite3.connect(f"{database.absolute().as_uri()}?{mode}", uri=True))


def size(db: sqlite3.Connection) -> int:
    return int(
        db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]
    )


def copy(db: sqlite3.Connection, path: Path) -> None:
    """Copy a database in one read transaction, so that the copy shows one moment."""
    db.execute("VACUUM INTO ?", (path.as_uri(),))


def format_version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def continues(new: sqlite3.Connection, old: sqlite3.Connection) -> bool:
    """Whether `new` is a later state of the same station: it has the last log entry and capture of `old`."""
    for table in ("log", "captures"):
        last = old.execute(f"SELECT id, time FROM {table} ORDER BY id DESC LIMIT 1").fetchone()
        if last and not new.execute(f"SELECT 1 FROM {table} WHERE id = ? AND time = ?", last).fetchone():
            return False
    return True


def mark_pruned(database: Path, captures: list[int]) -> None:
    with closing(sqlite3.connect(database)) as db, db:
        db.executemany("UPDATE captures SET pruned = 1 WHERE id = ?", [(one,) for one in captures])


def database_damage(db: sqlite3.Connection) -> list[Damage]:
    try:
        faults = [text for (text,) in db.execute("PRAGMA integrity_check(5)") if text != "ok"]
        orphans = {table for table, *_ in db.execute("PRAGMA foreign_key_check")}
        faults += [f"rows of {table} refer to rows that are gone" for table in sorted(orphans)]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
            raise
        faults = [str(error)]
    report = " ".join("; ".join(faults).split())
    return [Damage(DATABASE, "corrupt", f"SQLite finds it damaged: {report}.")] if faults else []


def capture_files(db: sqlite3.Connection, after: int = 0) -> Iterator[CaptureFile]:
    """The files that are not pruned, oldest first. The captures of one file have ids in a row."""
    sql = "SELECT path, sha256, size, id, page FROM captures WHERE id > ? AND NOT pruned ORDER BY id"
    for (path, sha256, size), group in groupby(db.execute(sql, (after,)), key=lambda row: row[:3]):
        rows = list(group)
        yield CaptureFile(path, sha256, size, [row[3] for row in rows], [row[4] for row in rows])


def file_damage(folder: Path, file: CaptureFile) -> Damage | None:
    try:
        if checksum(folder / file.path) == file.sha256:
            return None
    except FileNotFoundError:
        return Damage(file.path, "missing", "It is missing.", file.pages)
    except OSError as error:
        return Damage(file.path, "unreadable", f"It cannot be read: {error.strerror}.", file.pages)
    return Damage(file.path, "changed", "It does not match its checksum.", file.pages)
