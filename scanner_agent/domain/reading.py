"""What OCR read on a capture: its paragraphs, lines and words, with their places."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from scanner_agent.domain.types import Rotation

_COLUMN_GAP = 2.0
"""The gap, in line heights, beyond which two words belong to different phrases."""


class Word(Struct, array_like=True):
    """What stands between two spaces. In Chinese, Japanese or Thai that may be a whole line."""

    text: str
    """Its letters in the order in which they are read, also in Arabic and Hebrew."""
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, in pixels. On a skewed page it has the word's centre and level size."""
    baseline: float
    """The row that its letters stand on."""
    confidence: float
    """From 0 to 1."""


class TextLine(Struct, array_like=True):
    height: float
    """From the ascenders to the descenders."""
    words: list[Word]
    """At least one, in reading order."""
    direction: Literal["across", "up", "down"] = "across"

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def phrases(self) -> Iterator["TextLine"]:
        """The line, cut at its wide gaps, as between a running head and a page number."""
        start = 0
        for end, (word, after) in enumerate(pairwise(self.words), 1):
            if max(after.box[0] - word.box[2], word.box[0] - after.box[2]) > _COLUMN_GAP * self.height:
                yield TextLine(self.height, self.words[start:end], self.direction)
                start = end
        yield TextLine(self.height, self.words[start:], self.direction)


Paragraph = list[TextLine]


class Reading(Struct, kw_only=True):
    """The OCR result for a capture.

    Boxes are in pixels of the whole capture, once that is turned by `rotation`.
    """

    paragraphs: list[Paragraph]
    width: int
    height: int
    skew: float = 0.0
    """How far the lines are turned anticlockwise, in degrees."""
    rotation: Rotation = 0
    languages: tuple[str, ...] = ()
    missing_language: str | None = None
    """Tesseract's code for a language that the page is plainly in, and that is not among `languages`."""

    @property
    def lines(self) -> list[TextLine]:
        return [line for paragraph in self.paragraphs for line in paragraph]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)
