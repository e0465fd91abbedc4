"""Pictures made from masters: upright, cropped to the sheet and straightened."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tifffile
from PIL import Image

from scanner_agent.domain.findings import Outline
from scanner_agent.export import cropping
from scanner_agent.export.folder import FileError
from scanner_agent.export.sources import Sources
from scanner_agent.export.task import Task
from scanner_agent.imaging.geometry import Pixels, Rectangle
from scanner_agent.imaging.sheet import to_leaf
from scanner_agent.wire.exports import Part
from scanner_drivers.files import ImageError, PageImage, isolated, read_frame, suffix_of

ASSUMED_DPI = 300
_JPEG_SIDE = 65_500
_GREYS = np.array([1]), np.array([254])


class CroppedPicture(NamedTuple):
    image: PageImage
    profile: bytes | None
    """The master's ICC profile, if it suits the pixels."""
    area: Rectangle
    """The part of the master that it shows, before it was turned."""


def render(task: Task) -> Iterator[bytes]:
    """Write an access copy."""
    image, profile, _ = load(task.sources, task.planned.contents.parts[0])
    yield jpeg(reduced(image, task.target.max_dpi), task.target.quality_for("tiff"), profile)


def turned(pixels: Pixels, clockwise: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels, -clockwise // 90))


def decode(sources: Sources, part: Part, path: Path) -> PageImage:
    """The master as it lies in the local copy of its file. A file from outside is decoded in a child."""
    capture = sources.capture(part)
    read = isolated.read_frame if capture.source == "folder" else read_frame
    try:
        return replace(read(path, capture.frame), dpi=capture.dpi)
    except ImageError as error:
        raise FileError(f"{sources.name(part)} cannot be read ({error}); replace or discard it") from None


def load(sources: Sources, part: Part) -> CroppedPicture:
    """Decode a master, crop it to the sheet and turn it upright.

    It is cropped before it is turned, since a feeder's window is longer at its far end.
    """
    capture = sources.capture(part)
    with sources.file(part) as path:
        image, profile = decode(sources, part, path), _profile(path, capture.frame)
    if image.pixels.ndim == 2 and not cv2.countNonZero(cv2.inRange(image.pixels, *_GREYS)):
        image = replace(image, mode="lineart")  # a black and white page in a file that could hold greys
    fed = capture.source in ("feeder", "duplex")
    if part.leaf:
        height, width = image.pixels.shape[:2]
        area: Rectangle = to_leaf(Outline(*part.leaf), Rectangle(width / 2, height / 2, width, height))
    else:
        area = cropping.sheet_area(image.pixels, image.dpi or ASSUMED_DPI, fed=fed)
    pixels = turned(cropping.cut(image.pixels, area), part.rotation)
    suits = profile and profile[16:20] == (b"RGB " if pixels.ndim == 3 else b"GRAY")
    return CroppedPicture(replace(image, pixels=pixels), profile if suits else None, area)


def _profile(path: Path, frame: int) -> bytes | None:
    """A master's ICC profile, from the file's header.

    A file that Pillow finds fault with has none to trust.
    """
    try:
        if suffix_of(path) == ".tif":
            with tifffile.TiffFile(path) as tiff:
                return tiff.pages[frame].aspage().iccprofile
        with Image.open(path, formats=["JPEG", "PNG", "WEBP"]) as image:
            profile: bytes | None = image.info.get("icc_profile")
    except (Image.DecompressionBombError, OSError):
        return None
    return profile


def reduction(image: PageImage, max_dpi: int) -> tuple[float, tuple[int, int]]:
    """The scale at which a picture is delivered, and its width and height then."""
    height, width = image.pixels.shape[:2]
    scale = min(max_dpi / (image.dpi or max_dpi), _JPEG_SIDE / max(height, width), 1)
    return scale, (max(1, round(width * scale)), max(1, round(height * scale)))


def reduced(image: PageImage, max_dpi: int) -> PageImage:
    scale, size = reduction(image, max_dpi)
    if scale == 1:
        return image
    pixels = np.asarray(cv2.resize(image.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    return replace(image, pixels=pixels, dpi=image.dpi and image.dpi * scale)


def jpeg(image: PageImage, quality: int, profile: bytes | None = None) -> bytes:
    file, resolution = io.BytesIO(), {"dpi": (image.dpi, image.dpi)} if image.dpi else {}
    picture = Image.fromarray(image.pixels)
    picture.save(file, "JPEG", quality=quality, progressive=True, icc_profile=profile, **resolution)
    return file.getvalue()
