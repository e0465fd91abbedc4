"""One stage: a classifier on all the groups so far, and what turns its scores into a class and its odds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from scanner_models.cascade.classifier import Classifier, Inputs, Ints
from scanner_models.judge import Arrays, Value
from scanner_models.mocisvm.base import lead, nest, unnest
from scanner_models.mocisvm.solver import Floats

_UNRIVALLED = 3.0
"""The margin of a lone class. Any constant serves: the review learns how often it is right."""
_CLEAR = 1.5
"""The gain in log-likelihood at which a class gets a sharpness of its own."""


class Stage:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self._sharpness: Floats = np.ones(1)
        self.labels: Ints = np.empty(0, np.int64)

    def fit(self, pages: Sequence[Sequence[Value]], labels: Sequence[int]) -> Floats:
        """Learn, and give the held-out scores."""
        self.labels, classes = np.unique(labels, return_inverse=True)
        if len(self.labels) == 1:
            return np.ones((len(pages), 1))
        scores = self._classifier.fit_held_out(Inputs.of(pages), classes)
        self._sharpness = _sharpness(scores, classes)
        return scores

    def scores(self, pages: Sequence[Sequence[Value]]) -> Floats:
        """The scores, with a row for each page and a column for each of `labels`."""
        return (
            np.ones((len(pages), 1)) if len(self.labels) == 1 else self._classifier.scores(Inputs.of(pages))
        )

    def decide(self, scores: Floats) -> tuple[Ints, Floats]:
        """Each row's top class and its margin: its log-odds against all the others together."""
        best = self.labels[scores.argmax(axis=1)]
        if len(self.labels) == 1:
            return best, np.full(len(best), _UNRIVALLED)
        ranked = np.sort(self._logits(scores), axis=1)
        return best, ranked[:, -1] - logsumexp(ranked[:, :-1], axis=1)

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(softmax(self._logits(scores), axis=1))

    def to_arrays(self) -> Arrays:
        fitted = self._classifier.to_arrays() if len(self.labels) > 1 else {}
        return {"labels": self.labels, "sharpness": self._sharpness} | nest("classifier", fitted)

    def load(self, arrays: Arrays) -> None:
        self.labels, self._sharpness = arrays["labels"], arrays["sharpness"]
        if len(self.labels) > 1:
            self._classifier.load(unnest("classifier", arrays))

    def _logits(self, scores: Floats) -> Floats:
        return scores * self._sharpness[scores.argmax(axis=1), None]


def _sharpness(scores: Floats, classes: Ints) -> Floats:
    """For each top class, the factor with which a softmax of held-out scores predicts the truth best.

    Between classes that a stage cannot tell apart, a wide lead is noise, and must not pass for the same lead
    of a class that it knows well. So such a class gets less than the common factor. That one is bounded,
    since scores with no error yet would call for an infinite one.
    """
    factors = np.geomspace(0.25, 6, 25) / max(lead(scores, 1.0).mean(), 1e-9)
    rows = np.arange(len(classes))
    likelihoods = np.array([log_softmax(factor * scores, axis=1)[rows, classes] for factor in factors])
    by_class = likelihoods @ np.eye(scores.shape[1])[scores.argmax(axis=1)]
    common = np.maximum(by_class, np.maximum.accumulate(by_class) - _CLEAR).sum(axis=1).argmax()
    gains = by_class[: common + 1] - by_class[common]
    return np.asarray(factors[np.where(gains.max(axis=0) > _CLEAR, gains.argmax(axis=0), common)])
