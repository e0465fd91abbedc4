"""Where a sheet's ink lies, and how it is turned.

White paper shows no edge on a white lid, so only the ink can frame a page in the same way on any bed.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, Rectangle, axes, quantile

_SURVEY_SIDE = 640
CELL = 4
_RIM = 2
"""Cells along the sheet's edge, where a sliver of bed may show."""
_EDGES = 0.05
"""The share of each side where torn edges and a book's other leaves may look like strokes."""
_TAILS = np.linspace(0.002, 0.02, 10)
"""The frame's sides are means of these quantiles of the ink, so that no speck moves them by a leap."""
_MARGIN = 0.04
_LEAST_FRAME = 0.3
"""As a share of the sheet's long side: a lone word is not blown up to a page."""
_LEAST_ASPECT = 0.5
_LEAST_CELLS = 12
_USUAL_SKEW, _MOST_SKEW = 8.0, 20.0
_CLEAR_LINES, _VERY_CLEAR_LINES = 1.8, 3.0
"""Lines are believed if their angle scores so many times the median angle's score. Beyond the usual skew it
takes more, since hatching runs any way."""
_SKEW_POINTS = 3000
_DITHER = np.random.default_rng(0).random((_SKEW_POINTS, 2))
"""Without it the rows of pixels would themselves be the straightest lines on the page."""


@dataclass(frozen=True)
class InkExtent:
    """Where a sheet has ink."""

    picture: Pixels
    """The reduced grey sheet in which it was found."""
    points: Points
    """The centres of the inked cells, in the image."""
    strengths: Points
    """Their contrast, in grey levels."""
    cover: float
    """The share of the sheet under dark strokes, leaving out its edges."""
    angle: float | None
    """Of the lines of text, staves or rules; None if there are none."""


def survey(pyramid: Pyramid, sheet: Rectangle) -> InkExtent:
    gray = pyramid.cut(sheet, _SURVEY_SIDE)
    if min(gray.shape) <= (2 * _RIM + 1) * CELL:
        return InkExtent(gray, np.empty((0, 2)), np.empty(0), 0.0, None)
    if is_pattern(gray):
        return InkExtent(gray, np.empty((0, 2)), np.empty(0), 1.0, None)
    size = np.array(gray.shape[::-1])
    detail = cell_contrast(gray)
    level = float((detail**2).sum() / max(detail.sum(), 1e-9))
    inked = detail > max(0.3 * level, 1.0)
    cells = np.argwhere(inked)[:, ::-1]

    points = sheet.locate((cells + 0.5) * CELL / size)
    near_ink = cv2.resize(inked.view(np.uint8), None, fx=CELL, fy=CELL, interpolation=cv2.INTER_NEAREST)
    gray = gray[: near_ink.shape[0], : near_ink.shape[1]]
    strokes = np.asarray(cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8)), np.uint8)
    dark = strokes > quantile(gray[::4, ::4], 0.75) // 5
    down, across = (int(_EDGES * side) for side in gray.shape)
    inner = np.s_[down : len(gray) - down, across : gray.shape[1] - across]
    cover = int(np.count_nonzero(np.logical_and(dark[inner], near_ink[inner]))) / gray.size
    rim = _RIM * CELL
    angle = _line_angle(strokes[rim:-rim, rim:-rim], max(round(level), 8))
    return InkExtent(gray, points, detail[inked], cover, None if angle is None else sheet.angle + angle)


def frame(ink: InkExtent, sheet: Rectangle) -> Rectangle:
    """The inked area and a narrow margin, square with the lines; the whole sheet if it has next to no ink."""
    if len(ink.points) < _LEAST_CELLS:
        return sheet
    angle = sheet.angle if ink.angle is None else ink.angle
    level = (ink.strengths**2).sum() / ink.strengths.sum()
    weights = np.clip(ink.strengths / level - 0.3, 0.01, 0.5)
    low, high = np.transpose([_extent(along, weights) for along in axes(angle) @ ink.points.T])
    size = (high - low) * (1 + 2 * _MARGIN)
    size = np.maximum(size, _LEAST_ASPECT * max(size.max(), _LEAST_FRAME * sheet.long_side))
    size *= max(_LEAST_FRAME * sheet.long_side / size.max(), 1.0)
    x, y = (low + high) / 2 @ axes(angle)
    return Rectangle(float(x), float(y), float(size[0]), float(size[1]), angle)


def is_pattern(gray: Pixels) -> bool:
    """Whether one fine pattern covers it all, so that no part can be told from another."""
    if min(gray.shape) < 64:
        return False
    spread = np.ptp(_block_means(gray))
    if spread > 15:
        return False
    roughness = _block_means(cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))).min()
    return bool(roughness > 5 and spread < 0.3 * roughness)


def _block_means(gray: cv2.typing.MatLike) -> Points:
    rows, columns = (np.linspace(0, side, 9).astype(int) for side in gray.shape)
    sums = np.diff(np.diff(cv2.integral(gray)[np.ix_(rows, columns)], axis=0), axis=1)
    return np.asarray(sums / np.outer(np.diff(rows), np.diff(columns)), np.float64)


def cell_contrast(gray: Pixels) -> Points:
    """For each cell, the contrast that it has in both directions. Edges of paper and shadows run in one."""
    rows, columns = gray.shape[0] // CELL, gray.shape[1] // CELL
    slopes = []
    for dx, dy in ((1, 0), (0, 1)):
        slope = cv2.convertScaleAbs(cv2.Sobel(gray, cv2.CV_16S, dx, dy, ksize=1))
        whole_cells = slope[: rows * CELL, : columns * CELL]
        slopes.append(cv2.resize(whole_cells, (columns, rows), interpolation=cv2.INTER_AREA))
    both = np.maximum(np.minimum(*slopes) - 0.15 * np.maximum(*slopes), 0)
    return np.pad(np.asarray(both[_RIM:-_RIM, _RIM:-_RIM], np.float64), _RIM)


def _extent(positions: Points, weights: Points) -> tuple[float, float]:
    order = np.argsort(positions)
    shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
    low, high = (np.interp(tails, shares, positions[order]).mean() for tails in (_TAILS, 1 - _TAILS))
    return float(low), float(high)


def _line_angle(strokes: Pixels, level: int) -> float | None:
    """The turn under which the strokes pile up most sharply in rows, or in columns on a sideways page."""
    found = cv2.findNonZero((strokes > level).view(np.uint8))
    if found is None or len(found) < 100:
        return None
    # Steps of the golden ratio take an even sample that follows no pattern of the page.
    picks = np.arange(_SKEW_POINTS) * (math.sqrt(5) - 1) / 2 % 1 * len(found)
    points = found.reshape(-1, 2)[picks.astype(int)] + _DITHER
    clarity, angle, quarter = _coarse_angle(points, _USUAL_SKEW)
    if clarity < _VERY_CLEAR_LINES:
        # Among a barcode's equal rows the even sample forms steep lines of its own, so this one is random.
        picks = np.random.default_rng(1).integers(len(found), size=_SKEW_POINTS)
        scattered = found.reshape(-1, 2)[picks] + _DITHER
        wide = _coarse_angle(scattered, _MOST_SKEW)
        if wide[0] >= _VERY_CLEAR_LINES and abs(wide[1]) >= _USUAL_SKEW:
            (clarity, angle, quarter), points = wide, scattered
    if clarity < _CLEAR_LINES:
        return None
    fine = angle + np.linspace(-0.6, 0.6, 13)
    scores = _piling(points, fine + quarter, 1.5)
    return float(np.average(fine, weights=(scores - scores.min()) ** 4 + 1e-9))


def _coarse_angle(points: Points, most: float) -> tuple[float, float, int]:
    """How clear the best angle up to `most` is, that angle, and 90 if the lines run down the page, else 0."""
    angles = np.arange(-most, most + 0.1, 0.5)
    across = [_piling(points[:2000], angles + quarter, 2.0) for quarter in (0, 90)]
    sideways = int(np.ptp(across[1]) > np.ptp(across[0]))
    scores = across[sideways]
    is_peak = 0 < scores.argmax() < len(angles) - 1
    return is_peak * float(scores.max() / max(np.median(scores), 1)), angles[scores.argmax()], 90 * sideways


def _piling(points: Points, angles: Points, pitch: float) -> Points:
    """For each angle, how abruptly the count of points changes between rows `pitch` apart."""
    radians = np.radians(angles)
    down = (np.column_stack([np.sin(radians), np.cos(radians)]) / pitch).astype(np.float32)
    bins = int(3 * _SURVEY_SIDE / pitch)
    rows = down @ points.T.astype(np.float32)
    rows += ((np.arange(len(angles)) + 1 / 3) * bins).astype(np.float32)[:, None]
    counts = np.bincount(rows.astype(np.intp).ravel(), minlength=bins * len(angles))
    return np.asarray((np.diff(counts.reshape(len(angles), bins)) ** 2).sum(axis=1), np.float64)
