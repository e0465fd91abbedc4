"""A sheet's marks, freed of the paper's tone and of the ink's strength."""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import ArrayLike

Named = dict[str, ArrayLike]
"""Features by name. An array stands for several, numbered from 0."""

_SMALLEST = 64
_FAINTEST = 12
"""Marks that take less than this, out of 255, from the paper's brightness are noise."""


@dataclass(frozen=True)
class Ink:
    sheet: MatLike
    """RGB, small: for tone and colour only."""
    strength: MatLike
    """0 on paper, and about 200 on an average stroke."""
    half: MatLike
    """The same at half the size."""
    mask: MatLike
    """1 on ink, 0 on paper."""
    contrast: float


def find_ink(sheet: MatLike, gray: MatLike) -> Ink:
    below, beside = (max(0, _SMALLEST - side) for side in gray.shape)
    gray = cv2.copyMakeBorder(gray, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    gray = gray[: gray.shape[0] // 8 * 8, : gray.shape[1] // 8 * 8]
    paper = _paper(gray)
    darkness = cv2.divide(cv2.subtract(paper, gray), paper, scale=255)
    sample = darkness[::3, ::3]
    level = max(cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)[0], _FAINTEST)
    marks = sample[sample > level]
    contrast = float(marks.mean()) if marks.size else 255.0
    strength = cv2.convertScaleAbs(darkness, alpha=200 / contrast)
    mask = cv2.threshold(darkness, level, 1, cv2.THRESH_BINARY)[1]
    return Ink(np.ascontiguousarray(sheet[::12, ::12]), strength, halve(strength), mask, contrast / 255)


def halve(image: MatLike) -> MatLike:
    return cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def shares(counts: ArrayLike) -> ArrayLike:
    """Square roots of shares, whose noise is about the same in full bins and in nearly empty ones."""
    values = np.asarray(counts, np.float64).ravel()
    return np.sqrt(values / max(values.sum(), 1e-9))


def _paper(gray: MatLike) -> MatLike:
    """The tone under the ink. Closing wipes out strokes, but follows stains, tints and dark margins."""
    small = cv2.morphologyEx(halve(halve(gray)), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    return cv2.resize(np.maximum(small, 48), gray.shape[::-1], interpolation=cv2.INTER_LINEAR)
