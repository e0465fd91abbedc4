"""The odds of being right, as a logistic curve of a raw confidence."""

from dataclasses import dataclass

import numpy as np

from scanner_models.solver import Floats

_PRIOR_SLOPE = 3.0
"""Before any record, a raw confidence of 0 is a toss-up, and the log odds rise by this much a unit."""
_PRIOR_SPREADS = (1.5, 5.0, 3.0)
"""How far from that the intercept, the slope, and a class's own slope may well be."""
_UNFORESEEN = 0.04
"""This share of a class's error is taken to strike at any confidence: real tails outlast a logistic one."""
_SUREST = 3.0
"""In units. The records say little of what lies further out."""


@dataclass(frozen=True)
class Curve:
    unit: float
    classes: Floats
    coefficients: Floats
    floors: Floats
    """The least risk of each class."""

    def risk(self, raws: Floats, bests: Floats) -> Floats:
        """The probability that each prediction, of the class in `bests`, is wrong."""
        foreseen = _logistic(-_inputs(raws / self.unit, bests, self.classes) @ self.coefficients)
        floor: Floats = (bests[:, None] == self.classes) @ self.floors
        return floor + (1 - floor) * foreseen


def fit_curve(raws: Floats, bests: Floats, right: Floats, weights: Floats, stands_for: Floats) -> Curve:
    """The most probable curve. The prior keeps a short run of right answers from passing for certainty.

    Pages reach the operator by their confidence, which leaves the odds at each confidence unbiased. So an
    audited page is one observation of the curve, and `stands_for` serves only to say what is typical.
    """
    unit = float(np.average(raws, weights=stands_for)) if raws.any() else 1.0
    classes = np.unique(bests)
    inputs = _inputs(raws / unit, bests, classes)
    repeats = [1, 1, len(classes)]
    prior, firmness = np.repeat([0, _PRIOR_SLOPE, 0], repeats), np.repeat(_PRIOR_SPREADS, repeats) ** -2

    def loss(coefficients: Floats) -> float:
        surprise = np.logaddexp(0, (1 - 2 * right) * (inputs @ coefficients))
        return float(weights @ surprise + firmness @ (coefficients - prior) ** 2 / 2)

    # Newton's method, halving any step that overshoots.
    found, least = prior, loss(prior)
    for _ in range(50):
        expected = _logistic(inputs @ found)
        curvature = (inputs.T * (weights * expected * (1 - expected))) @ inputs + np.diag(firmness)
        step = np.linalg.solve(
            curvature, inputs.T @ (weights * (right - expected)) - firmness * (found - prior)
        )
        if np.abs(step).max() < 1e-2:
            break
        while (reached := loss(found + step)) > least + 1e-9:
            step /= 2
        found, least = found + step, reached
    typical = (bests == classes[:, None]) * (weights * stands_for)
    floors = _UNFORESEEN * (typical @ _logistic(-inputs @ found)) / typical.sum(axis=1)
    return Curve(unit, classes, found, floors)


def _inputs(raws: Floats, bests: Floats, classes: Floats) -> Floats:
    raws = np.minimum(raws, _SUREST)[:, None]
    return np.hstack([np.ones_like(raws), raws, raws * (bests[:, None] == classes)])


def _logistic(log_odds: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -log_odds))
