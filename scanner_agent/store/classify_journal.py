"""What an unfinished `classify` has judged, kept in the user's cache folder until the run is complete."""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

KEEP_DAYS = 30

Row = dict[str, Any]

_SET_UP = """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;
             CREATE TABLE IF NOT EXISTS pages (file, count, page, row, PRIMARY KEY (file, page))"""


class Journal:
    """Keeps judged rows by the checksum of their file.

    It only saves time, so a run goes on without it when it fails.
    """

    def __init__(self, run: object, warn: Callable[[str], None]) -> None:
        """Open the journal of a run.

        `run` is everything that the rows depend on, except the files' content.
        """
        folder = platformdirs.user_cache_path("scanner-agent") / "classify"
        self._path = folder / f"{hashlib.sha256(ascii(run).encode()).hexdigest()[:32]}.sqlite"
        self._warn, self._lock = warn, threading.Lock()
        self._db: sqlite3.Connection | None = None
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _drop_abandoned(folder)
            self._db = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            self._db.executescript(_SET_UP)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def __len__(self) -> int:
        return sum(count for (count,) in self._execute("SELECT count(*) FROM pages"))

    def rows(self, checksum: str) -> tuple[int | None, dict[int, Row]]:
        """A file's page count, if any of it was judged, and its rows by their index."""
        found = self._execute("SELECT count, page, row FROM pages WHERE file = ?", checksum)
        return found[0][0] if found else None, {index: msgspec.json.decode(row) for _, index, row in found}

    def add(self, checksum: str, count: int, index: int, row: Row) -> None:
        self._execute(
            "REPLACE INTO pages VALUES (?, ?, ?, ?)", checksum, count, index, msgspec.json.encode(row)
        )

    def discard(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
        for suffix in ("", "-wal", "-shm"):
            with suppress(OSError):
                Path(f"{self._path}{suffix}").unlink()

    def _execute(self, sql: str, *params: object) -> list[Any]:
        with self._lock:
            try:
                return self._db.execute(sql, params).fetchall() if self._db else []
            except sqlite3.Error as error:
                self._give_up(error)
                return []

    def _give_up(self, error: Exception) -> None:
        self._warn(f"This run cannot be resumed: its journal in {self._path.parent} failed ({error}).")
        self.discard()


def _drop_abandoned(folder: Path) -> None:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - KEEP_DAYS * 86_400:
                path.unlink()
