"""Long, nearly upright lines of a reduced capture, such as a leaf's edge or a fold, and its writing."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, quantile, to_gray

Mask = NDArray[np.bool_]

SIDE = 320
"""The long side of the picture in which lines are looked for. Writing is looked for at twice that."""
_BANDS = 20
_SLOPES = np.array(sorted(np.linspace(-0.105, 0.105, 29), key=abs))
"""Up to six degrees either way, the most upright first."""
_FAINTEST, _BOLD = 4, 12
"""The grey levels by which faint writing, and plain print, still stand out once they are reduced."""
_OF_THE_INK = 0.3
"""What has less than this share of the page's own ink's strength is grain, or shows through."""
_SPECK = 4
"""Pixels. A letter has more."""


class Line(NamedTuple):
    """A line down a picture, in pixels."""

    x: float
    y: float
    slope: float

    def at(self, y: float | NDArray[Any]) -> float | Points:
        return self.x + self.slope * (y - self.y)


class Survey(NamedTuple):
    """A capture reduced to SIDE, and taken apart."""

    ground: Pixels
    """Its colours with the writing wiped off."""
    gray: Pixels
    writing: Mask
    """Thin strokes, dark on light or light on dark, that are not part of a long straight line."""
    bold: Mask
    """The part of that which is plainly print, and not the grain of wood or of a binding."""

    def transposed(self) -> "Survey":
        return Survey(*(np.ascontiguousarray(part.swapaxes(0, 1)) for part in self))  # type: ignore[arg-type]

    def mirrored(self) -> "Survey":
        return Survey(*(np.ascontiguousarray(part[:, ::-1]) for part in self))  # type: ignore[arg-type]


def morphed(pixels: NDArray[np.generic], operation: int, rows: int, columns: int) -> Pixels:
    kernel = np.ones((rows, columns), np.uint8)
    return np.asarray(cv2.morphologyEx(pixels.view(np.uint8), operation, kernel), np.uint8)


def survey(pyramid: Pyramid) -> Survey:
    bounds = pyramid.bounds
    size = np.maximum(np.rint(np.array([bounds.width, bounds.height]) * SIDE / bounds.long_side), 1)
    level = next((one for one in pyramid.levels[::-1] if max(one.shape) >= 1.6 * SIDE), pyramid.levels[0])
    large = np.asarray(cv2.resize(level, (2 * size).astype(int).tolist()), np.uint8)

    def halved(pixels: cv2.typing.MatLike) -> Pixels:
        return np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)

    gray, ground = to_gray(large), halved(morphed(large, cv2.MORPH_CLOSE, 9, 9))
    # A stroke is thin, and its tone changes both along and across. An edge or a fore-edge changes one way.
    slopes = [cv2.convertScaleAbs(cv2.Sobel(gray, cv2.CV_16S, dx, 1 - dx, ksize=1)) for dx in (0, 1)]
    down, across = (cv2.blur(halved(slope), (3, 3)) for slope in slopes)
    both = cv2.addWeighted(cv2.min(down, across), 1, cv2.max(down, across), -0.3, 0)
    thin = halved(cv2.absdiff(gray, cv2.medianBlur(gray, 5)))
    strength = np.asarray(cv2.min(both, thin), np.uint8)
    faintest = max(_FAINTEST, _OF_THE_INK * quantile(strength, 0.98))
    writing, bold = (_without_specks(strength > least) for least in (faintest, _BOLD))
    return Survey(np.atleast_3d(ground), halved(gray), writing, bold)


def _without_specks(marks: Mask) -> Mask:
    return np.asarray(marks & (cv2.boxFilter(marks.view(np.uint8), -1, (5, 5), normalize=False) > _SPECK))


def at_ends(evidence: NDArray[Any], line: Line, top: int, bottom: int) -> Points:
    """The mean evidence along a line near the row `top`, and near the row `bottom`."""
    steps = np.arange(3, 10)
    rows = np.clip([top + steps, bottom - steps], 0, len(evidence) - 1)
    near = np.rint(line.at(rows)).astype(int)[..., None] + np.arange(-2, 3)
    found = evidence[rows[..., None], near.clip(0, evidence.shape[1] - 1)]
    return np.asarray(found.max(axis=2).mean(axis=1), np.float64)


def trace(evidence: NDArray[np.generic], top: int, bottom: int) -> tuple[Points, Points]:
    """For each column, the straight line through it that gathers most evidence between two rows.

    Returns the mean evidence along each such line, and its slope. A line has its column halfway down.
    """
    width = evidence.shape[1]
    rows = evidence[top:bottom].astype(np.float32)
    bands = cv2.resize(rows, (width, _BANDS), interpolation=cv2.INTER_AREA)
    heights = ((np.arange(_BANDS) + 0.5) / _BANDS - 0.5) * (bottom - top)
    shifts = np.rint(np.outer(_SLOPES, heights)).astype(int)
    reach = int(shifts.max())
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(bands, ((0, 0), (reach, reach))), width, axis=1)
    means = shifted[np.arange(_BANDS), shifts + reach].mean(axis=1)
    return means.max(axis=0).astype(np.float64), _SLOPES[means.argmax(axis=0)]
