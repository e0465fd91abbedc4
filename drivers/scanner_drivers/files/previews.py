"""Tells a preview of a page from a small page, where the file does not say which it is."""

import numpy as np
from numpy.typing import NDArray

Size = tuple[int, int]

_LONGEST_SIDE = 512
"""The longest side of a preview. At this size an A4 page has 44 dpi, and cannot be read."""
_LEAST_REDUCTION = 3
_TOLERANCE = 12
"""How many grey levels a preview may differ from its page, after a slight blur.

JPEG's noise gives 7, and another letter on the same form 35.
"""


def has_size_of_preview(small: Size, large: Size) -> bool:
    """Whether it is much smaller, and has the same proportions but for rounding."""
    scale = max(small) / max(*large, 1)
    in_proportion = all(abs(side - scale * whole) <= 2 for side, whole in zip(small, large, strict=True))
    return max(small) <= _LONGEST_SIDE and scale <= 1 / _LEAST_REDUCTION and in_proportion


def is_preview(small: NDArray[np.uint8], large: NDArray[np.uint8]) -> bool:
    """Whether the small picture shows nothing but what the large one does."""
    import cv2
    from PIL import Image, ImageFilter

    def blurred(image: Image.Image) -> NDArray[np.int16]:
        return np.asarray(image.filter(ImageFilter.GaussianBlur(1.5)), np.int16)

    preview, page = Image.fromarray(small).convert("L"), Image.fromarray(large).convert("L")
    # Programs reduce a page in different ways, and those that skip pixels skip different ones.
    reduced = [page.resize(preview.size, way) for way in Image.Resampling]
    for way in (cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC):
        reduced.append(Image.fromarray(cv2.resize(np.asarray(page), preview.size, interpolation=way)))
    if np.isin(small, (0, 255)).all():  # the preview of a fax may be in black and white too
        dithers = (Image.Dither.NONE, Image.Dither.FLOYDSTEINBERG)
        reduced += [image.convert("1", dither=way).convert("L") for image in reduced for way in dithers]
    return any(np.abs(blurred(preview) - blurred(image)).max() <= _TOLERANCE for image in reduced)
