"""Whether two captures show the same page, told from a look at both that is close enough to see a digit.

One is laid over the other and given its blur and contrast. What still differs then is on the paper.
Lengths are in pixels of a view, which is 150 dpi for an A4 sheet.
"""

import math
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scanner_agent.domain.findings import Answer
from scanner_agent.domain.types import Rotation
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.alignment import Overlay, Plane, bent_to, find_overlay
from scanner_agent.imaging.geometry import Pixels, Rectangle
from scanner_agent.imaging.leaf import Leaf

Mask = NDArray[np.bool_]

_VIEW_PIXELS = 2.2e6
"""The pixels in a view: A4 at 150 dpi, where the digits of 8-point type are still told apart."""
_VIEW_DPI = 150
_MOST_VIEW_PIXELS = 9e6
"""The most pixels in a view. Larger sheets are viewed at 150 dpi too, up to A2."""
_RIM = 16
"""The margin that is not compared, along the edges of the sheet or the scan, where the bed and its shadow
show.
"""
_BLUR_REACH = 7
"""The radius of the filter that gives one view the other's blur."""
_FAINT = 0.15
"""A place is inked if it has this share of the energy of typical ink."""
_FAINTEST = 0.02
"""The share down to which a difference is seen, which is a seventh of the ink's contrast."""
_ABOVE_NOISE = 30

_DIFFERS = 0.75, 0.95
"""The difference at a place, as a share of the ink there, from which something else is plainly there.

The limit rises to the second value where all the ink differs a little, as after a scanner's rough resampling.
"""
_OTHER_DIGIT = 0.36
"""The difference on writing from which it may be another digit. In 8 to 10 points an 8 in the place of a 6
gives 0.45 or more, which is the least of any pair. Two captures of one page seldom pass 0.3.
"""
_BLUR_HIDES_FROM = 2.0
"""From this softness, what is left of another digit falls with the softness to the power of 1.5.

It falls likewise with the size of the pixels.
"""
_MOST_RESAMPLING = 0.4
"""How far, in pixels, resampling moves or widens a stroke."""
_CLEAN = 0.15
"""Where three quarters of the ink differ by less than this, the scanner cannot be blamed for the rest."""
_MOST_DIFFERING = 0.25
"""With a greater share of the ink different, not even line art is taken for a capture of the same page."""
_SPECK = 8
"""The widest difference that dust makes, in the halved pixels in which differences are measured."""
_DIGIT = 60
"""The area that a small digit inks, in those pixels."""


@dataclass(frozen=True)
class Comparison:
    same: Answer
    """Whether what both captures show is the same."""
    turn: Rotation = 0
    """The clockwise degrees that turn the new capture to lie as the old one does."""
    new_is_whole: bool = True
    """False if the new capture leaves out some of the old one's ink."""
    old_is_whole: bool = True


class View:
    """The part of a capture that the sheet takes, in grey, at the scale at which captures are compared."""

    def __init__(self, page: PageFeatures, *, streaked: bool = False) -> None:
        """Cut the view out of a page.

        If it is `streaked` by dirt on the glass, the streaks are not compared.
        """
        image, pyramid = page.image, page.pyramid
        sheet = None if page.leaf is pyramid.bounds else page.leaf
        area = page.leaf if sheet is None or isinstance(sheet, Leaf) else _around(sheet, pyramid.bounds)
        pixels = (sheet or area).width * (sheet or area).height
        step = min(math.sqrt(pixels / _VIEW_PIXELS), (image.dpi or math.inf) / _VIEW_DPI)
        step = max(step, math.sqrt(pixels / _MOST_VIEW_PIXELS), area.long_side / 30_000, 1)
        self.gray = pyramid.cut(area, round(area.long_side / step))
        coarseness = _VIEW_DPI / image.dpi if image.dpi else math.sqrt(_VIEW_PIXELS / pixels)
        self.coarseness = max(coarseness, 1)
        """How many times the scan's resolution falls short of a view's."""
        self.usable = np.zeros_like(self.gray)
        """1 where it can be compared, and 0 along the edges."""
        self.usable[_RIM:-_RIM, _RIM:-_RIM] = 1
        if sheet:
            outline = np.rint(area.shares(sheet.corners()) * self.gray.shape[::-1]).astype(np.int32)
            cv2.polylines(self.usable, [outline], True, 0, 2 * _RIM)
        if streaked:
            runs_down = page.rotation in (0, 180)
            gray, usable = (self.gray, self.usable) if runs_down else (self.gray.T, self.usable.T)
            usable[:, _streaks(gray)] = 0


def _around(sheet: Rectangle, scan: Rectangle) -> Rectangle:
    """The level box around a sheet, with a margin, since what passes for the sheet's edge may be the border
    of a map.
    """
    corners, margin = sheet.corners(), 0.05 * sheet.long_side
    low = np.maximum(corners.min(axis=0) - margin, 0)
    high = np.minimum(corners.max(axis=0) + margin, (scan.width, scan.height))
    return Rectangle(*((low + high) / 2).tolist(), *(high - low).tolist())


def _streaks(gray: Pixels) -> Mask:
    """The columns that stand out from their neighbours all the way down, and those beside them."""
    sample = gray[::16]
    paper = np.sort(sample, axis=0)[len(sample) * 9 // 10][None]
    lines = (cv2.absdiff(paper, cv2.medianBlur(paper, 21)) > 8).view(np.uint8)
    return np.asarray(cv2.dilate(lines, np.ones((1, 7), np.uint8))[0], bool)


def compare(old: View, new: View, *, in_old_tones: bool = False) -> Comparison:
    """Align two views and compare them.

    `in_old_tones` ignores what is too faint or too dark for the old one to show.
    """
    overlay = find_overlay(old.gray, new.gray)
    if overlay is None:
        return Comparison(Answer.NO)
    if overlay.scale >= 1:
        before, after, shared = _aligned(old, new, overlay)
    else:
        after, before, shared = _aligned(new, old, overlay.inverse())
    coarseness = (old if overlay.scale >= 1 else new).coarseness
    same, turn = _same(before, after, shared, coarseness), cast(Rotation, overlay.turn)
    if same is Answer.ASK and in_old_tones:
        toned = _match_histogram(before, after, shared)
        same = Answer.YES if _same(before, toned, shared, coarseness) is Answer.YES else same
    if same is Answer.NO:
        return Comparison(same, turn)
    return Comparison(same, turn, _lies_within(old, new, overlay), _lies_within(new, old, overlay.inverse()))


def _aligned(coarse: View, fine: View, overlay: Overlay) -> tuple[Plane, Plane, Pixels]:
    """Both views in the pixel grid of the coarser one, and the mask of where both are usable."""
    shape = coarse.gray.shape
    reduced = fine.gray if overlay.scale < 1.2 else cv2.GaussianBlur(fine.gray, (0, 0), 0.4 * overlay.scale)
    shared = coarse.usable * (overlay.pull(fine.usable, shape) > 0)
    return coarse.gray.astype(np.float32), overlay.pull(np.asarray(reduced, np.uint8), shape), shared


def _match_histogram(model: Plane, gray: Plane, shared: Pixels) -> Plane:
    """Match the histogram of `gray` to that of `model`."""
    own, wanted = (np.sort(plane[::2, ::2][shared[::2, ::2] > 0]) for plane in (gray, model))
    ranks = (np.searchsorted(own, np.arange(256)) + np.searchsorted(own, np.arange(256), "right")) // 2
    return np.asarray(wanted[np.minimum(ranks, len(wanted) - 1)][gray.astype(np.uint8)], np.float32)


def _same(before: Plane, after: Plane, shared: Pixels, coarseness: float) -> Answer:
    first, second = _strokes(before) * shared, _strokes(after) * shared
    if min(cv2.norm(first), cv2.norm(second)) < 1:
        return Answer.NO
    second = bent_to(first, second * np.float32(cv2.norm(first) / cv2.norm(second)))
    sharper, softer = sorted((first, second), key=_softness)
    inner = cv2.erode(shared, np.ones((2 * _BLUR_REACH + 1,) * 2, np.uint8))
    fitted = _resampled_like(_blurred_like(sharper, softer, shared), softer)
    other_digit = _OTHER_DIGIT / (coarseness * max(_softness(softer) / _BLUR_HIDES_FROM, 1)) ** 1.5
    return _judge(_halved(fitted * inner), _halved(softer * inner), other_digit)


def _strokes(gray: Plane) -> Plane:
    """Band-pass an image to its strokes, without the paper's tone and shading or the finest noise."""
    return np.asarray(cv2.GaussianBlur(gray - _mean(_mean(gray, 11), 11), (0, 0), 0.8), np.float32)


def _mean(plane: Plane, side: int) -> Plane:
    return np.asarray(cv2.blur(plane, (side, side)), np.float32)


def _halved(plane: Plane) -> Plane:
    return np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _energy(plane: Plane, side: int) -> Plane:
    # A running sum can end a rounding error below zero.
    return np.asarray(np.abs(_mean(plane * plane, side)), np.float32)


def _typical(energy: Plane) -> float:
    """The typical energy of the ink, however little of the page it covers."""
    return float((energy * energy).sum() / (energy.sum() + 1e-9)) + 1e-9


def _softness(plane: Plane) -> float:
    return cv2.norm(plane) / (cv2.norm(cv2.Laplacian(plane, -1)) + 1e-9)


def _blurred_like(sharper: Plane, softer: Plane, shared: Pixels) -> Plane:
    """Blur `sharper` with the small filter that brings it closest to `softer`, fitted on a
    sample of the ink.
    """
    near_ink = _mean(np.abs(softer[::3, ::3]), 5) * shared[::3, ::3]
    places = 3 * np.argwhere(near_ink >= _FAINT * near_ink.max() + 1e-9)
    if not len(places):
        return sharper
    rows, columns = places[np.linspace(0, len(places) - 1, 3000).astype(int)].T
    side = 2 * _BLUR_REACH + 1
    patches = sliding_window_view(sharper, (side, side))[rows - _BLUR_REACH, columns - _BLUR_REACH]
    patches = patches.reshape(len(rows), -1)
    products = (patches.T @ patches).astype(np.float64)
    products += np.eye(side**2) * (1e-3 * products[0, 0] + 1e-9)
    kernel = np.linalg.solve(products, patches.T @ softer[rows, columns]).reshape(side, side)
    return np.asarray(cv2.filter2D(sharper, -1, kernel), np.float32)


def _resampled_like(plane: Plane, model: Plane) -> Plane:
    """Move and widen strokes by a fraction of a pixel, word by word, to come closest to `model`.

    Thin strokes look different according to how they fall on the pixels, by nearly as much as digits do.
    """
    grid = tuple(max(side // 8, 1) for side in plane.shape[::-1])

    def around(values: Plane) -> Plane:
        cells = cv2.resize(values, grid, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(cells, (0, 0), 0.8), np.float32)

    for dx, dy in (1, 0), (0, 1), (2, 0), (0, 2):
        change = np.asarray(cv2.Sobel(model, -1, dx, dy, ksize=1), np.float32)
        energy = around(change * change)
        amount = around(change * (model - plane)) / (energy + _FAINTEST * _typical(energy))
        plane = plane + change * cv2.resize(
            amount.clip(-_MOST_RESAMPLING, _MOST_RESAMPLING), plane.shape[::-1]
        )
    return plane


def _judge(first: Plane, second: Plane, other_digit: float) -> Answer:
    """Whether two aligned stroke images show the same.

    `other_digit` is the least difference that another digit would make, as blurred as these are.
    """
    inks = _energy(first, 7), _energy(second, 7)
    ink = (inks[0] + inks[1]) / 2
    typical = _typical(ink)
    # Light falls unevenly, so contrast is evened out word by word, within bounds.
    around = [_energy(plane, 25) + _FAINTEST * typical for plane in (first, second)]
    residue = _energy(first * np.sqrt(around[1] / around[0]).clip(0.7, 1.4) - second, 3)
    # Pencil beside black print must be seen, unless the noise or the paper's grain is as strong.
    least = np.clip(_ABOVE_NOISE * np.median(residue[::4, ::4]), _FAINTEST * typical, _FAINT * typical)
    ink_nearby = cv2.dilate(ink, np.ones((5, 5), np.uint8))
    difference = np.sqrt(residue / (ink_nearby + least))

    on_ink = difference[ink >= _FAINT * typical]
    if not on_ink.size or np.mean(on_ink > _DIFFERS[0]) > _MOST_DIFFERING:
        return Answer.NO
    limit = np.clip(2.4 * np.quantile(on_ink, 0.95), *_DIFFERS)
    # Without the halo that the filters put around it, a black speck is as small as it is on the paper.
    cores = residue > 0.2 * cv2.dilate(residue, np.ones((11, 11), np.uint8))
    inked_in_both = np.minimum(*inks) > least
    large, on_writing = _differing_regions((difference > limit) & cores, inked_in_both)
    if np.count_nonzero(large & on_writing) > 1 and np.quantile(on_ink, 0.75) < _CLEAN:
        return Answer.NO
    # A speck on bare paper is dust. On writing it may be another digit, and a larger mark may be a hair.
    # Hairlines differ between honest captures as much as digits do, so faint ink counts for less here.
    on_strong_ink = np.sqrt(residue / (ink_nearby + _FAINT * typical))
    may_be_a_digit = (on_strong_ink[inked_in_both & cores] > other_digit).any()
    return Answer.ASK if may_be_a_digit or (large | on_writing).any() else Answer.YES


def _differing_regions(differs: Mask, inked_in_both: Mask) -> tuple[Mask, Mask]:
    """For each place that differs, whether it is larger than a speck, and whether both have ink there."""
    joined = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
    return boxes[1:, 2:4].max(axis=1) > _SPECK, np.bincount(labels[inked_in_both], minlength=count)[1:] > 0


def _lies_within(view: View, other: View, overlay: Overlay) -> bool:
    """Whether the other capture reaches over all of this one's ink."""
    beyond = view.usable * (overlay.pull(np.ones_like(other.gray), view.gray.shape) == 0)
    if not beyond.any():
        return True
    # Writing has slopes both ways, which a shadow or an edge has not.
    gray = _halved(view.gray.astype(np.float32))
    slopes = (np.asarray(cv2.Sobel(gray, -1, dx, 1 - dx, ksize=1), np.float32) for dx in (1, 0))
    ink = np.minimum(*(_energy(slope, 5) for slope in slopes)) * _halved(view.usable.astype(np.float32))
    lost = ink * _halved(beyond.astype(np.float32)) > _FAINT * _typical(ink)
    return int(np.count_nonzero(lost)) < _DIGIT
