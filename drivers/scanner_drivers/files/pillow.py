"""Every format but TIFF and PDF, and the TIFF encodings that only libtiff knows, through Pillow."""

import ctypes
import io
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, UnidentifiedImageError, _imaging
from PIL.ExifTags import Base as Tag

from scanner_drivers.files import jpeg, png
from scanner_drivers.files.detection import suffix_of
from scanner_drivers.files.page import (
    ImageError,
    PageImage,
    Resolution,
    bands,
    check_size,
    likeliest,
    make_page,
    tagged_resolution,
)
from scanner_drivers.scanner import Mode

_FORMATS = ("JPEG", "PNG", "JPEG2000", "PPM", "GIF", "WEBP", "BMP", "AVIF")
_MENDERS = {".jpg": jpeg.mended, ".png": png.mended}
_MP_ENTRIES = 0xB002
"""The tag that lists the pictures of a JPEG."""
_LARGE_PIXELS = 20_000_000
"""The size from which a page is decoded directly, to avoid the second copy that Pillow makes."""

# Pillow's own limit is below an A0 map. Ours is checked before every decoding.
Image.MAX_IMAGE_PIXELS = None
# What matters of the libraries' complaints comes back as an ImageError.
warnings.filterwarnings("ignore", module=r"PIL\.")
for _library in ("PIL", "imagecodecs"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)
with suppress(OSError, AttributeError):
    ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def page_frames(path: Path) -> Sequence[int]:
    """The frames that are pages: all but the previews, depth maps and gain maps that follow a JPEG."""
    with _opened(path) as (image, _):
        return _frames(image)


def _frames(image: Any) -> Sequence[int]:
    if image.format != "MPO":
        return range(getattr(image, "n_frames", 1))
    kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[_MP_ENTRIES]]
    return [frame for frame, kind in enumerate(kinds) if frame == 0 or kind.startswith("Multi-Frame")]


def read_frame(path: Path, frame: int) -> PageImage | None:
    with _opened(path) as (image, data):
        if frame not in _frames(image):
            return None
        check_size(*image.size)
        image.seek(frame)
        check_size(*image.size)
        mode, depth = _stored_form(image)
        if image.format == "PPM":
            _refuse_further_pictures(image, path, depth)
        samples = None if frame else _decode_directly(image, path, data, depth)
        if samples is None:
            samples = samples_of(image)
        elif samples.dtype.itemsize == 2:
            depth = 16
        # A PNG's own method would decode the page again, to look for tags behind it.
        exif = Image.Image.getexif(image)
        resolution = _resolution(image, exif)
        image.close()
    if data and image.format in ("JPEG", "MPO") and frame == 0:
        jpeg.refuse_filling(data, samples)
    return make_page(samples, resolution, mode, depth, exif.get(Tag.Orientation, 1))


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ImageFile.ImageFile, bytes | None]]:
    """The image, and the file's bytes if they had to be mended for it."""
    suffix = suffix_of(path)
    data = _MENDERS[suffix](path.read_bytes()) if suffix in _MENDERS else None
    if suffix == ".heic":
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    try:
        source = path if data is None else io.BytesIO(data)
        image = Image.open(source, formats=["HEIF"] if suffix == ".heic" else _FORMATS)
    except UnidentifiedImageError as error:
        raise ImageError("The file is truncated or damaged (its header cannot be read).") from error
    with image:
        yield image, data


def _refuse_further_pictures(image: ImageFile.ImageFile, path: Path, depth: int) -> None:
    """Refuse a PNM file of several pictures, of which Pillow would read only the first."""
    row = (image.width * len(image.getbands()) * depth + 7) // 8
    with path.open("rb") as file:
        file.seek(image.tile[0].offset + row * image.height)
        if re.match(rb"\s*P[1-6]\s", file.read(16)):
            raise ImageError("The PNM file holds several pictures. Save them one to a file, or as TIFF.")


def _stored_form(image: ImageFile.ImageFile) -> tuple[Mode, int]:
    layout = image.tile[0].args if image.tile else None
    if image.mode == "1" or "P;1" in (layout if isinstance(layout, tuple) else [layout]):
        return "lineart", 1
    if image.format == "PPM" and isinstance(layout, tuple) and len(layout) == 2:
        deep = layout[1] > 255
    else:
        deep = image.mode.startswith("I") or (image.format == "PNG" and ";16" in str(layout))
    return "gray" if image.mode[0] in "LIF" else "color", 16 if deep else 8


def _resolution(image: Image.Image, exif: Image.Exif) -> Resolution | None:
    # Pillow makes up 72 dpi for a JPEG whose JFIF header gives none.
    made_up = image.format in ("JPEG", "MPO") and image.info.get("jfif_unit") not in (1, 2)
    header: Any = None if made_up or "dpi" not in image.info else tuple(map(float, image.info["dpi"]))
    tags = (exif.get(tag) for tag in (Tag.XResolution, Tag.YResolution, Tag.ResolutionUnit))
    return likeliest(header, tagged_resolution(*tags))


def _decode_directly(
    image: ImageFile.ImageFile, path: Path, data: bytes | None, depth: int
) -> NDArray[Any] | None:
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

    data = data or path.read_bytes()
    if image.format == "JPEG2000":
        return imagecodecs.jpeg2k_decode(data)
    if image.format == "PNG":
        return imagecodecs.png_decode(data)
    if image.format in ("JPEG", "MPO"):
        # libjpeg fills a truncated page with grey. Pillow objects, and needs little memory at an eighth.
        image.draft("L", (1, 1))
        image.load()
        return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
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
