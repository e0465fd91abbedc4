"""Every barcode and patch code on a page.

Searching a whole scan would take zxing several times as long as decoding it. So the places that look like a
barcode are found on a coarse copy, and only those are read at full resolution.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import zxingcpp

from scanner_agent.imaging.barcodes.candidates import CELL_MM, find_places
from scanner_agent.imaging.barcodes.patch_codes import read_patch
from scanner_agent.imaging.geometry import Pixels, Pyramid, Rectangle, quantile, to_gray

PATCH = "patch"
"""The format of a Kodak patch code."""

_COARSE_DPI = 50
"""The coarse copy has from this resolution to twice as much. The finest bars still ripple there."""
_FINE_DPI = 250
"""A whole scan is searched at up to twice this resolution."""
_ONE_WAY = 0.5
"""From this coherence, an area's edges run one way, as bars do. Text stays under 0.4."""
_MIDDLE_PIXELS = 160
"""So much of a place's middle shows how its bars lean."""
_LINES = 12
"""So many lines across the bars are read: a scratch or a pen stroke spoils only a few."""
_STACKED_LINES = 120
"""A PDF417 is rows of bars, seldom more than 40."""
_LEAST_EDGES = 20
"""The shortest barcode has more edges than this, and a patch code has eight."""
_LEAST_SQUARE_EDGES = 4
"""A line across the smallest square code, of ten modules, meets about five."""
_SMALL_MM = 9
"""A place up to this size is read as quickly as it could be ruled out."""
_HALF = 0.27, 0.8
"""The dark share of a few lines across a square code. Those through a QR code's corners are mostly dark."""
_BARS_MARGIN_MM, _SQUARE_MARGIN_MM = 18, 5
"""The paper that is read on each side of a place, since a code needs a margin and fine bars may be missed."""
_LONGEST_LINE = 5000
_LONGEST_SIDE = 32_000
"""OpenCV cannot sample a longer image. At 300 dpi it is 2.7 metres."""
_SQUARE_PIXELS = 300, 150, 75
"""A square code is halved while it stays this large. The first leaves a payment slip's 4 pixels a module,
and the others are tried if that fails."""

_BARS = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.AllLinear)
_SQUARES = zxingcpp.barcode_formats_from_str("QRCode,DataMatrix,Aztec")
_STACKED = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.PDF417)


@dataclass(frozen=True)
class Code:
    format: str
    text: str
    area: Rectangle
    contrast: float
    """How much darker the bars are than their paper, as a share of the paper's tone."""


def read_codes(pyramid: Pyramid, sheet: Rectangle, dpi: float, *, thorough: bool = False) -> list[Code]:
    """Find and decode all codes, from the top of the scan down. One printed twice is listed twice.

    `thorough` also searches the whole scan for square codes, since the coarse copy hides small ones.
    """
    level = _level(pyramid, dpi / _COARSE_DPI)
    coarse, scale = to_gray(pyramid.levels[level]), 2**level
    cell = max(round(CELL_MM / 25.4 * dpi / scale), 2)
    if min(coarse.shape) < 4 * cell or max(pyramid.levels[0].shape) > _LONGEST_SIDE:
        return []
    codes = _read_level(pyramid, _level(pyramid, dpi / _FINE_DPI), pyramid.bounds) if thorough else []
    for place, square in find_places(coarse, cell):
        area = Rectangle(*(scale * value for value in (place.x, place.y, place.width, place.height)))
        if any(_covers(code.area, area) for code in codes):
            continue
        angle, coherence = _direction(pyramid.levels[0], area)
        found = _read_bars(pyramid.levels[0], _along(area, angle), sheet, dpi) if coherence > _ONE_WAY else []
        if square and not found:
            found = _read_squares(pyramid, area, dpi)
        for code in found:
            if not any(code.text == other.text and _holds(other.area, code.area) for other in codes):
                codes.append(code)
    return sorted(codes, key=lambda code: (code.area.y, code.area.x))


def _level(pyramid: Pyramid, reduction: float) -> int:
    """The pyramid's smallest level that is reduced by no more than this."""
    return min(max(math.floor(math.log2(reduction)), 0), len(pyramid.levels) - 1)


def _holds(area: Rectangle, other: Rectangle) -> bool:
    """Whether the other's centre lies in the area."""
    return bool(np.abs(area.shares(np.array([other.x, other.y])) - 0.5).max() <= 0.5)


def _covers(area: Rectangle, other: Rectangle) -> bool:
    return _holds(area, other) and other.width * other.height < 2 * area.width * area.height


def _direction(pixels: Pixels, area: Rectangle) -> tuple[float, float]:
    """The angle in which the tone changes most, and the coherence of all changes with it, from 0 to 1."""
    width, height = (min(round(side), _MIDDLE_PIXELS) for side in (area.width, area.height))
    left, top = max(round(area.x - width / 2), 0), max(round(area.y - height / 2), 0)
    gray = to_gray(pixels[top : top + height, left : left + width])
    right, down = (cv2.Scharr(gray, cv2.CV_32F, dx, 1 - dx).ravel() for dx in (1, 0))
    xx, yy, xy = float(right @ right), float(down @ down), float(right @ down)
    return math.degrees(math.atan2(-2 * xy, xx - yy)) / 2, math.hypot(xx - yy, 2 * xy) / max(xx + yy, 1)


def _read_bars(pixels: Pixels, place: Rectangle, sheet: Rectangle, dpi: float) -> list[Code]:
    margin = _BARS_MARGIN_MM / 25.4 * dpi
    area = replace(place, width=place.width + 2 * margin)
    # Reading between the pixels as well finds the edges of bars that are only two pixels wide.
    size = min(round(2 * area.width), _LONGEST_LINE), _LINES
    lines = _sampled(pixels, area, size)
    if patch := read_patch(lines, area, sheet, dpi):
        return [Code(PATCH, patch, place, _contrast(lines))]
    if _edges(lines) < _LEAST_EDGES:
        return []
    # zxing believes a barcode only once it has read it on two lines.
    if codes := _decode(np.repeat(lines, 2, axis=0), area, _BARS):
        return codes
    area = replace(area, height=area.height + margin / 2)
    return _decode(_sampled(pixels, area, (size[0] // 2, _STACKED_LINES)), area, _STACKED)


def _read_squares(pyramid: Pyramid, place: Rectangle, dpi: float) -> list[Code]:
    margin = _SQUARE_MARGIN_MM / 25.4 * dpi + min(place.width, place.height) / 5
    area = replace(place, width=place.width + 2 * margin, height=place.height + 2 * margin)
    if place.long_side > _SMALL_MM / 25.4 * dpi and not _is_chequered(pyramid.levels[0], place):
        return []
    # Where a module is many pixels wide, the decoder takes the grain of its toner for modules.
    levels = (_level(pyramid, min(place.width, place.height) / side) for side in _SQUARE_PIXELS)
    return next(filter(None, (_read_level(pyramid, level, area) for level in dict.fromkeys(levels))), [])


def _read_level(pyramid: Pyramid, level: int, area: Rectangle) -> list[Code]:
    scale = 2**level
    left, top = (max(round(side / scale), 0) for side in area.corners()[0])
    right, bottom = (round(side / scale) for side in area.corners()[2])
    gray = to_gray(pyramid.levels[level][top:bottom, left:right])
    height, width = (scale * side for side in gray.shape)
    return _decode(
        gray, Rectangle(scale * left + width / 2, scale * top + height / 2, width, height), _SQUARES
    )


def _is_chequered(pixels: Pixels, place: Rectangle) -> bool:
    """Whether lines both ways meet many edges, and are about half dark. Few pictures do."""
    left, top = round(place.x - place.width / 2), round(place.y - place.height / 2)
    inside = pixels[top : top + round(place.height), left : left + round(place.width)]
    for turned in (inside, inside.swapaxes(0, 1)):
        lines = to_gray(turned[np.arange(1, 16, 2) * len(turned) // 16])
        dark = np.mean(cv2.threshold(lines, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1])
        if _edges(lines) < _LEAST_SQUARE_EDGES or not _HALF[0] < dark < _HALF[1]:
            return False
    return True


def _sampled(pixels: Pixels, area: Rectangle, size: tuple[int, int]) -> Pixels:
    """An area in grey at any width and height, with no smoothing, so that it costs only what it returns."""
    origin, right, down = area.locate(np.array([[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]]) / size)
    matrix = np.column_stack([right - origin, down - origin, origin - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(pixels, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return to_gray(np.asarray(sampled, np.uint8))


def _edges(lines: Pixels) -> float:
    """How often the average line passes between light and dark."""
    dark = cv2.threshold(lines, 0, 1, cv2.THRESH_OTSU)[1]
    return np.count_nonzero(dark[:, 1:] != dark[:, :-1]) / len(lines)


def _contrast(gray: Pixels) -> float:
    return 1 - quantile(gray, 0.1) / max(quantile(gray, 0.9), 1)


def _decode(gray: Pixels, area: Rectangle, formats: zxingcpp.BarcodeFormats) -> list[Code]:
    """The codes in a picture of this area."""
    codes = []
    stretched = cv2.normalize(gray, gray.copy(), 0, 255, cv2.NORM_MINMAX)  # zxing passes over faint bars
    for found in zxingcpp.read_barcodes(
        stretched, formats, try_rotate=formats is _SQUARES, try_downscale=False, try_invert=False
    ):
        at = found.position
        points = np.array(
            [(one.x, one.y) for one in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)]
        )
        low, high = np.maximum(points.min(axis=0), 0), points.max(axis=0) + 1
        x, y = area.locate((low + high) / 2 / gray.shape[::-1]).tolist()
        width, height = ((high - low) / gray.shape[::-1] * (area.width, area.height)).tolist()
        contrast = _contrast(gray[low[1] : high[1], low[0] : high[0]])
        codes.append(
            Code(found.format.name, found.text, Rectangle(x, y, width, height, area.angle), contrast)
        )
    return codes


def _along(area: Rectangle, angle: float) -> Rectangle:
    """The rectangle at this angle that just fits in an upright area."""
    cos, sin = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
    width, height = area.width * cos + area.height * sin, area.width * sin + area.height * cos
    if abs(cos - sin) > 0.3:  # nearer the diagonal, rectangles of any shape fit
        width = (area.width * cos - area.height * sin) / (cos**2 - sin**2)
        height = (area.height * cos - area.width * sin) / (cos**2 - sin**2)
    return Rectangle(area.x, area.y, max(width, 1), max(height, 1), angle)
