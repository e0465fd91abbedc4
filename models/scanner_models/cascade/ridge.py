"""Kernel ridge regression on class indicators, whose leave-one-out scores come with its fit."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance

from scanner_models.cascade.classifier import Inputs, Ints, stratified_folds
from scanner_models.judge import Arrays
from scanner_models.learner import nest, unnest
from scanner_models.solver import Floats
from scanner_models.words import Vocabulary, fragments, line_starts, reweighed, telling, words

PENALTY = 0.05
LEVELS = 32
FOLDS = 5
READINGS = (words, line_starts, fragments)
GROWN = 30
"""A class with fewer examples has its targets raised, or least squares would let the others drown it."""


class Ridge:
    """Its kernel is the sum of how alike two pages look and how alike they read.

    Each number counts by its rank among the examples, so no unit or outlier matters, and each term by
    how much it tells of the class.
    """

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        self.fit_held_out(inputs, classes)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        self._cuts = np.quantile(inputs.numbers, (np.arange(LEVELS) + 0.5) / LEVELS, axis=0)
        self._ranks = self._ranked(inputs.numbers)
        gaps = distance.pdist(self._ranks, "cityblock")
        self._usual_gap = max(float(gaps.mean()), 1.0)
        looks = self._likeness(distance.squareform(gaps))
        sizes = np.bincount(classes)
        targets = np.diag(np.sqrt(np.maximum(min(GROWN, sizes.max()) / sizes, 1)))[classes]

        bags = [[read(text) for text in inputs.texts] for read in READINGS]
        vocabularies = [Vocabulary.learn(found) for found in bags]
        plain = [vocabulary.weigh(found) for vocabulary, found in zip(vocabularies, bags, strict=True)]
        stresses = [telling(terms, classes) for terms in plain]
        stressed = list(map(reweighed, plain, stresses))
        self._weights, held_out = _solve(looks, stressed, targets)
        self._vocabularies = [
            Vocabulary(vocabulary.terms, vocabulary.weights * stress)
            for vocabulary, stress in zip(vocabularies, stresses, strict=True)
        ]
        self._term_weights = (sparse.hstack(stressed).T @ self._weights / len(READINGS)).astype(np.float32)

        if len(self._term_weights):
            # The stresses have seen the labels, so each fold is scored again with stresses learnt without it.
            for taught, held in stratified_folds(classes, FOLDS):
                blind = [reweighed(terms, telling(terms[taught], classes[taught])) for terms in plain]
                held_out[held] = _solve(looks, blind, targets)[1][held]
        return held_out

    def scores(self, inputs: Inputs) -> Floats:
        looks = self._likeness(distance.cdist(self._ranked(inputs.numbers), self._ranks, "cityblock"))
        terms = [
            vocabulary.weigh([read(text) for text in inputs.texts])
            for vocabulary, read in zip(self._vocabularies, READINGS, strict=True)
        ]
        return np.asarray(looks @ self._weights + sparse.hstack(terms) @ self._term_weights)

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"cuts": self._cuts, "ranks": self._ranks, "usual_gap": np.array(self._usual_gap)}
        arrays |= {"weights": self._weights, "term_weights": self._term_weights}
        for index, vocabulary in enumerate(self._vocabularies):
            arrays |= nest(f"reading{index}", vars(vocabulary))
        return arrays

    def load(self, arrays: Arrays) -> None:
        self._cuts, self._ranks, self._usual_gap = arrays["cuts"], arrays["ranks"], float(arrays["usual_gap"])
        self._weights, self._term_weights = arrays["weights"], arrays["term_weights"]
        self._vocabularies = [
            Vocabulary(**unnest(f"reading{index}", arrays)) for index in range(len(READINGS))
        ]

    def _ranked(self, numbers: Floats) -> NDArray[np.uint8]:
        """A cut below a number counts twice and an equal one once, so ties get their middle rank."""
        ranks = np.zeros(numbers.shape, np.uint8)
        for cut in self._cuts:
            ranks += numbers > cut
            ranks += numbers >= cut
        return ranks

    def _likeness(self, gaps: Floats) -> Floats:
        return 2 * np.exp(-gaps / (2 * self._usual_gap))


def _solve(looks: Floats, readings: list[sparse.csr_array], targets: Floats) -> tuple[Floats, Floats]:
    """Each example's weights, and its scores when it is left out."""
    kernel = looks + PENALTY * np.eye(len(looks))
    for terms in readings:
        dense = terms.astype(np.float32).toarray()  # common terms make the sparse product the slower one
        kernel += dense @ dense.T / len(readings)
    inverse = np.linalg.inv(kernel)
    weights = inverse @ targets
    return weights, targets - weights / np.diag(inverse)[:, None]
