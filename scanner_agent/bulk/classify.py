"""A run of `classify`: every page of many files, judged in parallel and given back in order."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Set
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from scanner_agent.bulk.worker_pool import WorkerPool, in_order, threads
from scanner_agent.store.classify_journal import Journal, Row
from scanner_agent.store.files import checksum
from scanner_drivers.files import ImageError, suffix_of
from scanner_drivers.files.detection import natural_key, walk_images

_FILES_AHEAD = 8
"""How many files are queued for each thread, so that a slow one at the head of the line leaves the others
work to do.
"""


class Switches(NamedTuple):
    """The options of `classify` that bear on a page's row."""

    all_stages: bool
    spreads: bool


class Backend(Protocol):
    """Where the pages are judged: on this machine's cores, or on a cluster."""

    size: int
    """How many threads keep it busy."""
    by_page: bool
    """Pages are judged when asked for, not when their file is opened."""

    def open(self, path: Path, done: Set[int]) -> tuple[int, Callable[[int], Row]]:
        """A file's page count, and a function that judges a page that is not done. Both raise ImageError."""

    def close(self) -> None: ...


class Cores:
    by_page = True

    def __init__(self, workers: WorkerPool, switches: Switches, size: int) -> None:
        self._workers, self._switches, self.size = workers, switches, size

    def open(self, path: Path, done: Set[int]) -> tuple[int, Callable[[int], Row]]:
        def judge(index: int) -> Row:
            return dict(self._workers.call("classify", str(path), index, *self._switches).result)

        return self._workers.call("count", str(path)).result, judge

    def close(self) -> None:
        self._workers.close()


def list_files(paths: Sequence[Path]) -> list[Path]:
    """The files that a command line names: in the order given, and a folder's in natural order."""
    return [file for path in paths for file in (_in_folder(path) if os.path.isdir(path) else [path])]  # noqa: PTH112


def _in_folder(folder: Path) -> list[Path]:
    """A folder's image files.

    One that has none, or cannot be listed, is returned itself, so that it fails by name.
    """
    errors: list[OSError] = []
    files = [Path(entry) for entry in walk_images(folder, errors.append)]
    return sorted([*files, *(Path(error.filename) for error in errors)], key=natural_key) or [folder]


def judge_files(
    files: Iterable[Path], backend: Backend, journal: Journal
) -> Generator[tuple[Path, Iterator[Row]], None, None]:
    """Each file with its rows: a page's verdicts with its `page`, or an `error`."""
    with threads(backend.size, backend.close) as executor:
        start = partial(_start, executor, backend, journal)
        for path, started in in_order(executor, start, files, _FILES_AHEAD * backend.size):
            yield path, _rows(started)


def _start(executor: Executor, backend: Backend, journal: Journal, path: Path) -> list[Row | Future[Row]]:
    if path.is_dir():
        os.scandir(path).close()  # raises the reason, if it could not be listed
        raise ImageError("The folder holds no image files.")
    suffix_of(path)  # refuses a pipe or a device before it is read
    stamp, content = _stamp(path), checksum(path)
    known, done = journal.rows(content)
    if known == len(done):
        return [done[index] for index in range(known)]
    count, judge = backend.open(path, done.keys())

    def judge_and_note(index: int) -> Row:
        row = judge(index)
        if _stamp(path) != stamp:
            raise ImageError("The file changed while it was read.")
        journal.add(content, count, index, row)
        return row

    # The pages of a long file are queued one by one, so that it too keeps all cores busy.
    submit: Callable[..., Future[Row]] = executor.submit if backend.by_page and count > 1 else _now
    return [done.get(index) or submit(judge_and_note, index) for index in range(count)]


def _now(judge: Callable[[int], Row], index: int) -> Future[Row]:
    future: Future[Row] = Future()
    try:
        future.set_result(judge(index))
    except (ImageError, OSError) as error:
        future.set_exception(error)
    return future


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _rows(started: Future[list[Row | Future[Row]]]) -> Iterator[Row]:
    try:
        pages = started.result()
    except (ImageError, OSError) as error:
        yield {"error": _reason(error)}
        return
    for number, page in enumerate(pages, 1):
        try:
            row = page.result() if isinstance(page, Future) else page
            yield from ({"page": number} | one for one in row.get("halves", [row]))
        except (ImageError, OSError) as error:
            yield {"error": f"Page {number}: {_reason(error)}" if len(pages) > 1 else _reason(error)}


def _reason(error: ImageError | OSError) -> str:
    return f"It cannot be read: {error.strerror}." if isinstance(error, OSError) else str(error)
