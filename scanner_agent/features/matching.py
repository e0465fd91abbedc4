"""Whether two captures show the same page, whole.

A fingerprint is a small map of a page's ink. Two maps are laid over each other, and the place where they
agree least decides: two copies of a form agree everywhere but in what was filled in.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.blank import is_blank
from scanner_agent.features.page import PageFeatures

VERSION = 1
SAME = 0.62

Plane = NDArray[np.float32]

_SIDE = 176
_BITS = 3
_SHIFTS = np.arange(0, 24, _BITS, dtype=np.int32)
"""A float32 holds 24 bits exactly, which is eight cells of the map."""
_DARKEST = 2**_BITS - 1
_STAGES = (44, 0.5), (88, 0.6), (176, 0.5)
"""Sides at which the maps are aligned in turn, and the correlation under which they are given up."""
_MARGIN = 7
"""Cells around the map that hold little ink, but may hold an edge of the paper."""
_WINDOW = 17
_MOST_LOST = 0.035


def extract(page: PageFeatures) -> Plane:
    """The packed map; all zeros for a featureless page."""
    nothing = np.zeros(_SIDE**2 // len(_SHIFTS), np.float32)
    if is_blank(page.digest):
        return nothing
    gray = page.digest.gray
    # Against the paper close by, so that neither tint nor shading counts.
    strokes = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    # Shapes too wide for strokes show by their outlines.
    outlines = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) // 8
    ink = _resized(np.maximum(strokes, outlines).astype(np.float32), _SIDE)
    if _is_even(ink):
        return nothing
    top = max(float(np.quantile(ink, 0.998)), 0.3 * float(ink.max()))
    cells = np.rint(np.minimum(ink / top, 1) * _DARKEST).astype(np.int32)
    return np.asarray((cells.reshape(-1, len(_SHIFTS)) << _SHIFTS).sum(axis=1), np.float32)


def likeness(a: Plane, b: Plane) -> float:
    """From 0 to 1, whichever way up the pages lie."""
    if not a.any() or not b.any():
        return float(a.any() == b.any())
    first, second = _unpack(a), _unpack(b)
    return max(_agreement(first, second), _agreement(first, second[::-1, ::-1].copy()))


def same_page(a: Plane, b: Plane) -> bool:
    return likeness(a, b) >= SAME


def _resized(ink: Plane, side: int) -> Plane:
    return np.asarray(cv2.resize(ink, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def _is_even(ink: Plane) -> bool:
    """No strokes, or a texture that is the same all over."""
    coarse = cv2.GaussianBlur(ink, (0, 0), 2.5)[16:-16, 16:-16]
    return bool(ink.max() < 3 or coarse.std() < 0.06 * coarse.mean())


def _unpack(fingerprint: Plane) -> Plane:
    cells = (fingerprint.astype(np.int32)[:, None] >> _SHIFTS) & _DARKEST
    return cells.reshape(_SIDE, _SIDE).astype(np.float32)


def _align(first: Plane, second: Plane) -> Plane | None:
    """The affine map from cells of the first to cells of the second, if they are alike at all."""
    warp = np.eye(2, 3, dtype=np.float32)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 2e-3)
    for side, least in _STAGES:
        warp[:, 2] *= 2
        try:
            correlation, found = cv2.findTransformECC(
                _resized(first, side), _resized(second, side), warp, cv2.MOTION_AFFINE, stop, None, 3
            )
        except cv2.error:  # It says so when the two drift apart.
            return None
        if not correlation >= least:
            return None
        warp = np.asarray(found, np.float32)
    return warp


def _agreement(first: Plane, second: Plane) -> float:
    warp = _align(first, second)
    if warp is None:
        return 0.0
    back = np.asarray(cv2.invertAffineTransform(warp), np.float32)
    return min(_worst_place(first, second, warp), _worst_place(second, first, back))


def _worst_place(ink: Plane, other: Plane, warp: Plane) -> float:
    """How well `other` accounts for `ink`, where it does so least."""

    def laid_over(plane: Plane) -> Plane:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(plane, warp, (_SIDE, _SIDE), flags=flags), np.float32)

    inner = np.pad(np.ones((_SIDE - 2 * _MARGIN,) * 2, np.float32), _MARGIN)
    other, shared = laid_over(other), inner * laid_over(inner)
    mine, theirs = _slopes(ink), _slopes(other)
    if _lost_share(_texture(mine) * inner, _texture(theirs)) > _MOST_LOST:
        return 0.0
    return min(_least_agreement(a * shared, b * shared) for a, b in zip(mine, theirs, strict=True))


def _slopes(ink: Plane) -> list[Plane]:
    """Across and down, apart: a rule or a line of text is strong in one, and its words show in the other."""
    soft = cv2.GaussianBlur(ink, (0, 0), _SOFT)
    return [np.asarray(cv2.Sobel(soft, -1, dx, 1 - dx, ksize=1), np.float32) for dx in (1, 0)]


def _texture(slopes: list[Plane]) -> Plane:
    """Content has slopes both ways; an edge of the paper, which only some beds show, has not."""
    across, down = (cv2.blur(np.abs(slope), (3, 3)) for slope in slopes)
    return np.asarray(np.minimum(across, down), np.float32)


def _lost_share(texture: Plane, other: Plane) -> float:
    lost = cv2.dilate(other, np.ones((3, 3), np.uint8)) < _GONE * texture
    return float((texture[lost] ** 2).sum() / max((texture**2).sum(), 1e-6))


def _least_agreement(a: Plane, b: Plane) -> float:
    b = b * np.sqrt((a**2).sum() / max((b**2).sum(), 1e-6))
    difference = cv2.blur((a - b) ** 2, (_WINDOW, _WINDOW))
    energy = cv2.blur(a**2 + b**2, (_WINDOW, _WINDOW))
    typical = (energy**2).sum() / max(energy.sum(), 1e-6)
    return float(max(1 - (difference / (energy + _FLOOR * typical + 1e-6)).max(), 0))


_FLOOR = 0.3
_SOFT = 0.7
_GONE = 0.3
