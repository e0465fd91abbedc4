"""What the daemon tells systemd: that it is ready, how it stands, and that it is healthy."""

import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from scanner_agent.learning.trainer import Trainer
from scanner_agent.workers import Worker
from scanner_drivers.paths import printable

WORKER_TIMEOUT_SECONDS = 600.0
"""A worker that is silent for so long is stuck. It is twice the longest wait for OCR."""
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3, logging.CRITICAL: 2}


class _Formatter(logging.Formatter):
    """Escapes control characters, so that no file name can forge a line of the log."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        return "\n".join(f"  {printable(line)}" for line in super().formatException(ei).split("\n"))


class _JournalFormatter(_Formatter):
    """Prefixes each line with its priority, for systemd's journal, which adds the time itself."""

    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).splitlines()
        return "\n".join(f"<{_PRIORITIES.get(record.levelno, 6)}>{line}" for line in lines)


def log_formatter() -> logging.Formatter:
    """The journal's format if JOURNAL_STREAM names our standard error, and else a terminal's."""
    stream = os.fstat(sys.stderr.fileno())
    if os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}":
        return _JournalFormatter()
    return _Formatter("%(asctime)s %(message)s", "%H:%M:%S")


class Notifier:
    """The sd_notify protocol. Without an address it does nothing."""

    def __init__(self, address: str = "", watchdog: bool = False) -> None:
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self.watchdog = watchdog

    @classmethod
    def from_environment(cls) -> "Notifier":
        """Read systemd's variables, and remove them so that child processes do not inherit them."""
        address, interval, pid = (
            os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID")
        )
        return cls(address, bool(address and interval) and pid in ("", str(os.getpid())))

    def send(self, **fields: object) -> None:
        """Send a notification, or drop it rather than wait: the daemon repeats what matters each second."""
        if not self._address:
            return
        lines = (
            f"{name.upper()}={printable(' '.join(str(value).split()))[:1000]}"
            for name, value in fields.items()
        )
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto("\n".join(lines).encode(errors="replace"), socket.MSG_DONTWAIT, self._address)


class Health:
    """Finds the workers that need a restart of the daemon.

    A worker that fails, as on a full disk, tries again by itself, so that is no reason.
    """

    def __init__(self, workers: Sequence[Worker], timeout: float, exempt: Sequence[Worker] = ()) -> None:
        """The `exempt` workers may wait for ever on another machine's folder, which no restart cures."""
        self._workers, self._timeout, self._exempt = workers, timeout, exempt
        self._computed: dict[Worker, tuple[float, float]] = {}
        """A thread's processor time, and when that last grew."""

    def failures(self) -> list[str]:
        found = []
        for worker in self._workers:
            if worker.join(0):
                found.append(f"The {worker.name} worker has died.")
            elif worker not in self._exempt and self._is_stuck(worker):
                found.append(f"The {worker.name} worker is stuck.")
        return found

    def warnings(self) -> list[str]:
        waiting = [worker.name for worker in self._exempt if self._is_stuck(worker)]
        return [
            *(worker.failure for worker in self._workers if worker.failure),
            *(f"The {name} worker gets no answer from a folder." for name in waiting),
        ]

    def _is_stuck(self, worker: Worker) -> bool:
        silent = worker.silent_seconds
        if isinstance(worker, Trainer):  # rebuilding a model is one call, of any length
            silent = min(silent, self._seconds_since_computing(worker))
        return silent > self._timeout

    def _seconds_since_computing(self, worker: Worker) -> float:
        [ident] = (one.ident for one in threading.enumerate() if one.name == worker.name and one.ident)
        used, now = time.clock_gettime(time.pthread_getcpuclockid(ident)), time.monotonic()
        if worker not in self._computed or used > self._computed[worker][0]:
            self._computed[worker] = used, now
        return now - self._computed[worker][1]
