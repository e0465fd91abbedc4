"""Whether writing runs off a side of the scan.

Only a side where the sheet reaches the scan's border can be cut. It is if strokes cross it, or if the lines
run up to it while the other sides have margins. Lengths are shares of the sheet's long side.
"""

from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Box, Findings, Tones, turn_box
from scanner_agent.domain.states import Flag
from scanner_agent.features import orientation
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, to_gray

_LEAST_PIXELS = 700
"""The sheet is looked at with this many pixels along it, or up to twice as many."""
_DEPTH = 0.08
"""Of the strip along a side that is read: several lines of writing."""
_LINE_GAP, _MARGIN = 0.024, 0.018
"""The widest gap between two lines of a paragraph, and the narrowest margin that is plainly one."""
_THICKEST_STROKE, _SHORTEST_RULE = 0.008, 0.03
_FEW_STROKES, _FULL_LINE = 4, 18
"""How many strokes a line of pixels meets in a word or two, and in a row of words."""
_FULL_WIDTH, _APART = 0.9, 1.25
"""A line is narrow below this share of the text's width, and set apart by so many times the usual gap."""
_STAVE = 5
"""The lines of a stave: more than the columns of most ledgers."""
_CROSSING = 0.2
"""Strokes cross a side if it meets this share of the number that a line through the writing meets."""
_WRITTEN = 0.3, 0.6
"""The share of a strip's depth that has writing, at the top or bottom and at the left or right."""
_UNBROKEN, _BARE = 0.95, 0.25
"""A drawing has strokes at this share of the depths, and this share of bare paper. A picture has less."""
_LINEATION = 1.7
"""Writing and music score 2 to 6, and pictures and the edges of a book under 1.5."""
_STROKE = 0.3
"""A stroke has this share of the contrast of the page's darkest ink. Stains and frayed edges have less."""
_GRAIN = 12
"""In grey levels. Nothing fainter is a stroke."""
_ROUGH = 0.008
"""How far a sheet's outline may be out, as a share of the scan."""


def _count(strokes: Pixels) -> NDArray[np.intp]:
    """The strokes in each row."""
    return np.asarray(np.count_nonzero(strokes[:, 1:] > strokes[:, :-1], axis=1))


def _width(ink: Pixels) -> int:
    """How much of a strip's length its words take, with the spaces between them."""
    space = np.ones((1, ink.shape[1] // 30 + 1), np.uint8)
    return cv2.countNonZero(cv2.dilate(ink.max(axis=0, keepdims=True), space))


class _Side:
    """One side of a sheet, seen with that side at the top. Most sides need only the first, cheap measure."""

    def __init__(self, whole: Pixels, small: Pixels, turns: int, tones: Tones) -> None:
        self._whole, self._small, self.turns, self._tones = whole, small, turns, tones
        self._long_side = max(small.shape[:2])
        self._stroke_contrast = int(max(_STROKE * (tones.gray - tones.ink), _GRAIN))

    def _along(self, sheet: Pixels, depth: float) -> Pixels:
        rows = max(round(depth * max(sheet.shape[:2])), 1)
        band = (sheet[:rows], sheet[:, -rows:], sheet[-rows:], sheet[:, :rows])[self.turns]
        return np.ascontiguousarray(np.rot90(to_gray(band), self.turns))

    def _strokes(self, strip: Pixels, long_side: int) -> Pixels:
        """Marks that are thin along the side, as the paper's own edge and its shadow are not."""
        kernel = np.ones((1, round(_THICKEST_STROKE * long_side) // 2 * 2 + 3), np.uint8)
        return (cv2.morphologyEx(strip, cv2.MORPH_BLACKHAT, kernel) > self._stroke_contrast).view(np.uint8)

    @property
    def is_near_ink(self) -> bool:
        """Whether there is writing within a line's gap of the side."""
        strokes = self._strokes(self._along(self._small, _LINE_GAP), self._long_side)
        return bool(_count(strokes).max() >= _FEW_STROKES)

    @cached_property
    def _strip(self) -> Pixels:
        return self._along(self._small, _DEPTH)

    @cached_property
    def _marks(self) -> tuple[Pixels, Pixels]:
        """The strokes of the strip, parted into writing and rules that run towards the side."""
        strokes = self._strokes(self._strip, self._long_side)
        straight = np.ones((round(_SHORTEST_RULE * self._long_side) | 1, 1), np.uint8)
        # Where two rules cross, neither is thin, so all that is dark counts towards a rule.
        dark = (self._strip < int(self._tones.gray - self._stroke_contrast)).view(np.uint8)
        wider = cv2.max(cv2.dilate(strokes, np.ones((1, 3), np.uint8)), dark)
        rules = cv2.dilate(cv2.erode(wider, straight, borderValue=0), straight)
        writing = (strokes > cv2.dilate(rules, np.ones((3, 3), np.uint8))).view(np.uint8)
        return writing, strokes - writing

    @property
    def _ink(self) -> Pixels:
        return self._marks[0]

    @cached_property
    def _counts(self) -> NDArray[np.intp]:
        return _count(self._ink)

    @cached_property
    def usual(self) -> int:
        """How many strokes a line through the writing meets."""
        return int(np.sort(self._counts)[len(self._counts) * 4 // 5])

    @cached_property
    def _written(self) -> NDArray[np.bool_]:
        return self._counts >= max(_CROSSING * self.usual, _FEW_STROKES)

    @property
    def margin(self) -> float:
        """How far from the side the writing starts."""
        return float(self._written.argmax() / self._long_side) if self._written.any() else _DEPTH

    @property
    def is_crossed(self) -> bool:
        """Whether strokes reach the very last pixels. In a scan that is cropped close they only come near."""
        if _count(self._marks[1][:1])[0] >= _STAVE and self.margin <= _THICKEST_STROKE:
            return True  # staves or a table's rules, with writing on them up to the side
        last = self._strokes(self._along(self._whole, 0), max(self._whole.shape[:2]))
        near = cv2.dilate(self._ink[:2].max(axis=0, keepdims=True), np.ones((1, 3), np.uint8))
        crossing = _count(last & np.asarray(cv2.resize(near, last.shape[::-1]), np.uint8))[0]
        return bool(crossing >= max(_CROSSING * self.usual, _FEW_STROKES))

    @property
    def ends_between_lines(self) -> bool:
        """Whether the next line would lie across the side, if the lines before it kept their pitch."""
        lines = np.flatnonzero(np.diff(self._written, prepend=False, append=False)).reshape(-1, 2)
        if self.usual < _FULL_LINE or len(lines) < 2:
            return False
        gaps = lines[1:, 0] - lines[:-1, 1]
        # Books are often cropped to just above their running heads, which are narrow and set apart.
        is_narrow = _width(self._ink[slice(*lines[0])]) < _FULL_WIDTH * _width(self._ink)
        is_apart = len(lines) < 3 or gaps[0] > _APART * gaps[1:].min() + 1
        return bool(
            lines[0, 0] <= _APART * np.median(gaps) + 3 and not (self.turns == 0 and is_narrow and is_apart)
        )

    @property
    def goes_on(self) -> bool:
        """Whether the writing goes on inwards. A black border or a facing page has a margin behind it."""
        return bool(self._written.mean() > _WRITTEN[self.turns % 2])

    @cached_property
    def lineation(self) -> float:
        return orientation.lineation(self._strip)

    @property
    def is_drawing(self) -> bool:
        """Whether the strip holds line work on bare paper, as a map or a score does."""
        inked = self._strip[:, self._ink.any(axis=0)]
        bare = inked > self._tones.gray - 0.15 * (self._tones.gray - self._tones.ink)
        # The mottled edges of a book's leaves lie left or right, and have a bare margin behind them.
        is_unbroken = self.turns % 2 == 0 or self._written.mean() > _UNBROKEN
        return bool(self.usual >= 2 * _FEW_STROKES and is_unbroken and bare.mean() > _BARE)

    @property
    def place(self) -> Box:
        columns = np.flatnonzero(self._ink[: round(_LINE_GAP * self._long_side) + 1].any(axis=0))
        width = self._ink.shape[1]
        return (
            float(columns.min(initial=width) / width),
            0.0,
            float((columns.max(initial=0) + 1) / width),
            0.03,
        )


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if found.tones is None:
        return
    small = _sheet(page, int(np.log2(max(page.pyramid.bounds.long_side / _LEAST_PIXELS, 1))))
    if min(small.shape[:2]) < 2 * _DEPTH * _LEAST_PIXELS:
        return
    sides = [_Side(_sheet(page, 0), small, turns, found.tones) for turns in range(4)]
    left, top, right, bottom = page.digest.box
    gaps = top, 1 - right, 1 - bottom, left
    near = [side for side in sides if gaps[side.turns] <= _ROUGH and side.is_near_ink and side.goes_on]
    crossed = [side for side in near if side.is_crossed]
    if len(crossed) > 2 and np.median([side.lineation for side in crossed]) < _LINEATION:
        return  # a picture that bleeds off the page, perhaps with lettering at one side
    for side in near:
        if side in crossed:
            # A map or a score may show no lines of writing. It is cut if it runs off this side alone.
            is_cut = side.lineation > _LINEATION or (len(crossed) == 1 and side.is_drawing)
        else:
            is_cut = _lacks_its_margin(side, sides) and side.lineation > _LINEATION
        if is_cut:
            found.flags[Flag.CUT_OFF] = _within(page.digest.box, turn_box(side.place, 90 * side.turns))
            return


def _lacks_its_margin(side: _Side, sides: list[_Side]) -> bool:
    """Whether the top or bottom alone has no margin, as after a cut between two lines of writing."""
    if side.turns % 2 or not side.ends_between_lines:
        return False
    return all(other.margin >= _MARGIN + side.margin for other in sides if other is not side)


def _sheet(page: PageFeatures, level: int) -> Pixels:
    """The sheet's pixels at one level of the pyramid."""
    pixels, box = page.pyramid.levels[level], np.array(page.digest.box)
    # Where the sheet ends within the scan, its outline is known only roughly, and is left out.
    box = np.where(
        (box > _ROUGH) & (box < 1 - _ROUGH), box + _ROUGH / 2 * np.array([1, 1, -1, -1]), box.round()
    )
    left, top, right, bottom = (box * np.tile(pixels.shape[1::-1], 2)).astype(int)
    return pixels[top:bottom, left:right]


def _within(outer: Box, inner: Box) -> Box:
    start, end = np.reshape(outer, (2, 2))
    left, top, right, bottom = (start + np.reshape(inner, (2, 2)) * (end - start)).ravel().tolist()
    return left, top, right, bottom
