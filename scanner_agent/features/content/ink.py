"""A sheet's marks, freed of the paper's tone and of the ink's strength."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike, NDArray

Named = dict[str, ArrayLike]
"""Features by name. An array stands for several, numbered from 0."""

_MARGIN = 0.03
"""The share left out on each side, where the binding, page edges and traces of the bed lie."""
_SMALLEST = 64
_FAINTEST = 12
"""Marks that take less than this, out of 255, from the paper's brightness are noise."""
_DARKEST_PAPER = 48


@dataclass(frozen=True)
class Ink:
    levels: tuple[MatLike, MatLike, MatLike]
    """Ink at full, half and quarter size: 0 on paper, and about 200 on an average stroke."""
    mask: MatLike
    """1 on ink and 0 on paper, at full size."""
    contrast: float
    """The share of the paper's brightness that an average stroke takes."""
    sample: MatLike
    """A sparse grid of the sheet's RGB pixels."""


def find_ink(sheet: MatLike, gray: MatLike) -> Ink:
    gray = _inner(gray)
    below, beside = (max(0, _SMALLEST - side) for side in gray.shape)
    gray = cv2.copyMakeBorder(gray, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    gray = gray[: gray.shape[0] // 4 * 4, : gray.shape[1] // 4 * 4]
    paper = _paper(gray)
    darkness = cv2.divide(cv2.subtract(paper, gray), paper, scale=255)
    sparse = np.ascontiguousarray(darkness[::3, ::3])
    level = max(cv2.threshold(sparse, 0, 1, cv2.THRESH_OTSU)[0], _FAINTEST)
    contrast = cv2.mean(sparse, (sparse > level).view(np.uint8))[0] or 255.0
    full = cv2.convertScaleAbs(darkness, alpha=200 / contrast)
    half = shrink(full, 2)
    mask = cv2.threshold(darkness, level, 1, cv2.THRESH_BINARY)[1]
    sample = np.ascontiguousarray(_inner(sheet)[::12, ::12])
    return Ink((full, half, shrink(half, 2)), mask, contrast / 255, sample)


def shrink(image: MatLike, times: int) -> MatLike:
    return cv2.resize(image, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)


def strips(image: MatLike, width: int) -> NDArray[np.float32]:
    """The mean of each row within upright strips, one column a strip. Narrow strips put up with skew."""
    count = image.shape[1] // width
    sums = cv2.reduce(image[:, : count * width].reshape(-1, width), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)
    return sums.reshape(-1, count).astype(np.float32) / np.float32(width)


def shares(counts: ArrayLike) -> NDArray[np.float64]:
    """Square roots of shares, whose noise is about the same in full bins and in nearly empty ones."""
    values = np.asarray(counts, np.float64).ravel()
    return np.sqrt(values / max(float(values.sum()), 1e-9))


def histogram(values: ArrayLike, weights: ArrayLike, low: float, high: float, bins: int) -> ArrayLike:
    """`shares` of values that each go to their two nearest bins, so that none jumps from bin to bin."""
    place = np.interp(np.ravel(values), (low, high), (0, bins - 1))
    lower = np.minimum(place.astype(int), bins - 2)
    upper_weights = np.ravel(weights) * (place - lower)
    lower_weights = np.ravel(weights) - upper_weights
    return shares(np.bincount(lower, lower_weights, bins) + np.bincount(lower + 1, upper_weights, bins))


def grades(value: float, low: float, high: float, count: int) -> NDArray[np.float64]:
    """A value as overlapping ramps from 0 to 1, which fill one after another between `low` and `high`.

    A learner weighs features alike, so this gives one telling measure a say beside whole histograms.
    """
    return np.clip((value - np.linspace(low, high, count)) / (high - low) * 2 + 0.5, 0, 1)


def _inner(image: MatLike) -> MatLike:
    top, left = (int(side * _MARGIN) for side in image.shape[:2])
    return image[top : image.shape[0] - top, left : image.shape[1] - left]


def _paper(gray: MatLike) -> MatLike:
    """The tone under the ink. Closing wipes out strokes, but follows stains, tints and dark margins."""
    small = cv2.morphologyEx(shrink(shrink(gray, 2), 2), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return cv2.resize(np.maximum(small, _DARKEST_PAPER), gray.shape[::-1], interpolation=cv2.INTER_LINEAR)
