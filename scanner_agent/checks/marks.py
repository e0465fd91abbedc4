"""The marks on a nearly empty sheet, judged against the paper's own tone.

Contrasts are shares of that tone. Sizes are in millimetres, as they would be on a sheet of ordinary size.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging.geometry import Pixels, quantile

Mask = NDArray[np.bool_]

_CRISP_FROM = 0.055
"""The contrast from which a crisp stroke, such as pencil, is plainly a mark."""
_SOFT_FROM = 0.15
"""The same for a soft stroke. What shows through from the back is soft, and fainter than this."""
_SOLID_FROM = 0.25
"""The same for a wide area. Tints and stains have less."""
_CRISP = 0.27
"""The share of a crisp stroke's contrast that a slight blur takes away."""
_BLACK = 0.35
"""A line of more contrast is ink or dirt, and no fold."""
_THICKEST_LINE = 3.5
_RIM = 4.5
"""The strip along the sheet's edge where a sliver of bed or a shadow may show."""
_DEEPEST_SHADOW = 18.0
_HOLE_SIZES = 3.5, 15.0
_HOLE_REACH = 30.0
_CORNER = 40.0
"""How far along its edges the corner of a sheet may be turned over."""
_PRINT_DETAIL = 0.8
"""The energy of the finest detail over that of the next. Show-through seldom has over 0.6."""


@dataclass(frozen=True)
class InkMark:
    """One connected mark: a speck, a stain, a letter or a word."""

    size: float
    """Its longer side."""
    is_blot: bool
    """It is about as round and solid as a speck or a stain. No letter or word is."""
    is_dark: bool
    centre: tuple[float, float]


def _fold(missing: Mask) -> NDArray[np.float64] | None:
    """The corners of the flap, if a triangle is missing at the top left: one end, its tip, and the other."""
    widths = missing.sum(axis=1)
    rows = np.flatnonzero((widths > widths[-1] + 3) & (widths < missing.shape[1]))[3:]
    if len(rows) < 10:
        return None
    slope, along_top = np.polyfit(rows, widths[rows], 1)
    if not -5 < slope < -0.2:
        return None
    left, top = float(widths[-1]), float(missing[:, -1].sum())  # a sliver of bed may lie along the edges
    one, other = np.array([along_top + slope * top, top]), np.array([left, (left - along_top) / slope])
    normal = np.array([1, -slope]) / np.hypot(1, slope)
    corner = np.array([left, top])
    return np.array([one, corner + 2 * ((one - corner) @ normal) * normal, other])


class Paper:
    """A grey picture of a sheet, with the marks on it."""

    def __init__(self, gray: Pixels, pixels_per_mm: float) -> None:
        self.gray, self._per_mm = gray, pixels_per_mm
        self.tone = quantile(gray[::4, ::4], 0.5)
        self._smooth = cv2.GaussianBlur(gray, (3, 3), 0.55)
        # Closing wipes out the strokes, and leaves the paper under them.
        soft = cv2.GaussianBlur(gray, (5, 5), 0)
        self._ground = cv2.morphologyEx(soft, cv2.MORPH_CLOSE, np.ones((15, 15), np.uint8))
        self._contrast = np.asarray(cv2.subtract(self._ground, self._smooth), np.uint8)
        sample = self._contrast[::4, ::4]
        self._grain = quantile(sample, 0.5) + 3 * (quantile(sample, 0.5) - quantile(sample, 0.16))

    def _level(self, contrast: float) -> int:
        return round(max(contrast * self.tone, self._grain))

    @cached_property
    def plain(self) -> Mask:
        """Strokes and solid areas that cannot be show-through."""
        ridges = cv2.subtract(cv2.GaussianBlur(self._smooth, (5, 5), 0), self._smooth)
        crisp = np.greater(ridges, cv2.convertScaleAbs(self._contrast, alpha=_CRISP))
        strokes = crisp & (self._contrast > self._level(_CRISP_FROM))
        strokes |= self._contrast > round(_SOFT_FROM * self.tone)
        low, high = (round((1 + sign * _SOLID_FROM) * self.tone) for sign in (-1, 1))
        return np.asarray(strokes | (self._smooth < low) | (self._smooth > high))

    @cached_property
    def _wide_contrast(self) -> Pixels:
        small = self._ground[::4, ::4]
        wide = cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, np.ones((13, 13), np.uint8))
        return np.asarray(cv2.add(self._contrast, cv2.resize(wide, self.gray.shape[::-1])), np.uint8)

    def strokes(self, contrast: float) -> Mask:
        """All of at least this contrast, however soft, and even if they are as wide as a headline's."""
        return self._wide_contrast > self._level(contrast) + self._grain // 3

    def is_in_focus(self, strokes: Mask) -> bool:
        """Whether faint strokes have the fine detail of print on this side, taken together."""
        near = cv2.dilate(strokes.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        near &= cv2.dilate((self.plain | self.lines[0]).view(np.uint8), np.ones((15, 15), np.uint8)) == 0
        if not near.any() or near.all():
            return False
        blurs = [cv2.GaussianBlur(self.gray.astype(np.float32), (0, 0), sigma) for sigma in (0.7, 1.4, 2.8)]
        # The grain of bare paper is taken off both. A median leaves out the edges of holes and shadows.
        fine, coarse = (
            energy[near].mean() - 2.2 * np.median(energy[::4, ::4])
            for energy in ((first - second) ** 2 for first, second in pairwise(blurs))
        )
        return bool(fine > _PRINT_DETAIL * coarse)

    @cached_property
    def _flap_edges(self) -> Mask:
        """Where a corner is turned over: the two edges of the flap, which mirrors the missing triangle."""
        mask, reach = np.zeros_like(self.gray), round(_CORNER * self._per_mm)
        last = np.array(self.gray.shape[::-1]) - 1
        for down, across in product((1, -1), repeat=2):
            missing = self.plain[::down, ::across][:reach, :reach]
            _, parts = cv2.connectedComponents(cv2.erode(missing.view(np.uint8), np.ones((3, 3), np.uint8)))
            if not parts[0, 0] or (fold := _fold(np.asarray(parts == parts[0, 0]))) is None:
                continue
            flap = np.where(np.array([across, down]) > 0, fold, last - fold)
            cv2.polylines(mask, [np.rint(flap).astype(np.int32)], False, 1, round(3 * self._per_mm) + 1)
        return mask.view(bool)

    @cached_property
    def lines(self) -> tuple[Mask, int]:
        """Folds, streaks and ruling: thin straight lines over most of the sheet.

        Besides their pixels it gives the most that run in one direction. A black line counts only if it runs
        from edge to edge; a shorter one is print.
        """
        black = self._smooth < round((1 - _BLACK) * self.tone)
        traces = self.plain | (self._contrast > self._level(0.6 * _CRISP_FROM))
        # A fold that runs into the shadow of an edge is still a thin line.
        traces &= cv2.morphologyEx(traces.view(np.uint8), cv2.MORPH_OPEN, np.ones((15, 15), np.uint8)) == 0
        (rows, across), (columns, down) = (self._lines(traces, black, across=way) for way in (True, False))
        return rows | columns, max(across, down)

    def _lines(self, traces: Mask, black: Mask, *, across: bool) -> tuple[Mask, int]:
        """The pixels and the number of the lines that run one way."""

        def kernel(along: int, thick: int) -> Pixels:
            return np.ones((thick, along) if across else (along, thick), np.uint8)

        thickened = cv2.dilate(traces.view(np.uint8), kernel(3, 5))
        long_runs = cv2.morphologyEx(thickened, cv2.MORPH_OPEN, kernel(41, 1))
        folds: list[cv2.typing.MatLike] = []
        streaks: list[cv2.typing.MatLike] = []
        for outline in cv2.findContours(long_runs, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            length, side = (width, traces.shape[1]) if across else (height, traces.shape[0])
            if length < 0.5 * side or min(cv2.minAreaRect(outline)[1]) > _THICKEST_LINE * self._per_mm:
                continue
            is_black = np.count_nonzero(black[top : top + height, left : left + width]) > length / 2
            # A line of small faded print is thin and long too, but it has margins.
            if length > 0.95 * side or not (is_black or self._is_broken(outline, across=across)):
                (streaks if is_black else folds).append(outline)
        mask = np.zeros(traces.shape, np.uint8)
        if folds or streaks:
            cv2.drawContours(mask, folds, -1, 1, cv2.FILLED)
            mask[black] = 0  # a faint fold is no excuse for the ink that lies on it
            cv2.drawContours(mask, streaks, -1, 1, cv2.FILLED)
        return mask.view(bool), len(folds) + len(streaks)

    def _is_broken(self, outline: cv2.typing.MatLike, *, across: bool) -> bool:
        """Whether its darkness comes and goes from letter to letter, where a fold's runs on evenly."""
        left, top, width, height = cv2.boundingRect(outline)
        darkness = self._contrast[top : top + height, left : left + width].max(axis=0 if across else 1)
        return bool(np.abs(np.diff(darkness[::2].astype(int))).mean() > 0.2 * darkness.mean())

    def marks(self, pixels: Mask) -> list[InkMark]:
        """Those among the pixels that are no line, edge of the sheet, folded corner or punch hole."""
        if not pixels.any():
            return []
        # Closing joins the letters of a word, and the pieces of a faint stroke.
        loose = (pixels & ~self.lines[0] & ~self._flap_edges).view(np.uint8)
        joined = cv2.morphologyEx(loose, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
        marks = []
        for outline in cv2.findContours(joined, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            left, top, width, height = cv2.boundingRect(outline)
            side, box = max(width, height), np.s_[top : top + height, left : left + width]
            points = np.asarray(outline[:, 0], np.int32)
            if side < 0.8 * self._per_mm or not (self._is_edge(points) or self._is_hole(points)):
                is_blot = np.count_nonzero(joined[box]) > 0.6 * side**2
                is_dark = self.gray[box].min() < (1 - _SOFT_FROM) * self.tone
                centre = (left + width / 2) / self._per_mm, (top + height / 2) / self._per_mm
                marks.append(InkMark(side / self._per_mm, bool(is_blot), bool(is_dark), centre))
        return marks

    def _depths(self, points: NDArray[np.int32]) -> NDArray[np.float64]:
        """How far each point is from the sheet's nearest edge."""
        last = np.array(self.gray.shape[::-1]) - 1
        return np.asarray(np.minimum(points, last - points).min(axis=1) / self._per_mm, np.float64)

    def _is_edge(self, outline: NDArray[np.int32]) -> bool:
        """Slivers in the rim, and shadows, wedges of bed and torn corners that come in from the edge."""
        depths = self._depths(outline)
        thickness, length = np.sort(np.ptp(outline, axis=0)) / self._per_mm
        if depths.min() > 0.7 and thickness > 1.2 and length < 30:
            return False  # it stands clear of the edge, and has the shape of a word
        return bool(depths.max() < _RIM or (np.mean(depths < _RIM) > 0.3 and depths.max() < _DEEPEST_SHADOW))

    def _is_hole(self, outline: NDArray[np.int32]) -> bool:
        """A circle near an edge, or the arc of shadow that a hole casts on a white lid."""
        if self._depths(outline).max() > _HOLE_REACH:
            return False
        points = outline - outline.mean(axis=0)
        # A circle's x² + y² is linear in x and y.
        terms = np.column_stack([2 * points, np.ones(len(points))])
        centre = np.linalg.lstsq(terms, (points**2).sum(axis=1))[0][:2]
        radii = np.linalg.norm(points - centre, axis=1)
        return bool(
            _HOLE_SIZES[0] < 2 * radii.mean() / self._per_mm < _HOLE_SIZES[1]
            and radii.std() < 0.07 * radii.mean()
            and np.ptp(points, axis=0).max() > 1.5 * radii.mean()
        )
