"""A folder that another program fills with scans. It is only ever read.

It is polled, since a network share sends no word of what another machine writes to it.
"""

import errno
import hashlib
import os
import shutil
import stat
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import BinaryIO, NamedTuple, Protocol, Self
from urllib.parse import quote, unquote_to_bytes

from scanner_drivers.files import ImageError, PageInfo, isolated
from scanner_drivers.files.detection import has_image_extension, natural_key, walk_files
from scanner_drivers.paths import path_text
from scanner_drivers.scanner import Fault

Stamp = tuple[int, ...]
"""A file's size, and the times at which it was last written and changed."""

_TAIL_BYTES = 1 << 16
_FILES_A_POLL = 1000
"""A larger folder is listed less often, so that polling costs the same however many files there are."""
_MOST_RECENT = 50
"""Between two listings, so many of the latest files and folders are still looked at in each poll."""
_DECODERS = 3
_RETRY_SECONDS = 5.0
_SIDE_FILES = (
    *(".xml", ".xmp", ".xst", ".json", ".csv", ".txt", ".dat", ".log", ".md5", ".sha256"),
    *(".db", ".ini", ".lock", ".tmp", ".part", ".filepart", ".crdownload"),
)
"""The endings of what copiers and systems put beside scans, which holds no pages."""
_RAW_FILES = (".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".iiq", ".3fr")


class Origin(NamedTuple):
    """A file's name and content together. As text, it is what a capture is known again by."""

    path: PurePath
    """Within the watched folder."""
    sha256: str

    def __str__(self) -> str:
        return f"folder:{quote(os.fsencode(self.path))}:{self.sha256}"

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, sha256 = text.removeprefix("folder:").rpartition(":")
        return cls(PurePath(os.fsdecode(unquote_to_bytes(name))), sha256)

    @property
    def subfolder(self) -> str:
        """Empty for a file that lies in the watched folder itself."""
        return path_text(self.path).rpartition("/")[0]

    @property
    def folder_start(self) -> str:
        """How the origin of every file in its subfolder begins."""
        return f"folder:{quote(os.fsencode(self.path.parent))}/"


@dataclass(frozen=True)
class WatchedFile:
    path: Path
    origin: str
    """An Origin, as text."""
    error: str | None = None
    """Why the file is no readable page, though it has long stopped changing."""
    pages: Sequence[PageInfo] = ()
    stamp: Stamp = ()

    @property
    def name_in_origin(self) -> str:
        """How the origin of every file of this name begins, whatever it holds."""
        return self.origin[: self.origin.rindex(":") + 1]

    @property
    def sha256(self) -> str:
        return self.origin.removeprefix(self.name_in_origin)

    def copy_to(self, file: BinaryIO) -> None:
        """Raises Fault if the file is no longer the one that was looked at. It then comes again."""
        with self.path.open("rb") as original:
            shutil.copyfileobj(original, file)
        if _stamp(self.path) != self.stamp:
            raise Fault("io", "It changed while it was copied.")


class Stamps(Protocol):
    """The stamp that each file had when it was taken. One that outlasts a restart spares reading them all."""

    def get(self, path: Path, /) -> Stamp | None: ...

    def __setitem__(self, path: Path, stamp: Stamp, /) -> None: ...

    def values(self) -> Iterable[Stamp]: ...


@dataclass
class _File:
    """One state of a file that is not taken yet. Any change to the file starts a new one."""

    stamp: Stamp
    since: float
    due: float
    """When to look into it next."""
    reading: Future[WatchedFile | None] | None = None
    problem: str | None = None


class WatchedFolder:
    def __init__(
        self,
        path: Path,
        seen: Callable[[str], bool],
        stamps: Stamps,
        settle_seconds: float = 2.0,
        give_up_seconds: float = 60.0,
        slow_seconds: float = 5.0,
    ) -> None:
        """A file must stay unchanged for `settle_seconds`, or `give_up_seconds` if it seems unfinished.

        Later files go ahead of one that takes over `slow_seconds` to decode.
        """
        self.path = path.absolute()
        self._seen, self._stamps = seen, stamps
        self._settle_seconds, self._slow_seconds = settle_seconds, slow_seconds
        self._give_up_seconds = max(give_up_seconds, settle_seconds)
        self._decoders = ThreadPoolExecutor(_DECODERS, "decoding")
        self._known: dict[str, Stamp] = {}
        self._waiting: dict[str, _File] = {}
        self._checksums: dict[str, tuple[Stamp, str]] = {}
        self._latest: deque[str] = deque(maxlen=_MOST_RECENT)
        self._folder_times: dict[str, int] = {}
        self._polls_to_listing = 0
        self._listing_problems: list[str] = []

    @property
    def problems(self) -> list[str]:
        """What is in the folder and cannot be taken, as of the last poll."""
        stuck = [(name, file.problem) for name, file in self._waiting.items() if file.problem]
        waiting = [f"{path_text(name)} is not taken yet. {problem}" for name, problem in stuck]
        return self._listing_problems + waiting

    @property
    def files(self) -> list[str]:
        """The paths of the image files in the folder, as of the last poll."""
        return list(self._known)

    def waiting_in(self, subfolder: str) -> list[str]:
        """The files of that subfolder that are not taken yet. Any thread may ask."""
        start = f"{self.path / subfolder}/"
        there = [(name, file) for name, file in self._waiting.copy().items() if name.startswith(start)]
        return [name for name, file in there if self._stamps.get(Path(name)) != file.stamp]

    def holds(self, origin: Origin) -> bool:
        """Whether a file is there now, under that name and with those bytes."""
        with suppress(OSError):
            return self._checksum(self.path / origin.path) == origin.sha256
        return False

    def has_new_copy(self, sha256: str, size: int, subfolder: PurePath) -> bool:
        """Whether a file in this subfolder that is still to be taken has these bytes."""
        for entry in walk_files(self.path / subfolder, lambda error: None):
            path, stamp = Path(entry.path), _stamp(entry.path)
            is_new = stamp and stamp[0] == size and stamp != self._stamps.get(path)
            origin = Origin(path.relative_to(self.path), sha256)
            if is_new and has_image_extension(entry.name) and self.holds(origin):
                return True
        return False

    def _checksum(self, path: Path) -> str:
        """A file is read again only if it has changed."""
        stamp, known = _stamp(path), self._checksums.get(str(path))
        if known and known[0] == stamp:
            return known[1]
        if stamp is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        with path.open("rb") as content:
            digest = hashlib.file_digest(content, "sha256").hexdigest()
        self._checksums[str(path)] = stamp, digest
        return digest

    def poll(self, check: Callable[[], None] = lambda: None) -> Iterator[WatchedFile]:
        """The files that are complete and new, in name order. It waits for none that is still being written.

        An arrival counts as taken once the next is asked for, unless it was put off.
        `check` is called now and then, also from other threads, and may raise to give up.
        """
        now = time.monotonic()
        self._look(now)
        for path in self._in_turn([Path(name) for name, file in self._waiting.items() if file.due <= now]):
            check()
            file = self._waiting[str(path)]
            if self._stamps.get(path) != file.stamp:
                if file.reading is None:
                    file.reading = self._decoders.submit(self._read, path, file, check)
                    wait([file.reading], self._slow_seconds)
                if not file.reading.done():
                    continue
                reading, file.reading = file.reading, None
                try:
                    arrival = reading.result()
                except OSError as error:
                    self.put_off(path, f"It cannot be opened: {error.strerror}.")
                    continue
                if arrival and not self._seen(arrival.origin):
                    file.reading = reading
                    yield arrival
                if file.due > now or _stamp(path) != file.stamp:
                    continue
                self._stamps[path] = file.stamp
                self._latest.append(str(path))
            del self._waiting[str(path)]

    def _in_turn(self, due: list[Path]) -> list[Path]:
        """Name order, but the files that seem only renamed go first: their size and date are known.

        Where the old files lie now decides where the new ones belong.
        """
        taken = {stamp[:2] for stamp in self._stamps.values()} if due[1:] else set()
        new = {path for path in due if self._waiting[str(path)].stamp[:2] not in taken}
        return sorted(due, key=lambda path: (path in new, natural_key(path)))

    def put_off(self, path: Path, why: str) -> None:
        """Have a file that could not be stored come again shortly. The others go on."""
        file = self._waiting[str(path)]
        file.problem, file.due = why, time.monotonic() + _RETRY_SECONDS

    def _read(self, path: Path, file: _File, check: Callable[[], None]) -> WatchedFile | None:
        """None if the file was taken before, or may still be completed. The latter makes it due later."""
        origin = str(Origin(path.relative_to(self.path), self._checksum(path)))
        if self._seen(origin):
            return None
        try:
            pages, error = isolated.survey(path, check), None
            doubted = max(page.depth for page in pages) > 1 and _ends_in_zeros(path)
        except ImageError as problem:
            # A file that cost a minute is not given another.
            pages, error, doubted = [], str(problem), not isinstance(problem, isolated.Overran)
        if doubted and time.monotonic() < file.since + self._give_up_seconds:
            file.due = file.since + self._give_up_seconds
            return None
        return WatchedFile(path, origin, error, pages, file.stamp) if _stamp(path) == file.stamp else None

    def _look(self, now: float) -> None:
        """A file that is written over leaves its folder's time alone, so only a listing finds everything."""
        self._polls_to_listing -= 1
        if self._polls_to_listing <= 0 or _times(list(self._folder_times)) != self._folder_times:
            names = self._list()
            for gone in self._known.keys() - names:
                self._note(gone, None, now)
        else:
            names = {*self._waiting, *self._latest}
        for name in names:
            self._note(name, _stamp(name), now)

    def _note(self, name: str, stamp: Stamp | None, now: float) -> None:
        if stamp is None:
            self._known.pop(name, None)
            self._checksums.pop(name, None)
            self._waiting.pop(name, None)
        elif stamp != self._known.get(name):
            self._known[name], self._waiting[name] = stamp, _File(stamp, now, now + self._settle_seconds)

    def _list(self) -> set[str]:
        """The image files. What else there is to say of the folder goes into the problems."""
        if not self.path.is_dir():
            raise Fault("missing", f"The watched folder {self.path} does not exist.")
        errors: list[OSError] = []
        names = {entry.path for entry in walk_files(self.path, errors.append)}
        images = set(filter(has_image_extension, names))
        self._listing_problems = [
            f"The folder {path_text(error.filename)} cannot be listed: {error.strerror}."
            for error in errors
            if not isinstance(error, FileNotFoundError)  # it went away under our hands
        ] + _of_other_types(names - images, images)
        times = _times([str(self.path), *{name.rpartition("/")[0] for name in names}])
        latest = sorted(times, key=times.__getitem__)[-_MOST_RECENT:]
        self._folder_times = {name: times[name] for name in (str(self.path), *latest)}
        self._polls_to_listing = len(names) // _FILES_A_POLL
        return images


def _of_other_types(others: set[str], images: set[str]) -> list[str]:
    """A sentence on the files that may hold pages and are not read. A raw file beside its JPEG is fine."""
    unread = [name for name in others if not name.lower().endswith(_SIDE_FILES)]
    stems = {name.rpartition(".")[0] for name in images} if unread else set()
    twins = {name for name in unread if name.lower().endswith(_RAW_FILES) and name[:-4] in stems}
    if not (unread := [name for name in unread if name not in twins]):
        return []
    more = f" So are {len(unread) - 1} more." if unread[1:] else ""
    advice = "Save such files as PDF, TIFF or JPEG, and take them out of the watched folder."
    return [f"{path_text(min(unread))} is of a type that is not read.{more} {advice}"]


def _times(folders: list[str]) -> dict[str, int]:
    return {name: status.st_mtime_ns if (status := _status(name)) else 0 for name in folders}


def _status(path: str | Path) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 - making a Path of each name would double the cost of a poll
    except OSError:
        return None


def _stamp(path: str | Path) -> Stamp | None:
    """None for what is gone or is no file. The change time shows a copy that kept its size and date."""
    if (status := _status(path)) and stat.S_ISREG(status.st_mode):
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _ends_in_zeros(path: Path) -> bool:
    """Windows gives a copy its full size first, and the zeros in a plain TIFF decode as a black band."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        return not any(file.read())
