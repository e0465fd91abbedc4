"""PDF pages, rendered by pdfium at the resolution of the scan that they hold."""

import logging
import math
import os
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray
from pypdfium2 import raw

from scanner_drivers.files.page import ImageError, PageImage, Resolution, check_size, make_page
from scanner_drivers.scanner import Mode

_Size = tuple[int, int]

_TYPESET_DPI = 300.0
_COARSEST_SCAN_DPI = 50
_BACKGROUND_DPI = 140
"""A picture coarser than this, with type set over it, is a letterhead's background and no scan."""
_FINEST_LAYER_DPI = 650
"""The finest resolution of a scan's layer.

Copiers keep their text at up to 600 dpi, and a small picture that is finer is a stamp or a logo.
"""
PDFIUM_LOCK = threading.Lock()
"""The lock around pdfium, which allows one call at a time in a process, even on different documents."""

# pdfium warns of every XFA form, whose plain fields are shown all the same.
logging.getLogger("pypdfium2").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class _Picture:
    resolution: Resolution
    """Its resolution along the axes of the page as it is shown."""
    share: float
    """Its share of the page's area."""
    bits: int
    grey: bool
    masked: bool


def page_frames(path: Path) -> range:
    with _open(path) as document:
        return range(len(document))


def read_frame(path: Path, index: int) -> PageImage | None:
    with _open(path) as document:
        if index >= len(document):
            return None
        with closing(document[index]) as page:
            objects = list(page.get_objects())
            images = [item for item in objects if item.type == raw.FPDF_PAGEOBJ_IMAGE]
            masks = _mask_sizes(path, index) if images else {}
            pictures = [_measure(page, image, masks) for image in images]
            scan = _finest(pictures, alone=len(images) == len(objects))
            if scan and max(scan.resolution) < _BACKGROUND_DPI and _has_type_on_top(objects):
                scan = None
            resolution = scan.resolution if scan else (_TYPESET_DPI, _TYPESET_DPI)
            grey = scan is not None and all(picture.grey for picture in pictures)
            pixels = render(page, resolution, grey)
    mode: Mode = "gray" if grey else "color"
    if grey and all(picture.bits == 1 for picture in pictures):
        mode = "lineart"
    return make_page(pixels, resolution, mode, 1 if mode == "lineart" else 8)


def text(path: Path, index: int) -> str:
    """The text that a page is set in, or that some OCR has laid over it."""
    with _open(path) as document, closing(document[index]) as page, closing(page.get_textpage()) as words:
        found: str = words.get_text_bounded()
    # pdfium writes these two for a hyphen at a line's end.
    return found.replace("\r\n", "\n").replace("\x02", "-\n").replace("\ufffe", "-\n")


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
            document.init_forms()
            if document.formenv:
                raw.FPDF_RemoveFormFieldHighlight(document.formenv)
            yield document


def _mask_sizes(path: Path, index: int) -> dict[_Size, _Size]:
    """The size in pixels of the finest mask for each size of image on a page. pdfium does not tell it.

    A copier's compact PDF has the text's colour in a coarse image, and its shapes in that image's mask.
    """
    import pikepdf

    sizes: dict[_Size, _Size] = {}
    with (
        suppress(pikepdf.PikepdfError, LookupError, AttributeError, TypeError),
        pikepdf.open(path) as document,
    ):
        holders: list[Any] = [document.pages[index].obj]
        visited = set()
        while holders:
            for _, item in holders.pop().get("/Resources", {}).get("/XObject", {}).items():
                if isinstance(item, pikepdf.Stream) and item.objgen not in visited:
                    visited.add(item.objgen)
                    holders.append(item)
                    if isinstance(mask := item.get("/SMask", item.get("/Mask")), pikepdf.Stream):
                        size = (int(item.Width), int(item.Height))
                        sizes[size] = max(sizes.get(size, size), (int(mask.Width), int(mask.Height)))
    return sizes


def _has_type_on_top(objects: list[pdfium.PdfObject]) -> bool:
    """Whether visible text lies above the page's pictures.

    Text that OCR added is invisible, or lies under the scan.
    """
    above = takewhile(lambda item: item.type != raw.FPDF_PAGEOBJ_IMAGE, reversed(objects))
    texts = [item for item in above if item.type == raw.FPDF_PAGEOBJ_TEXT]
    return any(raw.FPDFTextObj_GetTextRenderMode(text) != raw.FPDF_TEXTRENDERMODE_INVISIBLE for text in texts)


def _measure(page: pdfium.PdfPage, image: pdfium.PdfImage, masks: dict[_Size, _Size]) -> _Picture:
    size = image.get_px_size()
    check_size(*size)
    columns, rows = masks.get(size, size)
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
    share = width * height / math.prod(page.get_size())
    return _Picture(resolution, share, metadata.bits_per_pixel, grey, size in masks)


def _finest(pictures: list[_Picture], alone: bool) -> _Picture | None:
    """The picture that sets the resolution. A scan may come in strips or layers; a logo is no scan."""
    pictures = [picture for picture in pictures if min(picture.resolution) >= _COARSEST_SCAN_DPI]
    if not pictures or not (alone or sum(picture.share for picture in pictures) >= 0.5):
        return None
    largest = max(picture.share for picture in pictures)

    def is_layer(picture: _Picture) -> bool:
        """Whether a picture is part of the scan.

        Some copiers cut the text into small patches, each in one colour.
        """
        patch = (picture.bits == 1 or picture.masked) and max(picture.resolution) < _FINEST_LAYER_DPI
        return patch or picture.share >= largest / 4

    return max(filter(is_layer, pictures), key=lambda picture: max(picture.resolution))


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
    flags = raw.FPDF_ANNOT | (0 if grey else raw.FPDF_REVERSE_BYTE_ORDER)
    try:
        raw.FPDF_RenderPageBitmapWithMatrix(
            bitmap,
            page,
            raw.FS_MATRIX(across, 0, 0, down, inset, inset),
            raw.FS_RECTF(0, 0, width, height),
            flags,
        )
        if page.formenv:
            raw.FPDF_FFLDraw(page.formenv, bitmap, page, 0, 0, width, height, 0, flags)
    finally:
        raw.FPDFBitmap_Destroy(bitmap)
    return pixels
