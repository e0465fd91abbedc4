"""Finding all the words in a cleaned picture.

Tesseract's search for columns gives the order of reading, but it cuts a column of amounts at their decimal
points, and passes over what it takes for a picture. Only those parts of a page are read a second time.
"""

import re
from collections.abc import Iterable

import cv2
import numpy as np

from scanner_agent.domain.reading import Paragraph, TextLine, Word
from scanner_agent.imaging.geometry import Pixels
from scanner_agent.imaging.ocr.engine import Layout, OcrOptions, recognise

_CUT_ROWS, _CUT_LETTERS = 3, 4
"""A column counts as cut if it has so many lines of at most so many letters."""
_SURE = 0.8
"""The confidence that a word needs outside the columns, where specks and pictures give false ones."""
_INK = 200
"""The grey level under which a pixel of the cleaned picture counts as a mark."""
_LETTER_INCHES = 0.04
"""The height of the smallest letter."""


def read_words(gray: Pixels, dpi: int, options: OcrOptions) -> list[Paragraph]:
    paragraphs = _mend_cut_columns(_read_inked(gray, dpi, options, Layout.COLUMNS), gray, dpi, options)
    if _is_korean(paragraphs):  # the search for columns takes the parts of its syllables for lines
        as_block = _read_inked(gray, dpi, options, Layout.BLOCK)
        paragraphs = max(paragraphs, as_block, key=lambda one: _worth(_words(one)))
    return paragraphs + _read_the_rest(paragraphs, gray, dpi, options)


def _read_inked(gray: Pixels, dpi: int, options: OcrOptions, layout: Layout) -> list[Paragraph]:
    """Read the picture without its empty margins, which would cost Tesseract as much as any other pixels."""
    left, top, width, height = cv2.boundingRect((gray < _INK).view(np.uint8))
    x, y, margin = max(left - dpi // 8, 0), max(top - dpi // 8, 0), dpi // 8
    paragraphs = recognise(gray[y : top + height + margin, x : left + width + margin], dpi, options, layout)
    for word in _words(paragraphs):
        word.box = word.box[0] + x, word.box[1] + y, word.box[2] + x, word.box[3] + y
        word.baseline += y
    return paragraphs


def _words(paragraphs: Iterable[Paragraph]) -> list[Word]:
    return [word for lines in paragraphs for line in lines for word in line.words]


def _is_korean(paragraphs: list[Paragraph]) -> bool:
    text = "".join(word.text for word in _words(paragraphs))
    return 3 * len(re.findall("[\uac00-\ud7af]", text)) > len(text)


def _row(word: Word) -> float:
    return (word.box[1] + word.box[3]) / 2


def _mend_cut_columns(
    paragraphs: list[Paragraph], gray: Pixels, dpi: int, options: OcrOptions
) -> list[Paragraph]:
    """Read the rows of a column that was cut again, each from one side of the page to the other."""
    cut = _cut_off_cents([line for lines in paragraphs for line in lines], gray)
    if not cut:
        return paragraphs
    top = _gap_near(gray, min(word.box[1] for word in cut), -1)
    bottom = _gap_near(gray, max(word.box[3] for word in cut), 1)
    band = np.full_like(gray, 255)
    band[top:bottom] = gray[top:bottom]
    rows = _read_inked(band, dpi, options, Layout.BLOCK)
    if _worth(_words(rows)) < _worth(word for word in _words(paragraphs) if top <= _row(word) < bottom):
        return paragraphs
    return [*_between(paragraphs, -np.inf, top), *rows, *_between(paragraphs, bottom, np.inf)]


def _cut_off_cents(lines: list[TextLine], gray: Pixels) -> list[Word]:
    """The short lines, mostly of figures, that stand under one another and each just after some ink."""

    def follows_ink(word: Word) -> bool:
        left, top, _, bottom = map(int, word.box)
        before = gray[top:bottom, max(left - (bottom - top), 0) : max(left - 2, 0)]
        return bool((before < 128).any())

    short = [
        line.words[-1]
        for line in lines
        if len(line.text) <= _CUT_LETTERS and any(map(follows_ink, line.words))
    ]
    figures = [word.box[2] for word in short if re.search(r"\d\d$", word.text)]
    return [
        word
        for word in short
        if sum(abs(right - word.box[2]) < (word.box[3] - word.box[1]) / 2 for right in figures) >= _CUT_ROWS
    ]


def _gap_near(gray: Pixels, row: float, step: int) -> int:
    """The emptiest row a little above or below this one."""
    rows = np.clip(int(row) + step * np.arange(1, 12), 0, len(gray) - 1)
    return int(rows[gray[rows].sum(axis=1).argmax()])


def _worth(words: Iterable[Word]) -> float:
    """About how many letters were read rightly."""
    return sum(len(word.text) * word.confidence for word in words)


def _between(paragraphs: list[Paragraph], top: float, bottom: float) -> list[Paragraph]:
    kept = ([line for line in lines if top <= _row(line.words[0]) < bottom] for lines in paragraphs)
    return [lines for lines in kept if lines]


def _read_the_rest(
    paragraphs: list[Paragraph], gray: Pixels, dpi: int, options: OcrOptions
) -> list[Paragraph]:
    """The sure words among the marks that no word covers yet, as in a letterhead or a stamp."""
    rest = gray.copy()
    for word in _words(paragraphs):
        left, top, right, bottom = map(int, word.box)
        rest[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2] = 255
    outlines = cv2.findContours((rest < _INK).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = list(map(cv2.boundingRect, outlines))
    letters = np.array(
        [(x, y, x + w, y + h) for x, y, w, h in boxes if h >= _LETTER_INCHES * dpi and 6 * w > h]
    )
    if not len(letters):
        return []
    (left, top), (right, bottom) = (
        np.maximum(letters[:, :2].min(0) - dpi // 10, 0),
        letters[:, 2:].max(0) + dpi // 10,
    )
    rest[:top] = rest[bottom:] = rest[:, :left] = rest[:, right:] = 255  # only specks lie there
    lines = [line for lines in _read_inked(rest, dpi, options, Layout.SCATTERED) for line in lines]
    for line in lines:
        line.words = [
            word
            for word in line.words
            if word.confidence > _SURE and (len(word.text) > 1 or word.text.isdigit())
        ]
    return [[line] for line in lines if line.words]
