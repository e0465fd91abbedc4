"""Finding the leaf of a bound book among its cradle, fore-edge, facing strip, ruler and target.

Each side of the leaf is the first long line, from the middle outwards, at which the paper ends or folds, and
beyond which lies none of the page's writing. A side that has no such line stays where the capture ends.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from scanner_agent.imaging import lines
from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, Rectangle, axes
from scanner_agent.imaging.lines import Line, Mask, Survey, morphed

_STEP = 0.06
"""At an edge, some colour changes by this share of the paper's tone."""
_EDGE_ROWS, _FOLD_ROWS = 0.7, 0.8
"""The share of the leaf's rows in which an edge, or a fold, must show."""
_DEEPEST = 0.42
"""No side lies further into the capture than this share."""
_DARKER, _OTHER_HUE = 0.55, 0.16
"""What has less than this share of the paper's light, or a hue so far from the paper's, is not the leaf."""
_EVEN = 10
"""Grey levels. A cradle of one colour strays no further."""
_STRAY, _GRAIN = 5, 30
"""So many pixels of writing may be dust or a ragged edge, and so many faint ones a fore-edge's grain."""
_CROSSED = 0.12
"""A line that meets writing in a greater share of its rows runs through the page, and is no gutter."""
_BULGE = 6
"""Pixels. A side is moved out by so many to hold the writing along it."""
_SHADOW = 14
"""Pixels. A gutter's shadow begins and ends within so many."""
_RULER = 4
"""A ruler, a target or a facing strip is so many times as long as wide."""
_SMALLEST = 0.2
"""The share of the capture that a leaf covers at least."""
_BUSY = 0.12
"""What is written on over more than this share is no surround, but the rest of a picture or a map."""
_WHITE = 235
"""Office paper is lighter than this in every colour."""
_MARGIN, _YELLOWED = 0.92, 15
"""Ink only darkens, so a plate's margin has at least this share of the light of its picture. Old paper has so
many grey levels more red than blue."""
_ENDS = slice(2, 4), slice(2, 4), slice(0, 2), slice(0, 2)
"""Sides are listed as left, right, top and bottom. These are the two at which each of them ends."""


@dataclass(frozen=True)
class Leaf(Rectangle):
    """A sheet whose outline is final: what lies beyond is no part of the page, even if it is written on."""


def find_leaf(pyramid: Pyramid, sheet: Rectangle | None = None) -> Leaf | None:
    """The leaf, within the `sheet` that lies on an even bed if there is one. None if that is all there is."""
    if min(pyramid.levels[-1].shape[:2]) < 64 or not (sheet or _has_surround(pyramid.levels[-1])):
        return None
    seen = lines.survey(pyramid)
    scale = np.array([pyramid.bounds.width, pyramid.bounds.height]) / seen.gray.shape[::-1]
    sides = find_sides(seen, is_one_piece=sheet is not None)
    if not is_paper(seen, sides):
        return None
    corners = corners_of(sides, seen)
    if sheet:  # a light bed shows no line, but has been told from the sheet by its colour
        corners = sheet.locate(np.clip(sheet.shares(corners * scale), 0, 1)) / scale
    leaf = around(corners * scale, angle_of(sides))
    return None if _is_all_of(leaf, sheet or pyramid.bounds) else leaf


def find_sides(seen: Survey, *, is_one_piece: bool = False) -> list[Line | None]:
    """The leaf's left, right, top and bottom. Each is measured from its own border of the picture.

    With one piece on a bed, or little surround, a dark band may be a brochure's, and its print is kept.
    """
    own, is_clear = _own_part(seen)
    if not any(is_clear):
        return [None] * 4
    is_bound = sum(is_clear) == 3  # the paper runs off the capture on one side alone
    if not is_bound and (is_one_piece or sum(is_clear) < 3):
        own |= seen.bold
    seen = seen._replace(writing=seen.writing & own, bold=seen.bold & own)
    across = seen.transposed()
    views = [seen, seen.mirrored(), across, across.mirrored()]
    may_face = [all(is_clear[ends]) for ends in _ENDS]
    finders = [
        _SideFinder(view, may_face[side], runs_off=is_bound and not is_clear[side])
        for side, view in enumerate(views)
    ]
    height, width = seen.gray.shape
    middle = [Line(0.3 * width, 0, 0)] * 2  # stands in for the left and right, until those are known
    sides: list[Line | None] = [None, None, *(finder.find(*middle, folds=False) for finder in finders[2:])]
    for side, size in enumerate((width, width, height, height)):
        ends = [end or Line(0, 0, 0) for end in sides[_ENDS[side]]]
        if side % 2:
            ends = [Line(end.x, size - end.y, -end.slope) for end in ends]
        sides[side] = finders[side].find(*ends, folds=may_face[side])
    return sides


def angle_of(sides: list[Line | None]) -> float:
    """How far a leaf with these sides is turned anticlockwise, in degrees."""
    slopes = [side.slope * sign for side, sign in zip(sides, (1, -1, -1, 1), strict=True) if side]
    return math.degrees(math.atan(np.median(slopes or [0])))


def around(points: Points, angle: float) -> Leaf:
    """The smallest rectangle at this angle that holds the points."""
    along = points @ axes(angle).T
    low, high = along.min(axis=0), along.max(axis=0)
    x, y = ((low + high) / 2 @ axes(angle)).tolist()
    width, height = (high - low).tolist()
    return Leaf(x, y, width, height, angle)


def _is_all_of(leaf: Leaf, sheet: Rectangle) -> bool:
    """Whether no side of the leaf lies further inside the sheet than a shadow or a torn edge would."""
    shares = sheet.shares(leaf.corners())
    return bool(max(shares.min(axis=0).max(), 1 - shares.max(axis=0).min()) < 0.025)


def _paper(ground: Pixels) -> Points:
    """The colour of the lighter parts of the middle."""
    height, width = ground.shape[:2]
    middle = ground[height // 4 : height - height // 4 : 4, width // 4 : width - width // 4 : 4]
    colors = middle.reshape(-1, ground.shape[2]).astype(np.float64)
    order = np.argsort(colors.sum(axis=1))
    return np.asarray(
        np.maximum(colors[order[len(order) * 6 // 10 : len(order) * 9 // 10 + 1]].mean(axis=0), 1)
    )


def _has_surround(small: Pixels) -> bool:
    """Whether some border is not of the paper's colour. This quick look spares most pages the search."""
    if min(small.shape[:2]) < 16:
        return False
    small = np.atleast_3d(small)
    paper = _paper(small)
    borders = small[1, ::4], small[-2, ::4], small[::4, 1], small[::4, -2]
    return any((np.abs(border - paper).max(axis=1) > 0.1 * paper.max()).mean() > 0.6 for border in borders)


def like_paper(seen: Survey) -> Pixels:
    """1 where the ground may be the paper of the picture's middle, in light or in shade."""
    tones = _paper(seen.ground).astype(np.float32)
    planes = [plane / tone for plane, tone in zip(cv2.split(seen.ground), tones, strict=True)]
    most, least = np.maximum.reduce(planes), np.minimum.reduce(planes)
    alike = np.pad((most > _DARKER) & (most - least < _OTHER_HUE * most) & ~_pale_cradle(seen.ground), 4)
    # A printed frame does not part the margin from the rest.
    return morphed(morphed(alike, cv2.MORPH_CLOSE, 7, 7)[4:-4, 4:-4], cv2.MORPH_OPEN, 5, 5)


def _pale_cradle(ground: Pixels) -> Mask:
    """Where the ground has the one colour of most of the border, if that plainly is not the paper's."""
    border = np.concatenate([ground[0], ground[-1], ground[:, 0], ground[:, -1]]).astype(np.float64)
    color = np.median(border, axis=0)
    is_even = (np.abs(border - color).max(axis=1) < _EVEN).mean() > 0.5
    paper = _paper(ground)
    is_margin = color.mean() > _MARGIN * paper.mean() and color[0] - color[-1] > _YELLOWED
    if not is_even or is_margin or np.abs(paper - color).max() < 1.8 * _EVEN:
        return np.zeros(ground.shape[:2], bool)
    return np.asarray(cv2.inRange(ground, color - _EVEN, color + _EVEN) > 0)


def _own_part(seen: Survey) -> tuple[Mask, list[bool]]:
    """Where the page's own writing may lie, and for each side whether a surround shows there.

    On a cradle, it lies on the largest piece of paper, or on any that is no ruler or target. White paper is
    rather an office's, so there the writing on a dark or coloured ground is the page's too.
    """
    pieces = cv2.findContours(like_paper(seen), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    body, rulers = np.zeros_like(seen.gray), np.zeros_like(seen.gray)
    for rank, piece in enumerate(sorted(pieces, key=cv2.contourArea, reverse=True)):
        short, long = sorted(cv2.minAreaRect(piece)[1])
        is_ruler = rank and (long > _RULER * short or short < 0.1 * lines.SIDE)
        cv2.fillConvexPoly(rulers if is_ruler else body, cv2.convexHull(piece), 1)
    is_clear = [bool(border.mean() < 0.5) for border in (body[:, 0], body[:, -1], body[0], body[-1])]
    around = body == 0
    if not any(is_clear) or seen.writing[around].mean() > _BUSY or _is_black_and_white(seen, around):
        return np.ones_like(seen.writing), [False] * 4
    # A light surround may be the margin around a tinted plate, with its caption.
    is_light = np.median(seen.gray[around]) > min(_WHITE - 15, _MARGIN * _paper(seen.ground).mean())
    if is_light or not any(all(is_clear[ends]) for ends in _ENDS):
        return np.ones_like(seen.writing), is_clear
    if _paper(seen.ground).min() > _WHITE:
        return morphed(rulers, cv2.MORPH_DILATE, 5, 5) == 0, is_clear
    return morphed(body, cv2.MORPH_ERODE, 5, 5) > 0, is_clear


def _is_black_and_white(seen: Survey, around: Mask) -> bool:
    """Whether it is a fax or a photocopy, whose black borders are no cradle."""
    return bool(_paper(seen.ground).min() > 250 and np.quantile(seen.gray[around], 0.25) < 5)


class _SideFinder:
    """Finds the leaf's left side."""

    def __init__(self, seen: Survey, may_face: bool, *, runs_off: bool) -> None:
        """If the leaf `may_face` another on this side, writing that runs off the capture is that one's.

        If the paper itself `runs_off` here, so is all beyond a gutter's wide shadow.
        """
        reach = round(_DEEPEST * seen.gray.shape[1])
        ground, gray = (np.ascontiguousarray(part[:, : reach + 20]) for part in seen[:2])
        self._reach, self._may_face, self._writing = reach, may_face, seen.writing[:, : reach + 20]
        self._gray, self._bold = gray, seen.bold[:, : reach + 20]
        wide = cv2.copyMakeBorder(ground, 0, 0, 2, 1, cv2.BORDER_REPLICATE)
        outer, inner = wide[:, :-3], wide[:, 3:]
        # Beyond a rule or a fold the paper comes back, and beyond an edge it does not.
        outer = cv2.dilate(outer, np.ones((1, 7), np.uint8), anchor=(6, 0))
        change = np.maximum.reduce(cv2.split(cv2.subtract(inner, outer)))
        cradle = np.logical_and.accumulate(_pale_cradle(seen.ground)[:, : reach + 20], axis=1)
        leaves_cradle = np.pad(cradle, ((0, 0), (2, 0)), "edge")[:, :-2] & ~cradle
        tone = np.maximum.reduce(cv2.split(inner)).astype(np.float32) + 20
        self._edges = np.clip(change / (_STEP * tone) - 0.5 + 1.5 * leaves_cradle, 0, 1)
        light = np.minimum.reduce(cv2.split(ground))
        self._shadows = runs_off & (morphed(light, cv2.MORPH_BLACKHAT, 1, 2 * _SHADOW + 1) > 0.1 * tone)
        self._strength = change / tone
        upright = morphed(gray, cv2.MORPH_CLOSE, 7, 1)
        valley = morphed(morphed(upright, cv2.MORPH_BLACKHAT, 1, 11), cv2.MORPH_DILATE, 1, 3)
        self._folds = np.clip(valley / (0.6 * _STEP * tone) - 0.5, 0, 1)

    def find(self, upper: Line, lower: Line, *, folds: bool) -> Line | None:
        """The innermost edge, or fold, that runs between two sides, each measured from its own border."""

        def ends(x: float) -> tuple[int, int]:
            return max(round(float(upper.at(x))), 0), len(self._gray) - max(round(float(lower.at(x))), 0)

        top, bottom = ends(self._reach / 3)
        if bottom - top < 30:
            return None
        edges, slopes = lines.trace(self._edges + 0.05 * self._strength, top, bottom)
        scores = edges - _EDGE_ROWS
        if folds:
            shares, fold_slopes = lines.trace(self._folds, top, bottom)
            is_fold = (shares > _FOLD_ROWS) & (scores < 0)
            scores[is_fold], slopes[is_fold] = (shares[is_fold] - _FOLD_ROWS) / 10, fold_slopes[is_fold]
        padded = np.pad(scores, 1, constant_values=-1)
        peaks = np.flatnonzero((scores > 0) & (scores >= padded[:-2]) & (scores > padded[2:]))
        candidates = []
        for x in peaks[peaks < self._reach][::-1]:
            line, is_edge = Line(float(x), (top + bottom) / 2, float(slopes[x])), edges[x] > _EDGE_ROWS
            # A fold runs through the margins, where a printed rule stops.
            if is_edge or lines.at_ends(self._folds, line, *ends(x)).min() > 0.6:
                candidates.append((self._deepest(line, top, bottom), is_edge))
        return self._beyond_the_writing(candidates, top, bottom)

    def _beyond_the_writing(self, candidates: list[tuple[Line, bool]], top: int, bottom: int) -> Line | None:
        """The first line, from the inside, that cuts off none of the page's writing. True marks an edge."""
        rows, columns = np.nonzero(self._writing[top + 4 : bottom - 4])
        rows, along = rows + top + 4, np.arange(top, bottom)
        gutter, given_up = None, math.inf
        for line, is_edge in candidates:
            beyond = line.at(rows) - columns
            is_cut = beyond > 2
            shadow = self._shadows[along, np.rint(line.at(along)).astype(int).clip(0)].mean()
            runs_off = self._may_face and np.count_nonzero(columns[is_cut] < 3) > _STRAY
            crosses = len(np.unique(rows[np.abs(beyond) < 1.5])) > _CROSSED * len(along)
            if (runs_off or shadow > _FOLD_ROWS) and not crosses:
                # With notes between two such lines, the inner one is only the crease of a margin.
                if is_cut.sum() < given_up - _STRAY:
                    gutter, given_up = line, is_cut.sum()
            elif not gutter:
                # A fore-edge or a board has a grain, which passes for faint writing.
                is_grain = is_edge and self._bold[rows, columns][is_cut].sum() <= 1
                if is_cut.sum() <= (_GRAIN if is_grain else _STRAY):
                    return line
                if np.count_nonzero(beyond > _BULGE) <= _STRAY:  # the edge is curved, or written up to
                    return line._replace(x=max(line.x - _BULGE, 0))
        return gutter

    def _deepest(self, line: Line, top: int, bottom: int) -> Line:
        """If the line is where a gutter's shadow begins, the one at the bottom of that shadow."""
        rows = np.arange(top, bottom, 4)
        columns = (np.rint(line.at(rows)).astype(int)[:, None] - np.arange(_SHADOW)).clip(0, self._reach)
        tones = np.median(self._gray[rows[:, None], columns], axis=0)
        darkest = int(tones.argmin())
        paper_returns = tones[darkest:].max() > 1.15 * tones[darkest] + 5
        return line._replace(x=line.x - darkest) if paper_returns else line


def corners_of(sides: list[Line | None], seen: Survey) -> Points:
    """Where the sides meet, clockwise from the top left."""
    left, right, top, bottom = (side or Line(0, 0, 0) for side in sides)
    (height, width), corners = seen.gray.shape, []
    for upright, level in ((left, top), (right, top), (right, bottom), (left, bottom)):
        x = y = 0.0
        for _ in range(3):
            x = float(upright.at(y) if upright is left else width - upright.at(y))
            y = float(level.at(x) if level is top else height - level.at(x))
        corners.append((x, y))
    return np.clip(corners, 0, (width, height))


def is_paper(seen: Survey, sides: list[Line | None]) -> bool:
    """Whether one light paper runs along the inside of these sides, as it does not in a photograph."""
    corners = corners_of(sides, seen)
    inner = corners.mean(axis=0) + 0.92 * (corners - corners.mean(axis=0))
    ends = [pair for pair, side in zip(((0, 3), (1, 2), (0, 1), (3, 2)), sides, strict=True) if side]
    if not ends or cv2.contourArea(corners.astype(np.float32)) < _SMALLEST * seen.gray.size:
        return False
    x, y = np.concatenate([np.linspace(inner[one], inner[other], 25) for one, other in ends]).astype(int).T
    # A plate within its white margin is uneven, or has a caption on one side.
    border = np.median(seen.gray[:, [0, -1]])
    tones = seen.ground[y, x].max(axis=1) / _paper(seen.ground).max()
    is_plate = border > _WHITE - 15 and np.quantile(np.abs(tones - 1), 0.8) > 0.1
    is_plate |= border > 250 and not all(sides)
    return bool(like_paper(seen)[y, x].mean() > 0.5 and not is_plate)
