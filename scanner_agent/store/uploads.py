"""Temporary files that travel in chunks: what clients upload, and the packs and copies that they download.

They share one folder, which only this module cleans. Whoever is done with a file drops it.
"""

import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from scanner_agent.domain.errors import AgentError
from scanner_agent.store.disk_space import require_room
from scanner_agent.store.store import Store
from scanner_agent.wire.envelope import CHUNK, MAX_UPLOAD

Kind = Literal["upload", "pack", "copy"]

MAX_UPLOADS = 200
_ABANDONED_SECONDS: dict[Kind, int] = {"upload": 24 * 3600, "pack": 6 * 3600, "copy": 600}


def _folder(store: Store) -> Path:
    return store.folder / "uploads"


def _path(store: Store, name: str | int, kind: Kind) -> Path:
    return _folder(store) / f"{name}.{kind}"


def _missing(name: str | int, kind: Kind) -> AgentError:
    return AgentError("not-found", f"There is no {kind} {name}.")


def clear(store: Store) -> None:
    shutil.rmtree(_folder(store), ignore_errors=True)
    _folder(store).mkdir(exist_ok=True)


def new_path(store: Store, name: str | int, kind: Kind) -> Path:
    """Where to write a new file. Those of its kind that clients have abandoned are deleted first."""
    last_used = {}
    for other in _folder(store).glob(f"*.{kind}"):
        with suppress(FileNotFoundError):  # another thread has just dropped it
            last_used[other] = other.stat().st_mtime
    for place, other in enumerate(sorted(last_used, key=last_used.__getitem__, reverse=True), 1):
        if place >= MAX_UPLOADS or last_used[other] < time.time() - _ABANDONED_SECONDS[kind]:
            other.unlink(missing_ok=True)
    return _path(store, name, kind)


def path(store: Store, upload: str) -> Path:
    found = _path(store, upload, "upload")
    if not found.exists():
        raise _missing(upload, "upload")
    return found


def write(store: Store, reserve_mb: int, upload: str, offset: int, data: bytes) -> int:
    """Put a chunk into an upload, and return the offset of the next."""
    if offset + len(data) > MAX_UPLOAD:
        raise AgentError("limit", f"An upload may be {MAX_UPLOAD} bytes at most.")
    require_room(store, reserve_mb, len(data))
    if offset == 0:
        new_path(store, upload, "upload").touch()
    with path(store, upload).open("r+b") as file:
        if offset > file.seek(0, os.SEEK_END):
            raise AgentError("invalid", "The chunks of an upload must come in order.")
        file.seek(offset)
        return offset + file.write(data)


def read(store: Store, name: str | int, kind: Kind, offset: int) -> bytes:
    """The chunk at this offset, which is empty at the file's end."""
    try:
        with _path(store, name, kind).open("rb") as file:
            os.utime(file.fileno())  # it is not abandoned
            return os.pread(file.fileno(), CHUNK, offset)
    except FileNotFoundError:
        raise _missing(name, kind) from None


def drop_all_but(store: Store, uploads: Collection[str]) -> None:
    """Delete every pack and copy, and the uploads that are not named."""
    for file in _folder(store).iterdir():
        if file.is_file() and file.stem not in uploads:
            file.unlink(missing_ok=True)


def drop(store: Store, name: str | int, kind: Kind) -> None:
    _path(store, name, kind).unlink(missing_ok=True)
