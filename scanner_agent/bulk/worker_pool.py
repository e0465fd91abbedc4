"""Worker processes for `classify` and `evaluate`, so that a crash or a hang costs one page and no more."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from scanner_drivers.files import ImageError
from scanner_drivers.supervised import ChildReply
from scanner_drivers.supervisor import Child, Crashed, Hung, Pool, Raised

R = TypeVar("R")
T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
_START_SECONDS = 300


def cores() -> int:
    return len(os.sched_getaffinity(0))


class WorkerPool:
    """Calls the methods of `child.Calls`, in one process for each thread that calls at the same time.

    `models` are the packed models that each process loads at its start, if it is to classify.
    """

    def __init__(self, seconds: float, models: bytes = b"") -> None:
        self._seconds, self._models = seconds, models
        self._pool = Pool(partial(_start, models))
        self._closed = threading.Event()

    def call(self, method: str, *arguments: object, data: bytes = b"") -> ChildReply:
        """Run one method. Whatever goes wrong is an ImageError: the failure of this file alone."""
        try:
            with self._pool.child() as child:
                return child.call(method, *arguments, seconds=self._seconds, data=data, check=self._check)
        except Raised as error:
            why = (
                str(error) if error.kind == "ImageError" else f"The analysis failed ({error.kind}: {error})."
            )
        except Hung:
            why = f"It was given up after {self._seconds:g} s."
        except Crashed as error:
            why = f"The process that read it died ({error})."
        raise ImageError(why)

    def _check(self) -> None:
        if self._closed.is_set():
            raise ImageError("The run was stopped.")

    def close(self) -> None:
        self._closed.set()
        self._pool.close()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the pool without its processes, so that Dask can copy it from one worker to another."""
        return WorkerPool, (self._seconds, self._models)


def _start(models: bytes) -> Child:
    child = Child(Path(__file__).with_name("child.py"), env=_ONE_THREAD)
    child.call("load", seconds=_START_SECONDS, data=models)
    return child


@contextmanager
def threads(count: int, release: Callable[[], None]) -> Iterator[Executor]:
    """Threads that wait for workers. `release` ends those waits, so that a Ctrl-C takes effect at once."""
    executor = ThreadPoolExecutor(count)
    try:
        yield executor
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
        release()
        executor.shutdown()


def in_order(
    executor: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[tuple[T, Future[R]]]:
    """Like `Executor.map`, but it takes only so many items ahead, and each may fail alone."""
    started: deque[tuple[T, Future[R]]] = deque()
    for item in items:
        started.append((item, executor.submit(function, item)))
        if len(started) > ahead:
            yield started.popleft()
    yield from started
