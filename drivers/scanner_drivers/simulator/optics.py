"""What a scan with given settings makes of a side of paper."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.files import MAX_PIXELS
from scanner_drivers.scanner import Area, Fault, ScanSettings

FILE_DPI = 300
"""A file's pixels are what a scan at this resolution sees."""

_MM_PER_INCH = 25.4


def resampled(pixels: NDArray[Any], dpi: int) -> NDArray[Any]:
    """A file's pixels at another resolution."""
    if dpi == FILE_DPI:
        return pixels
    import cv2

    height, width = (max(1, round(side * dpi / FILE_DPI)) for side in pixels.shape[:2])
    if height * width > MAX_PIXELS:
        raise Fault("unsupported", f"The sheet is too large to scan at {dpi} dpi.")
    return cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_CUBIC if dpi > FILE_DPI else cv2.INTER_AREA
    )


def expose(pixels: NDArray[Any], settings: ScanSettings, sigma: float) -> tuple[NDArray[Any], ScanSettings]:
    """From 8-bit pixels at the settings' resolution to a frame's pixels, and the settings obtained."""
    import cv2

    if settings.area is not None:
        pixels, area = _window(pixels, settings.area, settings.dpi)
        settings = replace(settings, area=area)
    if sigma:
        pixels = cv2.GaussianBlur(pixels, (0, 0), sigma * settings.dpi / FILE_DPI)
    if (pixels.ndim == 3) != (settings.mode == "color"):
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY if pixels.ndim == 3 else cv2.COLOR_GRAY2RGB)
    if settings.mode == "lineart":
        return pixels >= 128, settings
    if settings.depth == 16:
        return np.multiply(pixels, 257, dtype=np.uint16), settings
    return np.ascontiguousarray(pixels), settings


def _window(pixels: NDArray[Any], area: Area, dpi: int) -> tuple[NDArray[Any], Area]:
    """The glass is the size of the sheet, so a window stops at its edge."""
    scale = dpi / _MM_PER_INCH
    edges = (area.left, area.top, area.left + area.width, area.top + area.height)
    left, top, right, bottom = (max(0, round(edge * scale)) for edge in edges)
    window = pixels[top:bottom, left:right]
    if window.size == 0:
        raise Fault("unsupported", "The scan area lies outside the glass.")
    return window, Area(left / scale, top / scale, window.shape[1] / scale, window.shape[0] / scale)
