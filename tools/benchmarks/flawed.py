"""Real pages with a flaw laid on, and with things that look like a flaw but are none."""

from collections.abc import Callable
from typing import get_args

import cv2
import numpy as np
from numpy.random import Generator

from scanner_agent.imaging.geometry import Pixels, to_gray, to_rgb
from scanner_drivers.simulator import flaws
from scanner_drivers.simulator.options import Edge


def too_dark(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    return flaws.darkened(pixels, strength)


def washed_out(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    return flaws.washed_out(pixels, strength)


def streak(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    """From one pixel wide to 0.8 mm on A4, anywhere but in the outer twentieth."""
    width = int(rng.integers(1, max(0.004 * pixels.shape[1], 2) + 1))
    return flaws.streaked(pixels, strength, rng.uniform(0.05, 0.95), width)


def _ink(pixels: Pixels) -> Pixels:
    gray = np.ascontiguousarray(to_gray(pixels))
    strokes = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    return np.asarray(cv2.threshold(strokes, 0, 1, cv2.THRESH_OTSU)[1], np.uint8)


def cut_off(pixels: Pixels, strength: float, rng: Generator) -> Pixels:
    """Without that share of its inked area at one side: cropped, or pushed off a white or a black lid."""
    turns, lid = int(rng.integers(4)), rng.choice([None, 255, 10])
    above = np.cumsum(np.rot90(_ink(pixels), turns).sum(axis=1))
    first, last = np.searchsorted(above, np.multiply((0.02, 0.98), above[-1]))
    lost = int(first + strength * (last - first))
    if lid is None:
        return np.ascontiguousarray(np.rot90(np.rot90(pixels, turns)[lost:], -turns))
    return flaws.shifted(pixels, lost / len(above), get_args(Edge)[turns], lid)


def cuts_through_ink(pixels: Pixels) -> bool:
    """Whether a side of the scan meets ten strokes or more. Other cuts fall between lines or columns."""
    ink = _ink(pixels)
    return any(
        np.count_nonzero(np.diff(side) == 1) >= 10 for side in (ink[0], ink[-1], ink[:, 0], ink[:, -1])
    )


def cropped_close(pixels: Pixels) -> Pixels:
    left, top, width, height = cv2.boundingRect(
        cv2.morphologyEx(_ink(pixels), cv2.MORPH_OPEN, np.ones((2, 2)))
    )
    return np.ascontiguousarray(
        pixels[max(top - 2, 0) : top + height + 1, max(left - 2, 0) : left + width + 1]
    )


def on_brown_paper(pixels: Pixels) -> Pixels:
    """As dark as wrapping paper, whatever the paper was."""
    gray = to_gray(pixels)
    return np.minimum(
        to_rgb(gray) * (np.array([170, 130, 90], np.float32) / np.quantile(gray[::8, ::8], 0.8)), 255
    ).astype(np.uint8)


def in_pencil(pixels: Pixels) -> Pixels:
    gray = to_gray(pixels)
    return np.interp(
        np.arange(256), np.quantile(gray[::3, ::3], [0.002, 0.8]) + np.arange(2), (140, 240)
    ).astype(np.uint8)[gray]


def as_ledger(pixels: Pixels) -> Pixels:
    """With blue lines and red columns from edge to edge, all exactly square with the scan."""
    ruled, (height, width) = to_rgb(pixels).copy(), pixels.shape[:2]
    thickness = max(width // 800, 1)
    for top in range(height // 12, height, height // 36):
        np.minimum(ruled[top : top + thickness], np.uint8([140, 160, 205]), out=ruled[top : top + thickness])
    for left in (round(share * width) for share in (0.12, 0.7, 0.82, 0.9)):
        np.minimum(
            ruled[:, left : left + thickness], np.uint8([200, 90, 90]), out=ruled[:, left : left + thickness]
        )
    return ruled


def bleeding(pixels: Pixels) -> Pixels:
    """The middle of a picture, so that it runs off every side."""
    height, width = pixels.shape[:2]
    return np.ascontiguousarray(pixels[height // 5 : -height // 5, width // 5 : -width // 5])


FLAWS: dict[str, tuple[Callable[[Pixels, float, Generator], Pixels], tuple[float, float]]] = {
    "too-dark": (too_dark, (0.5, 0.8)),
    "washed-out": (washed_out, (0.7, 0.85)),
    "streak": (streak, (0.3, 1.0)),
    "cut-off": (cut_off, (0.15, 0.5)),
}
"""Each with the least and the most strength of a clear case."""
LOOK_ALIKES = (cropped_close, on_brown_paper, in_pencil, as_ledger)
