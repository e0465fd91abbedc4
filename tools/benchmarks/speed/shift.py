"""A daemon on a scripted scanner, and what is measured during one of its runs."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from scanner_agent.wire import views
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon
from tools.benchmarks.speed.common import milliseconds

SPEED = 140
"""Pages a minute."""


def serve(folder: Path, device: ScriptedScanner, env: dict[str, str] | None = None) -> Daemon:
    """A daemon that reads page numbers and text as it does by default, which those of the tests do not."""
    config = "scan.run_limit = 5000\nocr.page_numbers = true"
    daemon = Daemon(folder, "sane:scripted", config=config, env=device.environment | (env or {})).start()
    daemon.client.wait_idle()
    return daemon


def _megabytes(daemon: Daemon) -> float:
    """The proportional set size of all its processes."""
    process, total = psutil.Process(daemon.process.pid), 0
    for one in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += one.memory_full_info().pss
    return total / 1e6


class Shift:
    """One run. It ends when every page is stored and judged. An operator gives pages their `label`."""

    def __init__(self, daemon: Daemon, label: Callable[[views.Page], str | None] = lambda _: None) -> None:
        client = daemon.client
        self.status: list[float] = []
        self.validate: list[float] = []
        self.memory: list[tuple[int, float]] = []
        self.last_verdict = 0.0
        start, job, seen = time.perf_counter(), client.scan("feeder").job, None
        while (now := client.job(job)).state in ("queued", "running"):
            self.status.append(milliseconds(client.status))
            for page in client.pages(after=seen, limit=5).pages:
                if page.state == "captured":
                    break
                seen, self.last_verdict = page.id, time.perf_counter() - start
                if name := label(page):
                    self.validate.append(milliseconds(partial(client.validate, page.id, name)))
            if len(self.status) % 3 == 0:
                self.memory.append((now.done, _megabytes(daemon)))
            time.sleep(0.07)
        assert now.state == "done", now.message
        self.seconds = time.perf_counter() - start

    @property
    def peak_memory(self) -> float:
        return max(size for _, size in self.memory)
