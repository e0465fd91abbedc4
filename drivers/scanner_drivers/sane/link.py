"""The parent's end of the child process: calls with deadlines, and an end that is certain."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..scanner import Fault
from .options import SaneOptions
from .status import SaneError

CHILD = Path(__file__).with_name("child.py")
TICK_SECONDS = 0.05
"""How often a wait looks at its deadline and at the cancel flag."""


class Link:
    """A fresh process with libsane in it. Back ends hang, crash and cache stale device lists."""

    def __init__(self, options: SaneOptions, cancelled: threading.Event | None = None) -> None:
        self._options = options
        self._cancelled = cancelled or threading.Event()
        self._channel, far_end = socket.socketpair()
        self._channel.settimeout(TICK_SECONDS)
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", CHILD, str(far_end.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=(far_end.fileno(), watched),
                start_new_session=True,
            )
            _kill_when_closed(watched, self._process.pid)
        except OSError as error:
            self._channel.close()
            self._lifeline.close()
            raise Fault("crash", f"The scanner's driver could not be started: {error}.") from error
        finally:
            far_end.close()
            os.close(watched)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, name: str, *arguments: object) -> Any:
        """Raise a SaneError if the back end refuses, and a Fault if it hangs, crashes or is cancelled."""
        self._send(name, *arguments)
        timeout = self._options.scan_timeout if name == "start" else self._options.call_timeout
        return self._reply(timeout)["result"]

    def read(self, on_lines: Callable[[int], None]) -> tuple[int, NDArray[np.uint8]]:
        """Read the started frame to its end. Return its number of lines, and its bytes."""
        self._send("read")
        while "lines" in (reply := self._reply(self._options.scan_timeout)):
            on_lines(reply["lines"])
        lines, size = reply["result"]
        data = np.empty(size, np.uint8)
        # This sheet has passed, so a late cancel must not lose it.
        self._fill(data.data, self._options.scan_timeout, cancellable=False)
        return lines, data

    def close(self) -> None:
        """Hang up, which makes the child stop the scan and close the device. Kill it if it lingers."""
        with contextlib.suppress(OSError):  # already closed
            self._channel.shutdown(socket.SHUT_RDWR)
        self._channel.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(self._options.release_timeout)
        finally:
            self._lifeline.close()
            self._process.kill()
        # A process that is stuck in the kernel outlives even SIGKILL.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(self._options.release_timeout)

    def check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Fault("cancelled", "The scan was cancelled.")

    def _send(self, *request: object) -> None:
        self.check_cancelled()
        # If the child is gone, reading its reply tells why.
        with contextlib.suppress(ConnectionError):
            self._channel.sendall(json.dumps(request).encode() + b"\n", socket.MSG_NOSIGNAL)

    def _reply(self, timeout: float) -> dict[str, Any]:
        length = bytearray(4)
        self._fill(memoryview(length), timeout)
        text = bytearray(int.from_bytes(length))
        self._fill(memoryview(text), timeout, cancellable=False)
        reply: dict[str, Any] = json.loads(text)
        if "broken" in reply:
            raise Fault("missing", f"SANE cannot be loaded: {reply['broken']}.")
        if "error" in reply:
            raise SaneError(reply["error"])
        if "lines" in reply:
            self.check_cancelled()
        return reply

    def _fill(self, buffer: memoryview, timeout: float, cancellable: bool = True) -> None:
        deadline = time.monotonic() + timeout
        while buffer:
            try:
                count = self._channel.recv_into(buffer)
            except ConnectionError:
                count = 0
            except TimeoutError:
                if cancellable:
                    self.check_cancelled()
                if self._process.poll() is not None:
                    raise self._crash() from None
                if time.monotonic() > deadline:
                    raise Fault(
                        "hang",
                        f"The scanner did not answer for {timeout:g} seconds. "
                        "If it happens again, switch the scanner off and on.",
                    ) from None
                continue
            if not count:
                raise self._crash()
            buffer = buffer[count:]

    def _crash(self) -> Fault:
        self.close()
        status = self._process.returncode or 0
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Fault("crash", f"The scanner's driver crashed ({cause}). The next scan starts it afresh.")


def _kill_when_closed(pipe: int, group: int) -> None:
    """Have the kernel kill a process group once nobody holds the pipe's writing end, as when we die.

    PR_SET_PDEATHSIG would fire when the spawning thread ends, and a watching thread in the child
    cannot run while a stuck option call holds the GIL.
    """
    fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
