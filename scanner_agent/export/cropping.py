"""Cropping a picture to a loose sheet, and straightening it. A book's leaf comes with its outline.

An area is proposed from the sheet's edges, its lines and the standard sizes of paper. It is then grown
until it holds every mark of the picture, so that a wrong guess costs a margin and never any content.
"""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging import framing
from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, Rectangle, axes, quantile, to_gray
from scanner_agent.imaging.sheet import on_even_bed

Mask = NDArray[np.bool_]

_SURVEY_DPI = 100
"""The resolution at which marks are found: enough to show a pencil line, and little enough to smooth a
scanner's noise away.
"""
_LEAST_SKEW = 0.2
"""The least skew that is corrected, in degrees.

Less is within the error of the measurement, and not worth the blur of turning a picture.
"""
_CONTRAST = 8
"""The grey levels by which even faded print stands out. On grainy paper it takes twice the grain."""
_CORNER = 0.001
"""OpenCV's measure of a corner, about where a stroke of 20 grey levels ends."""
_DUST = 1.5
"""The size of a speck of dust in millimetres, with the blur around it. The smallest digit is taller."""
_EDGE = 2.5
"""How many millimetres a sheet's true edge, with its shadow, may lie from the one that was found."""
_BED_TOLERANCE = 3
"""The least difference in grey levels between a bed and paper that can be told from it."""
_LIGHT = 170
"""On a light bed, something darker than this grey level is rather a picture on a white sheet."""
_WHITE = 245
"""Padding, or a white backing, is at least this light. What is darker is the rest of a long sheet."""

_PAPERS = ((210.0, 297.0), (215.9, 279.4), (215.9, 355.6))
"""The sizes of A4, Letter and Legal in millimetres.

All run through a feeder whose window is as wide as Letter.
"""
_WINDOW_WIDTHS = 208.0, 222.0
_LENGTH_TOLERANCE = 4.0
"""How many millimetres a sheet's length may be off a standard one. Feeders stretch a sheet by about 1%."""


def sheet_area(pixels: Pixels, dpi: float, *, fed: bool) -> Rectangle:
    """The part of a picture to keep. A picture that was `fed` shows the feeder's window, not the sheet."""
    height, width = pixels.shape[:2]
    whole, scale = Rectangle(width / 2, height / 2, width, height), min(1, _SURVEY_DPI / dpi)
    if min(width, height) * scale < 32:
        return whole
    small = np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)
    area = _area(small, dpi * scale / 25.4, fed)
    if area is None:
        return whole
    return Rectangle(area.x / scale, area.y / scale, area.width / scale, area.height / scale, area.angle)


def _area(small: Pixels, mm: float, fed: bool) -> Rectangle | None:
    """The part of the reduced picture to keep, where a millimetre is `mm` pixels. None keeps it all."""
    pyramid, gray = Pyramid(small), to_gray(small)
    rough = on_even_bed(pyramid)
    sheet = rough and _sheet(rough, gray, mm)
    area = sheet or pyramid.bounds
    marks = cache(lambda: _marks(gray, sheet, mm))
    if fed and not (sheet and sheet.width < _WINDOW_WIDTHS[0] * mm):
        area = _standard_paper(area, gray, marks(), mm)
    # The sheet's own edges are believed before its lines, which a hand may have written uphill.
    if abs(area.angle) < _LEAST_SKEW:
        lines = framing.survey(pyramid, area).angle or 0.0
        area = replace(area, angle=lines if abs(lines) >= _LEAST_SKEW else 0.0)
    if area == pyramid.bounds:
        return None
    area = _grown_to_hold(area, marks())
    return None if area == pyramid.bounds else area


def _sheet(rough: Rectangle, gray: Pixels, mm: float) -> Rectangle | None:
    """Refine the edges of a sheet, which was found roughly on a tiny image.

    None if it is a picture and no sheet.
    """
    rough = replace(rough, angle=rough.angle if abs(rough.angle) >= _LEAST_SKEW else 0.0)
    around = gray[~_covered(gray, rough, 0)]
    if not around.size:
        return None
    bed, paper = float(np.median(around)), float(np.median(gray[_covered(gray, rough, 0)]))
    if paper < _LIGHT < bed:
        return None
    reach = round(_EDGE * mm)
    wide = replace(rough, width=round(rough.width) + 2 * reach, height=round(rough.height) + 2 * reach)
    on_bed = np.abs(cut(gray, wide, bed) - bed) < max(_BED_TOLERANCE, 0.6 * abs(paper - bed))
    left, right, top, bottom = (
        _bed_rows(side[: 2 * reach]) for side in (on_bed.T, on_bed.T[::-1], on_bed, on_bed[::-1])
    )
    return _spanning(wide, np.array([left, top]), np.array([wide.width - right, wide.height - bottom]))


def _bed_rows(on_bed: Mask) -> int:
    """How many rows from the outside in are mostly bed."""
    return int(np.cumprod(on_bed.mean(axis=1) > 0.5).sum())


def _standard_paper(area: Rectangle, gray: Pixels, marks: Points, mm: float) -> Rectangle:
    """Narrow a feeder's window to a standard paper size, since white paper shows no edge against a white
    backing.
    """
    if not _WINDOW_WIDTHS[0] <= area.width / mm <= _WINDOW_WIDTHS[1] or area.angle:
        return area
    length = area.height / mm
    paper = next((one for one in _PAPERS if abs(one[1] - length) <= _LENGTH_TOLERANCE), None)
    a4_end = round(_PAPERS[0][1] * mm)
    end_unseen = area.height >= len(gray) - _EDGE * mm and len(gray) > a4_end
    if end_unseen and quantile(gray[a4_end:], 0.5) >= _WHITE and not (marks[:, 1] > a4_end).any():
        paper, length = _PAPERS[0], _PAPERS[0][1]
    if paper is None:
        return area
    # A feeder centres its sheets or runs them along one side. The marks tell which, if it matters.
    width = min(paper[0] * mm, area.width)
    left = (area.width - width) / 2
    if len(marks):
        across = _within(area, marks)[:, 0]
        left = float(np.clip(min(max(left, across.max() - width), across.min()), 0, area.width - width))
    return _spanning(area, np.array([left, 0]), np.array([left + width, length * mm]))


def _marks(gray: Pixels, sheet: Rectangle | None, mm: float) -> Points:
    """Where there is content: all that stands out, but for dust, and for the edges of the sheet and bed."""
    contrast = np.asarray(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)), np.uint8)
    marked = contrast > max(_CONTRAST, 2 * quantile(contrast, 0.5))
    marks, long = _by_length(marked, mm)
    if sheet and long.any():  # what touches the sheet's edge is a mark of its own once that is gone
        beside, long = _by_length(long & (_covered(gray, sheet, -mm) | ~_covered(gray, sheet, mm)), mm / 2)
        marks |= beside
    if long.any():  # an edge or a streak has no corners, but a frame or a letter that touches it has
        marks |= long & (cv2.cornerMinEigenVal(gray, 3) > _CORNER)
    return np.asarray(np.argwhere(marks)[:, ::-1] + 0.5, np.float64)


def _by_length(marked: Mask, mm: float) -> tuple[Mask, Mask]:
    """The shapes that are larger than dust, and apart from them those that run along half the picture."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(marked.view(np.uint8))
    sizes = boxes[:, 2:4]
    long = (sizes > np.array(marked.shape[::-1]) / 2).any(axis=1)
    return marked & (~long & (sizes.max(axis=1) > _DUST * mm))[labels], marked & long[labels]


def _grown_to_hold(area: Rectangle, marks: Points) -> Rectangle:
    if not len(marks):
        return area
    inside = _within(area, marks)
    low = np.minimum(inside.min(axis=0) - 0.5, 0)
    return _spanning(area, low, np.maximum(inside.max(axis=0) + 0.5, (area.width, area.height)))


def _within(area: Rectangle, points: Points) -> Points:
    """Points of the picture, measured from the area's top left corner along its sides."""
    return area.shares(points) * (area.width, area.height)


def _spanning(area: Rectangle, low: Points, high: Points) -> Rectangle:
    """The rectangle between two corners that are measured as by `_within`."""
    x, y = (area.x, area.y) + ((low + high) / 2 - (area.width / 2, area.height / 2)) @ axes(area.angle)
    width, height = (high - low).tolist()
    return Rectangle(float(x), float(y), width, height, area.angle)


def _covered(gray: Pixels, area: Rectangle, margin: float) -> Mask:
    corners = replace(area, width=area.width + 2 * margin, height=area.height + 2 * margin).corners()
    return cv2.fillConvexPoly(np.zeros_like(gray), np.rint(corners - 0.5).astype(np.int32), 1).astype(bool)


def cut(pixels: Pixels, area: Rectangle, fill: float | None = None) -> Pixels:
    """The area, made upright. Beyond the picture it has the paper's colour, or `fill`."""
    size = max(1, round(area.width)), max(1, round(area.height))
    origin = area.corners()[0]
    if not area.angle:
        left, top = np.rint(origin).astype(int)
        inside = pixels[max(top, 0) : top + size[1], max(left, 0) : left + size[0]]
        if inside.shape[1::-1] == size:
            return inside
        origin = np.rint(origin)
    sample = np.atleast_3d(pixels[::16, ::16])
    paper = [quantile(sample[:, :, channel], 0.75) for channel in range(sample.shape[2])]
    linear = axes(area.angle).T
    matrix = np.column_stack([linear, origin + linear @ (0.5, 0.5) - 0.5])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    beyond = paper if fill is None else [fill]
    return np.asarray(cv2.warpAffine(pixels, matrix, size, flags=flags, borderValue=beyond), np.uint8)
