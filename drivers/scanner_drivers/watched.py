"""A folder that another program fills with scans. It is only ever read."""

import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from scanner_drivers.images import ImageError, page_count, read_page
from scanner_drivers.images.files import natural_key, walk_images
from scanner_drivers.scanner import Fault

_Stamp = tuple[int, ...]
_TAIL_BYTES = 1 << 16


@dataclass(frozen=True)
class Arrival:
    path: Path
    origin: str
    """Stands for the file's name and content together."""
    error: str | None = None
    """Why the file is no readable page, though it has long stopped changing."""


@dataclass
class _File:
    """One state of a file. Any change to the file starts a new one."""

    stamp: _Stamp
    since: float
    doubted: bool = False
    done: bool = False


class WatchedFolder:
    def __init__(
        self,
        path: Path,
        seen: Callable[[str], bool],
        settle_seconds: float = 2.0,
        give_up_seconds: float = 60.0,
    ) -> None:
        """A file must stay unchanged for `settle_seconds`, or `give_up_seconds` if it seems unfinished."""
        self.path = path
        self._seen = seen
        self._settle_seconds = settle_seconds
        self._give_up_seconds = max(give_up_seconds, settle_seconds)
        self._files: dict[str, _File] = {}
        self._given: set[str] = set()

    def poll(self) -> Iterator[Arrival]:
        """The files that are complete and new, in name order. It does not wait.

        An arrival counts as taken once the next is asked for, so one that could not be stored comes again.
        """
        now = time.monotonic()
        self._look(now)
        due = [
            Path(name)
            for name, file in self._files.items()
            if not file.done
            and now - file.since >= (self._give_up_seconds if file.doubted else self._settle_seconds)
        ]
        for path in sorted(due, key=natural_key):
            file = self._files[str(path)]
            origin = self._origin(path, file)
            if origin not in self._given and not self._seen(origin):
                error, hollow = _inspect(path)
                if _stamp(path) != file.stamp:
                    continue
                if (error or hollow) and now - file.since < self._give_up_seconds:
                    file.doubted = True
                    continue
                yield Arrival(path, origin, error)
                self._given.add(origin)
            file.done = True

    def _look(self, now: float) -> None:
        try:
            names = [entry.path for entry in walk_images(self.path.absolute())]
        except OSError as error:
            if not self.path.is_dir():
                raise Fault("missing", f"The watched folder {self.path} does not exist.") from error
            if isinstance(error, FileNotFoundError):
                self._files = {name: file for name, file in self._files.items() if file.done}
                return  # a subfolder went away under our hands; the next poll looks again
            reason = f"The folder {error.filename} cannot be listed: {error.strerror}."
            raise Fault("denied" if isinstance(error, PermissionError) else "io", reason) from error
        files = {}
        for name in names:
            if stamp := _stamp(name):
                known = self._files.get(name)
                files[name] = known if known and known.stamp == stamp else _File(stamp, now)
        self._files = files

    def _origin(self, path: Path, file: _File) -> str:
        try:
            with path.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
        except OSError:
            digest = "unreadable-" + "-".join(map(str, file.stamp))
        return f"folder:{quote(os.fsencode(path.relative_to(self.path.absolute())))}:{digest}"


def _stamp(path: str | Path) -> _Stamp | None:
    """None for what is gone or is no file. The change time shows a copy that kept its size and date."""
    try:
        status = os.stat(path)  # noqa: PTH116 - making a Path of each name would double the cost of a poll
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else None


def _inspect(path: Path) -> tuple[str | None, bool]:
    """Why the file cannot be read to its end, and whether that end looks reserved but not yet written.

    Windows gives a copy its full size first, and the zeros in a plain TIFF decode as a black band.
    """
    try:
        depth = max(read_page(path, index).depth for index in range(page_count(path)))
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
            return None, depth > 1 and not any(file.read())
    except (ImageError, OSError) as error:
        return str(error), False
