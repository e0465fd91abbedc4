"""Kodak's patch codes: four bars along an edge of the sheet, two of them wide."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging.geometry import Pixels, Rectangle, axes

_PATTERNS = {"nWnW": "T", "WnnW": "2", "WnWn": "3"}
"""Wide and narrow bars, from the sheet's edge inwards. Patches 1, 4 and 6 say nothing about documents."""
_WIDE, _NARROW = 0.25, 0.1
"""As shares of the code's width. The three spaces are narrow."""
_TOLERANCE = 0.04
"""Kodak allows 0.0125, but a copied sheet's bars spread."""
_WIDTH_MM = 10, 32
"""It is 20 mm, unless the sheet was printed to another scale or its resolution is misstated."""
_LEAST_LENGTH = 0.8
"""Of the bars, as a share of the code's width. Kodak's shortest have 0.94."""
_SOLID = 0.8
"""The bars are dark on at least this share of the lines. Rows of text have gaps."""
_MIDDLE = 0.1
"""Within this share of the sheet from its middle, no edge is the nearer one."""


def read_patch(lines: Pixels, area: Rectangle, sheet: Rectangle, dpi: float) -> str | None:
    """The patch that most of these lines across an area show, if there is one.

    Patch 3 is patch T read backwards. In the middle of a sheet it is taken for T, which is far more common.
    """
    pixel = area.width / lines.shape[1]
    least, most = (mm / 25.4 * dpi / pixel for mm in _WIDTH_MM)
    if (most := min(most, area.height / _LEAST_LENGTH / pixel)) < least:
        return None
    dark = cv2.threshold(lines, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    share = dark.sum(axis=0, dtype=np.uint8) / len(dark)
    usual = share > 0.5
    if not usual.any() or share[usual].mean() < _SOLID:
        return None
    pattern = _pattern(usual, least, most)
    if pattern is None:
        return None
    outwards = float(axes(area.angle)[0] @ (area.x - sheet.x, area.y - sheet.y)) / sheet.long_side
    patch = _PATTERNS.get(pattern[::-1] if outwards > 0 else pattern)
    return "T" if patch == "3" and abs(outwards) < _MIDDLE else patch


def _pattern(dark: NDArray[np.bool_], least: float, most: float) -> str | None:
    """The four bars of a line, if they have a patch's proportions and clear paper on both sides."""
    edges = np.flatnonzero(np.diff(dark, prepend=False, append=False))
    for first in range(0, len(edges) - 7, 2):
        width = edges[first + 7] - edges[first]
        before, after = edges[:first][-1:], edges[first + 8 :][:1]
        margins = np.concatenate([edges[first] - before, after - edges[first + 7]])
        shares = np.diff(edges[first : first + 8]) / width
        wide = shares > (_WIDE + _NARROW) / 2
        fits = np.abs(shares - np.where(wide, _WIDE, _NARROW)).max() < _TOLERANCE
        if (
            fits
            and not wide[1::2].any()
            and least <= width <= most
            and (margins > 1.5 * _NARROW * width).all()
        ):
            return "".join("W" if bar else "n" for bar in wide[::2])
    return None
