"""Whether a page is blank, judged against the paper's own tone. In doubt it is not.

Every mark on the sheet must have an excuse: dust, a punch hole, a fold, or the shadow of an edge. Lengths
are shares of the sheet's long side, and contrasts are shares of the paper's tone.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.digest import Digest
from scanner_agent.features.geometry import Pixels, quantile

Mask = NDArray[np.bool_]

_DARKEST_PAPER = 80
"""Anything darker is rather a photograph, or a scanner's fault, and someone should see it."""
_FAINT = 0.055
"""Contrast from which a crisp stroke counts, such as pencil."""
_PLAIN = 0.15
"""Contrast from which a soft one counts too. What shows through from the back is soft, and fainter."""
_CRISP = 0.27
"""The share of a crisp stroke's contrast that a slight blur takes away."""
_SOLID = 0.25
"""Contrast from which a wide area counts; tints and stains have less."""
_DUST = 0.005
"""1.5 mm on A4. The digits of a page number are taller."""
_MOST_SPECKS = 400
_MOST_MARKED = 0.2
_RIM = 0.015
_HOLE_SIZES = 0.012, 0.05
_HOLE_REACH = 0.1
_MOST_FOLDS = 5
"""In one direction, edges included. More lines than that are ruled."""


def is_blank(digest: Digest) -> bool:
    if digest.bare is None:
        return False
    gray = digest.bare
    paper = quantile(gray[::4, ::4], 0.5)
    if paper < _DARKEST_PAPER or _has_colored_marks(digest.sheet):
        return False
    marks = _marks(gray, paper)
    if np.count_nonzero(marks) > _MOST_MARKED * marks.size:
        return False
    # Closing joins the letters of a word, and the pieces of a faint stroke.
    joined = cv2.morphologyEx(marks.view(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    specks = 0
    for outline in outlines:
        _, _, width, height = cv2.boundingRect(outline)
        points = np.asarray(outline[:, 0], np.int32)
        if max(width, height) <= _DUST * max(gray.shape):
            specks += int(gray[points[:, 1], points[:, 0]].min() < (1 - _PLAIN) * paper)
        elif not _is_edge(points, gray) and not _is_hole(points, gray):
            return False
    return specks <= _MOST_SPECKS


def _marks(gray: Pixels, paper: int) -> Mask:
    """Strokes and solid areas, less the folds."""
    smooth = cv2.GaussianBlur(gray, (3, 3), 0.55)
    ground = cv2.morphologyEx(cv2.GaussianBlur(gray, (5, 5), 0), cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
    contrast = np.asarray(cv2.subtract(ground, smooth), np.uint8)
    ridges = np.asarray(cv2.subtract(cv2.GaussianBlur(smooth, (5, 5), 0), smooth), np.uint8)

    sample = contrast[::4, ::4]
    grain = quantile(sample, 0.5) + 3 * (quantile(sample, 0.5) - quantile(sample, 0.16))
    crisp = (contrast > round(max(_FAINT * paper, grain))) & (
        ridges > cv2.convertScaleAbs(contrast, alpha=_CRISP)
    )
    strokes = crisp | (contrast > round(_PLAIN * paper))
    solid = (smooth < round((1 - _SOLID) * paper)) | (smooth > round((1 + _SOLID) * paper))
    marks: Mask = strokes | solid
    if not marks.any():
        return marks
    traces = marks | (contrast > round(max(0.6 * _FAINT * paper, grain)))
    black = smooth < round(0.65 * paper)
    return marks & ~(_folds(traces, black, across=True) | _folds(traces, black, across=False))


def _folds(traces: Mask, black: Mask, *, across: bool) -> Mask:
    """Thin straight lines over most of the sheet. A black one is print, unless it runs from edge to edge."""

    def kernel(along: int, thick: int) -> Pixels:
        return np.ones((thick, along) if across else (along, thick), np.uint8)

    thickened = cv2.dilate(traces.view(np.uint8), kernel(3, 5))
    lines = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, kernel(41, 1))
    outlines, _ = cv2.findContours(lines, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    folds = []
    for outline in outlines:
        left, top, width, height = cv2.boundingRect(outline)
        length, side = (width, traces.shape[1]) if across else (height, traces.shape[0])
        if length > 0.5 * side and min(cv2.minAreaRect(outline)[1]) < 0.012 * max(traces.shape):
            is_black = np.count_nonzero(black[top : top + height, left : left + width]) > length / 2
            if length > 0.95 * side or not is_black:
                folds.append((outline, is_black))
    mask = np.zeros(traces.shape, np.uint8)
    if 0 < len(folds) <= _MOST_FOLDS:
        cv2.drawContours(mask, [outline for outline, _ in folds], -1, 1, cv2.FILLED)
        # A faint fold is no excuse for the ink that lies on it.
        mask[black] = 0
        cv2.drawContours(mask, [outline for outline, is_black in folds if is_black], -1, 1, cv2.FILLED)
    return mask.view(bool)


def _depths(points: NDArray[np.int32], gray: Pixels) -> NDArray[np.float64]:
    """How far each point is from the sheet's nearest edge."""
    last = np.array(gray.shape[::-1]) - 1
    return np.asarray(np.minimum(points, last - points).min(axis=1) / max(gray.shape), np.float64)


def _is_edge(outline: NDArray[np.int32], gray: Pixels) -> bool:
    """Anything in the very rim, and shadows, wedges of bed and torn corners that come in from it."""
    depths = _depths(outline, gray)
    return bool(depths.max() < _RIM or (np.mean(depths < _RIM) > 0.3 and depths.max() < 0.06))


def _is_hole(outline: NDArray[np.int32], gray: Pixels) -> bool:
    """A circle near an edge, or the arc of shadow that a hole casts on a white lid."""
    points = outline - outline.mean(axis=0)
    # A circle's x² + y² is linear in x and y.
    terms = np.column_stack([2 * points, np.ones(len(points))])
    centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
    radii = np.linalg.norm(points - centre, axis=1)
    return bool(
        _HOLE_SIZES[0] < 2 * radii.mean() / max(gray.shape) < _HOLE_SIZES[1]
        and radii.std() < 0.07 * radii.mean()
        and np.ptp(points, axis=0).max() > 1.5 * radii.mean()
        and _depths(outline, gray).max() < _HOLE_REACH
    )


def _has_colored_marks(sheet: Pixels) -> bool:
    """Yellow ink is nearly as light as paper, so grey does not show it."""
    inner = sheet[32:-32:3, 32:-32:3].astype(np.int16)
    if not inner.size:
        return False
    hues = inner[:, :, 1] - inner[:, :, 2]
    return int(np.count_nonzero(np.abs(hues - np.median(hues[::4, ::4])) > 60)) > 10
