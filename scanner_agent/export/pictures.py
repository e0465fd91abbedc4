"""Pictures made from masters: upright, reduced, and for access copies cropped and straightened."""

import io
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tifffile
from PIL import Image

from scanner_agent.export.folder import FileError
from scanner_agent.export.sources import Sources
from scanner_agent.features.digest import make_digest
from scanner_agent.features.geometry import Pixels, Pyramid, Rectangle
from scanner_agent.features.sheet import find_sheet
from scanner_agent.wire.exports import Part
from scanner_drivers.images import ImageError, PageImage, read_page, suffix_of

_LEAST_SKEW = 0.1
_RIM = 0.008
"""A sheet is found on a small image, and its rectangle takes in about this much bed, of its long side."""
_JPEG_SIDE = 65_500


class Picture(NamedTuple):
    image: PageImage
    profile: bytes | None
    """The master's ICC profile, if it suits the pixels."""


def load(sources: Sources, part: Part) -> Picture:
    capture, path = sources.capture(part), sources.file(part)
    try:
        image = read_page(path, capture.frame)
    except ImageError as error:
        raise FileError(f"page {part.page} cannot be read ({error}); replace or discard it") from None
    pixels = np.ascontiguousarray(np.rot90(image.pixels, -part.rotation // 90))
    profile = _profile(path, capture.frame)
    suits = profile and profile[16:20] == (b"RGB " if pixels.ndim == 3 else b"GRAY")
    return Picture(replace(image, pixels=pixels, dpi=capture.dpi), profile if suits else None)


def _profile(path: Path, frame: int) -> bytes | None:
    suffix = suffix_of(path)
    if suffix == ".tif":
        with tifffile.TiffFile(path) as tiff:
            return tiff.pages[frame].aspage().iccprofile
    if suffix not in (".jpg", ".png", ".webp"):
        return None
    try:
        with Image.open(path) as image:
            profile: bytes | None = image.info.get("icc_profile")
    except Image.DecompressionBombError:
        return None
    return profile


def reduced(image: PageImage, max_dpi: int) -> PageImage:
    height, width = image.pixels.shape[:2]
    scale = min(max_dpi / (image.dpi or max_dpi), _JPEG_SIDE / max(height, width))
    if scale >= 1:
        return image
    size = max(1, round(width * scale)), max(1, round(height * scale))
    pixels = np.asarray(cv2.resize(image.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    return replace(image, pixels=pixels, dpi=image.dpi and image.dpi * scale)


def jpeg(image: PageImage, quality: int, profile: bytes | None = None) -> bytes:
    file, resolution = io.BytesIO(), {"dpi": (image.dpi, image.dpi)} if image.dpi else {}
    picture = Image.fromarray(image.pixels)
    picture.save(file, "JPEG", quality=quality, optimize=True, icc_profile=profile, **resolution)
    return file.getvalue()


def access_copy(picture: Picture, quality: int, max_dpi: int) -> bytes:
    """The sheet is cut out along its own edges first, since its lines may run askew on it."""
    image = reduced(picture.image, max_dpi)
    pixels, skew = image.pixels, make_digest(image).skew
    if sheet := find_sheet(Pyramid(pixels)):
        rim = _RIM * sheet.long_side
        pixels = _cut(pixels, replace(sheet, width=sheet.width - rim, height=sheet.height - rim))
        skew -= sheet.angle
    if abs(skew) >= _LEAST_SKEW:
        height, width = pixels.shape[:2]
        # Large enough for the corners: what is written there must not be lost.
        span = np.ptp(Rectangle(0, 0, width, height, skew).corners(), axis=0)
        pixels = _cut(pixels, Rectangle(width / 2, height / 2, span[0], span[1], skew))
    return jpeg(replace(image, pixels=pixels), quality, picture.profile)


def _cut(pixels: Pixels, area: Rectangle) -> Pixels:
    """A turned rectangle, made upright. Beyond the image it has the paper's colour."""
    size = max(1, round(area.width)), max(1, round(area.height))
    origin, right, down = area.locate((np.array([[0, 0], [1, 0], [0, 1]]) + 0.5) / size) - 0.5
    paper = np.atleast_1d(np.quantile(pixels[::16, ::16], 0.75, axis=(0, 1))).tolist()
    matrix = np.column_stack([right - origin, down - origin, origin])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(pixels, matrix, size, flags=flags, borderValue=paper), np.uint8)
