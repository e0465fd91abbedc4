"""The place between two pages of a stack, as the model of boundaries sees it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import layout, margins
from scanner_agent.features.page import version
from scanner_models.boundaries import PagePair
from scanner_models.judge import Evidence, Unavailable

LOOKS = ("layout", "margins")
"""The groups that need no OCR."""
GROUPS = (*LOOKS, "numbering")
VERSION = " ".join(map(version, GROUPS))

Look = dict[str, NDArray[np.float32]]
"""A page's values of GROUPS."""


def look(page: Evidence | Mapping[str, list[float]], *, read: bool = True) -> Look:
    """A page's values of GROUPS. It has no printed number unless OCR may and can `read` it."""
    found = {group: np.asarray(page[group], np.float32) for group in LOOKS}
    found["numbering"] = np.zeros(2, np.float32)
    with suppress(Unavailable):
        if read:
            found["numbering"] = np.asarray(page["numbering"], np.float32)
    return found


def place(before: Look, after: Look) -> PagePair:
    def numbers(page: Look) -> tuple[int, int]:
        return int(page["numbering"][0]), int(page["numbering"][1])

    likenesses = tuple(margins.likenesses(before["margins"], after["margins"]))
    return PagePair(before["layout"], after["layout"], numbers(before), numbers(after), likenesses)


def to_numbers(place: PagePair) -> list[float]:
    """A place as plain numbers, of which there are always `size()`."""
    return [float(value) for part in place for value in part]


def from_numbers(numbers: Sequence[float]) -> PagePair:
    count = len(layout.names())
    before, after = np.array(numbers[: 2 * count], np.float32).reshape(2, count)
    last, last_total, number, total = map(int, numbers[2 * count :][:4])
    return PagePair(before, after, (last, last_total), (number, total), tuple(numbers[2 * count + 4 :]))


def size() -> int:
    return 2 * len(layout.names()) + 4 + margins.LIKENESSES
