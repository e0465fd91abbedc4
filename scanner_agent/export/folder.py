"""A destination folder, where files appear whole, once, and over nothing.

A file is written in a hidden staging folder, read back, staged in the ledger, renamed, and confirmed.
After a crash the staging folder tells whether the rename happened, even if a consumer took the file away.
"""

import ctypes
import errno
import hashlib
import os
import shutil
import stat
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from scanner_agent.domain.errors import AgentError
from scanner_agent.store.files import PARTIAL, checksum, sync_folder, try_lock
from scanner_agent.wire import destinations
from scanner_agent.wire.client import Client
from scanner_agent.wire.destinations import identity
from scanner_agent.wire.exports import Contents, Delivery
from scanner_drivers.paths import path_text

_WITNESS = ".witness"
_AT_FDCWD, _RENAME_NOREPLACE = -100, 1


class FileError(Exception):
    """One file cannot be delivered, and the others go on. The message says why."""


class NameTaken(FileError):
    pass


class Staged(NamedTuple):
    token: str
    sha256: str
    size: int


def _rename_over_nothing(source: Path, target: Path) -> None:
    """Rename a file, and raise FileExistsError if the name is taken.

    A hard link would refuse too, but watchers wait for a rename, and many shares have no links.
    """
    if renameat2 := getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None):
        if renameat2(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(target), _RENAME_NOREPLACE) == 0:
            return
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):  # NFS lacks the flag
            raise OSError(code, os.strerror(code), str(target))
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    source.rename(target)


def is_shared(folder: Path) -> bool:
    """Whether its group may write in it. A sticky folder, like /tmp, is everybody's and does not count."""
    return folder.stat().st_mode & (stat.S_IWGRP | stat.S_ISVTX) == stat.S_IWGRP


def make_folder(folder: Path, root: Path | None = None) -> None:
    """Make a folder. If its parent is group-writable, so is it, or a consumer could delete nothing.

    That takes another umask, and so another process: a later chmod would lose the setgid bit, which the
    service's sandbox forbids it to set. `root` is never made: one that has gone may be a share.
    """
    if folder.is_dir():
        return
    if folder == root:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(root))
    make_folder(folder.parent, root)
    if is_shared(folder.parent):
        subprocess.run(
            ["mkdir", folder], umask=~folder.parent.stat().st_mode & 0o007 | 0o002, capture_output=True
        )
    folder.mkdir(exist_ok=True)
    sync_folder(folder.parent)


def require_allowed(path: str | Path, off_limits: dict[str, str]) -> None:
    if place := destinations.forbidden(path, off_limits):
        raise AgentError("invalid", f"Cannot deliver to {path_text(Path(path))}: it lies in {place}.")


@contextmanager
def opened(
    client: Client, path: Path, lock_timeout: float, heartbeat: Callable[[], None]
) -> Iterator["Folder"]:
    """Open a folder for one export at a time. The lock is on the folder itself, so it leaves no file."""
    off_limits = client.off_limits()
    require_allowed(path, off_limits)
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        deadline = time.monotonic() + lock_timeout
        while not try_lock(descriptor):
            if time.monotonic() >= deadline:
                raise AgentError("busy", "Another export to the same folder is still running.")
            heartbeat()
            time.sleep(0.1)
        folder = Folder(client, path.resolve(), off_limits)
        folder.recover()
        try:
            yield folder
        finally:
            with suppress(AgentError, OSError):  # the next export does it
                folder.recover()
    finally:
        os.close(descriptor)


class Folder:
    def __init__(self, client: Client, root: Path, off_limits: dict[str, str]) -> None:
        self._client, self._root, self._off_limits = client, root, off_limits
        self._preparing = threading.Lock()
        self.id = identity(root)
        ledger = client.staged_deliveries(self.id).ledger
        self._staging = root / f".scanner-agent-{ledger[:8]}{self.id[:8]}"

    def recover(self) -> None:
        """Settle the unconfirmed deliveries, and clear the staging folder.

        A temporary file that is gone was renamed, unless the witness beside it went too: then someone tidied
        up, or this is a bare mount point. In that doubt a duplicate is better than a loss.
        """
        witness = self._staging / _WITNESS
        for delivery in self._client.staged_deliveries(self.id).deliveries:
            gone = not self._temporary(delivery.staged or "").exists()
            if gone and (witness.exists() or self.holds(delivery.file, delivery.sha256)):
                self._client.confirm_delivery(delivery.id)
            else:
                self._client.retire_deliveries([delivery.id])
        if self._staging.exists():
            witness.unlink(missing_ok=True)
            shutil.rmtree(self._staging)

    def _temporary(self, token: str) -> Path:
        return self._staging / f".{token}{PARTIAL}"

    def _path(self, name: str) -> Path:
        path = self._root / name
        if not Path(os.path.realpath(path.parent)).is_relative_to(self._root):
            raise FileError(f"{name} would lie outside the destination, through a link")
        if place := destinations.forbidden(path.parent, self._off_limits):
            raise FileError(f"{name} would lie in {place}")
        return path

    def _make_folder(self, folder: Path) -> None:
        try:
            make_folder(folder, self._root)
        except FileExistsError:
            raise FileError(f"a file is in the way of the folder {folder.relative_to(self._root)}") from None

    def exists(self, name: str) -> bool:
        return os.path.lexists(self._path(name))

    def read(self, name: str) -> BinaryIO:
        return self._path(name).open("rb")

    def holds(self, name: str, sha256: str) -> bool:
        return destinations.holds(self._path(name), sha256)

    def mark(self) -> str:
        """The name of the mark by which a prune knows this folder again. The first call leaves it."""
        with self._preparing:
            if not destinations.marks(self._root):
                self._make_folder(self._root / f"{destinations.MARK}{os.urandom(8).hex()}")
            return destinations.marks(self._root)[0]

    def stage(self, chunks: Iterator[bytes]) -> Staged:
        """Write a file out of sight, and check that it reads back as it was written. Any thread may."""
        with self._preparing:
            if not (self._staging / _WITNESS).exists():
                self._make_folder(self._staging)
                (self._staging / _WITNESS).touch()
        token, written = os.urandom(16).hex(), hashlib.sha256()
        path = self._temporary(token)
        try:
            with path.open("xb") as file:
                for chunk in chunks:
                    written.update(chunk)
                    file.write(chunk)
                file.flush()
                if is_shared(self._root) and not (mode := path.stat().st_mode) & stat.S_IRGRP:
                    path.chmod(mode | stat.S_IRGRP)
                os.fsync(file.fileno())
                # So that the check reads the disk, not the cache.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            if checksum(path) != written.hexdigest():
                raise FileError("it does not read back from the destination as it was written")
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        sync_folder(self._staging)
        return Staged(token, written.hexdigest(), path.stat().st_size)

    def drop(self, staged: Staged) -> None:
        self._temporary(staged.token).unlink(missing_ok=True)

    def publish(self, staged: Staged, batch: str, name: str, contents: Contents) -> None:
        """Rename a staged file into place, and record it. One that is there with the same bytes counts."""
        target, there = self._path(name), self.holds(name, staged.sha256)
        if self.exists(name) and not there:
            raise NameTaken(foreign(name))
        self._make_folder(target.parent)
        try:
            delivery = self._client.stage_delivery(
                batch, self.id, name, staged.sha256, staged.size, contents, staged.token
            )
        except AgentError as error:
            if error.code == "conflict":
                raise NameTaken(f"an earlier delivery has the name {name}") from None
            raise
        if not there:
            self._rename(staged, delivery, target, name)
        self._client.confirm_delivery(delivery)
        self.drop(staged)

    def _rename(self, staged: Staged, delivery: int, target: Path, name: str) -> None:
        try:
            _rename_over_nothing(self._temporary(staged.token), target)
        except OSError as error:
            self._client.retire_deliveries([delivery])
            if isinstance(error, FileExistsError):
                raise NameTaken(foreign(name)) from None
            if isinstance(error, PermissionError):
                raise FileError(f"the folder of {name} may not be written to") from None
            raise
        with suppress(FileNotFoundError):  # a consumer may take the folder too
            sync_folder(target.parent)

    def move(self, delivery: Delivery, name: str) -> None:
        """Rename a delivered file. After a crash the next call finds it moved, and tells the ledger."""
        source, target = self._path(delivery.file), self._path(name)
        if self.exists(delivery.file):
            self._make_folder(target.parent)
            try:
                _rename_over_nothing(source, target)
            except FileExistsError:
                raise NameTaken(foreign(name)) from None
            sync_folder(target.parent)
            with suppress(OSError):  # it goes with its last file
                source.parent.rmdir()
        elif not self.holds(name, delivery.sha256):
            raise FileError(f"{delivery.file} is gone from the destination; --afresh sends it again")
        self._client.move_delivery(delivery.id, name)

    def is_spare(self, delivery: Delivery) -> bool:
        """Whether its file is still there, untouched, and could be made again."""
        return not delivery.only_copy and self.holds(delivery.file, delivery.sha256)

    def take_back(self, delivery: Delivery) -> bool:
        """Delete a delivered file, and then its line in the ledger. Returns whether the file was deleted.

        An only copy stays, and so does its line, which the manifest and the provenance are made from.
        """
        if is_there := self.holds(delivery.file, delivery.sha256):
            if delivery.only_copy:
                return False
            self._path(delivery.file).unlink(missing_ok=True)
        self._client.retire_deliveries([delivery.id])
        return is_there


def foreign(name: str) -> str:
    return f"another file has the name {name}, and is left alone; move it away, and export again"
