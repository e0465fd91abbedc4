"""Reading a whole page: it is straightened and cleaned, and its words get their places in the capture."""

import math
from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from scanner_agent.domain.reading import Paragraph, Reading, TextLine, Word
from scanner_agent.imaging.geometry import Pixels, Points, Rectangle, axes, quantile, to_gray
from scanner_agent.imaging.ocr import cleaning
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_agent.imaging.ocr.languages import missing_language
from scanner_agent.imaging.ocr.passes import read_words
from scanner_drivers.files import PageImage

USUAL_INCHES = 11
"""The long side of a page whose file gives no resolution, or a camera's nominal 72 dpi."""
_LONGEST_INCHES = 40
"""At a resolution of under 100 dpi, a page that seems longer than this has such a nominal one."""
_LEAST_DPI, _MOST_DPI = 200, 300
"""Tesseract misreads small print below the first, and gains nothing above the second."""
_MOST_ENLARGEMENT = 3
_MOST_PIXELS, _LONGEST_SIDE = 40_000_000, 30_000
"""An A2 sheet at 300 dpi fits. Tesseract's coordinates have 16 bits."""
_LEAST_SKEW = 0.2
"""In degrees. Less is not worth the blur of turning the picture."""


def read_page(image: PageImage, options: OcrOptions, skew: float = 0.0) -> Reading:
    """Read an upright page whose lines are turned by `skew`. Raises Unavailable if Tesseract fails."""
    height, width = image.pixels.shape[:2]
    skew = skew if abs(skew) >= _LEAST_SKEW else 0.0
    across, down = (np.abs(axes(skew)) @ (width, height)).tolist()
    area = Rectangle(width / 2, height / 2, across, down, skew)
    scale, dpi = working_scale(area, image.dpi)
    gray = cleaning.clean(_straightened(to_gray(image.pixels), area, scale), dpi)
    paragraphs = read_words(gray, dpi, options)
    return Reading(
        paragraphs=moved(paragraphs, lambda point: area.locate(point / gray.shape[::-1]), 1 / scale),
        width=width,
        height=height,
        skew=skew,
        languages=options.languages,
        missing_language=missing_language(paragraphs, gray, dpi, options),
    )


def working_scale(area: Rectangle, dpi: float | None) -> tuple[float, int]:
    """By how much a picture is enlarged for Tesseract, and its resolution then."""
    if not dpi or (dpi < 100 and area.long_side / dpi > _LONGEST_INCHES):
        dpi = area.long_side / USUAL_INCHES
    scale = min(
        min(max(dpi, _LEAST_DPI), _MOST_DPI) / dpi,
        _MOST_ENLARGEMENT,
        math.sqrt(_MOST_PIXELS / (area.width * area.height)),
        _LONGEST_SIDE / area.long_side,
    )
    return scale, max(70, round(dpi * scale))


def _straightened(gray: Pixels, area: Rectangle, scale: float) -> Pixels:
    """The area, level and at this scale."""
    height, width = (max(1, round(side * scale)) for side in gray.shape)
    resized = cv2.resize(
        gray, (width, height), interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )
    if area.angle:
        size = max(1, round(area.width * scale)), max(1, round(area.height * scale))
        matrix = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), -area.angle, 1), np.float64)
        matrix[:, 2] += np.subtract(size, (width, height)) / 2
        paper = quantile(gray[::8, ::8], 0.5)
        resized = cv2.warpAffine(resized, matrix, size, flags=cv2.INTER_CUBIC, borderValue=[paper])
    return np.asarray(resized, np.uint8)


def moved(paragraphs: list[Paragraph], locate: Callable[[Points], Points], scale: float) -> list[Paragraph]:
    """The words in another picture, where `locate` says that their centres lie. Their boxes stay level."""

    def move(word: Word) -> Word:
        left, top, right, bottom = word.box
        x, y = locate(np.array([left + right, top + bottom]) / 2).tolist()
        across, down = scale * (right - left) / 2, scale * (bottom - top) / 2
        box = round(x - across, 1), round(y - down, 1), round(x + across, 1), round(y + down, 1)
        baseline = y + scale * (word.baseline - (top + bottom) / 2)
        return Word(word.text, box, round(baseline, 1), word.confidence)

    return [
        [
            TextLine(round(scale * line.height, 1), list(map(move, line.words)), line.direction)
            for line in lines
        ]
        for lines in paragraphs
    ]


def words_within(reading: Reading, area: Rectangle) -> list[Paragraph]:
    """The words in an area of the capture as it lies, once that is cut out and turned upright."""
    upright, whole = upright_area(area, reading.rotation), frame(reading)
    size = upright.width, upright.height
    return moved(
        reading.paragraphs,
        lambda point: upright.shares(whole.locate(point / (whole.width, whole.height))) * size,
        1,
    )


def upright_area(area: Rectangle, rotation: int) -> Rectangle:
    """An area of a capture as it lies, with its sides named as they are once it is turned upright."""
    width, height = (area.height, area.width) if rotation % 180 else (area.width, area.height)
    return replace(area, width=width, height=height, angle=area.angle + rotation)


def frame(reading: Reading) -> Rectangle:
    """The upright picture that a reading's places refer to, within the capture as it lies."""
    x, y = (reading.height, reading.width) if reading.rotation % 180 else (reading.width, reading.height)
    return Rectangle(x / 2, y / 2, reading.width, reading.height, reading.rotation)
