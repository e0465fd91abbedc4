"""Reading a little of a station that no daemon serves, without touching its folder or migrating it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scanner_agent.domain.errors import AgentError
from scanner_agent.store.state_keys import Key
from scanner_agent.store.tables import AMONG, listed
from scanner_agent.wire.backups import FailedRun
from scanner_agent.wire.endpoints import DATABASE

T = TypeVar("T")


def get_state(folder: Path, key: Key[T]) -> T | None:
    rows = _query(folder, "SELECT value FROM settings WHERE key = ?", key.name)
    return msgspec.json.decode(rows[0]["value"], type=key.kind) if rows else None


def failed_runs(folder: Path, kinds: Sequence[str], most: int) -> list[FailedRun]:
    """The newest failed jobs of these kinds."""
    sql = f"SELECT * FROM jobs WHERE state = 'failed' AND kind {AMONG} ORDER BY id DESC LIMIT ?"
    rows = _query(folder, sql, listed(kinds), most)
    return msgspec.convert([dict(row) for row in rows], list[FailedRun])


def _query(folder: Path, sql: str, *params: Any) -> list[sqlite3.Row]:
    """Run a query on a state folder's database. A folder without one gives no rows."""
    if not os.path.exists(folder / DATABASE):  # noqa: PTH110 - never raises
        return []
    try:
        with _connect(folder) as db:
            db.row_factory = sqlite3.Row
            return db.execute(sql, params).fetchall()
    except (OSError, sqlite3.Error) as error:
        raise AgentError("storage", f"{folder / DATABASE} cannot be read: {error}.") from None


@contextmanager
def _connect(folder: Path) -> Iterator[sqlite3.Connection]:
    path, log = folder.absolute() / DATABASE, folder / f"{DATABASE}-wal"
    with tempfile.TemporaryDirectory() as spare:
        # Even a read-only connection writes beside the database, unless it ignores the write-ahead log.
        address = f"{path.as_uri()}?immutable=1"
        if log.exists() and log.stat().st_size:
            shutil.copyfile(log, Path(spare, log.name))
            address = shutil.copyfile(path, Path(spare, DATABASE)).as_uri()
        with closing(sqlite3.connect(address, uri=True, detect_types=sqlite3.PARSE_DECLTYPES)) as db:
            yield db
