"""A small picture of a sheet's head and foot, and the tint of its paper, to compare it with another sheet."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import quantile

VERSION = 1
LIKENESSES = 4

_COLUMNS, _HEAD_ROWS, _FOOT_ROWS = 96, 24, 12
"""The size of the picture in cells, each about 2 mm on A4: a logo and the lie of the lines show, and the
words do not.
"""
_SLIP = 3
"""Cells by which the print on two sheets may be shifted."""
_OTHER_PAPER = 0.05
"""A difference in one colour, as a share of white, that no two sheets of a ream have."""


def extract(page: PageFeatures) -> NDArray[np.float32]:
    gray, sheet = page.digest.gray, page.digest.sheet
    rows = max(round(_COLUMNS * len(gray) / gray.shape[1]), _HEAD_ROWS)
    small = cv2.resize(gray, (_COLUMNS, rows), interpolation=cv2.INTER_AREA)
    ink = np.clip(1 - small / max(quantile(gray[::4, ::4], 0.85), 1), 0, 1)
    paper = [quantile(sheet[::8, ::8, channel], 0.85) / 255 for channel in range(3)]
    return np.concatenate([ink[:_HEAD_ROWS].ravel(), ink[-_FOOT_ROWS:].ravel(), paper], dtype=np.float32)


def likenesses(first: NDArray[np.float32], second: NDArray[np.float32]) -> list[float]:
    """How alike two sheets are in their heads, the upper halves of those, their feet and their paper. 1 is
    the same.
    """
    one, other = (values[:-3].reshape(-1, _COLUMNS) for values in (first, second))
    parts = (slice(_HEAD_ROWS), slice(_HEAD_ROWS // 2), slice(_HEAD_ROWS, None))
    tint = float(np.abs(first[-3:] - second[-3:]).max())
    return [*(_correlation(one[rows], other[rows]) for rows in parts), max(1 - tint / _OTHER_PAPER, 0)]


def _correlation(one: NDArray[np.float32], other: NDArray[np.float32]) -> float:
    inner = other[_SLIP:-_SLIP, _SLIP:-_SLIP]
    if min(one.std(), inner.std()) < 1e-3:  # bare paper is no sign of anything
        return 0.0
    return float(cv2.matchTemplate(one, inner, cv2.TM_CCOEFF_NORMED).max())
