"""Invisible text over the words of a picture."""

import re
import statistics
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from scanner_agent.domain.reading import Paragraph, Reading, TextLine, Word
from scanner_agent.export.pdf import font

_SAME_BASELINE = 0.15
"""How far apart two baselines may be and count as one, as a share of the line's height.

PDF readers take each small step between words for a new line.
"""
_SAME_SIZE = 0.25
"""Lines this close to the page's usual height are set in it. Readers start a new block at each new size."""
_MARGIN = 0.12
"""The share of a page, on each side, where stamps and fax headers stand."""


def missing_lines(reading: Reading, is_new: Callable[[Word], bool]) -> list[TextLine]:
    """The words that a scanned page's own text lacks. None, if that text covers most of its body."""

    def is_in_body(word: Word) -> bool:
        shares = word.box[0] / reading.width, word.box[1] / reading.height
        return all(_MARGIN < share < 1 - _MARGIN for share in shares)

    words = [word for line in reading.lines for word in line.words]
    covered = sum(not is_new(word) for word in words if is_in_body(word))
    if covered > sum(map(is_new, words)):
        return []
    lines = (
        TextLine(line.height, list(filter(is_new, line.words)), line.direction) for line in reading.lines
    )
    return [line for line in lines if line.words]


def drawing(paragraphs: Sequence[Paragraph], rows: int, points: float) -> bytes:
    """The PDF operators that lay words over a picture of so many rows, at `points` a pixel."""
    lines = [line for lines in paragraphs for line in lines]
    if not lines:
        return b""
    usual = statistics.median(line.height for line in lines for _ in line.words)
    steps = ["BT 3 Tr"]
    for line in lines:
        height = usual if abs(line.height - usual) < _SAME_SIZE * usual else line.height
        steps += _line(line, height, rows, points)
    return "\n".join([*steps, "ET"]).encode()


def _line(line: TextLine, height: float, rows: int, points: float) -> Iterator[str]:
    left, top, right, bottom = line.words[0].box
    vertical = line.direction != "across"
    # Readers expect glyphs from left to right, and themselves turn Arabic and Hebrew back.
    words = line.words if vertical else sorted(line.words, key=lambda word: word.box[0])
    size, level = max(right - left if vertical else height, 1), None
    yield f"{font.NAME} {size * points:.2f} Tf"
    for word, following in zip(words, [*words[1:], None], strict=True):
        left, top, right, bottom = word.box
        foot = -font.DESCENT / font.EM * size
        if not vertical:
            baseline = min(max(word.baseline, top), bottom + size)
            if level is None or abs(baseline - level) > _SAME_BASELINE * size:
                level = baseline
            if following and following.box[0] > left:
                right = min(right, following.box[0])
            turn, x, y, length = "1 0 0 1", left, level, right - left
        elif line.direction == "down":
            turn, x, y, length = "0 -1 1 0", left + foot, top, bottom - top
        else:
            turn, x, y, length = "0 1 -1 0", right - foot, bottom, bottom - top
        codes = _as_seen(word.text).encode("utf-16-be")
        stretch = 100 * max(length, 1) / (len(codes) / 2 * size * font.ADVANCE / font.EM)
        space = "0020" if following else ""
        yield f"{turn} {x * points:.2f} {(rows - y) * points:.2f} Tm"
        yield f"{stretch:.1f} Tz <{codes.hex()}{space}> Tj"


def _as_seen(text: str) -> str:
    """A word's letters in the order in which they stand, from left to right. Numbers are not reversed."""
    if not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return text
    return "".join(reversed(re.findall(r"[\dA-Za-z]+(?:[.,:/]\d+)*|.", text)))
