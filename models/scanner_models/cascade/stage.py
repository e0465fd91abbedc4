"""One stage: a classifier on all the groups so far, and the class labels that its columns stand for."""

from collections.abc import Sequence

import numpy as np

from scanner_models.cascade.classifier import Classifier, Inputs, Ints
from scanner_models.judge import Arrays, Value
from scanner_models.learner import lead, nest, unnest
from scanner_models.solver import Floats


class Stage:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier = classifier
        self.labels: Ints = np.empty(0, np.int64)

    def fit(self, pages: Sequence[Sequence[Value]], labels: Sequence[int]) -> Floats:
        """Learn, and give the held-out scores."""
        self.labels, classes = np.unique(labels, return_inverse=True)
        if len(self.labels) == 1:
            return np.ones((len(pages), 1))
        return self._classifier.fit_held_out(Inputs.of(pages), classes)

    def scores(self, values: Sequence[Value]) -> Floats:
        """One page's row."""
        return np.ones((1, 1)) if len(self.labels) == 1 else self._classifier.scores(Inputs.of([values]))

    def decide(self, scores: Floats) -> tuple[Ints, Floats]:
        """Each row's top class, and its lead over the next."""
        return self.labels[scores.argmax(axis=1)], lead(scores, 1.0)

    def to_arrays(self) -> Arrays:
        fitted = self._classifier.to_arrays() if len(self.labels) > 1 else {}
        return {"labels": self.labels} | nest("classifier", fitted)

    def load(self, arrays: Arrays) -> None:
        self.labels = arrays["labels"]
        if len(self.labels) > 1:
            self._classifier.load(unnest("classifier", arrays))
