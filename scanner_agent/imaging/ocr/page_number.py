"""Reading a page's printed number cheaply: only the short groups of marks at its head and foot go to OCR."""

import re
import string
import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from scanner_agent.domain import page_labels
from scanner_agent.domain.page_labels import Printed
from scanner_agent.domain.reading import Word
from scanner_agent.imaging.geometry import Pixels, Pyramid, Rectangle, label_type, quantile
from scanner_agent.imaging.ocr import engine

_SIDE = 1400
"""The long side, in pixels, at which the marks are looked for."""
_LETTER_HEIGHTS = 5, 50
_SMALL_LETTER = 13
"""Beside large print, handwriting or music, a number may be no higher than letters of this height."""
_WORD_GAP, _PHRASE_GAP, _SHORT = 0.55, 1.6, 8
"""In letter heights: the gaps that part words and phrases, and the width of the longest number."""
_MOST_GROUPS = 4
"""At the head, and again at the foot."""
_TEXT_LINES = 8
_READ_HEIGHT = 28
"""The height in pixels at which a group is given to Tesseract."""
_WIDEST_FIGURES = 6 * _READ_HEIGHT
_PLAIN, _FORCED = 0.8, 0.4
"""The confidence that needs no second reading, and that of a number which only the second one finds."""
_LOOKALIKES = str.maketrans("IilrJjtTOoSsZzgqB", "11111111005522998")
"""What Tesseract makes of old-style figures."""
_GUESSED = 0.6
"""The share of its confidence that a number keeps if it was read as something that only looks like it."""


class _Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def middle(self) -> float:
        return self.top + self.height / 2


def read_page_number(pyramid: Pyramid, leaf: Rectangle, options: engine.OcrOptions) -> Printed:
    """What may be the number of an upright leaf. Raises Unavailable if Tesseract is missing or fails."""
    engine.require(options)
    gray = pyramid.cut(leaf, _SIDE)
    letters, size = _letters(gray)
    phrases = _groups(letters, size, _PHRASE_GAP)
    lines = [one for one in phrases if one.width > _SHORT * size]
    found = Printed(is_text=len(lines) >= _TEXT_LINES)
    for box in _candidates(letters, size, phrases, lines):
        picture = _cut(pyramid, leaf, box, leaf.long_side / _SIDE)
        readings = (_read(one, options) for one in (picture, *_within_brackets(picture)))
        for label, confidence in chain.from_iterable(readings):
            if confidence >= found.numbers.get(label, 0):
                found.numbers[label] = round(confidence, 2)
                found.rows[label] = round(box.middle / len(gray), 3)
    return found


def _letters(gray: Pixels) -> tuple[Pixels, float]:
    """A picture with a filled box for each mark of a letter's size, and the usual height of those."""
    paper = cv2.blur(gray, (41, 41))
    ink = cv2.compare(gray, cv2.convertScaleAbs(paper, alpha=0.82), cv2.CMP_LT)
    left, top, width, height, area = cv2.connectedComponentsWithStats(ink, ltype=label_type(ink))[2][1:].T
    least, most = _LETTER_HEIGHTS
    is_inside = (left > 0) & (top > 0) & (left + width < gray.shape[1]) & (top + height < gray.shape[0])
    is_letter = is_inside & (height >= least) & (height <= most) & (width <= 3 * most) & (area >= 2 * least)
    larger = height[is_letter & (height > 1.5 * least)]  # the dots of a halftone are smaller
    size = float(np.median(larger)) if len(larger) else least
    letters = np.zeros_like(gray)
    is_letter &= height > 0.55 * min(size, _SMALL_LETTER)
    for x, y, across, down in np.column_stack([left, top, width, height])[is_letter]:
        letters[y : y + down, x : x + across] = 255
    return letters, size


def _groups(letters: Pixels, size: float, gap: float) -> list[_Box]:
    """The runs of letters with no wider gap than this, from the top down."""
    reach = round(gap * size / 2)
    padded = np.pad(letters, ((0, 0), (reach, reach)))
    joined = cv2.dilate(padded, np.ones((1, 2 * reach + 1), np.uint8))
    boxes = map(cv2.boundingRect, cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
    return sorted(
        (_Box(x, y, width - 2 * reach, height) for x, y, width, height in boxes), key=lambda b: b.middle
    )


def _candidates(letters: Pixels, size: float, phrases: list[_Box], lines: list[_Box]) -> list[_Box]:
    """The short phrases above the second line and from the last line down, and the ends of a running head."""
    least = 0.7 * min(size, _SMALL_LETTER)
    short = [one for one in phrases if one.width <= _SHORT * size and least <= one.height <= 3 * size]
    if not lines:
        return short[:2] + short[2:][-2:]
    first, last = lines[0], lines[-1]
    second = next((one for one in lines if one.top > first.top + first.height), first)
    head = [one for one in short if one.middle < min(second.top + second.height, len(letters) / 3)]
    foot = [one for one in short if one.middle > max(last.top, len(letters) / 2)]
    if not any(first.top < one.middle < first.top + first.height for one in head):
        words = sorted(_groups(letters[first.top : first.top + first.height], size, _WORD_GAP))
        ends = [one._replace(top=one.top + first.top) for one in (words[0], words[-1])]
        head += [one for one in ends if one.width <= 4 * size]
    return head[:_MOST_GROUPS] + foot[-_MOST_GROUPS:]


def _cut(pyramid: Pyramid, leaf: Rectangle, box: _Box, scale: float) -> Pixels:
    """A group of marks from the full picture, black on white and with a margin."""
    centre = np.array([box.left + box.width / 2, box.middle]) * scale / (leaf.width, leaf.height)
    x, y = leaf.locate(centre).tolist()
    width, height = box.width + 0.6 * box.height, 1.7 * box.height
    area = Rectangle(x, y, width * scale, height * scale, leaf.angle)
    gray = pyramid.cut(area, round(max(width, height) * _READ_HEIGHT / box.height))
    ink, paper = quantile(gray, 0.02), quantile(gray, 0.7)
    stretched = np.clip((gray.astype(np.float32) - ink) * 255 / max(paper - ink, 1), 0, 255)
    return np.pad(stretched.astype(np.uint8), ((6, 6), (12, 12)), constant_values=255)


def _within_brackets(picture: Pixels) -> Iterator[Pixels]:
    """A group without its outer marks, if those are a tall pair. Tesseract takes a bracket for a figure."""
    boxes = cv2.connectedComponentsWithStats(cv2.compare(picture, np.full_like(picture, 160), cv2.CMP_LT))[2]
    marks = sorted(_Box(*box[:4]) for box in boxes[1:].tolist() if box[3] > _READ_HEIGHT / 3)
    if len(marks) > 2:
        first, *inner, last = marks
        is_tall = min(first.height, last.height) >= max(one.height for one in inner)
        if is_tall and abs(first.height - last.height) <= 2 and abs(first.width - last.width) <= 2:
            within = picture[:, first.left + first.width + 1 : last.left - 1]
            yield np.pad(within, ((0, 0), (16, 16)), constant_values=255)


def _read(picture: Pixels, options: engine.OcrOptions) -> Iterator[tuple[str, float]]:
    """The numbers in a group of marks. If it is not plain, it is read again as nothing but figures."""
    words = _words(picture, options)
    for word in words:
        yield from ((label, share * word.confidence) for label, share in labels_in(word.text))
    if picture.shape[1] < _WIDEST_FIGURES and not (words and all(one.confidence >= _PLAIN for one in words)):
        figures = "".join(word.text for word in _words(picture, options, string.digits))
        yield from ((label, _FORCED) for label, _ in labels_in(figures))


def _words(picture: Pixels, options: engine.OcrOptions, only: str = "") -> list[Word]:
    paragraphs = engine.recognise(picture, 300, options, engine.Layout.LINE, only)
    return [word for lines in paragraphs for line in lines for word in line.words]


def labels_in(word: str) -> Iterator[tuple[str, float]]:
    """The labels that a word may be, each with how literally it says so. Brackets and dashes are dropped."""
    bare = re.sub(r"^\W+|\W+$", "", word)
    bare = "".join(str(unicodedata.decimal(letter, letter)) for letter in bare)
    if number := page_labels.parse(bare):
        yield str(number), 1.0
        if bare[0] == "4":  # a 1 with a long flag, as in French type, is misread so on ten pages in a row
            yield f"1{bare[1:]}", _GUESSED
    if (figures := bare.translate(_LOOKALIKES)) != bare and (number := page_labels.parse(figures)):
        yield str(number), _GUESSED
