"""Whether a page starts a document, judged from it and from the page before it.

The model is a Gaussian process, which is kernel ridge regression that also says how little it knows. Printed
page numbers give it its starting guess, and the examples correct that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from scanner_models.judge import Verdict
from scanner_models.mocisvm.solver import Floats
from scanner_models.review.audits import Audits
from scanner_models.review.policy import ReviewPolicy

GOES_ON, STARTS = 0, 1
"""The two classes of a verdict."""
MOST_EXAMPLES = 1000
"""How many of the latest examples are learnt.

A fit then takes a fraction of a second, so each change is fitted afresh.
"""
PLACES_PER_DOCUMENT = 3.5
"""Boundary decisions per document.

Mail has about 2.5 sheets a document, which is right only if every decision in and around it is.
"""

_NUMBER_CUE_WEIGHTS = np.array([1.0, -0.5, -0.5, -0.4, 0.2])
"""The starting guess for each of `_number_cues`, where 1 is a sure start and -1 surely none."""
_BEFORE, _CUES, _BIAS, _NOISE = 0.2, 0.1, 0.1, 0.05
"""The weights in the kernel of the page before, of the cues, of a constant and of chance. The page's is 1."""
_FURTHEST = 2.5
"""The limit on a scaled feature, in standard deviations, so that one rare feature, such as a stamp in an
empty margin, makes no page strange.
"""
_HELD_OUT = 6
"""The size of the blocks that are left out together to predict them, since the pages of a document are alike.
"""
_ODDS_PER_DEVIATION = 6
"""Log odds per standard deviation of the score.

The Gaussian process assumes far more noise than mail has: from one deviation on, it is seldom wrong.
"""
_SPOILS = 2
"""How many documents one wrong boundary can spoil."""
_LEAST_OF_EACH = 5
"""The fewest examples of starts, and of joins, with which the model is trained.

Until then the station asks.
"""
_FAMILIAR = 0.98
"""A page is unfamiliar if it is further from all examples than this share of them are from the others."""


class PagePair(NamedTuple):
    before: NDArray[np.float32]
    after: NDArray[np.float32]
    """The layouts of the two pages."""
    numbers_before: tuple[int, int]
    numbers_after: tuple[int, int]
    """The printed page number and total of each, with 0 for what is not printed."""
    likenesses: tuple[float, ...]


@dataclass(frozen=True)
class BoundaryExample:
    """A pair of pages, and whether the second is known to start a document."""

    place: PagePair
    starts: bool
    chance: float = 1.0
    failed_audit: bool = False


def _number_cues(place: PagePair) -> list[bool]:
    """What two pages' printed numbers show: a first page, a later one, the next, more to come, the last."""
    (last, total), (number, _) = place.numbers_before, place.numbers_after
    return [number == 1, number > 1, number == last + 1 > 1, 0 < last < total, 0 < last == total]


def _numbers_clash(place: PagePair) -> bool:
    """Whether the printed numbers show that a page is missing, or lies in another document."""
    (last, total), (number, other_total) = place.numbers_before, place.numbers_after
    if total and other_total and number > 1:
        return (number, other_total) != (last + 1, total)
    return False


def _log_odds(score: float, variance: float) -> float:
    return _ODDS_PER_DEVIATION * abs(score) / float(np.sqrt(variance))


class _Inputs(NamedTuple):
    before: Floats
    after: Floats
    cues: Floats


class BoundaryJudge:
    """Judges whether a page starts a document. It depends only on its examples, given oldest first."""

    def __init__(self, examples: Sequence[BoundaryExample] = ()) -> None:
        examples = examples[-MOST_EXAMPLES:]
        self._review = ReviewPolicy(log_odds=True)
        self.audits = Audits()
        for one in examples:
            self.audits = Audits() if one.failed_audit else self.audits.after(one.chance < 1, alien=False)
        starts = np.array([example.starts for example in examples], bool)
        self.trained = min(starts.sum(), (~starts).sum()) >= _LEAST_OF_EACH
        if not self.trained:
            return
        layouts = np.array([example.place.after for example in examples], np.float64)
        spread = layouts.std(axis=0)
        self._mean, self._spread = layouts.mean(axis=0), spread + 0.01 * spread.mean() + 1e-6
        self._known = self._inputs([example.place for example in examples])
        noise = _NOISE * np.eye(len(examples))
        self._inverse = np.linalg.inv(self._kernel(self._known) + noise)
        self._weights = self._inverse @ (2.0 * starts - 1 - self._guess(self._known))
        self._record_held_out(examples)

    def judge(self, place: PagePair, max_error: float) -> Verdict:
        """Say whether the second page starts a document, and whether that verdict may stand.

        `max_error` is the share of wrong documents that is allowed among those with no doubtful place.
        """
        if not self.trained:
            best = STARTS if _number_cues(place) @ _NUMBER_CUE_WEIGHTS > 0 else GOES_ON
            return Verdict(best, 0.5, accepted=False, novel=False, stage="boundary", doubt="untrained")
        inputs = self._inputs([place])
        [kernel] = self._kernel(inputs)
        score = float(self._guess(inputs)[0] + kernel @ self._weights)
        own = 1 + _BEFORE + _BIAS + _NOISE + _CUES * inputs.cues[0] @ inputs.cues[0]
        raw = _log_odds(score, own - kernel @ self._inverse @ kernel)
        best = STARTS if score > 0 else GOES_ON
        # To join two pages is the worse mistake, so for that both must be of a known kind.
        pages = inputs.after if best == STARTS else np.vstack([inputs.after, inputs.before])
        distance = cdist(pages, np.vstack([self._known.after, self._known.before]), "sqeuclidean").min(axis=1)
        novel = bool(distance.max() > self._reach) and not place.numbers_after[0]
        doubt = self._review.doubt(raw, max_error / PLACES_PER_DOCUMENT, cost=_SPOILS / PLACES_PER_DOCUMENT)
        doubt = "unfamiliar" if novel else "ambiguous" if _numbers_clash(place) else doubt
        return Verdict(best, self._review.confidence(raw), doubt is None, novel, "boundary", doubt=doubt)

    def _inputs(self, places: Sequence[PagePair]) -> _Inputs:
        before = self._scaled([place.before for place in places])
        after = self._scaled([place.after for place in places])
        cues = np.array([[*_number_cues(place), *place.likenesses] for place in places])
        return _Inputs(
            before, after, np.column_stack([cues, np.minimum(((before - after) ** 2).sum(axis=1) / 2, 1)])
        )

    def _scaled(self, layouts: Sequence[NDArray[np.float32]]) -> Floats:
        """Standardise layouts, so that two typical pages are a squared distance of about 1 apart."""
        deviations = np.clip((np.array(layouts) - self._mean) / self._spread, -_FURTHEST, _FURTHEST)
        return np.asarray(deviations / np.sqrt(2 * len(self._mean)))

    def _guess(self, inputs: _Inputs) -> Floats:
        return np.asarray(inputs.cues[:, : len(_NUMBER_CUE_WEIGHTS)] @ _NUMBER_CUE_WEIGHTS)

    def _kernel(self, inputs: _Inputs) -> Floats:
        known = self._known
        after = np.exp(-cdist(inputs.after, known.after, "sqeuclidean"))
        before = np.exp(-cdist(inputs.before, known.before, "sqeuclidean"))
        return np.asarray(after + _BEFORE * before + _CUES * inputs.cues @ known.cues.T + _BIAS)

    def _record_held_out(self, examples: Sequence[BoundaryExample]) -> None:
        """Record what would be said of each example if it and its neighbours had not been learnt."""
        distances = cdist(self._known.after, self._known.after, "sqeuclidean")
        for first in range(0, len(examples), _HELD_OUT):
            block = slice(first, first + _HELD_OUT)
            distances[block, block] = np.inf
            covariance = np.linalg.inv(self._inverse[block, block])
            misses = covariance @ self._weights[block]
            for example, miss, variance in zip(examples[block], misses, np.diag(covariance), strict=True):
                score = (1 if example.starts else -1) - miss
                right = (score > 0) == example.starts
                self._review.record(_log_odds(score, variance), right, example.chance, example.failed_audit)
        self._reach = float(np.quantile(distances.min(axis=1), _FAMILIAR))
