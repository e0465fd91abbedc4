"""Writing files so that a power cut leaves them whole or absent, and locking folders."""

import ctypes
import fcntl
import hashlib
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from scanner_agent.domain.errors import AgentError

PARTIAL = ".partial"

_PIECE = 2 << 20
_WRITE_AND_WAIT = 2 | 4
_libc = ctypes.CDLL(None)


def try_lock(descriptor: int) -> bool:
    """Lock an open file or folder until it is closed. False if another holds the lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock_file(path: Path) -> BinaryIO:
    """Open and lock the file that stands for its folder. Closing it frees the folder."""
    file = path.open("ab")
    if not try_lock(file.fileno()):
        file.close()
        message = (
            f"{path.parent} is in use: another daemon, or a command that writes, is already running on it."
        )
        raise AgentError("busy", message)
    return file


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}{PARTIAL}")


@contextmanager
def durably(path: Path) -> Iterator[BinaryIO]:
    """Write a file under another name, sync it, and rename it."""
    make_folder(path.parent)
    partial = partial_of(path)
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_with_checksum(path: Path, write: Callable[[BinaryIO], object]) -> str:
    """Write a file durably. It is hashed while the disk takes it, since a feeder waits for both."""
    with ExitStack() as reading, ThreadPoolExecutor(1) as pool, durably(path) as file:
        write(file)
        file.flush()
        written = reading.enter_context(partial_of(path).open("rb"))
        digest = pool.submit(hashlib.file_digest, written, "sha256")
        _write_back_in_pieces(file)
    return digest.result().hexdigest()


def _write_back_in_pieces(file: BinaryIO) -> None:
    """Flush a file to disk piece by piece.

    Otherwise the database's next commit, which an operator waits for, would queue behind the whole file.
    """
    for start in range(0, os.fstat(file.fileno()).st_size, _PIECE):
        # Errors are left to the fsync that follows.
        _libc.sync_file_range(file.fileno(), ctypes.c_int64(start), ctypes.c_int64(_PIECE), _WRITE_AND_WAIT)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
