"""Records as rows."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import msgspec

from scanner_agent.store.database import Database
from scanner_agent.store.records import Page, Record
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import TASKS

T = TypeVar("T", bound=Record)


def _cell(value: Any) -> Any:
    return value if isinstance(value, int | float | str | None) else msgspec.json.encode(value).decode()


def listed(values: Iterable[int | str]) -> str:
    """A parameter for `IN (SELECT value FROM json_each(?))`."""
    return msgspec.json.encode(list(values)).decode()


class Table(Generic[T]):
    def __init__(self, db: Database, name: str, record: type[T], event: str | None = None) -> None:
        self._db, self._name, self._record, self._event = db, name, record, event
        self._columns = [column for column in record.__struct_fields__ if column != "id"]

    def select(self, where: str, *params: Any) -> list[T]:
        rows = self._db.execute(f"SELECT * FROM {self._name} WHERE {where}", *params)
        cells = [dict(zip(row.keys(), row, strict=True)) for row in rows]
        return [msgspec.convert(row, self._record, strict=False, str_keys=True) for row in cells]

    def first(self, where: str, *params: Any) -> T | None:
        return next(iter(self.select(f"{where} LIMIT 1", *params)), None)

    def get(self, record_id: int) -> T:
        record = self.first("id = ?", record_id)
        if record is None:
            raise AgentError("not-found", f"There is no {self._record.__name__.lower()} {record_id}.")
        return record

    def insert(self, record: T) -> T:
        """Gives the record its id."""
        marks = ", ".join("?" * len(self._columns))
        sql = f"INSERT INTO {self._name} ({', '.join(self._columns)}) VALUES ({marks}) RETURNING id"
        with self._db.transaction():
            record.id = self._db.value(sql, *(_cell(getattr(record, column)) for column in self._columns))
            self._changed(record.id, None, record)
        return record

    def save(self, record: T) -> None:
        """Read the record in the same transaction, or another thread's change may be lost."""
        with self._db.transaction():
            old = self.get(record.id)
            columns = [column for column in self._columns if getattr(old, column) != getattr(record, column)]
            if columns:
                sql = (
                    f"UPDATE {self._name} SET {', '.join(f'{column} = ?' for column in columns)} WHERE id = ?"
                )
                self._db.execute(sql, *(_cell(getattr(record, column)) for column in columns), record.id)
                self._changed(record.id, old, record)

    def update(self, record_id: int, **fields: Any) -> T:
        with self._db.transaction():
            record = msgspec.structs.replace(self.get(record_id), **fields)
            self.save(record)
        return record

    def delete(self, record_id: int) -> None:
        with self._db.transaction():
            self._changed(record_id, self.get(record_id), None)
            self._db.execute(f"DELETE FROM {self._name} WHERE id = ?", record_id)

    def _changed(self, record_id: int, old: T | None, new: T | None) -> None:
        if self._event:
            self._db.changed(self._event, record_id)


class Tallies:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, scope: str, key: str, amount: float) -> None:
        sql = "INSERT INTO tallies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value"
        self._db.execute(sql, scope, key, amount)

    def sums(self, scope: str) -> dict[str, float]:
        rows = self._db.execute("SELECT key, value FROM tallies WHERE scope = ? AND value != 0", scope)
        return {row["key"]: row["value"] for row in rows}

    def counts(self, scope: str) -> Counter[str]:
        return Counter({key: round(value) for key, value in self.sums(scope).items()})


class Pages(Table[Page]):
    """Keeps the tallies in step with the pages."""

    def __init__(self, db: Database, tallies: Tallies) -> None:
        super().__init__(db, "pages", Page, "page")
        self._tallies = tallies

    def _changed(self, record_id: int, old: Page | None, new: Page | None) -> None:
        super()._changed(record_id, old, new)
        before, after = _counted_in(old), _counted_in(new)
        for scope, key in before ^ after:
            self._tallies.add(scope, key, 1 if (scope, key) in after else -1)
        if _teaches(old) != _teaches(new):
            self._db.changed("learning")


def _teaches(page: Page | None) -> tuple[int | None, int | None, int] | None:
    if page is None or not page.learnable or not (page.content_label or page.quality_label):
        return None
    return page.content_label, page.quality_label, page.revision


def _counted_in(page: Page | None) -> set[tuple[str, str]]:
    if page is None:
        return set()
    counts = {
        ("examples", str(page.validation(task))) for task in TASKS if page.validation(task) and page.learnable
    }
    if page.batch is None:
        return counts
    counts |= {("states", page.state), (f"states {page.batch}", page.state)}
    if page.refeed:
        counts |= {("refeed", "all"), ("refeed", str(page.batch))}
    if page.content and page.learnable:
        counts |= {("stages", page.content.stage), ("review", "judged")}
        if page.content.accepted and not (page.audit or page.reopened):
            counts.add(("review", "accepted"))
        if page.audit and page.content_label:
            counts.add(("review", "wrong" if page.mistaken else "right"))
    return counts
