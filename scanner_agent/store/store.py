"""A state folder, opened by its one writer."""

import fcntl
import logging
import sqlite3
import time
from pathlib import Path
from typing import Any, TextIO, TypeVar

import msgspec

from scanner_agent.store.database import Database
from scanner_agent.store.records import Arrival, Batch, Capture, Class, Entry, Job, Setup
from scanner_agent.store.tables import Pages, Table, Tallies
from scanner_agent.wire.endpoints import DATABASE
from scanner_agent.wire.errors import AgentError

T = TypeVar("T")

log = logging.getLogger(__name__)


def _lock(folder: Path) -> TextIO:
    file = (folder / "lock").open("a")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        message = f"{folder} is in use: another daemon, or a command that writes, is already running on it."
        raise AgentError("busy", message) from None
    return file


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        try:
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            self._lock = _lock(folder)
        except OSError as error:
            raise AgentError("storage", f"{folder} cannot be a state folder: {error.strerror}.") from None
        try:
            self.db = db = Database(folder / DATABASE)
        except sqlite3.DatabaseError as error:
            self._lock.close()
            raise AgentError("storage", f"{folder / DATABASE} cannot be opened: {error}.") from None
        self.transaction = db.transaction
        self.tallies = Tallies(db)
        self.pages = Pages(db, self.tallies)
        self.classes = Table(db, "classes", Class, "classes")
        self.batches = Table(db, "batches", Batch, "batch")
        self.jobs = Table(db, "jobs", Job, "job")
        self.log = Table(db, "log", Entry, "learning")
        self.captures = Table(db, "captures", Capture)
        self.arrivals = Table(db, "arrivals", Arrival)

    def recall(self, key: str, kind: type[T]) -> T | None:
        value = self.db.value("SELECT value FROM settings WHERE key = ?", key)
        return None if value in (None, "null") else msgspec.json.decode(value, type=kind)

    def remember(self, key: str, value: Any) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", key, msgspec.json.encode(value).decode())

    @property
    def setup(self) -> Setup:
        setup = self.recall("setup", Setup)
        assert setup is not None, "a preset is applied before anything else"
        return setup

    @setup.setter
    def setup(self, setup: Setup) -> None:
        with self.transaction():
            self.remember("setup", setup)
            self.db.changed("status")

    def notify(self, message: str) -> None:
        """Tell the operator, in the status and the journal."""
        log.warning("%s", message)
        with self.transaction():
            self.db.execute("INSERT INTO notices (time, message) VALUES (?, ?)", time.time(), message)
            self.db.changed("status")

    def retract(self, message: str) -> None:
        """Take back a notice that holds no more."""
        with self.transaction():
            self.db.execute("DELETE FROM notices WHERE message = ?", message)
            self.db.changed("status")

    def extract(self, page: int, name: str, version: str = "") -> bytes | None:
        sql = "SELECT value FROM extracts WHERE page = ? AND name = ? AND version = ?"
        value: bytes | None = self.db.value(sql, page, name, version)
        return value

    def keep_extract(self, page: int, name: str, value: bytes, version: str = "") -> None:
        self.db.execute("REPLACE INTO extracts VALUES (?, ?, ?, ?)", page, name, version, value)

    def close(self) -> None:
        self.db.close()
        self._lock.close()
