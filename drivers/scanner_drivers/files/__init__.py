"""Image files as upright pages. Decoders are imported when a file first needs them."""

from scanner_drivers.files.detection import (
    find_images,
    page_count,
    page_frames,
    read_frame,
    read_page,
    suffix_of,
)
from scanner_drivers.files.frames import image_of, write_tiff
from scanner_drivers.files.page import MAX_PIXELS, ImageError, PageImage, PageInfo

__all__ = [
    "MAX_PIXELS",
    "ImageError",
    "PageImage",
    "PageInfo",
    "find_images",
    "image_of",
    "page_count",
    "page_frames",
    "read_frame",
    "read_page",
    "suffix_of",
    "write_tiff",
]
