"""Finding a part of a page that is out of focus while the rest is sharp.

The sheet is divided into tiles, and the width of the steepest edge is measured in each written tile. A leaf
that lifts or curves loses focus along a whole side, so only whole rows and columns of tiles are compared.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging import framing
from scanner_agent.imaging.geometry import Pixels, Points, Rectangle, to_gray

_TILES = 7
"""Along each side of the sheet."""
_WRITTEN = 0.17
"""A tile is written if it has this share of the contrast of the well-inked tiles. Show-through has less."""
_FEWEST_TILES = 3
"""A row or column with fewer written tiles is not judged."""
_ALL_SOFTER, _MOST_SOFTER = 1.3, 2.3
"""A band is soft if the edges of all its tiles, or of most, are so many times as wide as the best band's."""


@dataclass(frozen=True)
class SoftPart:
    area: Rectangle
    crops: list[Pixels]
    """Grey squares of the image, from the soft tiles of the softest band."""


def find_soft_part(pixels: Pixels, sheet: Rectangle, survey: Pixels, crop_side: int) -> SoftPart | None:
    """The part of the sheet whose writing is clearly softer than the rest, or None if focus is even.

    `survey` is the picture of the sheet in which its ink was found.
    """
    if min(survey.shape) < 4 * _TILES * framing.CELL or min(pixels.shape[:2]) < _TILES * crop_side:
        return None
    # At half that size, blurred writing still has much of its contrast.
    even = survey[: len(survey) // 2 * 2, : survey.shape[1] // 2 * 2]
    half = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    places, contrasts = _busiest_places(np.asarray(half, np.uint8))
    last = np.array(pixels.shape[1::-1]) - crop_side
    starts = np.clip(sheet.locate(places) - crop_side / 2, 0, last).astype(int).tolist()
    stack = np.concatenate([pixels[top : top + crop_side, left : left + crop_side] for left, top in starts])
    crops = to_gray(stack).reshape(-1, crop_side, crop_side)
    widths = _edge_widths(crops)

    is_written = contrasts > _WRITTEN * np.sort(contrasts)[-_TILES - 1]
    grid = np.arange(_TILES**2).reshape(_TILES, _TILES)
    bands = np.concatenate([grid, grid.T])
    bands = bands[is_written[bands].sum(axis=1) >= _FEWEST_TILES]
    if not len(bands):
        return None
    ranked = np.sort(np.where(is_written, widths, np.inf)[bands], axis=1)
    usual = ranked[np.arange(len(bands)), (is_written[bands].sum(axis=1) - 1) // 2]
    softness = np.maximum(ranked[:, 0] / _ALL_SOFTER, usual / _MOST_SOFTER)
    if softness.max() <= usual.min():
        return None
    worst = int(softness.argmax())
    tiles = [tile for tile in bands[worst] if is_written[tile] and widths[tile] > usual[worst] / _ALL_SOFTER]
    is_soft = (softness > usual.min()) & (_is_row(bands) == _is_row(bands)[worst])
    return SoftPart(_around(bands[is_soft].ravel(), sheet), [crops[tile] for tile in tiles])


def _is_row(bands: NDArray[np.intp]) -> NDArray[np.bool_]:
    return np.asarray(bands[:, 1] - bands[:, 0] == 1)


def _busiest_places(small: Pixels) -> tuple[Points, Points]:
    """For each tile, row by row: where it has most contrast, as shares of the sheet, and that contrast."""
    cells = cv2.medianBlur(framing.cell_contrast(small).astype(np.float32), 3)  # without lone specks
    rows, columns = (np.linspace(0, count, _TILES + 1).astype(int).tolist() for count in cells.shape)
    places, contrasts = [], []
    for row, column in np.ndindex(_TILES, _TILES):
        top, left = rows[row], columns[column]
        _, contrast, _, (x, y) = cv2.minMaxLoc(cells[top : rows[row + 1], left : columns[column + 1]])
        places.append((left + x + 0.5, top + y + 0.5))
        contrasts.append(contrast)
    return np.array(places) * framing.CELL / small.shape[::-1], np.array(contrasts)


def _edge_widths(crops: Pixels) -> Points:
    """Each crop's range of tones over its steepest slope, which grows with blur whatever the contrast."""
    stack = cv2.GaussianBlur(crops.reshape(-1, crops.shape[2]), (5, 5), 0.7)
    slopes = cv2.magnitude(*(cv2.Sobel(stack, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (0, 1)))
    # The filters mix the first and last rows of each crop with its neighbours in the stack.
    tones, slopes = (one.reshape(crops.shape)[:, 3:-3].reshape(len(crops), -1) for one in (stack, slopes))
    return np.asarray(np.ptp(tones, axis=1) / np.maximum(slopes.max(axis=1), 1), np.float64)


def _around(tiles: NDArray[np.intp], sheet: Rectangle) -> Rectangle:
    """The part of the sheet that holds these tiles."""
    places = np.column_stack([tiles % _TILES, tiles // _TILES])
    start, end = places.min(axis=0) / _TILES, (places.max(axis=0) + 1) / _TILES
    (x, y), (width, height) = sheet.locate((start + end) / 2), (end - start) * (sheet.width, sheet.height)
    return Rectangle(float(x), float(y), float(width), float(height), sheet.angle)
