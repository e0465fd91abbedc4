"""The one form that every page takes, whatever form it was stored in."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.scanner import Mode

MAX_PIXELS = 300_000_000
"""The most pixels in a page. An A0 sheet at 400 dpi has 248 million."""

Resolution = tuple[float, float]
"""Dots an inch, across and down."""

_BAND_PIXELS = 1 << 18
_PLAUSIBLE_DPI = (50, 12_800)
_PLACEHOLDER_DPI = (72, 96)
"""What cameras and editors write when they do not know."""
_A3_INCHES = 17
_MOST_STRETCH = 4.5
"""The greatest ratio of the two resolutions.

The most unequal fax has 408 by 98 dpi, so more is a wrong tag.
"""


class ImageError(Exception):
    """Raised when a file cannot be read as a page. The message says why."""


@dataclass(frozen=True)
class PageImage:
    pixels: NDArray[np.uint8]
    """Upright, with square pixels; RGB, or grey when no pixel has any colour."""
    dpi: float | None = None
    """The resolution. None when the file does not say, or says something absurd."""
    mode: Mode = "color"
    """The mode in which the file stores it. `depth` is the stored one too."""
    depth: int = 8


class PageInfo(NamedTuple):
    """A page of a file, without its pixels."""

    frame: int
    width: int
    height: int
    dpi: float | None
    mode: Mode
    depth: int
    bound: bool = False
    """Its file holds content that belongs to no page."""
    made_by: str | None = None
    made_at: float | None = None
    """The device and the time that its file's tags name."""

    @classmethod
    def of(cls, frame: int, image: PageImage, bound: bool) -> "PageInfo":
        height, width = image.pixels.shape[:2]
        return cls(frame, width, height, image.dpi, image.mode, image.depth, bound)


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise ImageError("The page has no pixels.")
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"The page has {width} × {height} pixels, over the limit of {MAX_PIXELS // 10**6} million."
        )


def bands(height: int, width: int) -> Iterator[slice]:
    """Rows in small groups, so that no conversion needs a second whole page of memory."""
    step = max(1, _BAND_PIXELS // width)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def make_page(
    samples: NDArray[Any], resolution: Resolution | None, mode: Mode, depth: int, orientation: int = 1
) -> PageImage:
    """Make a PageImage of decoded `samples`, which are bool, uint8 or uint16, grey or RGB, with or without
    alpha.
    """
    pixels = _gray_if_colourless(_on_white(_eight_bits(samples)))
    pixels, dpi = _with_square_pixels(pixels, resolution)
    return PageImage(np.ascontiguousarray(_upright(pixels, orientation)), dpi, mode, depth)


def _eight_bits(samples: NDArray[Any]) -> NDArray[np.uint8]:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == bool:
        return np.where(samples, np.uint8(255), np.uint8(0))
    pixels = np.empty(samples.shape, np.uint8)
    np.right_shift(samples, _bits_in_use(samples) - 8, out=pixels, casting="unsafe")
    return pixels


def _bits_in_use(samples: NDArray[np.uint16]) -> int:
    """How many bits 16-bit samples really use.

    Some programs put 8, 10 or 12 at the bottom, which would read as black.
    """
    brightest = int(samples.max())
    bits = next(bits for bits in (8, 10, 12, 16) if brightest < 1 << bits)
    if bits < 16 and not any((samples[rows] % 257).any() for rows in bands(*samples.shape[:2])):
        return 16  # a page that really is dark, widened from 8 bits
    return bits


def _on_white(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    flat = np.empty((*pixels.shape[:2], pixels.shape[2] - 1), np.uint8)
    for rows in bands(*pixels.shape[:2]):
        ink = (255 - pixels[rows, :, :-1]).astype(np.uint16)
        flat[rows] = 255 - (ink * pixels[rows, :, -1:] + 127) // 255
    return flat


def _gray_if_colourless(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if pixels.ndim == 2:
        return pixels
    for rows in bands(*pixels.shape[:2]):
        first, *others = np.moveaxis(pixels[rows], 2, 0)
        if not all(np.array_equal(first, other) for other in others):
            return pixels
    return pixels[:, :, 0]


def _with_square_pixels(
    pixels: NDArray[np.uint8], resolution: Resolution | None
) -> tuple[NDArray[np.uint8], float | None]:
    """Stretch the coarser axis, as of a fax, to the finer one's resolution."""
    if (resolution := likeliest(resolution)) is None:
        return pixels, None
    dpi = max(resolution)
    if dpi > _MOST_STRETCH * min(resolution):
        return pixels, None
    if dpi > 1.01 * min(resolution):
        import cv2

        width = round(pixels.shape[1] * dpi / resolution[0])
        height = round(pixels.shape[0] * dpi / resolution[1])
        check_size(width, height)
        # Repeating rows invents no grey, so a bilevel page stays bilevel.
        pixels = np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))
    return pixels, _credible_dpi(dpi, max(pixels.shape[:2]))


def _credible_dpi(dpi: float, longest_side: int) -> float | None:
    # PNG counts whole pixels a metre, so 300 comes back as 299.9994; a PDF's page size is rounded too.
    dpi = float(round(dpi)) if abs(dpi - round(dpi)) < dpi / 1000 else round(dpi, 2)
    if dpi in _PLACEHOLDER_DPI and longest_side / dpi > _A3_INCHES:
        return None
    return dpi


def _upright(pixels: NDArray[np.uint8], orientation: int) -> NDArray[np.uint8]:
    """Undo a TIFF or EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def likeliest(*resolutions: Resolution | None) -> Resolution | None:
    """The first of a file's several resolutions that is plausible, preferring one that is no placeholder."""
    lowest, highest = _PLAUSIBLE_DPI
    plausible = [one for one in resolutions if one and all(lowest <= value <= highest for value in one)]
    return min(plausible, key=lambda one: round(one[0]) in _PLACEHOLDER_DPI, default=None)


def tagged_resolution(across: Any, down: Any, unit: Any) -> Resolution | None:
    """A resolution from TIFF's or EXIF's three tags.

    The unit is 2 for inches, the default, or 3 for centimetres.
    """
    try:
        scale = {None: 1, 2: 1, 3: 2.54}[unit]
        return float(across) * scale, float(down or across) * scale
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
