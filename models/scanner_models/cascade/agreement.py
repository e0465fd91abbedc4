"""Stopping without labels: a stage may answer where it has lately always agreed with the last stage."""

import threading
import zlib
from collections.abc import Mapping, Sequence

import numpy as np

from scanner_models.cascade.examples import StoredExample
from scanner_models.cascade.stage import Stage
from scanner_models.judge import Value
from scanner_models.mocisvm.base import lead
from scanner_models.mocisvm.solver import Floats

REMEMBERED = 200
FEWEST, FEWEST_OF_CLASS = 15, 3
"""A stage answers only after so many recent pages, of which so many agree above the class's threshold."""
CUSHION = 1.25
"""A safety factor on the widest disagreement seen, since a few dozen pages do not show the widest possible.
"""
CHECK_EVERY = 10
"""One in so many of the pages that could stop runs every stage anyway, so that a change is noticed."""


def fingerprint(values: Sequence[Value]) -> int:
    """A checksum of a page's first feature group, which tells pages apart."""
    return zlib.crc32(np.asarray(values[0]).tobytes())


class RecentPages:
    """The groups of the latest pages that ran every stage. Threads may share it, and it outlives a model."""

    def __init__(self) -> None:
        self._pages: dict[int, tuple[Value, ...]] = {}
        self._groups: Sequence[str] = ()
        self._lock = threading.Lock()

    def add(self, groups: Sequence[str], values: Sequence[Value]) -> None:
        with self._lock:
            if groups != self._groups:
                self._groups, self._pages = groups, {}
            self._pages[fingerprint(values)] = tuple(values)
            if len(self._pages) > REMEMBERED:
                del self._pages[next(iter(self._pages))]

    def of(self, groups: Sequence[str]) -> dict[int, tuple[Value, ...]]:
        """The pages that have these groups, by their fingerprints."""
        with self._lock:
            return dict(self._pages) if groups == self._groups else {}


class Agreement:
    """How one fitted stage agrees with the next, which is the last, on recent pages and held-out examples."""

    def __init__(
        self, early: Stage, last: Stage, examples: Sequence[StoredExample], held_out: Floats
    ) -> None:
        """`held_out` has the early stage's scores of each example, or NaN."""
        self._early, self._last = early, last
        self._learnt = {fingerprint(example.values) for example in examples}
        scored = np.isfinite(held_out[:, 0])
        guesses = early.decide(held_out[scored])[0]
        wrong = guesses != np.array([one.label for one in examples])[scored]
        self._wrong_guesses, self._wrong_leads = guesses[wrong], lead(held_out[scored], 1.0)[wrong]
        self._rows: dict[int, Floats] = {}

    def stand_in(self, scores: Floats, recent: Mapping[int, Sequence[Value]]) -> float | None:
        """The margin that the last stage would probably give a page with these early scores, on the low side.

        It is None unless the page's top class leads by more than that class ever did when it was wrong, and
        by more than on a quarter of the recent pages, which may have been right by luck.
        """
        rows = self._compare({key: page for key, page in recent.items() if key not in self._learnt})
        if len(rows) < FEWEST:
            return None
        (best,), _ = self._early.decide(scores)
        guesses, leads, answers, last_margins = np.array(rows).T
        own = guesses == best
        wrong = [*self._wrong_leads[self._wrong_guesses == best], *leads[own & (answers != best)]]
        threshold = max(CUSHION * max(wrong, default=0), np.quantile(leads, 0.25))
        above = last_margins[own & (leads > threshold)]
        is_safe = lead(scores, 1.0)[0] > threshold and len(above) >= FEWEST_OF_CLASS
        return float(np.quantile(above, 0.25)) if is_safe else None

    def _compare(self, pages: Mapping[int, Sequence[Value]]) -> list[Floats]:
        """For each page: the early stage's class and lead, and the last stage's class and margin."""
        rows = self._rows
        if new := [key for key in pages if key not in rows]:
            scores = self._early.scores([pages[key][:-1] for key in new])
            answers, margins = self._last.decide(self._last.scores([pages[key] for key in new]))
            found = np.column_stack([self._early.decide(scores)[0], lead(scores, 1.0), answers, margins])
            rows = rows | dict(zip(new, found, strict=True))
        self._rows = rows = {key: rows[key] for key in pages}
        return list(rows.values())
