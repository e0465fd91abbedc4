"""Real AdaBoost.MH (Schapire and Singer, 1999) with numerical and word stumps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scanner_models.mocisvm.solver import Floats

BINS = 16
"""How many quantiles of a feature are tried as cuts. A round then takes time linear in the examples."""


@dataclass(frozen=True)
class Stumps:
    """Decision stumps, one to a row.

    A row a stump. Each asks whether one column is above its cut, and votes on every class.
    """

    columns: NDArray[np.int64]
    """The numbers' columns come first, then the words'."""
    cuts: Floats
    below: Floats
    above: Floats

    def scores(self, numbers: Floats, words: sparse.csr_array) -> Floats:
        is_word = self.columns >= numbers.shape[1]
        values = np.empty((len(numbers), len(self.columns)))
        values[:, ~is_word] = numbers[:, self.columns[~is_word]]
        values[:, is_word] = words[:, self.columns[is_word] - numbers.shape[1]].toarray()
        return np.asarray(self.below.sum(axis=0) + (values > self.cuts) @ (self.above - self.below))


class _Candidates:
    """Every possible stump: each number at each of its cuts, then each word."""

    def __init__(self, numbers: Floats, words: sparse.csr_array) -> None:
        count, self._width = numbers.shape
        self._numbers = numbers
        self._cuts = _cuts(numbers)
        bins = np.zeros(numbers.shape, np.int64)
        for cut in self._cuts:
            bins += numbers > cut
        cells = (bins * self._width + np.arange(self._width)).ravel()
        members = (cells, np.repeat(np.arange(count), self._width))
        self._bins = sparse.csr_array((np.ones(len(cells), np.float32), members), (BINS * self._width, count))
        self._words = sparse.csr_array((words > 0).T, dtype=np.float32)

    def weight_above(self, weights: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each candidate, the sum of the rows of the examples that are above its cut."""
        sums = (self._bins @ weights).reshape(BINS, self._width, weights.shape[1])
        for level in range(BINS - 2, 0, -1):
            sums[level] += sums[level + 1]
        return np.vstack([sums[1:].reshape(-1, weights.shape[1]), self._words @ weights])

    def stump(self, index: int) -> tuple[int, float, NDArray[np.bool_]]:
        """A candidate's column and cut, and which examples are above it."""
        if index >= self._cuts.size:
            word = index - self._cuts.size
            return self._width + word, 0.0, self._words[[word]].toarray()[0] > 0
        column, cut = index % self._width, float(self._cuts.flat[index])
        return column, cut, self._numbers[:, column] > cut


def _cuts(numbers: Floats) -> Floats:
    """Each column's quantiles, moved halfway to the next value so that no cut grazes an example."""
    low = np.quantile(numbers, np.arange(1, BINS) / BINS, axis=0, method="lower")
    top = numbers.max(axis=0)
    following = [np.where(numbers > level, numbers, top).min(axis=0) for level in low]
    return np.asarray((low + following) / 2)


def boost(numbers: Floats, words: sparse.csr_array, classes: NDArray[np.int64], rounds: int) -> Stumps:
    """Fit `rounds` stumps. `classes` count from 0, and `words` is positive where a page has a word."""
    candidates = _Candidates(numbers, words)
    member = classes[:, None] == np.arange(classes.max() + 1)
    signs = np.where(member, 1.0, -1.0)
    weights = np.full(member.shape, 1 / member.size)
    smoothing = 1 / member.size
    half = member.shape[1]
    each_class = np.ones(half, np.float32)

    def impurity(sums: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.sqrt(np.abs(sums[:, :half] * sums[:, half:])) @ each_class)

    def votes(sums: Floats) -> Floats:
        return np.asarray(np.log((sums[:half] + smoothing) / (sums[half:] + smoothing)) / 2)

    chosen = []
    for _ in range(rounds):
        split = np.hstack([weights * member, weights * ~member])
        # Single precision is enough to choose by. The floor keeps products out of the slow denormal range.
        rough = np.maximum(split, 1e-15).astype(np.float32)
        upper = candidates.weight_above(rough)
        best = np.argmin(impurity(upper) + impurity(rough.sum(axis=0) - upper))
        column, cut, is_above = candidates.stump(int(best))
        below, above = votes(split[~is_above].sum(axis=0)), votes(split[is_above].sum(axis=0))
        weights *= np.exp(-signs * np.where(is_above[:, None], above, below))
        weights /= weights.sum()
        chosen.append((column, cut, below, above))
    return Stumps(*map(np.array, zip(*chosen, strict=True)))
