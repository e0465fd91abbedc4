"""Kernel ridge regression on class indicators, whose leave-one-out scores cost nothing more than its fit."""

import numpy as np
from scipy import sparse

from scanner_models.cascade.classifier import Inputs, Ints
from scanner_models.judge import Arrays
from scanner_models.learner import nest, unnest
from scanner_models.solver import Floats, squared_distances
from scanner_models.words import Vocabulary, words

PENALTY = 0.1


class Ridge:
    def fit(self, inputs: Inputs, classes: Ints) -> None:
        self.fit_held_out(inputs, classes)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        bags = [words(text) for text in inputs.texts]
        self._vocabulary = Vocabulary.learn(bags)
        self._words = self._vocabulary.weigh(bags)
        self._origin = inputs.numbers.mean(axis=0)
        self._unit = (inputs.numbers.std(axis=0) + 1e-6) * np.sqrt(2 * inputs.numbers.shape[1])
        self._points = (inputs.numbers - self._origin) / self._unit
        targets = np.eye(classes.max() + 1)[classes]
        inverse = np.linalg.inv(self._kernel(inputs) + PENALTY * np.eye(len(classes)))
        self._weights = inverse @ targets
        return np.asarray(targets - self._weights / np.diag(inverse)[:, None])

    def scores(self, inputs: Inputs) -> Floats:
        return self._kernel(inputs) @ self._weights

    def _kernel(self, inputs: Inputs) -> Floats:
        looks = np.exp(-squared_distances((inputs.numbers - self._origin) / self._unit, self._points))
        found = self._vocabulary.weigh([words(text) for text in inputs.texts])
        return np.asarray(looks + (self._words @ found.T).toarray().T)

    def to_arrays(self) -> Arrays:
        own = {"origin": self._origin, "unit": self._unit, "points": self._points, "weights": self._weights}
        own |= {"data": self._words.data, "indices": self._words.indices, "indptr": self._words.indptr}
        return own | nest("words", self._vocabulary.to_arrays())

    def load(self, arrays: Arrays) -> None:
        self._vocabulary = Vocabulary(**unnest("words", arrays))
        self._origin, self._unit = arrays["origin"], arrays["unit"]
        self._points, self._weights = arrays["points"], arrays["weights"]
        shape = (len(self._points), len(self._vocabulary.terms))
        self._words = sparse.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
