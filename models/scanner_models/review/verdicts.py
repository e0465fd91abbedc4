"""The one review that turns a classifier's guess into a verdict, for the single learner and the cascade."""

from dataclasses import dataclass

import numpy as np

from scanner_models.judge import Policy, Verdict
from scanner_models.mocisvm.base import NOVEL, UNFAMILIAR
from scanner_models.review.policy import ReviewPolicy

_FRINGE, _ODDS_PER_REACH = 0.85, 3.0
"""Beyond so many reaches from its class's examples, a verdict loses these log odds for each further reach."""
_USUAL, _NEW_KINDS = 0.65, 4.0
"""No classifier allows for a kind of page that it was never taught. After N pages, the odds that a novel page
is of such a kind are taken as _NEW_KINDS / N. They fall to nothing for a page within _USUAL reaches."""
_FIRST_OF_RUN_COST = 1.5
"""A mistake on the first page of a run, such as a book, costs this much more: the rest would follow it."""
_ALIEN = 1.5
"""The strangeness, in reaches, beyond which a page is never accepted and is left out of the calibration."""
AMBIGUOUS = 0.8
"""A familiar page with less confidence than this is as like a second class as the first."""
_LEAST_CHANCE = 0.02
"""A floor on each class's probability: any may be the right one, even one that has no example yet."""


@dataclass(frozen=True)
class Guess:
    """What a classifier makes of a page."""

    stage: str
    scores: dict[int, float]
    chances: dict[int, float]
    """Roughly how likely each class is. They say which mistake a wrong verdict would be."""
    log_odds: float
    """The log odds that the top class is right, before calibration."""
    strangeness: float | None = None
    """As in an Assessment, or None if the page could not be checked for novelty."""

    @property
    def best(self) -> int:
        return max(self.scores, key=self.scores.__getitem__)

    @property
    def raw(self) -> float:
        """The raw confidence that a ReviewPolicy records and judges."""
        return self.log_odds - _ODDS_PER_REACH * max((self.strangeness or 0) - _FRINGE, 0)

    @property
    def alien(self) -> bool:
        return self.stranger_than(_ALIEN)

    def stranger_than(self, reaches: float) -> bool:
        return self.strangeness is not None and self.strangeness > reaches


def untrained(stage: str) -> Verdict:
    return Verdict(None, 0.0, accepted=False, novel=False, stage=stage, doubt="untrained")


def decide(guess: Guess, review: ReviewPolicy, policy: Policy, *, starts_run: bool = False) -> Verdict:
    """Turn a guess into a verdict: calibrate its confidence, and accept it or give the reason for doubt.

    A page `starts_run` if none of its neighbours has the class that it is taken for.
    """
    best, unfamiliar = guess.best, guess.stranger_than(UNFAMILIAR)
    raw = _allowing_for_new_kinds(guess, review.pages_seen)
    confidence = review.confidence(raw, best=best)
    cost = _cost_of_a_mistake(guess, policy) + (_FIRST_OF_RUN_COST if starts_run else 0)
    doubt = review.doubt(raw, policy.max_error, best=best, cost=cost)
    if guess.strangeness is None:
        doubt = doubt or "unsure"
    elif guess.alien or (doubt and guess.stranger_than(NOVEL)):
        doubt = "novel"
    elif doubt and unfamiliar:
        doubt = "unfamiliar"
    elif doubt == "unsure" and len(guess.scores) > 1 and confidence < AMBIGUOUS:
        doubt = "ambiguous"
    return Verdict(best, confidence, doubt is None, doubt == "novel", guess.stage, guess.scores, doubt)


def _allowing_for_new_kinds(guess: Guess, pages_seen: float) -> float:
    """The guess's raw confidence, lowered by the odds that the page is of a kind that was never taught."""
    novelty = np.interp(guess.strangeness or 0, [_USUAL, NOVEL], [0, 1])
    new_kind = novelty * _NEW_KINDS / (pages_seen + 2)
    return -float(np.logaddexp(-guess.raw, np.log(new_kind))) if new_kind else guess.raw


def _cost_of_a_mistake(guess: Guess, policy: Policy) -> float:
    """The mean over the other classes, each weighted by its chance of being the right one."""
    best = guess.best
    others = {*guess.chances, *(right for given, right in policy.costs if given == best)} - {best}
    weights = {other: guess.chances.get(other, 0.0) + _LEAST_CHANCE for other in others}
    total = sum(weight * policy.costs.get((best, other), 1.0) for other, weight in weights.items())
    return total / sum(weights.values()) if weights else 1.0
