"""Barcodes and patch codes, laid on pages at 200 dpi. Places and sizes are in millimetres."""

import cv2
import numpy as np
import zxingcpp

from scanner_agent.imaging.geometry import to_gray
from tests.checks.inspected import drawn

DPI = 200
MM = DPI / 25.4
PATCHES = {"T": "nWnW", "2": "WnnW", "3": "WnWn", "4": "nWWn"}


def sheet(kind=None):
    return to_gray(drawn(kind, 1, DPI)).copy() if kind else np.full((2339, 1654), 244, np.uint8)


def with_code(page, text, symbology="Code39", at=(150, 12), module=2, height=10, contrast=0.9):
    """`module` is the pixels of the narrowest bar. The code lies on a label that hides what is under it."""
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, symbology))
    bars = np.asarray(zxingcpp.write_barcode_to_image(code, scale=module))
    if symbology not in ("QRCode", "DataMatrix", "Aztec", "PDF417"):
        bars = np.pad(bars[:1].repeat(round(height * MM), axis=0), ((8, 8), (0, 0)), constant_values=255)
    left, top = (round(side * MM) for side in at)
    page[top : top + len(bars), left : left + bars.shape[1]] = 244 * (1 - contrast * (bars == 0))
    return page


def with_lines(page, count, top=190):
    for line in range(count):
        text = "Put this sheet before each document and take it out again after scanning"
        cv2.putText(page, text, (200, round((top + 7 * line) * MM)), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 30, 1)
    return page


def with_patch(page, name, edges=range(4)):
    for edge in edges:
        turned, top = np.rot90(page, edge), 12.0
        for bar in PATCHES[name]:
            width = 5.08 if bar == "W" else 2.03
            turned[round(top * MM) : round((top + width) * MM), 450:-450] = 25
            top += width + 2.03
    return page
