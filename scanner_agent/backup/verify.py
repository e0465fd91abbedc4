"""The station's side of verifying and backing up. It reads through connections of its own."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from scanner_agent.domain.errors import AgentError
from scanner_agent.station import Station
from scanner_agent.store import integrity, state_keys, uploads
from scanner_agent.store.disk_space import spare_bytes
from scanner_agent.store.files import checksum
from scanner_agent.wire.backups import Checked, Copy, Damage
from scanner_agent.wire.endpoints import DATABASE
from scanner_agent.workers import STOPPED

_BYTES_AT_ONCE = 100 * 10**6
_FILES_AT_ONCE = 200


@contextmanager
def _reading(station: Station) -> Iterator[sqlite3.Connection]:
    """A read-only connection to the database. A stop of the daemon interrupts its query."""
    stopping = station.job_runner.stopping
    try:
        with integrity.reading(station.store.folder / DATABASE) as db:
            db.set_progress_handler(stopping.is_set, 100_000)
            yield db
    except sqlite3.DatabaseError as error:
        message = STOPPED if stopping.is_set() else f"The database failed: {error}."
        raise AgentError("storage", message) from None


def check_database(station: Station) -> list[Damage]:
    with _reading(station) as db:
        return integrity.database_damage(db)


def check_captures(station: Station, after: int) -> Checked:
    files, size, more = [], 0, None
    with _reading(station) as db:
        for file in integrity.capture_files(db, after):
            files.append(file)
            size += file.size
            if size >= _BYTES_AT_ONCE or len(files) >= _FILES_AT_ONCE:
                more = file.captures[-1]
                break
    store = station.store
    damage = [
        found
        for file in files
        if (found := integrity.file_damage(store.folder, file))
        # unless pruned a moment ago
        and not all(store.captures.get(capture).pruned for capture in file.captures)
    ]
    return Checked(len(files), size, damage, more, [] if more else store.unrecorded_files())


def copy_database(station: Station, operator: str) -> Copy:
    store, name = station.store, os.urandom(16).hex()
    path = uploads.new_path(store, name, "copy")
    try:
        with _reading(station) as db:
            _require_room(station, db)
            integrity.copy(db, path)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    with store.transaction():  # so that an erasure can name the backups
        earlier = store.get_state(state_keys.BACKED_UP) or {}
        store.set_state(state_keys.BACKED_UP, earlier | {operator: time.time()})
    return Copy(name, path.stat().st_size, checksum(path))


def _require_room(station: Station, db: sqlite3.Connection) -> None:
    """Refuse to copy the database if it does not fit.

    A full disk is just when a backup is wanted, so the copy may take half of the reserve.
    """
    lack = integrity.size(db) - spare_bytes(station.store, station.options.min_free_mb // 2)
    if lack > 0:
        message = f"The daemon's disk is too full to copy the database. Free {lack // 10**6 + 1} MB."
        raise AgentError("storage", message)
