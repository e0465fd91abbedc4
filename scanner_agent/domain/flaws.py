"""The flags that a better scan would cure, and when two captures have one of them alike."""

import math
from collections.abc import Iterable, Sequence

from scanner_agent.domain.findings import Box, Findings
from scanner_agent.domain.states import Flag

FLAWS = {
    Flag.TOO_DARK: "it is too dark",
    Flag.WASHED_OUT: "it is washed out",
    Flag.STREAK: "it has a streak",
    Flag.CUT_OFF: "it is cut off",
}
"""The flaws, each with the reason that is given when a rescan is refused for it."""
PASSING = (Flag.TOO_DARK, Flag.WASHED_OUT)
"""The flaws that may pass by themselves, as when a lamp was warming up or a lid closing.

The others need the operator.
"""
PAGES_BEFORE = 5
"""How many of the pages before one set the standard for its exposure."""

_DARKER, _PALER = 0.8, 0.6
"""The least share of a kept page's light, and of its contrast, that a page like it has."""


def have_one_size(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two pages have the same size. Only then are they taken to be of one book, with one exposure."""
    return all(
        math.isclose(*sides, rel_tol=0.05) for sides in zip(sorted(first), sorted(second), strict=True)
    )


def is_like(flag: Flag, page: Findings, kept: Findings) -> bool:
    """Whether an operator who kept one page with this flaw would keep the other: it is much the same."""
    if not (flag in page.flags and flag in kept.flags and page.tones and kept.tones):
        return False
    match flag:
        case Flag.TOO_DARK:
            return page.tones.highlight >= _DARKER * kept.tones.highlight
        case Flag.WASHED_OUT:
            return page.tones.contrast >= _PALER * kept.tones.contrast
        case Flag.STREAK:
            return all(is_among(place, kept.streaks) for place in page.streaks)
        case _:
            return _side(page.flags[flag]) == _side(kept.flags[flag])


def _side(box: Box | None) -> tuple[bool, bool]:
    """Whether a strip along a side is upright, and whether it is on the far side: the right or the bottom."""
    left, top, right, bottom = box or (0, 0, 0, 0)
    upright = bottom - top > right - left
    return upright, (left + right if upright else top + bottom) > 1


_SAME_PLACE = 0.004
"""How near two streaks must be to count as one, as a share of the scan's width: under a millimetre on A4."""


def is_among(place: float, places: Iterable[float]) -> bool:
    return any(abs(place - other) <= _SAME_PLACE for other in places)
