"""Captures, and the arrivals that announce their files before these are written."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Record, Rotation
from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.erasure import checksum_of_name
from scanner_agent.store.tables import AMONG, Table, listed

FOLDER = "captures"
CALLED_BLANK = "pages.blank AND state != 'validated' AND findings -> 'blank' IS NULL"
"""SQL for a page that is blank only by the operator's word: its capture plainly shows something."""

_FILES_A_FOLDER = 1000
_SAMPLE = 50
"""How many of the latest captures tell their usual size."""


class Retake(NamedTuple):
    """A page whose watched file was written over."""

    earlier: int
    """Its capture of that file."""
    rotation: Rotation | None
    """What the new capture needs, if the operator had turned the page."""


class CaptureTarget(Struct, kw_only=True):
    """Where a capture belongs: on a page that exists, or else on a new one made from `page`."""

    page: Page
    onto: int | None = None
    before: int | None = None
    replace: int | None = None
    front: int | None = None
    """The other side of its sheet."""
    awaits_back: bool = False
    ahead_of: int | None = None
    """The page that it goes in front of, without joining that page's document as `before` does."""
    supersedes: list[int] = []
    """The captures of an earlier state of the same file, whose pages its first captures go to."""
    retakes: list[Retake] = []
    """If there are any, the file makes no new page."""


class Arrival(Record, kw_only=True):
    """A file being written. If the daemon dies meanwhile, the next one finishes the job from this."""

    suffix: str
    captures: list[Capture]
    place: CaptureTarget

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.id // _FILES_A_FOLDER:05}/{self.id:08}{self.suffix}"


class BoundPage(NamedTuple):
    """A page with a capture in a bound file."""

    page: int
    document: int | None
    is_master: bool
    called_blank: bool
    flagged: bool
    kept: bool
    """Whether it has the flag `parted`, and whether the operator has dismissed that."""


class CaptureTable(Table[Capture]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, "captures", Capture)

    def _changed(self, record_id: int, old: Capture | None, new: Capture | None) -> None:
        if new:
            self._db.changed(events.PageChanged(new.page))

    def was_erased(self, origin: str) -> bool:
        checksums = checksum_of_name(origin), origin.rpartition(":")[2]  # a file's origin ends with its own
        return bool(self._db.value(f"SELECT 1 FROM erased_sources WHERE checksum {AMONG}", listed(checksums)))

    def has_whole(self, origin: str) -> bool:
        """Whether a sheet or file was erased, or is stored and does not still wait for its back."""
        if self.was_erased(origin):
            return True
        sql = """SELECT 1 FROM captures WHERE origin = ?1 AND NOT EXISTS
                 (SELECT 1 FROM batches JOIN captures ON page = lone_front WHERE origin = ?1)"""
        return bool(self._db.value(sql, origin))

    def of_latest_file(self, origin_start: str) -> list[Capture]:
        """The captures of the last file whose origin begins like this, in the order of its pages."""
        latest = (
            "SELECT origin FROM captures WHERE origin > ?1 AND origin < ?1 || '~' ORDER BY id DESC LIMIT 1"
        )
        return self._select(f"origin = ({latest}) ORDER BY id", origin_start)

    def pages_before(self, capture: Capture) -> list[int]:
        """The pages that the earlier captures of its run went to, in order."""
        sql = "SELECT page FROM captures WHERE job = ? AND id < ? ORDER BY id"
        return self._db.column(sql, capture.job, capture.id)

    def bound_files(self, pages: Iterable[int]) -> list[str]:
        return self._db.column(
            f"SELECT DISTINCT path FROM captures WHERE page {AMONG} AND bound", listed(pages)
        )

    def pages_of_bound_file(self, path: str) -> list[BoundPage]:
        sql = f"""SELECT page, document, master = captures.id, {CALLED_BLANK},
                         observed -> 'flags' LIKE ?2, manual -> 'checked' LIKE ?2
                  FROM captures JOIN pages ON pages.id = page WHERE path = ?1 ORDER BY batch, position"""
        return [BoundPage(*row) for row in self._db.execute(sql, path, f'%"{Flag.PARTED}"%')]

    def usual_size(self) -> float | None:
        sql = "SELECT avg(size) FROM (SELECT size FROM captures ORDER BY id DESC LIMIT ?)"
        size: float | None = self._db.value(sql, _SAMPLE)
        return size

    def paths(self) -> set[str]:
        return set(self._db.column("SELECT path FROM captures"))

    def mark_pruned(self, pages: Iterable[int], path: str) -> None:
        self._db.execute(
            f"UPDATE captures SET pruned = TRUE WHERE page {AMONG} AND path = ?", listed(pages), path
        )
        self._db.changed(events.StatusChanged())


class Arrivals(Table[Arrival]):
    def __init__(self, db: Database, state: Path) -> None:
        super().__init__(db, "arrivals", Arrival)
        self._state = state
        self._highest = 0

    def announce(self, arrival: Arrival) -> Arrival:
        """Give an arrival a number that no file has, even if the database is older than the files."""
        with self._db.transaction():
            self.insert(arrival)
            if not self._highest or (self._state / arrival.path).exists():
                self._highest = self._highest_on_disk()
            if arrival.id <= self._highest:
                self.delete(arrival.id)
                arrival.id = self._highest + 1
                self.insert(arrival)
        return arrival

    def are_behind_the_files(self) -> bool:
        """Whether there are files with numbers that this database never gave out."""
        given = self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'arrivals'")
        return self._highest_on_disk() > int(given or 0)

    def _highest_on_disk(self) -> int:
        for folder in sorted((self._state / FOLDER).glob("[0-9]" * 5), reverse=True):
            if numbers := [int(file.name[:8]) for file in folder.glob("[0-9]" * 8 + ".*")]:
                return max(numbers)
        return 0
