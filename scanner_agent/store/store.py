"""A state folder, opened by its one writer."""

import logging
import sqlite3
import time
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

import msgspec

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Batch, Class, Job, Notice, ScannerFault, Setup
from scanner_agent.store import events, state_keys
from scanner_agent.store.acts import ActTable
from scanner_agent.store.boundaries import Boundaries
from scanner_agent.store.captures import FOLDER, Arrivals, CaptureTable
from scanner_agent.store.database import Database
from scanner_agent.store.extracts import Extracts
from scanner_agent.store.files import lock_file
from scanner_agent.store.log import LogTable
from scanner_agent.store.pages import PageTable
from scanner_agent.store.questions import QuestionQueries
from scanner_agent.store.readings import Readings
from scanner_agent.store.search import SearchIndex
from scanner_agent.store.stale import StalePages
from scanner_agent.store.tables import Table, Tallies
from scanner_agent.wire.endpoints import DATABASE

T = TypeVar("T")

log = logging.getLogger(__name__)


def _file_name(page: Page) -> str:
    name = Path(page.file or "an example").name + (f", page {page.number}" if page.number > 1 else "")
    return f"{name}, {page.observed.half}" if page.observed.half else name


class Store:
    """The state folder: its database, with an attribute for each table, and its lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        try:
            folder.mkdir(mode=0o750, parents=True, exist_ok=True)
            self._lock = lock_file(folder / "lock")
        except OSError as error:
            raise AgentError("storage", f"{folder} cannot be a state folder: {error.strerror}.") from None
        try:
            self.db = db = Database(folder / DATABASE)
        except AgentError:
            self._lock.close()
            raise
        except sqlite3.DatabaseError as error:
            self._lock.close()
            raise AgentError("storage", f"{folder / DATABASE} cannot be opened: {error}.") from None
        self.transaction = db.transaction
        self.folder_only = False
        """Whether the station that serves it has a watched folder and no scanner."""
        self.open_until: dict[int, float] = {}
        """The pages that consoles show, each with the monotonic time at which its hold runs out."""
        self.tallies = Tallies(db)
        self.stale = StalePages(db)
        self.pages = PageTable(db, self.tallies, self.stale)
        self.classes = Table(db, "classes", Class, events.ClassesChanged)
        self.acts = ActTable(db)
        self.faults = Table(db, "faults", ScannerFault)
        self.batches = Table(db, "batches", Batch, events.BatchChanged)
        self.jobs = Table(db, "jobs", Job, events.JobChanged)
        self.log = LogTable(db)
        self.captures = CaptureTable(db)
        self.arrivals = Arrivals(db, self.folder)
        self.extracts = Extracts(db, self.notify)
        self.readings = Readings(db)
        self.search = SearchIndex(db, self.folder)
        self.questions = QuestionQueries(db)
        self.boundaries = Boundaries(db)
        self.notices = Table(db, "notices", Notice)

    def get_state(self, key: state_keys.Key[T]) -> T | None:
        value = self.db.value("SELECT value FROM settings WHERE key = ?", key.name)
        return None if value in (None, "null") else msgspec.json.decode(value, type=key.kind)

    def set_state(self, key: state_keys.Key[T], value: T | None) -> None:
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", key.name, msgspec.json.encode(value).decode())

    @property
    def setup(self) -> Setup:
        setup = self.get_state(state_keys.SETUP)
        assert setup is not None, "a preset is applied before anything else"
        return setup

    @setup.setter
    def setup(self, setup: Setup) -> None:
        with self.transaction():
            self.set_state(state_keys.SETUP, setup)
            self.db.changed(events.SettingsChanged())

    def notify(self, message: str, about: int | None = None) -> None:
        """Tell the operator, in the status and the journal."""
        log.warning("%s", message)
        with self.transaction():
            self.notices.insert(Notice(message=message, about=about))
            self.db.changed(events.StatusChanged())

    def retract_about(self, page: int) -> None:
        """Take back the notices about a page."""
        with self.transaction():
            self.db.execute("DELETE FROM notices WHERE about = ?", page)
            self.db.changed(events.StatusChanged())

    def batches_changed_by(self, heard: Collection[events.Event]) -> set[int]:
        pages = (one.page for one in heard if isinstance(one, events.PageChanged))
        batches = (one.batch for one in heard if isinstance(one, events.BatchChanged | events.FileDelivered))
        return {*batches, *self.pages.batches_of(pages)}

    def current_classes(self) -> dict[int, Class]:
        """For each class id, the class that it stands for today: itself, or the one it was merged into."""
        every = {one.id: one for one in self.classes.where()}

        def current(one: Class) -> Class:
            return current(every[one.merged_into]) if one.merged_into else one

        return {class_id: current(one) for class_id, one in every.items()}

    def page_name(self, page: Page) -> str:
        """A page's one name for people, as in "Box 12, sheet 3, back". An example goes by its file."""
        if page.batch is None:
            return _file_name(page)
        name = names.in_batch(page.sheet, page.side, page.observed.half)
        return f"{self.batches.get(page.batch).name}, {name}"

    def name_in_batch(self, page: Page, *, capital: bool = False) -> str:
        """As in "sheet 3, back". At a station with only a watched folder, a page goes by its file."""
        if self.folder_only and page.file:
            return _file_name(page)
        name = names.in_batch(page.sheet, page.side, page.observed.half)
        return name.capitalize() if capital else name

    def unrecorded_files(self) -> list[str]:
        """The files among the captures that no record knows, as after the database was lost, oldest first."""
        files = [file for file in (self.folder / FOLDER).rglob("[!.]*") if file.is_file()]
        with self.transaction():  # after the listing, so that a file that is just arriving is known
            known = self.captures.paths() | {arrival.path for arrival in self.arrivals.where()}
        return sorted({str(file.relative_to(self.folder)) for file in files} - known)

    def earlier_reply(self, request_id: str) -> tuple[bytes, bytes] | None:
        """The checksum of the request that had this id, and what it was answered."""
        rows = self.db.execute("SELECT request, reply FROM replies WHERE id = ?", request_id)
        return (rows[0]["request"], rows[0]["reply"]) if rows else None

    def keep_reply(self, request_id: str, checksum: bytes, reply: bytes, expires: float) -> None:
        with self.transaction():
            self.db.execute("DELETE FROM replies WHERE expires < ?", time.time())
            self.db.execute("INSERT INTO replies VALUES (?, ?, ?, ?)", request_id, checksum, expires, reply)

    def close(self) -> None:
        self.db.close()
        self._lock.close()
