"""Page numbers as they are printed, such as "14" and "xii", and what a book's numbering says of one page."""

import re
from typing import Literal, NamedTuple

from msgspec import Struct

Style = Literal["arabic", "roman", "ROMAN"]

_NUMERALS = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def _roman(value: int) -> str:
    letters = ""
    for numeral, worth in _NUMERALS.items():
        times, value = divmod(value, worth)
        letters += numeral * times
    return letters


_ROMAN_VALUES = {_roman(value): value for value in range(1, 400)}


class Number(NamedTuple):
    value: int
    style: Style = "arabic"

    def __str__(self) -> str:
        if self.style == "arabic":
            return str(self.value)
        return _roman(self.value) if self.style == "roman" else _roman(self.value).upper()

    def plus(self, pages: int) -> "Number":
        return Number(self.value + pages, self.style)

    @property
    def is_roman(self) -> bool:
        return self.style != "arabic"


def parse(label: str) -> Number | None:
    """The number that a label is. None for any other label, such as "Plate 3"."""
    if re.fullmatch(r"[1-9][0-9]{0,4}", label):
        return Number(int(label))
    value = _ROMAN_VALUES.get(label.lower())
    return Number(value, "ROMAN" if label.isupper() else "roman") if value else None


class Printed(Struct, frozen=True, omit_defaults=True):
    """What was read at the head and foot of a page."""

    numbers: dict[str, float] = {}
    """Each label that may be its number, with a confidence from 0 to 1."""
    is_text: bool = False
    """It has many lines of print, and so is more likely to be counted than a plate is."""
    rows: dict[str, float] = {}
    """How far down the leaf each of `numbers` stands, as a share of its height."""


class SequenceBreak(Struct, frozen=True):
    """A place where a book's page numbers jump forwards or back. The page after it bears this."""

    previous: int
    """The id of the last numbered page before it."""
    before: str
    after: str
    """The labels on either side."""
    missing: int
    """How many numbers are left out. 0 if they go back."""
    is_exact: bool = True
    """Both numbers were read. Otherwise one was counted from a page nearby."""

    def __str__(self) -> str:
        return f"Page {self.before} {'is' if self.is_exact else 'seems to be'} followed by page {self.after}."


class Pagination(Struct, frozen=True, omit_defaults=True):
    """What the numbering of its book says of a page."""

    label: str | None = None
    break_before: SequenceBreak | None = None


def counted_on(label: str, pages: int) -> str:
    """The label so many pages later: "xii" gives "xiii", and "Plate 3" gives "Plate 4". Any other stays."""
    if number := parse(label):
        return str(number.plus(pages))
    return re.sub(r"[0-9]{1,9}$", lambda end: str(int(end[0]) + pages).zfill(len(end[0])), label)
