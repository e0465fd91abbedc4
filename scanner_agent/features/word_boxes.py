"""A page's words with their places, in reading order, for text layers and ALTO."""

import math
from collections.abc import Callable

import cv2
import msgspec
import numpy as np

from scanner_agent.features import text
from scanner_agent.features.page import OcrOptions
from scanner_agent.imaging.geometry import Pixels, quantile, to_gray
from scanner_drivers.files import PageImage

_LEAST_DPI, _MOST_DPI = 200, 300
"""Tesseract misreads small print below the first, and gains nothing above the second."""
_MOST_PIXELS, _LONGEST_SIDE = 40_000_000, 32_000
"""An A2 sheet at 300 dpi fits. Tesseract's coordinates have 16 bits."""
_SECONDS = 180.0
"""A dense newspaper page takes about a minute."""
_SURE = 0.8
"""The confidence that a word needs outside the columns, where specks and pictures give false ones."""
_RULE_INCHES = 1.0, 0.3
"""The least length of a table's rule, across and down. A Hindi word hangs from a shorter line."""
_RULE_WIDTH = 0.03
"""In inches. What is thicker is the ground of a heading, or the stem of a large letter."""

Point = tuple[float, float]


class Word(msgspec.Struct, array_like=True):
    text: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in the image's pixels."""
    baseline: tuple[Point, Point]
    confidence: float


class TextLine(msgspec.Struct):
    height: float
    """From the ascenders to the descenders."""
    words: list[Word]


Paragraph = list[TextLine]


def read(image: PageImage, languages: tuple[str, ...], check: Callable[[], None]) -> list[Paragraph]:
    """Raises Unavailable if Tesseract is missing, or fails on the page."""
    gray = to_gray(image.pixels)
    dpi = image.dpi or max(gray.shape) / text.USUAL_INCHES
    scale = min(
        min(max(dpi, _LEAST_DPI), _MOST_DPI) / dpi,
        text.MAX_ENLARGEMENT,
        math.sqrt(_MOST_PIXELS / gray.size),
        _LONGEST_SIDE / max(gray.shape),
    )
    height, width = (max(1, round(side * scale)) for side in gray.shape)
    resized = cv2.resize(
        gray, (width, height), interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )
    gray, dpi = np.asarray(resized, np.uint8), max(70, round(dpi * scale))

    def recognise(*, columns: bool) -> list[Paragraph]:
        found = text.ask("words", gray, dpi, OcrOptions(languages, _SECONDS), columns, check=check)
        return msgspec.convert(found, list[Paragraph])

    paper = quantile(gray, 0.5)
    _erase_rules(gray, dpi, paper)
    paragraphs = recognise(columns=True)
    # The search for columns passes over what it takes for a picture, such as a letterhead or a stamp.
    for word in (word for lines in paragraphs for line in lines for word in line.words):
        left, top, right, bottom = word.box
        gray[max(int(top) - 1, 0) : int(bottom) + 1, max(int(left) - 1, 0) : int(right) + 1] = paper
    paragraphs += _sure(recognise(columns=False))

    for line in (line for lines in paragraphs for line in lines):
        line.height /= scale
        for word in line.words:
            left, top, right, bottom = word.box
            (x1, y1), (x2, y2) = word.baseline
            word.box = left / scale, top / scale, right / scale, bottom / scale
            word.baseline = (x1 / scale, y1 / scale), (x2 / scale, y2 / scale)
    return paragraphs


def _erase_rules(gray: Pixels, dpi: float, paper: int) -> None:
    """Tesseract misreads the words that stand close to them."""
    dark, width = (gray < 0.75 * paper).view(np.uint8), round(_RULE_WIDTH * dpi) | 1
    across, down = (round(inches * dpi) | 1 for inches in _RULE_INCHES)
    for along, athwart in ((1, across), (width, 1)), ((down, 1), (1, width)):
        long = cv2.morphologyEx(dark, cv2.MORPH_OPEN, np.ones(along, np.uint8))
        thin = cv2.morphologyEx(long, cv2.MORPH_TOPHAT, np.ones(athwart, np.uint8))
        gray[cv2.dilate(thin, np.ones((3, 3), np.uint8)) > 0] = paper


def _sure(paragraphs: list[Paragraph]) -> list[Paragraph]:
    lines = [line for lines in paragraphs for line in lines]
    for line in lines:
        line.words = [one for one in line.words if one.confidence > _SURE and len(one.text) > 1]
    return [[line] for line in lines if line.words]
