"""Generic SQLite tables of records, and running counts."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import msgspec

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Record
from scanner_agent.store import events
from scanner_agent.store.database import Database

AMONG = "IN (SELECT value FROM json_each(?))"
"""SQL that tests for membership in a list. Its parameter comes from `listed`."""
ONE_OR_ANY = "BETWEEN ifnull(?1, 0) AND ifnull(?1, 1 << 62)"
"""SQL that tests for the id in the first parameter, or for any if that is None. It can use an index."""


T = TypeVar("T", bound=Record)


def _cell(value: Any) -> Any:
    return value if isinstance(value, int | float | str | None) else msgspec.json.encode(value).decode()


def listed(values: Iterable[int | str]) -> str:
    """Values as the JSON array that `AMONG` takes for its parameter."""
    return msgspec.json.encode(list(values)).decode()


def conditions(columns: dict[str, Any]) -> tuple[str, list[Any]]:
    """A WHERE clause and its parameters: each column has its value, or one of them if given a list or a
    tuple.
    """
    tests = [
        f"{name} {AMONG}" if isinstance(value, list | tuple) else f"{name} {'IS' if value is None else '='} ?"
        for name, value in columns.items()
    ]
    return " AND ".join(tests) or "TRUE", list(map(_cell, columns.values()))


class Table(Generic[T]):
    """A table of one kind of record.

    `where`, `ids` and `one` filter by column values; subclasses add named queries.
    """

    order = "id"

    def __init__(
        self, db: Database, name: str, record: type[T], event: Callable[[int], events.Event] | None = None
    ) -> None:
        self._db, self._name, self._record, self._event = db, name, record, event
        self._columns = [column for column in record.__struct_fields__ if column != "id"]

    def _select(self, where: str, *params: Any) -> list[T]:
        sql = f"SELECT id, {', '.join(self._columns)} FROM {self._name} WHERE {where}"
        cells = [dict(zip(row.keys(), row, strict=True)) for row in self._db.execute(sql, *params)]
        return [msgspec.convert(row, self._record, strict=False, str_keys=True) for row in cells]

    def _first(self, where: str, *params: Any) -> T | None:
        return next(iter(self._select(f"{where} LIMIT 1", *params)), None)

    def where(self, **columns: Any) -> list[T]:
        where, params = conditions(columns)
        return self._select(f"{where} ORDER BY {self.order}", *params)

    def ids(self, **columns: Any) -> list[int]:
        where, params = conditions(columns)
        return self._db.column(f"SELECT id FROM {self._name} WHERE {where} ORDER BY {self.order}", *params)

    def one(self, **columns: Any) -> T | None:
        where, params = conditions(columns)
        return self._first(where, *params)

    def newest(self, limit: int, before: int | None = None, **columns: Any) -> list[T]:
        """The records with the highest ids, or the highest under `before`, newest first."""
        where, params = conditions(columns)
        return self._select(f"{where} AND id < ? ORDER BY id DESC LIMIT ?", *params, before or 2**62, limit)

    def oldest(self, limit: int, after: int | None = None, **columns: Any) -> list[T]:
        where, params = conditions(columns)
        return self._select(f"{where} AND id > ? ORDER BY id LIMIT ?", *params, after or 0, limit)

    def get(self, record_id: int) -> T:
        record = self.one(id=record_id)
        if record is None:
            raise AgentError("not-found", f"There is no {self._record.__name__.lower()} {record_id}.")
        return record

    def insert(self, record: T) -> T:
        """Insert a record, giving it an id unless it has one."""
        marks = ", ".join("?" * len(self._columns))
        sql = f"INSERT INTO {self._name} (id, {', '.join(self._columns)}) VALUES (?, {marks}) RETURNING id"
        cells = (_cell(getattr(record, column)) for column in self._columns)
        with self._db.transaction():
            record.id = self._db.value(sql, record.id or None, *cells)
            self._db.writing(None, record)
            self._changed(record.id, None, record)
        return record

    def save(self, record: T) -> None:
        """Write a record's changed fields.

        Read it in the same transaction, or another thread's change may be lost.
        """
        with self._db.transaction():
            old = self.get(record.id)
            columns = [column for column in self._columns if getattr(old, column) != getattr(record, column)]
            if columns:
                self._db.writing(old, record)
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
            old = self.get(record_id)
            self._db.execute(f"DELETE FROM {self._name} WHERE id = ?", record_id)
            self._changed(record_id, old, None)

    def _changed(self, record_id: int, old: T | None, new: T | None) -> None:
        if self._event:
            self._db.changed(self._event(record_id))


class Tallies:
    """Counts that are kept as things change, so that a status costs the same however much is stored."""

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
