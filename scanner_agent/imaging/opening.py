"""Parting a book's opening into its two leaves.

The gutter is a crease or shadow that runs the whole height of the paper, near its middle, and that no writing
crosses. So a cover, a fold-out map and a wide table stay whole.
"""

import cv2
import numpy as np

from scanner_agent.imaging import framing, leaf, lines
from scanner_agent.imaging.geometry import Points, Pyramid
from scanner_agent.imaging.leaf import Leaf
from scanner_agent.imaging.lines import Line, Survey, morphed

_LEAST_WIDTH = 0.85
"""Two leaves side by side are at least so many times as wide as they are high."""
_OFF_CENTRE = 0.18
"""How far the gutter may lie from the paper's middle, as a share of its width."""
_CREASE = 0.03
"""A gutter is darker than the paper on both its sides by this share."""
_LEAST_SCORE = 0.6
"""Of the rows, the share that show the crease, less what counts against it."""


def find_halves(pyramid: Pyramid) -> tuple[Leaf, Leaf] | None:
    """The left and the right leaf of an upright opening. None if the image shows no opening."""
    if min(pyramid.levels[-1].shape[:2]) < 64:
        return None
    seen = lines.survey(pyramid)
    if (gutter := find_gutter(seen)) is None:
        return None
    width = seen.gray.shape[1]
    scale = np.array([pyramid.bounds.width, pyramid.bounds.height]) / seen.gray.shape[::-1]
    left, left_angle = _left_leaf(seen, gutter)
    right, right_angle = _left_leaf(seen.mirrored(), Line(width - gutter.x, gutter.y, -gutter.slope))
    right[:, 0] = width - right[:, 0]
    return _level(pyramid, left * scale, left_angle), _level(pyramid, right * scale, -right_angle)


def find_gutter(seen: Survey) -> Line | None:
    paper = leaf.like_paper(seen)
    rows, columns = (np.flatnonzero(paper.mean(axis=axis) > 0.2) for axis in (1, 0))
    if min(len(rows), len(columns)) < 40 or np.ptp(columns) < _LEAST_WIDTH * np.ptp(rows):
        return None
    top, bottom = int(rows[0]), int(rows[-1])
    upright = cv2.blur(morphed(seen.gray, cv2.MORPH_CLOSE, 7, 1), (1, 5))
    around = morphed(upright, cv2.MORPH_CLOSE, 1, 21).astype(np.float32) + 10
    depth = (around - 10 - upright) / around
    crease = np.clip(morphed(depth > _CREASE, cv2.MORPH_DILATE, 1, 3) + depth, 0, 2)
    crossed = morphed(seen.writing, cv2.MORPH_DILATE, 3, 3)
    scores, slopes = lines.trace(crease - 1.5 * crossed, top, bottom)
    away = np.abs(np.arange(len(scores)) - (columns[0] + columns[-1]) / 2) / np.ptp(columns)
    scores = np.where(away < _OFF_CENTRE, scores - 1.5 * away, -1)
    x = int(scores.argmax())
    gutter = Line(x + 0.5, (top + bottom) / 2, float(slopes[x]))
    runs_out = lines.at_ends(crease, gutter, top, bottom).max() > 0.5  # a rule between columns does not
    return gutter if scores[x] > _LEAST_SCORE and runs_out else None


def _left_leaf(seen: Survey, gutter: Line) -> tuple[Points, float]:
    """The corners of the leaf that lies left of the gutter, and the angle of its sides."""
    width = seen.gray.shape[1]
    part = Survey(*(np.ascontiguousarray(one[:, : round(gutter.x)]) for one in seen))  # type: ignore[arg-type]
    sides = leaf.find_sides(part)
    sides[1] = None
    if not leaf.is_paper(part, sides):
        sides = [None] * 4
    sides[1] = Line(width - gutter.x, gutter.y, -gutter.slope)
    return leaf.corners_of(sides, seen), leaf.angle_of(sides)


def _level(pyramid: Pyramid, corners: Points, angle: float) -> Leaf:
    """The leaf with these corners, turned as its lines of writing are, or else as its sides are."""
    found = leaf.around(corners, angle)
    lines_angle = framing.survey(pyramid, found).angle
    return found if lines_angle is None or abs(lines_angle - angle) > 3 else leaf.around(corners, lines_angle)
