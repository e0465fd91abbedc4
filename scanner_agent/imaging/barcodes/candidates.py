"""The places on a coarse copy of a page that may hold a barcode. Sizes are counted in cells."""

from collections.abc import Iterator
from itertools import islice

import cv2
import numpy as np
from cv2.typing import MatLike

from scanner_agent.imaging.geometry import Pixels, Rectangle, quantile

CELL_MM = 1.4

_BARS_COVER, _SQUARE_COVER = 0.2, 0.33
"""A code is half black. Staves and ruled lines cover less than the first share, and text than the second."""
_BARS_RIPPLE = 2
"""Grey levels between neighbouring pixels. The grain of paper gives no more."""
_SQUARE_RIPPLE = 0.05
"""As a share of the ink's contrast. Solid print and photographs are smoother than a small code."""
_MOST_SQUARES = 10
"""No letter has more, but a page of music or an engraving has hundreds of dark and busy spots."""


def find_places(coarse: Pixels, cell: int) -> Iterator[tuple[Rectangle, bool]]:
    """Each place in pixels of the copy, and whether the code there may be a square one, such as QR."""
    rows, columns = coarse.shape[0] // cell, coarse.shape[1] // cell

    def by_cell(pixels: MatLike) -> MatLike:
        whole = pixels[: rows * cell, : columns * cell]
        return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)

    tones = np.asarray(by_cell(coarse), np.uint8)
    paper = quantile(tones, 0.9)
    # On a pale copy the darkest print stands for black. Bars can be told from stains when fainter still.
    bars_ink = max(paper - int(coarse.min()), paper / 14)
    ink = max(bars_ink, paper / 3)

    def covered(darkness: float, size: int) -> Pixels:
        return ~_over(cv2.blur(tones, (size, size)), paper - darkness)

    framed = cv2.copyMakeBorder(coarse, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    across = cv2.blur(by_cell(cv2.absdiff(framed[:-1, 1:], coarse)), (3, 3))
    down = cv2.blur(by_cell(cv2.absdiff(framed[1:, :-1], coarse)), (3, 3))
    inked = covered(_BARS_COVER * bars_ink, 3)
    for ripple, other, turn in ((across, down, 1), (down, across, -1)):
        bars = _over(cv2.addWeighted(ripple, 1, other, -2, 0), _BARS_RIPPLE) & inked
        # The gap bridges wide bars, and the least size drops the rules of a table.
        yield from ((place, False) for place in _blobs(bars, (7, 1)[::turn], (9, 3)[::turn], cell))

    large = _blobs(covered(_SQUARE_COVER * ink, 9), (5, 5), (13, 13), cell)
    busy = _over(cv2.max(across, down), _SQUARE_RIPPLE * ink)
    small = _blobs(covered(_SQUARE_COVER * ink, 3) & busy, (3, 3), (3, 3), cell)
    squares = (place for place in (*large, *small) if not _is_no_square(place, cell))
    yield from ((place, True) for place in islice(squares, _MOST_SQUARES))


def _over(values: MatLike, limit: float) -> Pixels:
    return np.asarray(cv2.threshold(values, limit, 255, cv2.THRESH_BINARY)[1], np.uint8)


def _blobs(mask: MatLike, gap: tuple[int, ...], least: tuple[int, ...], cell: int) -> list[Rectangle]:
    """The parts of a mask, joined over a gap and of at least a size. The most solid come first."""
    for operation, size in ((cv2.MORPH_CLOSE, gap), (cv2.MORPH_OPEN, least)):
        mask = cv2.morphologyEx(mask, operation, np.ones(size[::-1], np.uint8))
    outlines = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = cell * np.array([cv2.boundingRect(outline) for outline in sorted(outlines, key=_thickness)[::-1]])
    return [
        Rectangle(left + wide / 2, top + high / 2, wide, high) for left, top, wide, high in boxes.tolist()
    ]


def _thickness(outline: MatLike) -> float:
    return cv2.contourArea(outline) / max(cv2.arcLength(outline, True), 1)


def _is_no_square(place: Rectangle, cell: int) -> bool:
    """Whether a dark blob is too long for a square code, as bold words and edges' shadows are."""
    short = min(place.width, place.height)
    return place.long_side > (1.6 if short < 6 * cell else 3) * short
