"""Kernel ridge regression on class indicators, whose leave-one-out scores come with its fit."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import distance

from scanner_models.cascade.classifier import Inputs, Ints, stratified_folds
from scanner_models.cascade.vocabulary import (
    Vocabulary,
    class_divergence,
    fragments,
    line_starts,
    reweighed,
    words,
)
from scanner_models.judge import Arrays
from scanner_models.mocisvm.base import nest, unnest
from scanner_models.mocisvm.solver import Floats

PENALTY = 0.05
LEVELS = 32
FOLDS = 5
READINGS = (words, line_starts, fragments)
GROWN = 30
"""A class with fewer examples has its targets raised, or least squares would let the others drown it."""


class Ridge:
    """Kernel ridge regression, on a kernel that adds how alike two pages look and how alike they read.

    Each number counts by its rank among the examples, so no unit or outlier matters, and each term by
    how much it tells of the class. `embedding` is the place among the vectors of a pretrained encoder's.
    Its distances mean something as they are, so it is not ranked, and it makes up half of the looks.
    """

    def __init__(self, embedding: int | None = None) -> None:
        self._embedding = embedding

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        self.fit_held_out(inputs, classes)

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        numbers, embedded = self._parted(inputs)
        self._embedded = embedded.astype(np.float32)
        self._cuts = np.quantile(numbers, (np.arange(LEVELS) + 0.5) / LEVELS, axis=0)
        self._ranks = self._ranked(numbers)
        gaps = distance.pdist(self._ranks, "cityblock")
        self._usual_gap = max(float(gaps.mean()), 1.0)
        looks = self._looks(distance.squareform(gaps), embedded)
        sizes = np.bincount(classes)
        targets = np.diag(np.sqrt(np.maximum(min(GROWN, sizes.max()) / sizes, 1)))[classes]

        bags = [[read(text) for text in inputs.texts] for read in READINGS]
        vocabularies = [Vocabulary.learn(found) for found in bags]
        plain = [vocabulary.weigh(found) for vocabulary, found in zip(vocabularies, bags, strict=True)]
        stresses = [class_divergence(terms, classes) for terms in plain]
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
                blind = [
                    reweighed(terms, class_divergence(terms[taught], classes[taught])) for terms in plain
                ]
                held_out[held] = _solve(looks, blind, targets)[1][held]
        return held_out

    def scores(self, inputs: Inputs) -> Floats:
        numbers, embedded = self._parted(inputs)
        looks = self._looks(distance.cdist(self._ranked(numbers), self._ranks, "cityblock"), embedded)
        terms = [
            vocabulary.weigh([read(text) for text in inputs.texts])
            for vocabulary, read in zip(self._vocabularies, READINGS, strict=True)
        ]
        return np.asarray(looks @ self._weights + sparse.hstack(terms) @ self._term_weights)

    def to_arrays(self) -> Arrays:
        arrays: Arrays = {"cuts": self._cuts, "ranks": self._ranks, "usual_gap": np.array(self._usual_gap)}
        arrays |= {"weights": self._weights, "term_weights": self._term_weights, "embedded": self._embedded}
        for index, vocabulary in enumerate(self._vocabularies):
            arrays |= nest(f"reading{index}", vars(vocabulary))
        return arrays

    def load(self, arrays: Arrays) -> None:
        self._cuts, self._ranks, self._usual_gap = arrays["cuts"], arrays["ranks"], float(arrays["usual_gap"])
        self._weights, self._term_weights = arrays["weights"], arrays["term_weights"]
        self._embedded = arrays["embedded"]
        self._vocabularies = [
            Vocabulary(**unnest(f"reading{index}", arrays)) for index in range(len(READINGS))
        ]

    def _ranked(self, numbers: Floats) -> NDArray[np.uint8]:
        """Rank each number among the quantiles.

        A cut below it counts twice and an equal one once, so ties get their middle rank.
        """
        ranks = np.zeros(numbers.shape, np.uint8)
        for cut in self._cuts:
            ranks += numbers > cut
            ranks += numbers >= cut
        return ranks

    def _parted(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The numbers to be ranked, and the embedding, which has no columns at a stage before it."""
        embedded = np.zeros(inputs.numbers.shape[1], bool)
        if self._embedding is not None and self._embedding < len(inputs.widths):
            embedded = np.repeat(np.arange(len(inputs.widths)), inputs.widths) == self._embedding
        return inputs.numbers[:, ~embedded], inputs.numbers[:, embedded]

    def _looks(self, gaps: Floats, embedded: Floats) -> Floats:
        """How alike some pages and the examples look, from 0 to 2."""
        by_ranks = np.exp(-gaps / (2 * self._usual_gap))
        if not embedded.shape[1]:
            return 2 * by_ranks
        known = self._embedded.astype(np.float64)
        squares = (embedded**2).sum(axis=1)[:, None] + (known**2).sum(axis=1) - 2 * embedded @ known.T
        usual_square = max(2 * known.var(axis=0).sum(), 1e-9)
        return np.asarray(by_ranks + np.exp(-np.maximum(squares, 0) / usual_square))


def _solve(looks: Floats, readings: list[sparse.csr_array], targets: Floats) -> tuple[Floats, Floats]:
    """Each example's weights, and its scores when it is left out."""
    kernel = looks + PENALTY * np.eye(len(looks))
    for terms in readings:
        dense = terms.astype(np.float32).toarray()  # common terms make the sparse product the slower one
        kernel += dense @ dense.T / len(readings)
    inverse = np.linalg.inv(kernel)
    weights = inverse @ targets
    return weights, targets - weights / np.diag(inverse)[:, None]
