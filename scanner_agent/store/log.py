"""The log: every validation, withdrawal, edit, class operation and learning step, in order."""

import time as clock
from collections.abc import Iterable

from msgspec import field

from scanner_agent.domain.types import Record, Task
from scanner_agent.store import events
from scanner_agent.store.database import Database
from scanner_agent.store.tables import AMONG, Table, listed


class Entry(Record, kw_only=True):
    time: float = field(default_factory=clock.time)
    operator: str
    kind: str
    task: Task = "content"
    page: int | None = None
    batch: int | None = None
    """Only an edit of a page or a batch has one."""
    label: int | None = None
    detail: str | None = None
    chance: float = 1.0
    """The probability with which the page came before the operator."""
    failed_audit: bool = False
    standing: bool = False
    """It is the latest validation of its page and task that was not withdrawn."""
    withdrawn: bool = False


class LogTable(Table[Entry]):
    def __init__(self, db: Database) -> None:
        super().__init__(db, "log", Entry)

    def _changed(self, record_id: int, old: Entry | None, new: Entry | None) -> None:
        if new and (not new.batch or new.kind == "rotation"):
            self._db.changed(events.ExamplesChanged(record_id))

    def validations_of(self, page: int, task: Task) -> list[Entry]:
        """A page's validations that are not withdrawn, oldest first. The last one stands."""
        entries = self.where(page=page, withdrawn=False)
        return [one for one in entries if (one.kind, one.task) == ("validation", task)]

    def validations_between(self, since: float, until: float) -> list[Entry]:
        return self._select("kind = 'validation' AND NOT withdrawn AND time BETWEEN ? AND ?", since, until)

    def last_id(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM log"))

    def examples_before(self, label: int, task: Task, entry: int) -> int:
        """How many of a class's examples were validated earlier in the log than this entry."""
        sql = f"""SELECT count(*) FROM pages JOIN log ON page = pages.id
                  WHERE teaches_{task} = ? AND standing AND +task = ? AND log.id < ?"""
        return int(self._db.value(sql, label, task, entry))

    def pending(self, task: Task) -> int:
        """How many validations no learning step has taken yet."""
        last_step = "SELECT coalesce(max(id), 0) FROM log WHERE task = ?1 AND kind = 'step'"
        sql = f"""SELECT count(*) FROM log
                  WHERE task = ?1 AND kind = 'validation' AND standing AND id > ({last_step})"""
        return int(self._db.value(sql, task))

    def lessons(self, task: Task, after: int = 0) -> list[tuple[int, int | None, int, int, float, bool]]:
        """The validations that teach, and between them the ends of steps, which have no page.

        Each has its entry's id, page and class, the page's revision, its chance, and if it failed an audit.
        """
        sql = f"""SELECT log.id, page, log.label, revision, chance, failed_audit
                  FROM log LEFT JOIN pages ON pages.id = page
                  WHERE task = ? AND kind IN ('step', 'validation') AND log.id > ?
                  AND (kind = 'step' OR standing AND teaches_{task}) ORDER BY +log.id"""
        return list(map(tuple, self._db.execute(sql, task, after)))

    def failed_audits(self, after: int) -> list[Entry]:
        scanned = "(SELECT batch FROM pages WHERE pages.id = page)"
        return self._select(f"id > ? AND failed_audit AND standing AND {scanned} ORDER BY id", after)

    def newest_but(self, labels: Iterable[int], task: Task, skipped: int) -> int | None:
        """The validation of the latest example of these classes, once so many are skipped."""
        sql = f"""SELECT log.id FROM log JOIN pages ON pages.id = page
                  WHERE standing AND log.label {AMONG} AND teaches_{task}
                  ORDER BY log.id DESC LIMIT 1 OFFSET ?"""
        entry: int | None = self._db.value(sql, listed(labels), skipped)
        return entry

    def classes_touched(self, except_by: str) -> list[int]:
        return self._db.column("SELECT DISTINCT label FROM log WHERE operator != ?", except_by)
