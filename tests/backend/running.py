"""Short ways to run the SANE driver in tests."""

import numpy as np
import pytest

from scanner_drivers.sane import SaneOptions, SaneScanner
from scanner_drivers.scanner import Fault, Run, ScanSettings
from tests.backend.scripted import ScriptedScanner
from tests.backend.tables import PLAIN

COLOR = ScanSettings(300, "color", 8)


def attach(folder, monkeypatch, table=PLAIN, count=4, faults=None, speed=None, back_end="scripted"):
    """A scripted device that the driver will find, loaded with `pages(count)`."""
    device = ScriptedScanner(folder / "device", table, speed, back_end)
    device.load(pages(count), faults)
    for name, value in device.environment.items():
        monkeypatch.setenv(name, value)
    return device


def pages(count):
    return list(np.random.default_rng(0).integers(0, 256, (count, 48, 36, 3), np.uint8))


def numbers(frames):
    """Which of `pages` each frame equals."""
    known = {page.tobytes(): index for index, page in enumerate(pages(20))}
    return [known[frame.pixels.tobytes()] for frame in frames]


def scanner(name="", **options):
    return SaneScanner(name, SaneOptions(**{"release_timeout": 0.5} | options))


def start(driver, source="flatbed", settings=COLOR, progress=lambda share: None):
    return driver.scan(Run(settings, source), progress)


def scan(driver, source="flatbed", settings=COLOR):
    return list(start(driver, source, settings))


def until_fault(run):
    """The frames that came, and the fault that must end the run."""
    frames = []
    with pytest.raises(Fault) as caught:
        for frame in run:
            frames.append(frame)
    return frames, caught.value


def refusal(driver, source="flatbed", settings=COLOR):
    """The fault of a run that must give no frame."""
    frames, fault = until_fault(start(driver, source, settings))
    assert not frames
    return fault
