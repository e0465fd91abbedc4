"""Small squares of a page's writing, each as a row of values that is free of tone and contrast."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from scanner_agent.imaging.framing import CELL, cell_contrast
from scanner_agent.imaging.geometry import Pixels, Points, label_type

Patches = NDArray[np.float32]

SIDE = 16
"""The side of a patch in pixels: enough for one letter, or for a few small ones with the space above and
below them.
"""
_GRAIN = 3.0
"""The grain of paper in grey levels. It keeps bare paper from being scaled up to the contrast of ink."""
_SPREAD = np.array([[0.7549], [0.5698]])
"""Multiples of these two numbers, less their whole parts, fill a square evenly."""
_OFFSETS = (np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2).astype(np.float32)
_NEAR = np.exp(-(_OFFSETS**2).sum(axis=0) / 18)
"""A patch is drawn towards the ink within about three pixels of its middle."""
_THICKEST_STROKE = 15
_SMALLEST_LETTER, _LARGEST_LETTER = 6, 120


def sizes(gray: Pixels) -> list[MatLike]:
    """The page at full, half and quarter size, made large enough for a patch in each."""
    below, beside = (max(0, 4 * SIDE - side) for side in gray.shape)
    levels = [cv2.copyMakeBorder(gray, 0, below, 0, beside, cv2.BORDER_REPLICATE)]
    for _ in range(2):
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def writing(level: MatLike) -> Points:
    """For each cell, how surely it holds writing, from 0 to 1. A black stamp counts no more than pencil."""
    contrast = cell_contrast(np.asarray(level, np.uint8))
    typical = max(float((contrast**2).sum() / max(contrast.sum(), 1e-9)), 2.0)
    return np.clip(2 * contrast / typical - 0.6, 0, 1)


def _take(level: MatLike, written: Points, cell: float, count: int) -> Patches:
    """Patches spread evenly over the writing, whose cells are `cell` pixels wide in this level."""
    running, steps = np.cumsum(written), np.arange(count)
    cells = np.divmod(np.searchsorted(running, (steps + 0.5) / count * running[-1]), written.shape[1])
    corners = (cells + steps * _SPREAD % 1) * cell - SIDE / 2
    squares, last = sliding_window_view(level, (SIDE, SIDE)), np.subtract(level.shape, SIDE)[:, None]

    def cut() -> Patches:
        top, left = np.minimum(np.maximum(corners.round(), 0), last).astype(int)
        return np.asarray(squares[top, left].reshape(count, -1), np.float32)

    # Shapes are easier to know when they always lie in the middle, so each patch moves to its ink.
    for _ in range(2):
        patches = cut()
        ink = (patches.max(axis=1, keepdims=True) - patches) * _NEAR
        corners = corners.round() + 2 * (_OFFSETS @ ink.T) / (ink.sum(axis=1) + 1)
    return _normalised(cut())


def take_letters(gray: MatLike, most: int) -> Patches:
    """Up to so many patches, each around one mark of a letter's shape and scaled to fit it."""
    ink = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((_THICKEST_STROKE,) * 2, np.uint8))
    level = max(cv2.threshold(ink[::3, ::3], 0, 1, cv2.THRESH_OTSU)[0], 4 * _GRAIN)
    # A little above the usual level, so that letters which nearly touch come apart.
    mask = (ink > int(1.15 * level)).view(np.uint8)
    boxes = cv2.connectedComponentsWithStats(mask, ltype=label_type(mask))[2][1:, :4]
    size, thickness = boxes[:, 2:].max(axis=1), boxes[:, 2:].min(axis=1)
    boxes = boxes[(size >= _SMALLEST_LETTER) & (size <= _LARGEST_LETTER) & (4 * thickness > size)]
    if len(boxes) > most:
        boxes = boxes[np.arange(most) * len(boxes) // most]
    patches = np.empty((len(boxes), SIDE, SIDE), np.float32)
    for patch, (left, top, width, height) in zip(patches, boxes.tolist(), strict=True):
        side = round(1.4 * max(width, height))
        square = cv2.getRectSubPix(gray, (side, side), (left + (width - 1) / 2, top + (height - 1) / 2))
        method = cv2.INTER_AREA if side > 1.5 * SIDE else cv2.INTER_LINEAR
        patch[:] = cv2.resize(square, (SIDE, SIDE), interpolation=method)
    return _normalised(patches.reshape(-1, SIDE**2))


def take_patches(levels: list[MatLike], written: Points, counts: tuple[int, int, int]) -> Patches:
    """Take `counts` patches from each of the three sizes.

    `written` is what `writing` gives for the half size.
    """
    return np.vstack([_take(levels[n], written, 2 * CELL / 2**n, count) for n, count in enumerate(counts)])


def _normalised(patches: Patches) -> Patches:
    patches -= patches.mean(axis=1, keepdims=True)
    patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches) / SIDE**2 + _GRAIN**2)[:, None]
    return patches
