"""The odds of being right, as a logistic curve of one or two raw confidences.

A row of `cues` is a prediction: its raw confidence, a second one or 0, and the predicted class.
"""

from dataclasses import dataclass

import numpy as np

from scanner_models.mocisvm.solver import Floats

_PRIOR = (0.0, 3.0, 0.0, 0.0)
"""Log odds at a confidence of 0, then their rise for a typical one, a typical second one, and a class."""
_PRIOR_SPREAD = (1.5, 5.0, 1.0, 4.0)
_ODDS_UNIT = 3.0
_ODDS_SPREAD = (1.0, 0.4, 0.5, 0.4)
"""For a confidence that comes as log odds. With this unit the prior takes it at its word. The slopes are held
firmly, since a station is shown mostly its doubtful pages, which say little of the sure ones."""
_MOST_VARIANCE = 2.0
"""The cap on the variance of the log odds.

Records that are all right leave open how high they are, but not how low.
"""
_LIMITS = (-0.3, 3.0)
"""The limits on a confidence, as multiples of the typical one.

A few records further out would bend the curve where it matters.
"""


@dataclass(frozen=True)
class Curve:
    typical: Floats
    classes: Floats
    coefficients: Floats
    covariance: Floats
    """How uncertain the coefficients are."""

    def risk(self, cues: Floats) -> Floats:
        """The probability that each prediction is wrong, over all the curves that the records allow.

        MacKay's approximation draws the odds towards even as far as they are uncertain.
        """
        inputs = _inputs(cues, self.typical, self.classes)
        variance = np.sum(inputs @ self.covariance * inputs, axis=1).clip(max=_MOST_VARIANCE)
        return _logistic(-inputs @ self.coefficients / np.sqrt(1 + np.pi * variance / 8))


def fit_curve(cues: Floats, right: Floats, weights: Floats, stands_for: Floats, log_odds: bool) -> Curve:
    """The most probable curve. The prior keeps a short run of right answers from passing for certainty.

    Pages reach the operator by their confidence, which leaves the odds at each confidence unbiased. So an
    audited page is one observation of the curve, and `stands_for` serves only to say what is typical.
    """
    typical = stands_for @ cues[:, :2] / max(stands_for.sum(), 1)
    typical[typical <= 0] = 1
    if log_odds:
        typical[0] = _ODDS_UNIT
    spread = _ODDS_SPREAD if log_odds else _PRIOR_SPREAD
    classes = np.unique(cues[:, 2])
    inputs, repeats = _inputs(cues, typical, classes), [1, 1, 1, len(classes)]
    found = _regress(inputs, right, weights, np.repeat(_PRIOR, repeats), np.repeat(spread, repeats))
    return Curve(typical, classes, *found)


def _regress(
    inputs: Floats, right: Floats, weights: Floats, prior: Floats, spread: Floats
) -> tuple[Floats, Floats]:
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
    return found, np.asarray(np.linalg.inv(curvature), np.float64)


def _inputs(cues: Floats, typical: Floats, classes: Floats) -> Floats:
    raws = np.clip(cues[:, :2] / typical, *_LIMITS)
    return np.hstack([np.ones((len(cues), 1)), raws, raws[:, :1] * (cues[:, 2:] == classes)])


def _logistic(log_odds: Floats) -> Floats:
    centred: Floats = np.tanh(log_odds / 2)
    return (1 + centred) / 2
