"""Laying one capture of a sheet over another, to a fraction of a pixel, however each lies in its scan."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.imaging.geometry import Pixels, Points

Plane = NDArray[np.float32]

_CORNERS = 900
"""Enough for a page that shares only half of its ink with the other; matching them costs their square."""
_SEARCHED_PIXELS = 500_000
_LEAST_PAIRS = 12
"""Between unrelated pages, up to about ten corners agree by chance."""
_PAIR_TOLERANCE = 5.0
_SCALES = 0.2, 5.0
_UNMOVED = 0.85
"""The correlation of their detail from which two images count as lying in the same place."""
_CELL = 16
"""The fine shifts are worked out for cells of this many pixels."""
_STEPS = ((4, 4.0), (4, 3.0), (2, 2.0), (2, 1.5))
"""For each refinement, how far the images are reduced, and over how many cells the shifts are smoothed.

The last is still several letters wide, so that no digit can be bent into another.
"""


@dataclass(frozen=True)
class Overlay:
    homography: Points
    """From pixels of the first image to pixels of the second."""

    @property
    def turn(self) -> int:
        """The clockwise degrees, in quarters, that turn the second image to lie as the first does."""
        return -90 * round(math.atan2(self.homography[1, 0], self.homography[0, 0]) / (math.pi / 2)) % 360

    @property
    def scale(self) -> float:
        """Pixels of the second image for one of the first."""
        return math.sqrt(abs(np.linalg.det(self.homography[:2, :2])))

    def inverse(self) -> "Overlay":
        inverse = np.linalg.inv(self.homography)
        return Overlay(np.asarray(inverse / inverse[2, 2], np.float64))

    def pull(self, second: Plane | Pixels, shape: tuple[int, ...]) -> Plane:
        """Warp the second image onto the first, which has this shape. What lies outside it is 0."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpPerspective(second, self.homography, shape[::-1], flags=flags), np.float32)


def find_overlay(first: Pixels, second: Pixels) -> Overlay | None:
    """How two grey images fit each other, to within a few pixels. None if they do not."""
    return _as_they_lie(first, second) or _by_corners(first, second)


def _as_they_lie(first: Pixels, second: Pixels) -> Overlay | None:
    """Try the two images as they lie. On a regular pattern, a search could go astray."""
    down, across = (there / here for here, there in zip(first.shape, second.shape, strict=True))
    if abs(down / across - 1) > 0.01:
        return None
    size = max(first.shape[1] // 4, 1), max(first.shape[0] // 4, 1)
    here, there = (
        cv2.Laplacian(cv2.resize(image, size, interpolation=cv2.INTER_AREA), cv2.CV_32F, ksize=3)
        for image in (first, second)
    )
    if np.vdot(here, there) <= _UNMOVED * cv2.norm(here) * cv2.norm(there):
        return None
    return Overlay(np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]]))


def _by_corners(first: Pixels, second: Pixels) -> Overlay | None:
    (here, these), (there, those) = _corners(first), _corners(second)
    if min(len(here), len(there)) < _LEAST_PAIRS:
        return None
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(these, those)
    if len(pairs) < _LEAST_PAIRS:
        return None
    here, there = here[[pair.queryIdx for pair in pairs]], there[[pair.trainIdx for pair in pairs]]
    rigid, fits = cv2.estimateAffinePartial2D(here, there, ransacReprojThreshold=_PAIR_TOLERANCE)
    if rigid is None or np.count_nonzero(fits) < _LEAST_PAIRS:
        return None
    overlay = Overlay(np.vstack([rigid, [0, 0, 1]]))
    # A camera adds perspective. On a single line of text that cannot be measured, so it must earn its place.
    tilted, fits_tilted = cv2.findHomography(here, there, cv2.RANSAC, _PAIR_TOLERANCE, maxIters=500)
    if tilted is not None and np.count_nonzero(fits_tilted) > 1.05 * np.count_nonzero(fits) + _LEAST_PAIRS:
        overlay = Overlay(np.asarray(tilted, np.float64))
    return overlay if _SCALES[0] < overlay.scale < _SCALES[1] else None


def _corners(gray: Pixels) -> tuple[Points, Pixels]:
    """An image's keypoints: their places and their descriptors."""
    reduction = max(round(math.sqrt(gray.size / _SEARCHED_PIXELS)), 1)
    small = cv2.resize(gray, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)
    # Faded ink needs its contrast stretched. The border lets corners be found up to the edge.
    border = 24
    small = cv2.normalize(small, small, 0, 255, cv2.NORM_MINMAX)
    small = cv2.copyMakeBorder(small, border, border, border, border, cv2.BORDER_REPLICATE)
    detector = cv2.ORB.create(_CORNERS, nlevels=6, fastThreshold=15)
    corners, descriptions = detector.detectAndCompute(small, None)
    places = np.array([corner.pt for corner in corners]).reshape(-1, 2)
    return (places - border + 0.5) * reduction - 0.5, np.asarray(descriptions)


def bent_to(fixed: Plane, moving: Plane) -> Plane:
    """`moving`, bent smoothly by the few pixels that a feeder's rollers or a curled sheet add.

    This is Lucas and Kanade's method. Both images have a mean of 0, and like contrast.
    """
    grid = tuple(max(side // _CELL, 1) for side in fixed.shape[::-1])
    shifts = np.zeros((*grid[::-1], 2), np.float32)
    halves = [cv2.pyrDown(image) for image in (fixed, moving)]
    reduced = {2: halves, 4: [cv2.pyrDown(image) for image in halves]}
    for reduction, smoothing in _STEPS:
        target, source = reduced[reduction]
        moved = _shifted(source, (shifts / reduction).astype(np.float32))
        across, down = (cv2.Sobel(target + moved, -1, dx, 1 - dx, ksize=1, scale=0.25) for dx in (1, 0))
        error = target - moved
        xx, xy, yy, xe, ye = (
            cv2.GaussianBlur(cv2.resize(a * b, grid, interpolation=cv2.INTER_AREA), (0, 0), smoothing)
            for a, b in ((across, across), (across, down), (down, down), (across, error), (down, error))
        )
        # Where there is next to no ink, nothing moves.
        damping = 0.0005 * float((xx + yy).mean()) + 1e-6
        xx, yy = xx + damping, yy + damping
        shifts += reduction * np.dstack([yy * xe - xy * ye, xx * ye - xy * xe]) / (xx * yy - xy**2)[..., None]
    return _shifted(moving, shifts)


def _shifted(image: cv2.typing.MatLike, shifts: Plane) -> Plane:
    field = cv2.resize(shifts, image.shape[::-1])
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return np.asarray(cv2.remap(image, field, None, flags), np.float32)
