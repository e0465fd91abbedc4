"""Finding a page in its capture: a loose sheet on a bed or lid, or the leaf of a book."""

from collections.abc import Iterator

import cv2
import numpy as np

from scanner_agent.domain.findings import Outline
from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, Rectangle, axes, to_rgb
from scanner_agent.imaging.leaf import Leaf, find_leaf

_LEAST_TOLERANCE, _MOST_TOLERANCE = 4, 24
"""How far a bed may stray from its own colour, in grey levels."""
_DARK = 64
"""No paper is darker than this grey level."""
_LEAST_SHEET = 0.01
"""A share of the image: a visiting card on an A3 glass covers 4%."""
_LEAST_FILL = 0.85
"""How much of its rectangle a sheet fills, torn corners and all."""
_VISIBLE_BED = 0.15
"""A narrower strip, as a share of the image's side, is the border that any cropped scan has."""


def find_sheet(pyramid: Pyramid) -> Rectangle | None:
    """The sheet or leaf, if its edges show. None if it fills the image, or the bed has the paper's colour."""
    sheet = on_even_bed(pyramid)
    return find_leaf(pyramid, sheet) or sheet


def to_outline(sheet: Rectangle, image: Rectangle) -> Outline:
    """A sheet as it is stored, which fits the image at any size."""
    corners = image.shares(sheet.corners()).round(5)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return Outline((left, top, right, bottom), round(sheet.angle, 3), isinstance(sheet, Leaf))


def to_leaf(outline: Outline, image: Rectangle) -> Leaf:
    """The inverse of `to_outline`."""
    low, high = image.locate(np.reshape(outline.box, (2, 2)))
    x, y = ((low + high) / 2).tolist()
    width, height = np.maximum(np.linalg.solve(np.abs(axes(outline.angle)), high - low), 1).tolist()
    return Leaf(x, y, width, height, outline.angle)


def on_even_bed(pyramid: Pyramid) -> Rectangle | None:
    """The one solid thing that lies on a bed of one colour, if that is what the image shows."""
    small = to_rgb(pyramid.levels[-1])
    if min(small.shape[:2]) < 16:
        return None
    for color, tolerance in _beds(small):
        outline = _outline(small, color, tolerance)
        if outline is not None:
            return _rectangle((outline + 0.5) * 2 ** (len(pyramid.levels) - 1), pyramid)
    return None


def box(sheet: Rectangle, image: Rectangle) -> tuple[float, float, float, float]:
    """The sheet's left, top, right and bottom, as shares of the image."""
    corners = np.clip(image.shares(sheet.corners()), 0, 1)
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right, bottom


def touches_edge(sheet: Rectangle, pyramid: Pyramid) -> bool:
    """Whether a loose sheet runs into an edge of the scan. A bound leaf does so at its fold, and is whole."""
    if isinstance(sheet, Leaf):
        return False
    pixel = 2 ** (len(pyramid.levels) - 1)
    height, width = (side * pixel for side in pyramid.levels[-1].shape[:2])
    left, top, right, bottom = box(sheet, Rectangle(width / 2, height / 2, width, height))
    gaps = np.array([left, top, 1 - right, 1 - bottom])
    return bool(gaps.max() > _VISIBLE_BED and (gaps * (width, height, width, height)).min() < pixel)


def _beds(small: Pixels) -> Iterator[tuple[Points, float]]:
    """Colours that a bed may have, darkest first: wherever a sheet lies, it leaves a whole side even."""
    found = []
    for side in (small[1], small[-2], small[:, 1], small[:, -2]):
        color = np.sort(side, axis=0)[len(side) // 2].astype(np.float64)
        spread = np.sort(np.abs(side - color).max(axis=1))[len(side) * 3 // 4]
        # Paper is far from a dark bed's colour, so a dark bed can be given all the room.
        tolerance = _MOST_TOLERANCE if color.max() < _DARK else _LEAST_TOLERANCE + 2 * spread
        if max(tolerance, spread) <= _MOST_TOLERANCE:
            found.append((color, float(tolerance)))
    tried: list[Points] = []
    for color, tolerance in sorted(found, key=lambda bed: (bed[0].sum(), bed[1])):
        if all(np.abs(color - other).max() > tolerance for other in tried):
            tried.append(color)
            yield color, tolerance


def _outline(small: Pixels, color: Points, tolerance: float) -> Points | None:
    """The outline of what lies on a bed of this colour, if that is one solid sheet and nothing else."""
    other = ~np.asarray(cv2.inRange(small, color - tolerance, color + tolerance), np.uint8)
    solid = cv2.morphologyEx(other, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    if cv2.countNonZero(solid) < _LEAST_SHEET * other.size:
        return None
    contours, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(contours, key=cv2.contourArea)
    if cv2.contourArea(largest) < _LEAST_SHEET * other.size:
        return None

    inside = np.zeros_like(other)
    cv2.fillConvexPoly(inside, np.rint(cv2.boxPoints(cv2.minAreaRect(largest))).astype(np.int32), 255)
    if cv2.countNonZero(cv2.bitwise_and(solid, inside)) < _LEAST_FILL * cv2.countNonZero(inside):
        return None
    # A light "bed" with marks on it is rather the paper, around a picture. A dark one is just dusty.
    strays = cv2.countNonZero(cv2.subtract(other, cv2.dilate(inside, np.ones((7, 7), np.uint8))))
    if strays > (0.002 * other.size if color.max() < _DARK else 4):
        return None
    return np.asarray(largest[:, 0], np.float64)


def _rectangle(outline: Points, pyramid: Pyramid) -> Rectangle:
    (x, y), (width, height), clockwise = cv2.minAreaRect(outline.astype(np.float32))
    quarters = round(clockwise / 90)
    if quarters % 2:
        width, height = height, width
    # The outline runs through the centres of pixels, which may be part bed.
    pixel = 2 ** (len(pyramid.levels) - 1) / 2
    return Rectangle(x, y, width + pixel, height + pixel, 90 * quarters - clockwise)
