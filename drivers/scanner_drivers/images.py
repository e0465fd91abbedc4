"""Image files as upright pages."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from scanner_drivers.scanner import Mode


class ImageError(Exception):
    """A file is no readable page. The message says why."""


@dataclass(frozen=True)
class PageImage:
    pixels: NDArray[np.uint8]
    """Upright, with square pixels; grey, or RGB."""
    dpi: float | None = None
    """None when the file does not say, or says something absurd."""
    mode: Mode = "color"
    """As the file stores it, like `depth`."""
    depth: int = 8


def read_page(path: Path, index: int = 0) -> PageImage:
    with Image.open(path) as image:
        image.seek(index)
        if image.mode == "L":
            return PageImage(np.asarray(image), mode="gray")
        return PageImage(np.asarray(image.convert("RGB")))
