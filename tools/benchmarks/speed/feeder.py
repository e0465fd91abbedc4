"""A long run through real libsane, while an operator validates every page."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from scanner_drivers.drawing import KINDS, draw_page
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon
from tools.benchmarks.speed.common import Row, a4, milliseconds

PAGES = 300
SPEED = 140
DRAWINGS = 40


def _megabytes(daemon: Daemon) -> float:
    """The proportional set size of all its processes."""
    process, total = psutil.Process(daemon.process.pid), 0
    for one in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += one.memory_full_info().pss
    return total / 1e6


class Shift:
    """One run. It ends when every page is stored and judged."""

    def __init__(self, daemon: Daemon, validate_every: int = 1) -> None:
        client = daemon.client
        self.status: list[float] = []
        self.validate: list[float] = []
        self.memory: list[tuple[int, float]] = []
        start, job, seen = time.perf_counter(), client.scan("feeder").job, None
        while (now := client.job(job)).state in ("queued", "running"):
            self.status.append(milliseconds(client.status))
            for page in client.pages(after=seen, limit=5).pages:
                if page.state == "captured":
                    break
                seen = page.id
                if page.id % validate_every == 0:
                    label = KINDS[(page.sheet - 1) % len(KINDS)]
                    self.validate.append(milliseconds(partial(client.validate, page.id, label)))
            if len(self.status) % 3 == 0:
                self.memory.append((now.done, _megabytes(daemon)))
            time.sleep(0.07)
        assert now.state == "done", now.message
        self.seconds = time.perf_counter() - start


def _scanimage(device: ScriptedScanner, folder: Path) -> float:
    """Seconds for the whole stack, written but not synced."""
    device.place = 0
    command = [
        "scanimage",
        "-d",
        device.name,
        "--source",
        "ADF Front",
        "--mode",
        "Color",
        "--resolution",
        "300",
    ]
    scan = partial(subprocess.run, env=os.environ | device.environment, capture_output=True, check=True)
    seconds = milliseconds(partial(scan, [*command, f"--batch={folder}/%d.pnm"])) / 1000
    for path in folder.glob("*.pnm"):
        path.unlink()
    device.place = 0
    return seconds


def _daemon(folder: Path, device: ScriptedScanner) -> Daemon:
    config = "[scan]\nrun_limit = 5000"
    daemon = Daemon(folder, "sane:scripted", config=config, env=device.environment).start()
    daemon.client.wait_idle()
    return daemon


def measure(folder: Path) -> Iterator[Row]:
    drawings = [a4(number) for number in range(DRAWINGS)]
    stack = [drawings[number % DRAWINGS] for number in range(PAGES)]
    device = ScriptedScanner(folder / "device", speed=SPEED)
    device.load(stack)
    os.sync()
    daemon = _daemon(folder / "paced", device)
    try:
        shift = Shift(daemon)
        daemon.client.wait_idle()
        idle = [
            (milliseconds(daemon.client.status), milliseconds(partial(daemon.client.validate, 1, KINDS[0])))
            for _ in range(PAGES)
            if not time.sleep(0.02)
        ]
    finally:
        daemon.kill()
    yield Row(
        f"{PAGES} pages at {SPEED} a minute, against the feeder", shift.seconds, PAGES * 60 / SPEED, "s"
    )
    status, validate = np.percentile(idle, 99, axis=0)
    yield Row(
        "`status` in that run, 99th percentile, against idle", np.percentile(shift.status, 99), status, "ms"
    )
    yield Row("`validate`, the same", np.percentile(shift.validate, 99), validate, "ms")
    yield Row("Peak memory of all the daemon's processes", max(size for _, size in shift.memory), None, "MB")

    shutil.rmtree(folder / "paced")
    device = ScriptedScanner(folder / "device")
    device.load(stack)
    baseline = _scanimage(device, folder)
    daemon = _daemon(folder / "unpaced", device)
    try:
        yield Row(
            "The same pages unthrottled, against `scanimage --batch`", Shift(daemon).seconds, baseline, "s"
        )
    finally:
        daemon.kill()


def measure_growth(folder: Path) -> Iterator[Row]:
    """Small pages, of which the operator validates one in nine."""
    drawings = [draw_page(KINDS[number % len(KINDS)], number, 100) for number in range(10 * DRAWINGS + 4)]
    device = ScriptedScanner(folder / "device", speed=1000)
    device.load([drawings[number % len(drawings)] for number in range(2050)])
    daemon = _daemon(folder, device)
    try:
        memory = Shift(daemon, validate_every=9).memory
    finally:
        daemon.kill()
    early, late = (np.median([size for done, size in memory if abs(done - at) < 40]) for at in (200, 2000))
    yield Row("Memory at page 2,000 of a run of small pages, against page 200", late, early, "MB")
