"""The formats that hold one page, and the TIFF encodings that only libtiff knows, through Pillow."""

import ctypes
import logging
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError, _imaging
from PIL.ExifTags import Base as Tag

from scanner_drivers.images.page import (
    ImageError,
    PageImage,
    Resolution,
    bands,
    check_size,
    make_page,
    tagged_resolution,
)
from scanner_drivers.scanner import Mode

_FORMATS = ("JPEG", "PNG", "JPEG2000", "PPM", "GIF", "WEBP", "BMP")
_LARGE_PIXELS = 20_000_000

# Pillow's own limit is below an A0 map. Ours is checked before every decoding.
Image.MAX_IMAGE_PIXELS = None
# What matters of the libraries' complaints comes back as an ImageError.
warnings.filterwarnings("ignore", module=r"PIL\.")
for _library in ("PIL", "imagecodecs"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
with suppress(OSError, AttributeError):
    ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def page_count(path: Path) -> int:
    """Further frames in these formats are animation or previews, not pages."""
    with _open(path):
        return 1


def read_page(path: Path, index: int) -> PageImage | None:
    if index > 0:
        return None
    with _open(path) as image:
        check_size(*image.size)
        mode, depth = _stored_form(image)
        samples = _decode_directly(image, path, depth)
        if samples is None:
            samples = samples_of(image)
        elif samples.dtype.itemsize == 2:
            depth = 16
        # A PNG's own method would decode the page again, to look for tags behind it.
        exif = Image.Image.getexif(image)
        resolution = _resolution(image, exif)
        image.close()
    return make_page(samples, resolution, mode, depth, exif.get(Tag.Orientation, 1))


def _open(path: Path) -> ImageFile.ImageFile:
    try:
        return Image.open(path, formats=_FORMATS)
    except UnidentifiedImageError as error:
        raise ImageError("The file is truncated or damaged (its header cannot be read).") from error


def _stored_form(image: ImageFile.ImageFile) -> tuple[Mode, int]:
    if image.mode == "1":
        return "lineart", 1
    layout = image.tile[0].args if image.tile else None
    if image.format == "PPM" and isinstance(layout, tuple) and len(layout) == 2:
        deep = layout[1] > 255
    else:
        deep = image.mode.startswith("I") or (image.format == "PNG" and ";16" in str(layout))
    return "gray" if image.mode[0] in "LIF" else "color", 16 if deep else 8


def _resolution(image: Image.Image, exif: Image.Exif) -> Resolution | None:
    # Pillow makes up 72 dpi for a JPEG whose JFIF header gives none.
    made_up = image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2)
    if "dpi" in image.info and not made_up:
        across, down = image.info["dpi"]
        return float(across), float(down)
    return tagged_resolution(
        exif.get(Tag.XResolution), exif.get(Tag.YResolution), exif.get(Tag.ResolutionUnit)
    )


def _decode_directly(image: ImageFile.ImageFile, path: Path, depth: int) -> NDArray[Any] | None:
    """Decode the colour pages that Pillow would round, take minutes over, or hold twice at great size."""
    if image.mode != "RGB" or image.has_transparency_data:
        return None
    width, height = image.size
    if image.format == "PPM" and image.tile[0].args in ("RGB", ("RGB", 65535)):
        if image.tile[0].codec_name == "ppm_plain":
            return None
        dtype = ">u2" if depth == 16 else "u1"
        samples = np.fromfile(path, dtype, height * width * 3, offset=image.tile[0].offset)
        if samples.size < height * width * 3:
            raise ImageError("The file is truncated: the page's last lines are missing.")
        return samples.reshape(height, width, 3)
    if image.format != "JPEG2000" and width * height < _LARGE_PIXELS:
        return None

    import imagecodecs

    if image.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(path.read_bytes())
    if image.format == "PNG":
        return imagecodecs.png_decode(path.read_bytes())
    if image.format in ("JPEG", "MPO"):
        # libjpeg fills a truncated page with grey. Pillow objects, and needs little memory at an eighth.
        image.draft("L", (1, 1))
        image.load()
        return imagecodecs.jpeg8_decode(path.read_bytes(), outcolorspace="RGB")
    return None


def samples_of(image: Image.Image) -> NDArray[Any]:
    """Decode the current frame to what `make_page` takes."""
    image.load()
    if image.mode.startswith("I"):
        target, dtype = "I", "u2"
    else:
        target, dtype = "L" if image.mode[0] in "1LF" and image.mode != "LAB" else "RGB", "u1"
        target += "A" if image.has_transparency_data else ""
    width, height = image.size
    samples = np.empty((height, width) if len(target) == 1 else (height, width, len(target)), dtype)
    for rows in bands(height, width):
        samples[rows] = np.asarray(image.crop((0, rows.start, width, rows.stop)).convert(target))
    return samples
