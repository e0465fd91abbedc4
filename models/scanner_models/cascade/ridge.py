"""Kernel ridge regression on class indicators, whose leave-one-out scores come with its fit."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance

from scanner_models.cascade.classifier import Inputs, Ints
from scanner_models.judge import Arrays
from scanner_models.learner import nest, unnest
from scanner_models.solver import Floats
from scanner_models.words import MOST_WORDS, Bag, Vocabulary, fragments, line_starts, words

PENALTY = 0.05
LEVELS = 32
VIEWS = ((words, MOST_WORDS), (line_starts, MOST_WORDS), (fragments, 4 * MOST_WORDS))
"""The ways of reading a text, with the most terms of each."""
GROWN = 30
"""A class with fewer examples has its targets raised, or least squares would let the others drown it."""


class Ridge:
    """Its kernel is the sum of how alike two pages look and how alike they read.

    Each number counts by its rank among the examples, so no unit or outlier matters.
    """

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        self.fit_held_out(inputs, classes)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        self._cuts = np.quantile(inputs.numbers, (np.arange(LEVELS) + 0.5) / LEVELS, axis=0)
        self._ranks = self._ranked(inputs.numbers)
        gaps = distance.pdist(self._ranks, "cityblock")
        self._usual_gap = max(float(gaps.mean()), 1.0)
        bags = _bags(inputs)
        self._vocabularies = [Vocabulary.learn(b, most) for b, (_, most) in zip(bags, VIEWS, strict=True)]
        terms = self._terms(bags)
        kernel = self._likeness(distance.squareform(gaps)) + (terms @ terms.T).toarray()

        sizes = np.bincount(classes)
        targets = np.diag(np.sqrt(np.maximum(min(GROWN, sizes.max()) / sizes, 1)))[classes]
        inverse = np.linalg.inv(kernel + PENALTY * np.eye(len(classes)))
        self._weights = inverse @ targets
        self._term_weights = (terms.T @ self._weights).astype(np.float32)
        return np.asarray(targets - self._weights / np.diag(inverse)[:, None])

    def scores(self, inputs: Inputs) -> Floats:
        looks = self._likeness(distance.cdist(self._ranked(inputs.numbers), self._ranks, "cityblock"))
        return np.asarray(looks @ self._weights + self._terms(_bags(inputs)) @ self._term_weights)

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"cuts": self._cuts, "ranks": self._ranks, "usual_gap": np.array(self._usual_gap)}
        arrays |= {"weights": self._weights, "term_weights": self._term_weights}
        for index, vocabulary in enumerate(self._vocabularies):
            arrays |= nest(f"view{index}", vars(vocabulary))
        return arrays

    def load(self, arrays: Arrays) -> None:
        self._cuts, self._ranks, self._usual_gap = arrays["cuts"], arrays["ranks"], float(arrays["usual_gap"])
        self._weights, self._term_weights = arrays["weights"], arrays["term_weights"]
        self._vocabularies = [Vocabulary(**unnest(f"view{index}", arrays)) for index in range(len(VIEWS))]

    def _ranked(self, numbers: Floats) -> NDArray[np.uint8]:
        """A cut below a number counts twice and an equal one once, so ties get their middle rank."""
        ranks = np.zeros(numbers.shape, np.uint8)
        for cut in self._cuts:
            ranks += numbers > cut
            ranks += numbers >= cut
        return ranks

    def _likeness(self, gaps: Floats) -> Floats:
        return 2 * np.exp(-gaps / (2 * self._usual_gap))

    def _terms(self, bags: list[list[Bag]]) -> sparse.csr_array:
        views = [vocabulary.weigh(b) for vocabulary, b in zip(self._vocabularies, bags, strict=True)]
        return sparse.hstack(views, format="csr") / np.sqrt(len(VIEWS))


def _bags(inputs: Inputs) -> list[list[Bag]]:
    return [[read(text) for text in inputs.texts] for read, _ in VIEWS]
