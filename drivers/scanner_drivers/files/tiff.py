"""TIFF files. tifffile decodes straight into an array and keeps 16 bits; Pillow takes the rest."""

import logging
import struct
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile, TiffPage

from scanner_drivers.files import previews
from scanner_drivers.files.page import (
    ImageError,
    PageImage,
    Resolution,
    check_size,
    make_page,
    tagged_resolution,
)
from scanner_drivers.scanner import Mode

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_LIBTIFF_COMPRESSIONS = (2, 3, 4, 6, 32771, 32809)
"""The kinds of fax, old-style JPEG and ThunderScan, which are left to Pillow."""
_READ_BYTES = 1 << 22
_UNWRITTEN = bytes(32)
"""A copy that reserved its size has zeros where a directory is still to come. An empty one is shorter."""

# What matters of tifffile's complaints comes back as an ImageError.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def page_frames(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return _page_frames(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=16)
def _page_frames(path: Path, _state: tuple[int, ...]) -> tuple[int, ...]:
    """The frames that are pages.

    It is cached while the file is unchanged, since it may decode every frame.
    """
    with open_tiff(path) as tiff:
        frames = [page if page and _is_whole(page, tiff.filehandle.size) else None for page in _frames(tiff)]
        return tuple(
            index
            for index, page in enumerate(frames)
            if not any(_is_preview(path, page, other) for other in frames[max(index - 1, 0) : index + 2])
        )


def read_frame(path: Path, frame: int) -> PageImage | None:
    with open_tiff(path) as tiff:
        pages = pages_at(tiff, [frame])
        return _read(path, pages[0]) if pages else None


def pages_at(tiff: TiffFile, frames: Sequence[int]) -> list[TiffPage]:
    """The pages in these frames, as far as the file has them."""
    found, pages = list(islice(_frames(tiff), max(frames) + 1)), []
    for frame in (one for one in frames if one < len(found)):
        if (page := found[frame]) is None or not _is_whole(page, tiff.filehandle.size):
            raise ImageError(f"The file is truncated: it breaks off at page {frame + 1}.")
        pages.append(page)
    return pages


def _is_preview(path: Path, small: TiffPage | None, large: TiffPage | None) -> bool:
    if small is None or large is None or small is large:
        return False
    if not previews.has_size_of_preview(*((page.imagewidth, page.imagelength) for page in (small, large))):
        return False
    try:
        return previews.is_preview(_read(path, small).pixels, _read(path, large).pixels)
    except Exception:  # the page fails by name when it is read, and the others do not
        return False


def open_tiff(path: Path) -> TiffFile:
    return TiffFile(path, is_ome=False, is_lsm=False, is_ndpi=False, is_scanimage=False)


def _frames(tiff: TiffFile) -> Iterator[TiffPage | None]:
    """The pictures, less those marked as thumbnails or masks, and then None if the file breaks off."""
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
        has_picture = "ImageWidth" in page.tags or page.dataoffsets
        if has_picture and (only_one or not (page.is_reduced or page.is_mask)):
            yield page
        if following == 0:
            return


def _next_offset(tiff: TiffFile, page: TiffPage) -> int | None:
    """The offset of the next directory, or None if that link is broken. tifffile takes a broken chain for a
    finished one.
    """
    form, file = tiff.tiff, tiff.filehandle
    try:
        file.seek(page.offset)
        if file.read(len(_UNWRITTEN)) == _UNWRITTEN:
            return None
        file.seek(page.offset)
        (tags,) = struct.unpack(form.tagnoformat, file.read(form.tagnosize))
        file.seek(page.offset + form.tagnosize + tags * form.tagsize)
        return int(struct.unpack(form.offsetformat, file.read(form.offsetsize))[0])
    except struct.error:
        return None


def _is_whole(page: TiffPage, file_size: int) -> bool:
    """Whether all of a page's strips are in the file.

    Decoders would fill in for any that are missing or unwritten.
    """
    strips = list(zip(page.dataoffsets, page.databytecounts, strict=False))
    return bool(strips) and all(offset > 0 and 0 < size <= file_size - offset for offset, size in strips)


def _read(path: Path, page: TiffPage) -> PageImage:
    check_size(page.imagewidth, page.imagelength)
    if page.is_tiled:
        check_size(page.tilewidth, page.tilelength)
    if page.compression not in _LIBTIFF_COMPRESSIONS and page.compression not in TIFF.DECOMPRESSORS:
        name = getattr(page.compression, "name", page.compression)
        raise ImageError(f"The TIFF has the compression {name}, which is not read. Save it with another.")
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

    from scanner_drivers.files.pillow import samples_of

    try:
        # Given a name, Pillow maps a plain file into memory, and then gets a turned page wrong.
        with path.open("rb") as file, Image.open(file, formats=["TIFF"]) as image:
            image.seek(page.index)
            check_size(*image.size)
            return samples_of(image)
    except UnidentifiedImageError as error:
        raise ImageError("The TIFF is damaged, or stores its pixels in a form that is not read.") from error
