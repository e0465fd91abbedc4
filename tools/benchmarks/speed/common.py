"""What the sections share."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanner_drivers.simulator.drawing import KINDS, draw_page


class Options(NamedTuple):
    pages: int
    encoder: Path | None = None
    scans: Path | None = None
    mail: Path | None = None
    taught: int = 120
    """Documents of mail. With fewer than 100 the cascade never stops early."""


class Row(NamedTuple):
    measure: str
    ours: float
    baseline: float | None
    unit: str

    def __str__(self) -> str:
        _, ours, baseline, unit = self
        against = f"{baseline:.4g} {unit} | {ours / baseline:.3g}×" if baseline else " | "
        return f"| {self.measure} | {ours:.4g} {unit} | {against} |"


def a4(number: int, printed: int | None = None) -> np.ndarray:
    """A colour page of 2480 by 3508 pixels, of each kind in turn: an A5 drawing at a higher dpi."""
    page = draw_page(KINDS[number % len(KINDS)], number, 426, printed)
    return np.ascontiguousarray(page[:3508, :2480] if page.shape[0] > page.shape[1] else page[:2480, :3508])


def milliseconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return 1000 * (clock() - start)
