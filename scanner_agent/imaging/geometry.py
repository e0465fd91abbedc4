"""Turned rectangles of an image, and cutting them out at any size for little time and memory."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Points = NDArray[np.float64]

_SMALLEST_LEVEL = 448
_SHORT_LABELS = 2**16 - 1
_SOFTNESS = 0.5
"""The blur of a cut, in its own pixels. It is the same at any reduction, so the source's dpi hardly shows."""
_INTERPOLATION_VARIANCE = 0.25
"""The part of that blur that the source's pixels and their interpolation bring, in source pixels squared."""


def axes(angle: float) -> Points:
    """As rows, the directions right and down of something turned anticlockwise by `angle` degrees."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([[cos, -sin], [sin, cos]])


@dataclass(frozen=True)
class Rectangle:
    """A rectangle turned anticlockwise, in pixels of the full image, whose first pixel spans 0 to 1."""

    x: float
    y: float
    """The centre."""
    width: float
    height: float
    angle: float = 0.0

    @property
    def long_side(self) -> float:
        return max(self.width, self.height)

    def locate(self, shares: Points) -> Points:
        """Where points lie in the image that are given as shares of this rectangle's width and height."""
        offsets = ((shares - 0.5) * (self.width, self.height)) @ axes(self.angle)
        return np.asarray(offsets + np.array([self.x, self.y]))

    def shares(self, points: Points) -> Points:
        """The inverse of `locate`."""
        offsets = (points - (self.x, self.y)) @ axes(self.angle).T
        return np.asarray(offsets / (self.width, self.height) + 0.5)

    def corners(self) -> Points:
        return self.locate(np.array([[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]))


def to_gray(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def to_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8)


def quantile(pixels: Pixels, share: float) -> int:
    """The value that `share` of the pixels do not exceed; much quicker than sorting them."""
    counts = np.cumsum(cv2.calcHist([pixels], [0], None, [256], [0, 256]), dtype=np.float64)
    return int(np.searchsorted(counts, share * counts[-1]))


def label_type(mask: cv2.typing.MatLike) -> int:
    """The smallest type that can number a mask's connected marks. The short one takes half the time."""
    most = cv2.countNonZero(mask)
    if most >= _SHORT_LABELS and min(mask.shape) > 1:
        # Labelling takes a new number only at the rim, or at a pixel with no mark above it or to its left.
        corners = cv2.subtract(mask[1:, 1:], cv2.max(mask[:-1, 1:], mask[1:, :-1]))
        most = cv2.countNonZero(corners) + sum(mask.shape)
    return cv2.CV_16U if most < _SHORT_LABELS else cv2.CV_32S


class Pyramid:
    """An image halved again and again: OpenCV halves ten times faster than it reduces by other factors."""

    def __init__(self, pixels: Pixels) -> None:
        height, width = pixels.shape[:2]
        self.bounds = Rectangle(width / 2, height / 2, width, height)
        self.levels = [pixels]
        while max(height, width) > _SMALLEST_LEVEL:
            height, width = max(height // 2, 1), max(width // 2, 1)
            even = self.levels[-1][: 2 * height, : 2 * width]
            half = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
            self.levels.append(np.asarray(half, np.uint8))

    def cut(self, area: Rectangle, long_side: int, *, color: bool = False) -> Pixels:
        """Cut the area out, upright. Where it leaves the image, the border pixels are repeated."""
        step = area.long_side / long_side
        # A level that is a little too small costs a quarter of the time, and hardly shows.
        level = min(max(math.floor(math.log2(1.15 * step)), 0), len(self.levels) - 1)
        pixels, scale = self.levels[level], 2**level
        corners, limit = area.corners() / scale, np.array(pixels.shape[1::-1])
        start = np.clip(corners.min(axis=0) - 3, 0, limit - 1).astype(int)
        stop = np.clip(corners.max(axis=0) + 4, start + 1, limit).astype(int)
        source = (to_rgb if color else to_gray)(pixels[start[1] : stop[1], start[0] : stop[0]])

        variance = (_SOFTNESS * step / scale) ** 2 - _INTERPOLATION_VARIANCE
        if variance > 0.02:
            source = np.asarray(cv2.GaussianBlur(source, (3, 3), math.sqrt(variance)), np.uint8)

        size = max(round(area.width / step), 1), max(round(area.height / step), 1)
        linear = axes(area.angle).T * step / scale
        origin = corners[0] - start + linear @ (0.5, 0.5) - 0.5
        upright = cv2.warpAffine(
            source,
            np.column_stack([linear, origin]),
            size,
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return np.asarray(upright, np.uint8)
