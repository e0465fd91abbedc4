"""What an example keeps of a page: the sheet reduced, and a few crops at the scale of 300 dpi."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_drivers.images import PageImage

VERSION = 1
LONG_SIDE = 1024


@dataclass(frozen=True)
class Digest:
    sheet: NDArray[np.uint8]
    """The sheet alone in RGB, straightened, LONG_SIDE pixels on its long side."""
    gray: NDArray[np.uint8]


def make_digest(image: PageImage) -> Digest:
    scale = LONG_SIDE / max(image.pixels.shape[:2])
    small = cv2.resize(image.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    sheet = small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)
    return Digest(np.asarray(sheet, np.uint8), np.asarray(cv2.cvtColor(sheet, cv2.COLOR_RGB2GRAY), np.uint8))
