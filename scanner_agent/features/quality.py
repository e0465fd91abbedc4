"""Blur, told from the fine detail that a page's steepest edges hold.

The energy of a band of detail, divided by the energy of the gradient, depends on neither contrast nor ink
cover. A power of each such ratio grows about as the blur's variance, which spreads the classes evenly.
"""

import csv
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.reduced_page import CROP_DPI, ReducedPage

VERSION = 2

Plane = NDArray[np.float32]
Floats = NDArray[np.float64]

_LEAST_DPI = 200
"""The least resolution at which blur is judged.

In a coarser scan an edge is a single pixel wide, however soft it was.
"""
_STEEPEST = 500
"""How many of the steepest pixels are measured.

Soft ink has few crisp edges, but a blurred capture has none.
"""
_RIM = 5
"""Pixels of a crop that the filters mix with its neighbour in the stack."""
_UNIT_RATIOS = np.array([-5.1, -10.4, -5.9, -7.05])
"""The bands' log ratios for an ideal edge under a blur of one pixel."""
_SLOPES = np.array([3.0, 5.0, 2.0, 1.5])
"""How fast each of those ratios falls with the logarithm of the blur."""
_FEATURE_RANGE = 0.35, 1.8
"""The range to which features are clipped.

Beyond it a page is simply sharp or very blurred, and must not look novel.
"""
_MOST_NOISE = 25.0
"""The greatest variance that is taken for noise.

More at the finest scale is crisp detail, such as a halftone screen.
"""
_TOLERANCE = 1.22
"""How many times softer a capture must be to count as more blurred.

Rescans at another dpi measure less, and a blur of sigma 0.8 measures more.
"""

_BINOMIAL = np.array([1, 2, 1], np.float32) / 4
_FINEST = np.array([1, -4, 6, -4, 1], np.float32) / np.float32(70**0.5)
"""A filter that measures noise.

Applied both ways it passes white noise at full strength, and next to nothing of a scanned edge.
"""


def extract(page: PageFeatures) -> NDArray[np.float32]:
    """The softness of the edges in each band; 1 is about a blur of one pixel."""
    return np.clip(_softness(page.digest.crops.astype(np.float32)), *_FEATURE_RANGE).astype(np.float32)


def applies(reduced: ReducedPage) -> bool:
    """Whether its pixels allow a blur verdict. The caller leaves blank pages out."""
    return not reduced.bilevel and (reduced.dpi is None or round(reduced.dpi) >= _LEAST_DPI)


def sharpness(reduced: ReducedPage) -> float:
    """A page's sharpness as one number, higher for sharper, taken at the scale of 300 dpi."""
    crops = reduced.crops.astype(np.float32)
    scale = CROP_DPI / (reduced.dpi or CROP_DPI)
    if scale > 1:
        crops = np.stack([cv2.resize(crop, None, None, scale, scale, cv2.INTER_CUBIC) for crop in crops])
    return float(1 / _softness(crops)[1])


def more_blurred(new: ReducedPage, old: ReducedPage) -> bool:
    """Whether `new` is softer than `old` by more than two sharp captures differ.

    Both must lie the same way up, so that their crops are taken at the same places.
    Thresholding makes any edge perfect, so a bilevel capture is compared with nothing.
    """
    return not (new.bilevel or old.bilevel) and sharpness(new) * _TOLERANCE < sharpness(old)


def _softness(crops: Plane) -> Floats:
    return np.asarray(np.exp((_UNIT_RATIOS - _ratios(crops)) / _SLOPES), np.float64)


def _ratios(crops: Plane) -> Floats:
    """For each band, the logarithm of its energy over the gradient's, around the steepest edges."""
    image = crops.reshape(-1, crops.shape[2])
    soft = _soften(image)
    gradient = cv2.Sobel(soft, -1, 1, 0, ksize=1) ** 2 + cv2.Sobel(soft, -1, 0, 1, ksize=1) ** 2
    inner = np.zeros(crops.shape, np.float32)
    inner[:, _RIM:-_RIM, _RIM:-_RIM] = 1
    slopes = gradient * inner.reshape(image.shape)
    if slopes.max() < 1:
        return np.asarray(_UNIT_RATIOS - 3 * _SLOPES)
    least = max(np.sort(slopes, axis=None)[-min(_STEEPEST, slopes.size)], slopes.max() / 16)
    near = np.flatnonzero(cv2.dilate((slopes >= least).view(np.uint8), np.ones((3, 3), np.uint8)).view(bool))

    finest = cv2.sepFilter2D(image, -1, _FINEST, _FINEST).take(near)
    noise = _noise_gains() * min(float(np.mean(finest**2)), _MOST_NOISE)
    energies = np.array([np.mean(band.take(near) ** 2) for band in _bands(image, soft)])
    return np.asarray(np.log(np.maximum(energies - noise, 0.05 * noise + 1e-9) / gradient.take(near).mean()))


def _soften(image: Plane) -> Plane:
    return np.asarray(cv2.sepFilter2D(image, -1, _BINOMIAL, _BINOMIAL), np.float32)


def _bands(image: Plane, soft: Plane) -> list[Plane]:
    """What further blurs take away: the finest detail, a narrow band just under it, and two coarser ones."""
    middle = soft - _soften(soft)
    narrow = middle - _soften(middle)
    narrow -= _soften(narrow)
    return [image - soft, narrow, middle, _soften(_soften(middle))]


@cache
def _noise_gains() -> Floats:
    impulse = np.zeros((15, 15), np.float32)
    impulse[7, 7] = 1
    return np.array([np.sum(band**2) for band in _bands(impulse, _soften(impulse))], np.float64)


def starter_examples() -> list[tuple[str, NDArray[np.float32]]]:
    """The labels and vectors with which a new station can judge its first page, in learning order.

    `tools/make_starter.py` makes them from drawn pages.
    """
    lines = files("scanner_agent.features").joinpath("starter.csv").read_text("utf-8").splitlines()
    return [(label, np.array(vector, np.float32)) for label, *vector in csv.reader(lines)]
