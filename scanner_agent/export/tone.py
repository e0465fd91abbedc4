"""Whether a page needs its colour, or even its greys."""

import math

import cv2
import numpy as np

from scanner_agent.imaging.geometry import Pixels, quantile

_SURVEY_DPI = 100
_TINTED_PAPER = 12
"""Paper with more chroma than this was dyed, and its colour may mean something. Cream has about 8."""
_COLOURED = 9
"""The chroma by which a ballpoint's line still differs from its paper, once it is blurred."""
_FRINGE = 0.45
"""A scanner's three colours may lie 0.1 mm apart, which gives an edge this much chroma for its slope."""
_LEAST_AREA = 3.0
"""The least coloured area that counts, in square millimetres: less than a tick or one coloured
digit covers.
"""

_FINE_DPI = 200
"""A coarser page is enlarged before it is made bilevel, or its letters would lose their shapes."""
_INK = 0.68
"""Ink is darker than this share of the paper's brightness. Over a half, it keeps thin strokes whole."""
_SURE_INK = 0.58
"""Strokes that are nowhere darker than this share would come out broken."""
_SHADE = 0.88
"""An area that is darker than this share is shading or a picture."""
_FAINT = 7
"""The grey levels by which faded print or pencil still stands out from the paper around it."""
_DUST = 1.5
"""The size of a speck of dust, in millimetres. The smallest digit is taller."""


def _reduced(pixels: Pixels, dpi: float) -> tuple[Pixels, float]:
    """The picture at about _SURVEY_DPI, and its pixels to a square millimetre."""
    step = max(1, min(round(dpi / _SURVEY_DPI), *pixels.shape[:2]))
    small = cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), (dpi / step / 25.4) ** 2


def has_colour(pixels: Pixels, dpi: float) -> bool:
    if pixels.ndim == 2:
        return False
    small, per_mm2 = _reduced(pixels, dpi)
    light, *chroma = cv2.split(cv2.cvtColor(cv2.blur(small, (3, 3)), cv2.COLOR_RGB2YCrCb))
    paper_light = max(quantile(np.asarray(light, np.uint8), 0.5), 1)
    tint = [quantile(np.asarray(plane, np.uint8), 0.5) - 128 for plane in chroma]
    if math.hypot(*tint) > _TINTED_PAPER:
        return True
    # Black print has none of the paper's tint, and grey print some of it.
    share = np.minimum(light.astype(np.float32) / paper_light, 1)
    red, blue = (
        plane.astype(np.float32) - 128 - share * own for plane, own in zip(chroma, tint, strict=True)
    )
    slope = np.hypot(*(cv2.Sobel(light, cv2.CV_32F, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))))
    coloured = np.hypot(red, blue) > _COLOURED + _FRINGE * slope
    return bool(np.count_nonzero(coloured) > _LEAST_AREA * per_mm2)


def bilevel(gray: Pixels, dpi: float) -> Pixels | None:
    """The page in black and white, or None if a picture, shading or faint writing would suffer by it."""
    small, per_mm2 = _reduced(gray, dpi)
    paper = quantile(small, 0.75)
    if dpi < _FINE_DPI:
        gray = np.asarray(cv2.resize(gray, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC), np.uint8)
    smooth = cv2.GaussianBlur(gray, (3, 3), 0.6)

    def darker_than(share: float) -> tuple[Pixels, Pixels]:
        """The mask of what is darker than this share of the paper, at full size and reduced."""
        mask = np.asarray(cv2.threshold(smooth, share * paper, 255, cv2.THRESH_BINARY_INV)[1], np.uint8)
        return mask, np.asarray(cv2.resize(mask, small.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)

    black, covered = darker_than(_INK)
    near_ink = cv2.dilate(darker_than(_SURE_INK)[1], np.ones((7, 7), np.uint8)) > 0
    stands_out = cv2.morphologyEx(cv2.blur(small, (2, 2)), cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    vanished = ((stands_out > _FAINT) | (small < _SHADE * paper)) & ~near_ink
    # Grey that turns into solid black is lost as well. Bold print is solid too, but it was dark before.
    blackened = (cv2.erode(covered, np.ones((7, 7), np.uint8)) == 255) & (small > 0.35 * paper)
    sizes = cv2.connectedComponentsWithStats((vanished | blackened).view(np.uint8))[2][1:, 2:4]
    return None if (sizes > _DUST * math.sqrt(per_mm2)).any() else ~black
