"""Detects dirt on a feeder's glass from a streak that stays, so that the run stops before it spoils more.

The frames are searched as they are stored. Their verdicts may come many sheets later, which is too late.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

from scanner_agent.checks.streak import find_streaks
from scanner_agent.domain.flaws import is_among
from scanner_agent.domain.states import Flag
from scanner_agent.editing.changes import kept_with_flaws
from scanner_agent.store.store import Store
from scanner_drivers.scanner import Frame, Side

_SHEETS, _WITHIN = 3, 5
"""A streak counts as dirt if `_SHEETS` of the latest `_WITHIN` sheets have it in one place."""
_REMEMBERED = 12
"""A streak is reported once, unless this many sheets in a row are free of it."""


class Dirt(NamedTuple):
    side: Side
    place: float
    """Where it lies, as a share of the scan's width from its left side."""
    millimetres: int
    pages: list[int]


def advice(store: Store, batch: int, found: list[Dirt]) -> str | None:
    """What to tell the operator, unless the operator has said that these lines are on the paper."""
    kept = [one for one, checked in kept_with_flaws(store, batch) if Flag.STREAK in checked] if found else []
    found = [dirt for dirt in found if not any(is_among(dirt.place, one.streaks) for one in kept)]
    if not found:
        return None
    places = ", and ".join(
        f"the {side}s {_listed(dirt.millimetres for dirt in found if dirt.side == side)} mm from the left"
        for side in dict.fromkeys(dirt.side for dirt in found)
    )
    sheets = {store.pages.get(page).sheet for dirt in found for page in dirt.pages}
    touched = f"sheets {_listed(filter(None, sheets))}" if all(sheets) else "the last sheets"
    return (
        f"A streak stays in one place over {touched}, on {places}: clean the glass there. "
        "The pages that it spoils go on the re-feed list."
    )


def _listed(numbers: Iterable[int]) -> str:
    *others, last = map(str, sorted(set(numbers)))
    return f"{', '.join(others)} and {last}" if others else last


class StreakWatch:
    def __init__(self) -> None:
        self._batch: int | None = None
        self._latest: dict[Side, deque[tuple[int, list[float]]]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED)
        )
        self._told: dict[Side, list[float]] = defaultdict(list)

    def see(self, batch: int, page: int, frame: Frame) -> list[Dirt]:
        """Note a frame's streaks, and return those that now count as dirt.

        Each side has a glass of its own.
        """
        if batch != self._batch:
            self._batch = batch
            self._latest.clear()
            self._told.clear()
        places, latest = [line.place for line in find_streaks(frame.pixels)], self._latest[frame.side]
        latest.append((page, places))
        told = [place for place in self._told[frame.side] if any(is_among(place, some) for _, some in latest)]
        width, found = frame.pixels.shape[1] / frame.settings.dpi * 25.4, []
        for place in places:
            touched = [one for one, some in list(latest)[-_WITHIN:] if is_among(place, some)]
            if len(touched) >= _SHEETS and not is_among(place, told):
                told.append(place)
                found.append(Dirt(frame.side, place, round(place * width), touched))
        self._told[frame.side] = told
        return found
