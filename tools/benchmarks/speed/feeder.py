"""A book with page numbers goes through real libsane, while an operator validates every page."""

import os
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from scanner_agent.wire import views
from scanner_drivers.simulator.drawing import KINDS, draw_page
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon
from tools.benchmarks.speed.common import Options, Row, a4, milliseconds
from tools.benchmarks.speed.shift import SPEED, Shift, serve


def _kind(page: views.Page) -> str:
    return KINDS[(page.sheet - 1) % len(KINDS)]


def _book_page(place: int) -> np.ndarray:
    return a4(place, printed=place + 1)


def _loaded(
    folder: Path, pages: int, speed: int | None, draw: Callable[[int], np.ndarray] = _book_page
) -> ScriptedScanner:
    """No page comes twice, or the run would measure the close look that a duplicate gets."""
    files = [folder / f"drawing-{number}.ppm" for number in range(pages)]
    for number, file in enumerate(files):
        Image.fromarray(draw(number)).save(file)
    device = ScriptedScanner(folder / "device", speed=speed)
    device.load(files)
    os.sync()
    return device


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


def _when_idle(daemon: Daemon) -> list[tuple[float, float, float]]:
    """For each page, the times of a status, of a validation that changes nothing, and of a new one."""
    client, times = daemon.client, []
    for page in daemon.pages():
        client.wait_idle()
        again, new = (_kind(page),), (None, "distinct")
        validations = (milliseconds(partial(client.validate, page.id, *labels)) for labels in (again, new))
        times.append((milliseconds(client.status), *validations))
    return times


def measure(folder: Path, options: Options) -> Iterator[Row]:
    daemon = serve(folder, _loaded(folder, options.pages, SPEED))
    try:
        shift = Shift(daemon, _kind)
        idle_status, idle_repeat, idle_new = np.percentile(_when_idle(daemon), 99, axis=0)
    finally:
        daemon.kill()
    what = f"{options.pages} pages at {SPEED} a minute, against the feeder"
    status, validate = np.percentile(shift.status, 99), np.percentile(shift.validate, 99)
    yield Row(what, shift.seconds, options.pages * 60 / SPEED, "s")
    yield Row("`status` in that run, 99th percentile, against idle", status, idle_status, "ms")
    yield Row("`validate`, the same, against a new label when idle", validate, idle_new, "ms")
    yield Row("`validate`, the same, against a repeated label when idle", validate, idle_repeat, "ms")
    yield Row("Peak memory of all the daemon's processes", shift.peak_memory, None, "MB")


def measure_unthrottled(folder: Path, options: Options) -> Iterator[Row]:
    device = _loaded(folder, options.pages, None)
    baseline = _scanimage(device, folder)
    daemon = serve(folder, device)
    try:
        shift = Shift(daemon, _kind)
    finally:
        daemon.kill()
    yield Row(f"{options.pages} pages unthrottled, against `scanimage --batch`", shift.seconds, baseline, "s")
    yield Row("Peak memory of all the daemon's processes", shift.peak_memory, None, "MB")


def measure_growth(folder: Path, _: Options) -> Iterator[Row]:
    """Small pages, of which the operator validates one in nine."""
    device = _loaded(folder, 2050, 1000, lambda number: draw_page(KINDS[number % len(KINDS)], number, 100))
    daemon = serve(folder, device)
    try:
        memory = Shift(daemon, lambda page: None if page.id % 9 else _kind(page)).memory
    finally:
        daemon.kill()
    early, late = (np.median([size for done, size in memory if abs(done - at) < 40]) for at in (200, 2000))
    yield Row("Memory at page 2,000 of a run of small pages, against page 200", late, early, "MB")
