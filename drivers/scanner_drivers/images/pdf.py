"""PDF pages, rendered by pdfium at the resolution of the scan that they hold."""

import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from scanner_drivers.images.page import ImageError, PageImage, Resolution, check_size, make_page
from scanner_drivers.scanner import Mode

_TYPESET_DPI = 300.0
PDFIUM_LOCK = threading.Lock()
"""pdfium allows one call at a time in a process, even on different documents."""


@dataclass(frozen=True)
class _Picture:
    resolution: Resolution
    """Along the axes of the page as it is shown."""
    share: float
    """Of the page's area."""
    bits: int
    grey: bool


def page_count(path: Path) -> int:
    with _open(path) as document:
        return len(document)


def read_page(path: Path, index: int) -> PageImage | None:
    with _open(path) as document:
        if index >= len(document):
            return None
        with closing(document[index]) as page:
            objects = list(page.get_objects())
            pictures = [_measure(page, item) for item in objects if item.type == raw.FPDF_PAGEOBJ_IMAGE]
            alone = len(pictures) == len(objects)
            scan = _finest(pictures, alone)
            resolution = scan.resolution if scan else (_TYPESET_DPI, _TYPESET_DPI)
            grey = scan is not None and all(picture.grey for picture in pictures)
            pixels = render(page, resolution, grey)
    mode: Mode = "gray" if grey else "color"
    if grey and all(picture.bits == 1 for picture in pictures):
        mode = "lineart"
    return make_page(pixels, resolution, mode, 1 if mode == "lineart" else 8)


@contextmanager
def _open(path: Path) -> Iterator[pdfium.PdfDocument]:
    # pdfium repairs a truncated file as best it can, and shows what is lost as white paper.
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16)))
        _, marker, rest = file.read().rpartition(b"%%EOF")
    if not marker or b" obj" in rest:
        raise ImageError("The file is truncated: the PDF has no end.")
    with PDFIUM_LOCK:
        try:
            document = pdfium.PdfDocument(path)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise ImageError("The PDF needs a password.") from error
            raise
        with closing(document):
            yield document


def _measure(page: pdfium.PdfPage, image: pdfium.PdfImage) -> _Picture:
    columns, rows = image.get_px_size()
    check_size(columns, rows)
    metadata = image.get_metadata()
    if metadata.bits_per_pixel == 0:
        raise ImageError("The PDF is damaged: the page's image cannot be decoded.")
    matrix, form = image.get_matrix(), image.container
    while form is not None:
        matrix, form = matrix.multiply(form.get_matrix()), form.container
    width = max(math.hypot(matrix.a, matrix.b), 1e-6)
    height = max(math.hypot(matrix.c, matrix.d), 1e-6)
    resolution = (72 * columns / width, 72 * rows / height)
    if (abs(matrix.b) > abs(matrix.a)) != (page.get_rotation() in (90, 270)):
        resolution = resolution[::-1]
    grey = metadata.colorspace in (raw.FPDF_COLORSPACE_DEVICEGRAY, raw.FPDF_COLORSPACE_CALGRAY)
    return _Picture(resolution, width * height / math.prod(page.get_size()), metadata.bits_per_pixel, grey)


def _finest(pictures: list[_Picture], alone: bool) -> _Picture | None:
    """The picture that sets the resolution. A scan may come in strips or layers; a logo is no scan."""
    pictures = [picture for picture in pictures if min(picture.resolution) >= 50]
    if not pictures or not (alone or sum(picture.share for picture in pictures) >= 0.5):
        return None
    largest = max(picture.share for picture in pictures)
    large = [picture for picture in pictures if picture.share >= largest / 4]
    return max(large, key=lambda picture: max(picture.resolution))


def render(page: pdfium.PdfPage, resolution: Resolution, grey: bool) -> NDArray[np.uint8]:
    page_width, page_height = page.get_size()
    width, height = round(page_width * resolution[0] / 72), round(page_height * resolution[1] / 72)
    check_size(width, height)
    pixels = np.full((height, width) if grey else (height, width, 3), 255, np.uint8)
    # pdfium rounds an image's box outwards, so the least excess would add a pixel and resample the scan.
    inset = 0.05
    across, down = (width - 2 * inset) / page_width, (height - 2 * inset) / page_height
    layout = raw.FPDFBitmap_Gray if grey else raw.FPDFBitmap_BGR
    bitmap = raw.FPDFBitmap_CreateEx(width, height, layout, pixels.ctypes.data, pixels.strides[0])
    if not bitmap:
        raise MemoryError
    try:
        raw.FPDF_RenderPageBitmapWithMatrix(
            bitmap,
            page,
            raw.FS_MATRIX(across, 0, 0, down, inset, inset),
            raw.FS_RECTF(0, 0, width, height),
            raw.FPDF_ANNOT | (0 if grey else raw.FPDF_REVERSE_BYTE_ORDER),
        )
    finally:
        raw.FPDFBitmap_Destroy(bitmap)
    return pixels
