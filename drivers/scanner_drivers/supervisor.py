"""Child processes for code that may hang or crash: every call has a deadline, and the end is certain.

A child is a script that calls `supervised.Parent().serve`. It dies with this process. `multiprocessing` would
not do, because its daemonic workers may have no children of their own.
"""

import contextlib
import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.supervised import LENGTHS, ChildReply, send

TICK_SECONDS = 0.05
"""How often a wait looks at its deadline and at whether it is still wanted."""
_TICK = struct.pack("ll", 0, round(TICK_SECONDS * 1e6))
KILL_SECONDS = 5.0
"""How long to wait for a killed child. One that is stuck in the kernel outlives even SIGKILL."""


class ChildError(Exception):
    pass


class Hung(ChildError):
    """The child missed the deadline, and has been stopped."""


class Crashed(ChildError):
    """The child died, or could not be started. The message is the cause, in a few words."""


class Raised(ChildError):
    """The call raised an exception, whose class is named by `kind`. The child can be used again."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Child:
    """One process, for one thread at a time. It gets `grace` seconds to tidy up before it is killed."""

    def __init__(self, script: Path, grace: float = 0, env: Mapping[str, str] = {}, quiet: bool = False):
        self._grace = grace
        self._channel, far_end = socket.socketpair()
        # With Python's own timeout a page would come in a hundred pieces, each of which waits for the GIL.
        self._channel.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _TICK)
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", script, str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                env={**os.environ, **env},
                pass_fds=(far_end.fileno(), watched),
                start_new_session=True,  # a Ctrl-C is for the parent, which may want to finish the page
            )
            _kill_when_closed(watched, self._process.pid)
        except OSError as error:
            self._channel.close()
            self._lifeline.close()
            raise Crashed(f"it could not be started: {error.strerror}") from error
        finally:
            far_end.close()
            os.close(watched)

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(
        self,
        name: str,
        *arguments: object,
        seconds: float,
        data: Any = b"",
        progress: Callable[[Any], None] = lambda _: None,
        check: Callable[[], None] = lambda: None,
    ) -> ChildReply:
        """Run a method in the child. The reply's data is an array of bytes.

        `check` runs now and then until the result begins to arrive. If it or `progress` raises, the child is
        stopped.
        """
        try:
            self._channel.settimeout(min(seconds, 86_400))  # sockets refuse an endless timeout
            with contextlib.suppress(ConnectionError):  # if the child is gone, reading tells why
                send(self._channel, [name, *arguments], data)
            self._channel.settimeout(None)
            while True:
                text, size = LENGTHS.unpack(self._receive(LENGTHS.size, seconds, check).tobytes())
                message = json.loads(self._receive(text, seconds).tobytes())
                if "result" in message:
                    return ChildReply(message["result"], self._receive(size, seconds))
                if "error" in message:
                    break
                check()
                progress(message["progress"])
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise Hung(f"no answer in {seconds:g} seconds") from None
            if isinstance(error, ConnectionError):
                status = self._process.returncode or 0
                raise Crashed(signal.strsignal(-status) if status < 0 else f"exit status {status}") from None
            raise
        raise Raised(*message["error"])

    def close(self) -> None:
        """Hang up, and kill the child, with all that it started, if it lingers."""
        with contextlib.suppress(OSError):  # already closed
            self._channel.shutdown(socket.SHUT_RDWR)
        self._channel.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(self._grace)
        finally:
            self._lifeline.close()
            self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(KILL_SECONDS)

    def _receive(
        self, size: int, seconds: float, check: Callable[[], None] = lambda: None
    ) -> NDArray[np.uint8]:
        received = np.empty(size, np.uint8)
        rest = received.data
        deadline = time.monotonic() + seconds
        while rest:
            try:
                count = self._channel.recv_into(rest, 0, socket.MSG_WAITALL)
            except BlockingIOError:
                check()
                if time.monotonic() > deadline:
                    raise TimeoutError from None
                if self.alive:
                    continue
                count = 0  # a process that the dead child started still holds the socket
            if not count:
                raise ConnectionResetError
            rest = rest[count:]
        return received


class Pool:
    """Children that are kept for the next call. A thread takes one out, so it never waits for another's."""

    def __init__(self, start: Callable[[], Child]) -> None:
        self._start = start
        self._idle: list[Child] = []
        os.register_at_fork(after_in_child=self._idle.clear)
        weakref.finalize(self, _close_all, self._idle)  # also at exit

    @contextlib.contextmanager
    def child(self) -> Iterator[Child]:
        try:
            while not (child := self._idle.pop()).alive:
                child.close()
        except IndexError:
            child = self._start()
        try:
            yield child
        finally:
            if child.alive:
                self._idle.append(child)

    def close(self) -> None:
        _close_all(self._idle)


def _close_all(children: list[Child]) -> None:
    while children:
        children.pop().close()


def _kill_when_closed(pipe: int, group: int) -> None:
    """Have the kernel kill a process group once nobody holds the pipe's writing end, as when we die.

    PR_SET_PDEATHSIG would fire when the spawning thread ends, and a watching thread in the child
    cannot run while a stuck call holds the GIL.
    """
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
