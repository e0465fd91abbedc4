"""One SQLite connection, shared by all threads, and the migrations of its format."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Record
from scanner_agent.store.events import Event

MIGRATIONS = [Path(__file__).with_name(f"format{version}.sql").read_text() for version in (1, 2, 3)]
"""Script N takes format version N to N + 1. A released script never changes."""

OLDEST_SQLITE = (3, 38)
"""The first version with the `->>` operator for JSON."""

Listener = Callable[[Event], None]
Journal = Callable[[Record | None, Record], None]
"""A callback that gets a record's old state (None if it is new) and its new state, as it is written."""

sqlite3.register_converter("JSON", msgspec.json.decode)


def sqlite_problem() -> str | None:
    if sqlite3.sqlite_version_info >= OLDEST_SQLITE:
        return None
    needed = ".".join(map(str, OLDEST_SQLITE))
    return f"SQLite {needed} or later is needed, and this Python has {sqlite3.sqlite_version}."


class Database:
    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS) -> None:
        if problem := sqlite_problem():
            raise AgentError("storage", problem)
        self._path, self._lock = path, threading.RLock()
        self._changes: dict[Event, None] = {}
        self._unsynced: set[threading.Thread] = set()
        self._journals: dict[threading.Thread, Journal] = {}
        self.listeners: list[Listener] = []
        self._connection = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False, detect_types=sqlite3.PARSE_DECLTYPES
        )
        self._connection.row_factory = sqlite3.Row
        try:
            self.execute("PRAGMA journal_mode = WAL")
            self.execute("PRAGMA synchronous = FULL")
            self._migrate(path, migrations)
            self.execute("PRAGMA foreign_keys = ON")  # only now, since a migration may rebuild a table
        except BaseException:
            self._connection.close()
            raise

    def _migrate(self, path: Path, migrations: Sequence[str]) -> None:
        found = self.value("PRAGMA user_version")
        if found > len(migrations):
            raise AgentError("storage", f"{path} was written by a newer scanner-agent. Upgrade this one.")
        for version in range(found, len(migrations)):
            if found:
                with closing(sqlite3.connect(path.with_suffix(f".v{version}.sqlite"))) as snapshot:
                    self._connection.backup(snapshot)
            self._connection.executescript(
                f"BEGIN; {migrations[version]}; PRAGMA user_version = {version + 1}; COMMIT;"
            )

    def execute(self, sql: str, *params: Any) -> list[sqlite3.Row]:
        try:
            with self._lock:
                return self._connection.execute(sql, params).fetchall()
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")  # errors of Python's own have none
            if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise AgentError("storage", f"The database is damaged ({error}). {self._remedy()}") from None
            raise

    def _remedy(self) -> str:
        return (
            f"Stop the daemon, and restore a backup. With none, move {self._path}* away and run "
            "`scanner-agent recover`, which makes pages of the captures again."
        )

    def value(self, sql: str, *params: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, *params)
        return rows[0][0] if rows else None

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [row[0] for row in self.execute(sql, *params)]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run a block as one transaction.

        It locks out other threads, so it also gives a steady view to read.

        An inner one is committed with the outer. If it fails, only its own writes are taken back.
        """
        with self._lock:
            if self._connection.in_transaction:
                with self._savepoint():
                    yield
                return
            unsynced = threading.current_thread() in self._unsynced
            if unsynced:
                self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("BEGIN")
            try:
                yield
                self._connection.commit()
            except BaseException:
                self._connection.rollback()
                self._changes.clear()
                raise
            finally:
                if unsynced:
                    self._connection.execute("PRAGMA synchronous = FULL")
            changes, self._changes = self._changes, {}
            for event in changes:
                for listener in self.listeners:
                    listener(event)

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        changes = len(self._changes)
        self._connection.execute("SAVEPOINT nested")
        try:
            yield
        except BaseException:
            self._changes = dict.fromkeys(islice(self._changes, changes))
            if self._connection.in_transaction:  # a full disk ends the whole transaction
                self._connection.execute("ROLLBACK TO nested")
            raise
        finally:
            if self._connection.in_transaction:
                self._connection.execute("RELEASE nested")

    @contextmanager
    def journal(self, journal: Journal) -> Iterator[None]:
        """Call `journal` with each record that this thread writes within the block."""
        self._journals[threading.current_thread()] = journal
        try:
            yield
        finally:
            del self._journals[threading.current_thread()]

    def writing(self, old: Record | None, new: Record) -> None:
        if journal := self._journals.get(threading.current_thread()):
            journal(old, new)

    def skip_syncs(self, thread: threading.Thread) -> None:
        """Let this thread's transactions reach the disk with the next one of any other thread.

        A sync holds up all other threads. Without it, a power cut may undo the thread's last transactions,
        so this is only for a thread that would then do the same work again.
        """
        self._unsynced.add(thread)

    def changed(self, event: Event) -> None:
        """Tell the listeners, once the current transaction is committed."""
        with self.transaction():
            self._changes[event] = None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
