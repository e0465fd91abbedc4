"""TIFF files. tifffile decodes straight into an array and keeps 16 bits; Pillow takes the rest."""

import logging
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from scanner_drivers.images.page import (
    ImageError,
    PageImage,
    Resolution,
    check_size,
    make_page,
    tagged_resolution,
)
from scanner_drivers.scanner import Mode

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_READ_BYTES = 1 << 22

# What matters of its complaints comes back as an ImageError.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def page_count(path: Path) -> int:
    with _open(path) as tiff:
        return sum(1 for _ in _pages(tiff))


def read_page(path: Path, index: int) -> PageImage | None:
    with _open(path) as tiff:
        for page in islice(_pages(tiff), index, None):
            if page is None or not _is_whole(page, tiff.filehandle.size):
                raise ImageError(f"The file is truncated: it breaks off at page {index + 1}.")
            return _read(path, page)
    return None


def _open(path: Path) -> TiffFile:
    return TiffFile(path, is_ome=False, is_lsm=False, is_ndpi=False, is_scanimage=False)


def _pages(tiff: TiffFile) -> Iterator[TiffPage | None]:
    """The pages, less thumbnails and masks, and then None if the file breaks off before the next."""
    visited: set[int] = set()
    while True:
        try:
            page = tiff.pages.get(len(visited)).aspage()
        except Exception:  # a directory that was promised and is not there, or not all there
            yield None
            return
        if page.offset in visited:
            return
        visited.add(page.offset)
        following = _next_offset(tiff, page)
        if following is None:
            yield None
            return
        only_one = len(visited) == 1 and following == 0
        if only_one or not (page.is_reduced or page.is_mask):
            yield page
        if following == 0:
            return


def _next_offset(tiff: TiffFile, page: TiffPage) -> int | None:
    """tifffile takes a broken chain of pages for a finished one, so the link is read here."""
    form, file = tiff.tiff, tiff.filehandle
    try:
        file.seek(page.offset)
        (tags,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
        file.seek(page.offset + form.tagnosize + tags * form.tagsize)
        return int(struct.unpack(form.offsetformat, file.read(form.offsetsize))[0])
    except struct.error:
        return None


def _is_whole(page: TiffPage, file_size: int) -> bool:
    """Decoders fill in for strips that are missing or not written yet."""
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    return bool(strips) and all(offset > 0 and 0 < size <= file_size - offset for offset, size in strips)


def _read(path: Path, page: TiffPage) -> PageImage:
    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    mode: Mode = "color" if page.photometric not in _GREY else "gray"
    if page.bitspersample == 1:
        mode = "lineart"
    depth = 1 if mode == "lineart" else 16 if np.max(page.bitspersample) > 8 else 8
    resolution, orientation = _resolution(page), page.tags.valueof("Orientation", 1)
    if _is_plain(page):
        return make_page(_samples(page), resolution, mode, depth, orientation)
    if resolution and orientation in (5, 6, 7, 8):
        resolution = resolution[::-1]  # Pillow turns a TIFF upright as it decodes it
    return make_page(_samples_by_pillow(path, page), resolution, mode, depth)


def _resolution(page: TiffPage) -> Resolution | None:
    def fraction(name: str) -> float | None:
        value = page.tags.valueof(name)
        if isinstance(value, tuple):
            return value[0] / value[1] if value[1] else None
        return value  # type: ignore[no-any-return]

    return tagged_resolution(
        fraction("XResolution"), fraction("YResolution"), page.tags.valueof("ResolutionUnit")
    )


def _is_plain(page: TiffPage) -> bool:
    colours = 1 if page.photometric in _GREY else 3
    return (
        (page.photometric in _GREY or page.photometric == PHOTOMETRIC.RGB)
        and page.dtype is not None
        and (page.dtype.kind, page.bitspersample) in (("u", 8), ("u", 16), ("f", 32))
        and page.samplesperpixel - colours in (0, 1)
        and page.imagedepth == 1
        and page.compression != COMPRESSION.OJPEG
        and EXTRASAMPLE.ASSOCALPHA not in page.extrasamples
    )


def _samples(page: TiffPage) -> NDArray[Any]:
    samples = page.asarray(squeeze=False, maxworkers=1, buffersize=_READ_BYTES)
    planes, _, _, _, interleaved = samples.shape
    samples = np.moveaxis(samples[:, 0, :, :, 0], 0, 2) if planes > interleaved else samples[0, 0]
    if samples.dtype.kind == "f":
        white = 1 if np.nanmax(samples) < 2 else 255
        samples = np.rint(np.nan_to_num(samples).clip(0, white) * (255 / white)).astype(np.uint8)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        np.invert(samples[:, :, 0], out=samples[:, :, 0])
    if EXTRASAMPLE.UNSPECIFIED in page.extrasamples:  # a film scanner's infrared, say: it is no alpha
        samples = samples[:, :, :-1]
    return samples[:, :, 0] if samples.shape[2] == 1 else samples


def _samples_by_pillow(path: Path, page: TiffPage) -> NDArray[Any]:
    from PIL import Image, UnidentifiedImageError

    from scanner_drivers.images.pillow import samples_of

    try:
        # Given a name, Pillow maps a plain file into memory, and then gets a turned page wrong.
        with path.open("rb") as file, Image.open(file, formats=["TIFF"]) as image:
            image.seek(page.index)
            check_size(*image.size)
            return samples_of(image)
    except UnidentifiedImageError as error:
        raise ImageError("The TIFF is damaged, or stores its pixels in a form that is not read.") from error
