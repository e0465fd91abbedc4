"""Processes that look at files, so that a decoder that crashes or hangs costs one page and no more."""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from scanner_drivers.images import ImageError

C = TypeVar("C")
P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")


def cores() -> int:
    return len(os.sched_getaffinity(0))


class Inline(Generic[C]):
    """Calls functions in this process. Each gets the context as its first argument."""

    def __init__(self, context: C) -> None:
        self.context = context

    def call(self, function: Callable[Concatenate[C, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Whatever goes wrong is an ImageError: the failure of this file alone."""
        try:
            return function(self.context, *args, **kwargs)
        except ImageError:
            raise
        except Exception as error:
            raise ImageError(f"The analysis failed ({error!r}).") from error

    def close(self) -> None:
        pass


class Processes(Inline[C]):
    """Calls them in child processes: one for each thread that calls at the same time."""

    def __init__(self, context: C, seconds: float) -> None:
        super().__init__(context)
        self._seconds = seconds
        self._idle: list[_Child] = []
        self._all: set[_Child] = set()
        self._closed = False

    def call(self, function: Callable[Concatenate[C, P], R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        child = self._take()
        try:
            result: R | ImageError = child.ask((function, args, kwargs), self._seconds)
        except ImageError:
            self._all.discard(child)
            raise
        self._idle.append(child)
        if isinstance(result, ImageError):
            raise ImageError(*result.args)  # a fresh one, or its traceback would keep this object alive
        return result

    def _take(self) -> "_Child":
        with suppress(IndexError):
            while (child := self._idle.pop()).process.poll() is not None:
                self._all.discard(child)
            return child
        child = _Child(self.context)
        self._all.add(child)
        if self._closed:
            child.kill()
        return child

    def close(self) -> None:
        self._closed = True
        for child in list(self._all):
            child.kill()

    # A Dask worker holds it as a task's result: it is copied to other workers, and dropped after the run.

    def __reduce__(self) -> tuple[object, ...]:
        return Processes, (self.context, self._seconds)

    def __del__(self) -> None:
        self.close()


class _Child:
    """Not a multiprocessing.Process, which a Dask worker may not start."""

    def __init__(self, context: object) -> None:
        self._pipe, theirs = Pipe()
        self._unsent = [context]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=os.environ | _ONE_THREAD,
                process_group=0,  # a Ctrl-C is for the parent
            )

    def ask(self, call: object, seconds: float) -> Any:
        try:
            if self._unsent:
                self._pipe.send(self._unsent.pop())
            self._pipe.send((call, seconds))
            if self._pipe.poll(seconds):
                return self._pipe.recv()
        except (EOFError, OSError):
            status = self.kill()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise ImageError(f"The process that read it died ({how}).") from None
        self.kill()
        raise ImageError(f"It was given up after {seconds:g} s.")

    def kill(self) -> int:
        self.process.kill()
        return self.process.wait()


def serve(descriptor: int) -> None:
    """A child's life. It ends with its parent's."""
    with Connection(descriptor) as pipe, suppress(EOFError, OSError):
        here = Inline(pipe.recv())
        while True:
            (function, args, kwargs), seconds = pipe.recv()
            signal.alarm(round(seconds) + 10)  # ends a hang that the parent no longer lives to end
            try:
                result = here.call(function, *args, **kwargs)
            except ImageError as error:
                result = error
            signal.alarm(0)
            pipe.send(result)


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
