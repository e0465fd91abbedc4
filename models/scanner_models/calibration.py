"""The odds of being right, as a logistic curve of one or two raw confidences.

A row of `cues` is a prediction: its raw confidence, a second one or 0, and the predicted class.
"""

from dataclasses import dataclass

import numpy as np

from scanner_models.solver import Floats

_PRIOR = (0.0, 3.0, 0.0, 0.0)
"""Log odds at a confidence of 0, then their rise for a typical one, a typical second one, and a class."""
_PRIOR_SPREAD = (1.5, 5.0, 1.0, 4.0)
_UNFORESEEN = 0.06
"""This share of a class's error is taken to strike at any confidence: real tails outlast a logistic one."""
_SUREST = 3.0
"""Times the typical confidence. The records say little of what lies further out."""


@dataclass(frozen=True)
class Curve:
    typical: Floats
    classes: Floats
    coefficients: Floats
    floors: Floats
    """The least risk of each class."""

    def risk(self, cues: Floats) -> Floats:
        """The probability that each prediction is wrong."""
        foreseen = _logistic(-_inputs(cues, self.typical, self.classes) @ self.coefficients)
        floor: Floats = (cues[:, 2:] == self.classes) @ self.floors
        return floor + (1 - floor) * foreseen


def fit_curve(cues: Floats, right: Floats, weights: Floats, stands_for: Floats) -> Curve:
    """The most probable curve. The prior keeps a short run of right answers from passing for certainty.

    Pages reach the operator by their confidence, which leaves the odds at each confidence unbiased. So an
    audited page is one observation of the curve, and `stands_for` serves only to say what is typical.
    """
    typical = stands_for @ cues[:, :2] / max(stands_for.sum(), 1)
    typical[typical <= 0] = 1
    classes = np.unique(cues[:, 2])
    inputs, repeats = _inputs(cues, typical, classes), [1, 1, 1, len(classes)]
    found = _regress(inputs, right, weights, np.repeat(_PRIOR, repeats), np.repeat(_PRIOR_SPREAD, repeats))
    members = (cues[:, 2] == classes[:, None]) * (weights * stands_for)
    floors = _UNFORESEEN * (members @ _logistic(-inputs @ found)) / members.sum(axis=1)
    return Curve(typical, classes, found, floors)


def _regress(inputs: Floats, right: Floats, weights: Floats, prior: Floats, spread: Floats) -> Floats:
    """Logistic regression under a normal prior, by Newton's method, halving any step that overshoots."""
    firmness = spread**-2

    def loss(coefficients: Floats) -> float:
        surprise = np.logaddexp(0, (1 - 2 * right) * (inputs @ coefficients))
        return float(weights @ surprise + firmness @ (coefficients - prior) ** 2 / 2)

    found, least = prior, loss(prior)
    for _ in range(50):
        expected = _logistic(inputs @ found)
        curvature = (inputs.T * (weights * expected * (1 - expected))) @ inputs + np.diag(firmness)
        slope = inputs.T @ (weights * (right - expected)) - firmness * (found - prior)
        step = np.linalg.solve(curvature, slope)
        if np.abs(step).max() < 1e-2:
            break
        while (reached := loss(found + step)) > least + 1e-9:
            step /= 2
        found, least = found + step, reached
    return found


def _inputs(cues: Floats, typical: Floats, classes: Floats) -> Floats:
    raws = np.minimum(cues[:, :2] / typical, _SUREST)
    return np.hstack([np.ones((len(cues), 1)), raws, raws[:, :1] * (cues[:, 2:] == classes)])


def _logistic(log_odds: Floats) -> Floats:
    centred: Floats = np.tanh(log_odds / 2)
    return (1 + centred) / 2
