"""A backup folder: filled over the wire, and restored without it.

It holds the captures under their own paths, a database, and a manifest that names the database. The manifest
is replaced last, so a backup that is cut short leaves the earlier one whole.
"""

import os
import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from scanner_agent.domain.errors import AgentError
from scanner_agent.store import integrity
from scanner_agent.store.database import MIGRATIONS
from scanner_agent.store.files import checksum, durably, lock_file, make_folder, sync_folder
from scanner_agent.store.integrity import CaptureFile, file_damage, reading
from scanner_agent.wire.backups import Damage
from scanner_agent.wire.client import Client
from scanner_agent.wire.endpoints import DATABASE

MANIFEST = "backup.json"
CONFIG = "config.toml"
_BACKUP_LOCK = "backup.lock"

Progress = Callable[[int], None]


class Manifest(Struct):
    time: float
    database: Annotated[str, Meta(pattern=r"^station-[0-9a-f]{32}\.sqlite\Z")]
    sha256: str


class BackupReport(Struct):
    files: int = 0
    """How many capture files the database names."""
    copied: int = 0
    size: int = 0
    """The bytes that were copied."""
    damage: list[Damage] = []


def back_up(client: Client, folder: Path, progress: Progress) -> BackupReport:
    """Make or update a backup in a folder. A damaged capture is reported, and holds up none of the others."""
    make_folder(folder)
    found = {one.name for one in folder.iterdir() if not one.name.startswith(".")} - {"lost+found"}
    if found and not found & {_BACKUP_LOCK, MANIFEST}:
        raise AgentError("conflict", f"{folder} holds other files. Name a new folder, or an earlier backup.")
    with lock_file(folder / _BACKUP_LOCK):
        try:
            return _update(client, folder, progress)
        finally:
            _drop_other_databases(folder)


def _update(client: Client, folder: Path, progress: Progress) -> BackupReport:
    earlier = folder / _manifest(folder).database if (folder / MANIFEST).exists() else None
    began, database = time.time(), _fetch_database(client, folder)
    if earlier:
        _require_same_station(earlier, database)
    report, pruned = BackupReport(), list[int]()
    with integrity.reading(database, frozen=True) as db:
        for file in _files(db):
            _fetch_file(client, folder, file, report, pruned)
            progress(report.files)
    if pruned:
        integrity.mark_pruned(database, pruned)
    if config := client.config_file():
        _write(folder / CONFIG, [config])
    else:
        (folder / CONFIG).unlink(missing_ok=True)
    _write(folder / MANIFEST, [msgspec.json.encode(Manifest(began, database.name, checksum(database)))])
    return report


def _fetch_database(client: Client, folder: Path) -> Path:
    copy = client.copy_database()
    path = folder / f"station-{os.urandom(16).hex()}.sqlite"
    try:
        _write(path, client.download_copy(copy.name))
    finally:
        with suppress(AgentError):  # the daemon drops an abandoned copy by itself
            client.drop_copy(copy.name)
    _require_intact_database(path, copy.sha256)
    return path


def _require_same_station(earlier: Path, database: Path) -> None:
    """Refuse to update a backup unless the new database is a later state of the same station.

    A nightly backup of a PC that was set up afresh must not replace the backup that could restore it.
    """
    try:
        with integrity.reading(earlier, frozen=True) as old, reading(database, frozen=True) as new:
            continues = integrity.continues(new, old)
    except sqlite3.DatabaseError as error:
        raise AgentError("storage", f"{earlier} cannot be read ({error}). Name a new folder.") from None
    if not continues:
        what = "a backup of another station, or of a later state of this one"
        raise AgentError("conflict", f"{earlier.parent} holds {what}. Name a new folder.")


def _fetch_file(
    client: Client, folder: Path, file: CaptureFile, report: BackupReport, pruned: list[int]
) -> None:
    damage = file_damage(folder, file)
    if damage:
        try:
            if not _download(client, folder, file, pruned):
                return
        except AgentError as error:
            if error.code != "storage":
                raise
            damage = Damage(file.path, "unreadable", f"The daemon cannot read it. {error}", file.pages)
        else:
            # A capture that has changed is kept all the same: it may be all that is left of its page.
            damage = file_damage(folder, file)
            report.copied, report.size = report.copied + 1, report.size + file.size
    report.files += 1
    if damage:
        report.damage.append(damage)


def _download(client: Client, folder: Path, file: CaptureFile, pruned: list[int]) -> bool:
    """Download a capture file into the backup. False if it was pruned after the database was copied."""
    for capture in file.captures:
        try:
            _write(folder / file.path, client.download(capture))
            return True
        except AgentError as error:
            if error.code != "not-found":
                raise
            pruned.append(capture)
    return False


def _drop_other_databases(folder: Path) -> None:
    current = _manifest(folder).database if (folder / MANIFEST).exists() else None
    for path in [*folder.glob("station-*.sqlite"), *folder.glob(".station-*.partial")]:
        if path.name != current:
            path.unlink()


def restore(folder: Path, state: Path, despite_damage: bool, progress: Progress) -> BackupReport:
    """Restore a backup into a state folder.

    Damaged captures are reported, and nothing is then restored unless `despite_damage`.
    """
    manifest = _manifest(folder)
    _require_intact_database(folder / manifest.database, manifest.sha256)
    _require_no_station(state)
    state.mkdir(mode=0o750, parents=True, exist_ok=True)
    staging = state / ".restoring"
    with lock_file(state / "lock"):
        try:
            _require_no_station(state)
            shutil.rmtree(staging, ignore_errors=True)
            _copy(folder / manifest.database, staging / DATABASE)
            _require_intact_database(staging / DATABASE, manifest.sha256)
            report = _stage_captures(folder, staging, progress)
            if (folder / CONFIG).exists() and not os.path.lexists(state / CONFIG):
                _copy(folder / CONFIG, staging / CONFIG)
            if despite_damage or not report.damage:
                _chown_to_owner(state, staging.rglob("*"))
                for name in ("captures", CONFIG, DATABASE):  # the database makes it a station, so it is last
                    if (staging / name).exists():
                        (staging / name).rename(state / name)
                        sync_folder(state)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            _chown_to_owner(state, [state / "lock"])
    return report


def _require_no_station(state: Path) -> None:
    """Refuse a folder that holds a station.

    Captures without a database count too: new ones would overwrite them.
    """
    if (state / "captures").exists() or any(state.glob(f"{DATABASE}*")):
        raise AgentError("conflict", f"{state} holds a station. Move it away, or name a new folder.")


def _stage_captures(folder: Path, staging: Path, progress: Progress) -> BackupReport:
    report = BackupReport()
    with integrity.reading(staging / DATABASE, frozen=True) as db:
        for file in _files(db):
            damage = file_damage(folder, file)
            if damage is None or damage.problem == "changed":
                _copy(folder / file.path, staging / file.path)
                damage = file_damage(staging, file)
                report.copied, report.size = report.copied + 1, report.size + file.size
            if damage:
                report.damage.append(damage)
            report.files += 1
            progress(report.files)
    return report


def _chown_to_owner(state: Path, paths: Iterable[Path]) -> None:
    """When run as root, give restored files to the folder's owner, who is the one to run the daemon."""
    owner = state.stat()
    if os.geteuid() == 0 != owner.st_uid:
        for path in paths:
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _manifest(folder: Path) -> Manifest:
    try:
        return msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (FileNotFoundError, NotADirectoryError):
        raise AgentError("not-found", f"{folder} holds no finished backup: it has no {MANIFEST}.") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise AgentError("storage", f"{folder / MANIFEST} is damaged: {error}.") from None


def _require_intact_database(database: Path, sha256: str) -> None:
    if checksum(database) != sha256:
        raise AgentError("storage", f"{database} is damaged: it does not match its checksum.")
    with integrity.reading(database, frozen=True) as db:
        if damage := integrity.database_damage(db):
            raise AgentError("storage", f"{database}: {damage[0].error}")
        if integrity.format_version(db) > len(MIGRATIONS):
            raise AgentError("storage", f"{database} was written by a newer scanner-agent. Upgrade this one.")


def _files(db: sqlite3.Connection) -> Iterator[CaptureFile]:
    """The capture files that a database names.

    It came from elsewhere, so a path outside `captures` is refused.
    """
    for file in integrity.capture_files(db):
        if not re.fullmatch(r"captures(/\w[\w.-]*)+", file.path):
            raise AgentError("storage", f"The database names a capture outside its folder: {file.path!r}.")
        yield file


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    with durably(path) as file:
        file.writelines(chunks)


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as original, durably(target) as file:
        shutil.copyfileobj(original, file)
