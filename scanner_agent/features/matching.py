"""A page's fingerprint, which is a small map of its ink, and how alike two of them are.

Two maps are laid over each other, and the place where they agree least decides: two copies of a form agree
everywhere but in what was filled in. A digit is too small for the map, so likeness only names the pages
that deserve a close look.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.framing import is_pattern

VERSION = 2
ALIKE = 0.55
"""The likeness that two good scans of one page reach about 49 times in 50."""

Plane = NDArray[np.float32]

_SIDE = 176
"""The side of the map in cells, each about as large as a letter of a book page."""
_BITS = 3
_SHIFTS = np.arange(0, 24, _BITS, dtype=np.int32)
"""The bit offsets at which cells are packed. A float32 holds 24 bits exactly, which is eight cells."""
_DARKEST = 2**_BITS - 1
_FAINTEST = 2
"""The faintest ink that counts, in grey levels."""
_LEAST_FIRST_LOOK = 0.35
"""The least correlation of the smallest maps at their best shift.

Most pairs fall short, and are compared no further.
"""
_LEAST_CORRELATIONS = 0.5, 0.6, 0.5
"""Maps are aligned at a quarter, a half and all of their size, and given up if they correlate less."""
_MARGIN = 7
"""Cells around the map that hold little ink, but may hold an edge of the paper."""
_WINDOW = 17
"""Cells: the side of a place that is compared, about that of a word or two."""
_FLOOR = 0.3
"""A place counts as having at least this share of the typical ink, so that a speck decides nothing."""
_GONE = 0.3
"""Ink is lost where the other map has less than this share of it."""
_MOST_LOST = 0.035
"""The share of its ink that a map may lack before it counts as cut off. Skew alone loses a little."""


def extract(page: PageFeatures) -> Plane:
    """The packed map; all zeros for a featureless page."""
    nothing = np.zeros(_SIDE**2 // len(_SHIFTS), np.float32)
    if is_pattern(page.digest.gray):
        return nothing
    gray = _resized(page.digest.gray.astype(np.float32), _SIDE)
    # Against the paper close by, so that neither tint nor shading counts. Wide shapes show by their outlines.
    strokes = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))
    ink = np.maximum(strokes, (cv2.dilate(gray, np.ones((3, 3), np.uint8)) - gray) / 2)
    if ink.max() < _FAINTEST:
        return nothing
    inner = ink[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    top = max(float(np.quantile(inner, 0.995)), 0.4 * float(inner.max()), 0.1 * float(ink.max()))
    cells = np.rint(np.minimum(ink / top, 1) * _DARKEST).astype(np.int32)
    return np.asarray((cells.reshape(-1, len(_SHIFTS)) << _SHIFTS).sum(axis=1), np.float32)


def likeness(a: Plane, b: Plane) -> float:
    """How alike two fingerprints are, from 0 to 1, in the best of the four turns."""
    if not a.any() or not b.any():
        return float(a.any() == b.any())
    first, second = _unpack(a), _unpack(b)
    turns = [[np.ascontiguousarray(np.rot90(level, quarters)) for level in second] for quarters in range(4)]
    looks = [_first_look(first[0], turned[0]) for turned in turns]
    # A block of text is much the same upside down, so a turn that is nearly the best is tried too.
    least = max(_LEAST_FIRST_LOOK, 0.85 * max(correlation for correlation, _ in looks))
    likely = (pair for pair in zip(turns, looks, strict=True) if pair[1][0] >= least)
    return max((_agreement(first, turned, shift) for turned, (_, shift) in likely), default=0.0)


def coarse_map(fingerprint: Plane) -> Plane:
    return _unpack(fingerprint)[0]


def _resized(ink: Plane, side: int) -> Plane:
    return np.asarray(cv2.resize(ink, (side, side), interpolation=cv2.INTER_AREA), np.float32)


def _unpack(fingerprint: Plane) -> list[Plane]:
    """The map at a quarter, a half and all of its size."""
    cells = (fingerprint.astype(np.int32)[:, None] >> _SHIFTS) & _DARKEST
    full = cells.reshape(_SIDE, _SIDE).astype(np.float32)
    half = _resized(full, _SIDE // 2)
    return [_resized(half, _SIDE // 4), half, full]


def _first_look(first: Plane, second: Plane) -> tuple[float, Plane]:
    """How well the smallest maps correlate at their best shift, and that shift."""
    reach = 4
    padded = cv2.copyMakeBorder(second, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    _, best, _, place = cv2.minMaxLoc(cv2.matchTemplate(padded, first, cv2.TM_CCOEFF_NORMED))
    return best, np.subtract(place, reach, dtype=np.float32)


def _agreement(first: list[Plane], second: list[Plane], shift: Plane) -> float:
    warp = _align(first, second, shift)
    if warp is None:
        return 0.0
    back = np.asarray(cv2.invertAffineTransform(warp), np.float32)
    return min(_worst_place(first[-1], second[-1], warp), _worst_place(second[-1], first[-1], back))


def _align(first: list[Plane], second: list[Plane], shift: Plane) -> Plane | None:
    """The affine map from cells of the first to cells of the second, if they are alike at all."""
    warp = np.eye(2, 3, dtype=np.float32)
    warp[:, 2] = shift / 2
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 2e-3)
    for a, b, least in zip(first, second, _LEAST_CORRELATIONS, strict=True):
        warp[:, 2] *= 2
        try:
            everywhere = np.ones(b.shape, np.uint8)
            correlation, found = cv2.findTransformECC(a, b, warp, cv2.MOTION_AFFINE, stop, everywhere, 3)
        except cv2.error:  # OpenCV's way of saying that the alignment does not converge
            return None
        if not correlation >= least:
            return None
        warp = np.asarray(found, np.float32)
    return warp


def _worst_place(ink: Plane, other: Plane, warp: Plane) -> float:
    """How well `other` accounts for `ink`, where it does so least; 0 if it has lost a part."""

    def laid_over(plane: Plane) -> Plane:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(plane, warp, (_SIDE, _SIDE), flags=flags), np.float32)

    inner = np.pad(np.ones((_SIDE - 2 * _MARGIN,) * 2, np.float32), _MARGIN)
    other, shared = laid_over(other), inner * laid_over(inner)
    mine, theirs = _slopes(ink), _slopes(other)
    if _lost_share(_texture(mine), _texture(theirs)) > _MOST_LOST:
        return 0.0
    return min(_least_agreement(a * shared, b * shared) for a, b in zip(mine, theirs, strict=True))


def _slopes(ink: Plane) -> list[Plane]:
    """The gradients across and down, kept apart: a line of text is strong in one, its words in the other."""
    soft = cv2.GaussianBlur(ink, (0, 0), 0.7)
    return [np.asarray(cv2.Sobel(soft, -1, dx, 1 - dx, ksize=1), np.float32) for dx in (1, 0)]


def _texture(slopes: list[Plane]) -> Plane:
    """How much content each cell has: gradients both ways, which the paper's edge lacks."""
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
