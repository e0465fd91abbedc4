"""mOC-iSVM as a stage's classifier."""

import numpy as np

from scanner_models.cascade.classifier import Inputs, Ints, cross_validate
from scanner_models.cascade.vocabulary import Vocabulary, words
from scanner_models.judge import Arrays
from scanner_models.mocisvm.base import nest, unnest
from scanner_models.mocisvm.solver import Floats
from scanner_models.single import LEARNERS

FOLDS = 5
TOPICS = 40


class OneClass:
    """mOC-iSVM on a page's vectors and words.

    A one-class SVM takes dense vectors, so it gets the words as their main directions (latent topics).
    """

    def __init__(self, learner: str = "default") -> None:
        self._name = learner

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        bags = [words(text) for text in inputs.texts]
        self._vocabulary = Vocabulary.learn(bags)
        self._topics = np.empty((0, 0))
        if len(self._vocabulary.terms):
            weights = self._vocabulary.weigh(bags)
            strengths, mixes = np.linalg.eigh((weights @ weights.T).toarray())
            main = np.flatnonzero(strengths > 1e-6)[-min(TOPICS, 1 + len(bags) // 4) :]
            self._topics = weights.T @ (mixes[:, main] / np.sqrt(strengths[main]))
        self._learner = LEARNERS[self._name]()
        self._learner.partial_fit(self._vectors(inputs), classes)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        self.fit(inputs, classes)
        return cross_validate(lambda: OneClass(self._name), inputs, classes, FOLDS)

    def scores(self, inputs: Inputs) -> Floats:
        return self._learner.decision_function(self._vectors(inputs))

    def to_arrays(self) -> Arrays:
        parts = nest("learner", self._learner.to_arrays()) | nest("words", vars(self._vocabulary))
        return parts | {"topics": self._topics}

    def load(self, arrays: Arrays) -> None:
        self._learner = LEARNERS[self._name]()
        self._learner.load(unnest("learner", arrays))
        self._vocabulary = Vocabulary(**unnest("words", arrays))
        self._topics = arrays["topics"]

    def _vectors(self, inputs: Inputs) -> Floats:
        weights = self._vocabulary.weigh([words(text) for text in inputs.texts])
        return np.hstack([inputs.numbers, weights @ self._topics])
