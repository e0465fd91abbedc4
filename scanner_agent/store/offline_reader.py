"""Reading a little of a station that no daemon serves, without touching its folder or migrating it."""

import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from scanner_agent.domain.records import Job
from scanner_agent.wire.endpoints import DATABASE


class Peek(NamedTuple):
    settings: dict[str, str]
    """What `Store.set_state` keeps, as JSON."""
    failed_jobs: list[Job]


def peek(folder: Path, kinds: Sequence[str], most: int) -> Peek:
    """The settings, and the newest failed jobs of these kinds. It raises OSError or sqlite3.Error."""
    path, log = folder.absolute() / DATABASE, folder / f"{DATABASE}-wal"
    with tempfile.TemporaryDirectory() as spare:
        # Even a read-only connection writes beside the database, unless it ignores the write-ahead log.
        address = f"{path.as_uri()}?immutable=1"
        if log.exists() and log.stat().st_size:
            shutil.copyfile(log, Path(spare, log.name))
            address = shutil.copyfile(path, Path(spare, DATABASE)).as_uri()
        with closing(sqlite3.connect(address, uri=True)) as db:
            rows = db.execute(
                """SELECT id, kind, done, message, warnings FROM jobs WHERE state = 'failed'
                   AND kind IN (SELECT value FROM json_each(?)) ORDER BY id DESC LIMIT ?""",
                (msgspec.json.encode(kinds).decode(), most),
            )
            jobs = [
                Job(
                    id=job,
                    kind=kind,
                    state="failed",
                    done=done,
                    message=why,
                    warnings=msgspec.json.decode(notes),
                )
                for job, kind, done, why, notes in rows
            ]
            return Peek(dict(db.execute("SELECT key, value FROM settings")), jobs)
