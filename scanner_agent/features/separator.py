"""Separator sheets: those that bear the Code 39 barcode PATCHT."""

import numpy as np
import zxingcpp

from scanner_agent.features.geometry import Pixels, to_gray
from scanner_agent.features.page import PageFeatures

_TEXT = "PATCHT"
_LINES = 100
"""Scan lines over the page's long side: 3 mm apart on A4."""


def is_separator(page: PageFeatures) -> bool:
    """Reads the capture itself, since the digest is too coarse for narrow bars."""
    pixels = page.image.pixels
    step = max(max(pixels.shape[:2]) // _LINES, 1)
    return _crosses_barcode(to_gray(pixels[::step])) or _crosses_barcode(to_gray(pixels[:, ::step]).T)


def _crosses_barcode(lines: Pixels) -> bool:
    # zxing believes a barcode only once it has read it on two lines.
    barcodes = zxingcpp.read_barcodes(
        np.repeat(lines, 2, axis=0),
        formats=zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.Code39),
        try_rotate=False,
        try_downscale=False,
        try_invert=False,
    )
    return any(barcode.text == _TEXT for barcode in barcodes)
