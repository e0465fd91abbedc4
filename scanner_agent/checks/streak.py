"""Finding the lines that dirt on a feeder's glass draws down a scan.

What is printed on a sheet stops at its margins and lies a little askew. A streak keeps to the same columns of
pixels from the first row to the last, so a sample of the rows is enough to find it.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings, turn_box
from scanner_agent.domain.states import Flag
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, Points, quantile, to_gray

_ENDS = np.array([0.002, 0.005, 0.009, 0.014])
_ROWS = np.concatenate([_ENDS, 0.02 + 0.96 * np.sort(np.arange(1, 57) * 0.618034 % 1), 1 - _ENDS[::-1]])
"""Where the rows are taken: close to both ends, and between them at uneven steps that no ruling follows."""
_MOST_MISSES = 3
_WIDEST = 0.012
"""As a share of the scan's width: 2.5 mm on A4."""
_FAINTEST = 9
"""In grey levels. Grain and JPEG's noise stay below it."""
_RIM = 0.035
"""The paper's own edges lie within this share of the sides of the scan, or of the leaf."""
_HIDING = 0.6
"""A streak need not show on a ground that is darker than this share of the paper's tone."""
_CLEAR_ROWS = 0.6
"""A line stands out from both its sides in this share of the rows. In a busy picture a third do by chance."""
_WIDEST_IN_A_MARGIN = 0.005
"""A wider line that crosses no writing is the gap at a book's fold or fore-edge."""
_GUTTER = 0.08
"""An opening's gutter lies within this share of its width from the middle."""
_INK = 60
"""Writing beside a line is darker than the paper there by so many grey levels."""
_LEAST_RULES, _DARKER_THAN_RULES = 8, 2.5


@dataclass(frozen=True)
class Streak:
    """A thin line that runs straight down a scan from end to end."""

    left: float
    right: float
    """Shares of the scan's width."""
    depth: float
    """How much it differs from the paper in the colour that it changes least, in grey levels."""
    crosses_writing: bool

    @property
    def place(self) -> float:
        return round((self.left + self.right) / 2, 4)


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if not found.has_content:
        return
    left, _, right, _ = turn_box(page.digest.box, -page.rotation)
    rim = _RIM * (right - left)
    on_scan = find_streaks(np.rot90(page.image.pixels, page.rotation // 90))
    if lines := [line for line in on_scan if left + rim < line.place < right - rim]:
        worst = max(lines, key=lambda line: line.depth)
        found.streaks = [line.place for line in lines]
        found.flags[Flag.STREAK] = turn_box((worst.left, 0.0, worst.right, 1.0), page.rotation)


def find_streaks(scan: NDArray[Any]) -> list[Streak]:
    """The streaks of a scan, whose pixels may have any depth and lie as they came from the scanner."""
    lines = _lines(scan, _ROWS) if len(scan) >= len(_ROWS) and _may_have_lines(scan) else []
    lines = [line for line in lines if not _is_binding(line, scan)]
    if not lines:
        return []
    # A table's rules stop at the margins. They excuse several lines, as of a ledger, but not a single one.
    rules = _lines(scan.swapaxes(0, 1), _ROWS if len(lines) == 1 else 0.15 + 0.7 * _ROWS)
    if len(rules) < _LEAST_RULES:
        return lines
    across, down = (np.median([line.depth for line in some]) for some in (rules, lines))
    usual = across if len(lines) <= 2 else max(across, down)
    return [line for line in lines if line.depth > _DARKER_THAN_RULES * usual]


def _is_binding(line: Streak, scan: NDArray[Any]) -> bool:
    """Whether a line is rather a book's fold or fore-edge, which lie in bare margins."""
    is_gutter = scan.shape[1] > scan.shape[0] and abs(line.place - 0.5) < _GUTTER
    return not line.crosses_writing and (is_gutter or line.right - line.left > _WIDEST_IN_A_MARGIN)


def _may_have_lines(scan: NDArray[Any]) -> bool:
    """Most scans have no column that stands out in several rows near the top, which is quick to see."""
    gray, reach = to_gray(_sample(scan, _ENDS)), max(round(_WIDEST * scan.shape[1] / 2), 2)
    kernel = np.ones((1, 2 * reach + 1), np.uint8)
    ground = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, kernel)
    may_show = (cv2.subtract(ground, cv2.morphologyEx(gray, cv2.MORPH_OPEN, kernel)) > _FAINTEST) | (
        ground < _HIDING * 255
    )
    rim = int(_RIM * scan.shape[1])
    return bool(may_show[:, rim : -rim or None].sum(axis=0).max() >= len(_ENDS) - 1)


def _sample(scan: NDArray[Any], shares: Points) -> Pixels:
    """The rows at these shares of the height, in eight bits."""
    rows = scan[(shares * len(scan)).astype(int)]
    eight_bits = rows * np.uint8(255) if rows.dtype == bool else rows >> 8 * (rows.itemsize - 1)
    return np.ascontiguousarray(eight_bits, np.uint8)


def _lines(scan: NDArray[Any], shares: Points) -> list[Streak]:
    """The thin lines, darker or lighter than the paper, that pass straight through the rows at `shares`."""
    rows, width = _sample(scan, shares), scan.shape[1]
    gray, reach = to_gray(rows), max(round(_WIDEST * width / 2), 2)
    kernel = np.ones((1, 2 * reach + 1), np.uint8)
    ground = cv2.morphologyEx(gray, cv2.MORPH_CLOSE, kernel)
    hidden = ground < int(_HIDING * quantile(gray[:, ::8], 0.9))
    darker = cv2.subtract(ground, gray) > _FAINTEST
    lighter = cv2.morphologyEx(gray, cv2.MORPH_TOPHAT, kernel) > _FAINTEST

    lines, rim = [], max(_RIM * width, reach)
    for shows, sign in ((darker, 1), (lighter, -1)):
        misses = (~(shows | hidden)).view(np.uint8)
        ends = np.maximum(misses[: len(_ENDS)].sum(axis=0), misses[-len(_ENDS) :].sum(axis=0))
        through = (misses.sum(axis=0, dtype=np.uint8) <= _MOST_MISSES) & (ends <= 1)
        through &= (shows & ~hidden).view(np.uint8).sum(axis=0, dtype=np.uint8) > len(rows) // 3
        for left, right in np.flatnonzero(np.diff(through, prepend=False, append=False)).reshape(-1, 2):
            if rim < left < right < width - rim:
                bare = rows[shows[:, left] & ~hidden[:, left], left - reach : right + reach]
                if (depth := _depth(sign * bare.astype(np.int16), reach)) is not None:
                    beside = gray[np.ix_(~hidden[:, left], [left - reach, right + reach - 1])]
                    is_written = np.count_nonzero(beside < np.median(beside, axis=0) - _INK) > _MOST_MISSES
                    lines.append(Streak(float(left / width), float(right / width), depth, bool(is_written)))
    return lines


def _depth(band: NDArray[np.int16], reach: int) -> float | None:
    """The depth of the line in the middle of a band, if it has sharp sides and the same ground on both.

    A fold or a shadow is soft, and the edge of a leaf parts two grounds.
    """
    profile = np.median(np.atleast_3d(band), axis=0)
    line, near = profile[reach:-reach].min(axis=0), max(reach // 4, 2)
    close = np.minimum(profile[reach - near], profile[near - reach - 1]) - line
    far = np.maximum(profile[:reach].max(axis=0), profile[-reach:].max(axis=0)) - line
    rows = np.atleast_3d(band).mean(axis=2)
    stands_out = np.minimum(rows[:, reach - near], rows[:, near - reach - 1]) > rows[:, reach:-reach].mean(
        axis=1
    )
    is_line = close.mean() > max(_FAINTEST, 0.7 * far.mean()) and stands_out.mean() > _CLEAR_ROWS
    return float(close.min()) if is_line else None
