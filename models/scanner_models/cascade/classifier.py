"""What the cascade asks of a confidence-rated classifier."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from scanner_models.judge import Arrays, Value
from scanner_models.mocisvm.solver import Floats

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Inputs:
    """Some pages as a stage sees them: its vectors side by side, and their text, empty if it has none."""

    numbers: Floats
    texts: list[str]
    widths: tuple[int, ...] = ()
    """How many of the numbers each vector brought."""

    @classmethod
    def of(cls, pages: Sequence[Sequence[Value]]) -> "Inputs":
        numbers = [np.concatenate([v for v in values if not isinstance(v, str)]) for values in pages]
        texts = ["\n".join(v for v in values if isinstance(v, str)) for values in pages]
        widths = tuple(len(v) for v in pages[0] if not isinstance(v, str))
        return cls(np.array(numbers, np.float64), texts, widths)

    def take(self, rows: Ints) -> "Inputs":
        return Inputs(self.numbers[rows], [self.texts[row] for row in rows], self.widths)


class Classifier(Protocol):
    """A classifier whose confidence is the lead of its top score over the others, on a scale of its own."""

    def fit(self, inputs: Inputs, classes: Ints) -> None:
        """Learn afresh. There are at least two classes, numbered from 0 with no gap."""

    def fit_held_out(self, inputs: Inputs, classes: Ints) -> Floats:
        """Fit, and give each example the scores that it gets when its label is not learnt."""

    def scores(self, inputs: Inputs) -> Floats:
        """The scores, with a row for each page and a column for each class."""

    def to_arrays(self) -> Arrays: ...

    def load(self, arrays: Arrays) -> None: ...


def stratified_folds(classes: Ints, folds: int) -> Iterator[tuple[Ints, Ints]]:
    """The rows to learn from and the rows held out. Each class is dealt round the folds like cards."""
    fold_of = np.argsort(np.argsort(classes, kind="stable")) % folds
    for fold in np.unique(fold_of):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def cross_validate(make: Callable[[], Classifier], inputs: Inputs, classes: Ints, folds: int) -> Floats:
    """Held-out scores from stratified folds. A class that a fold lacks gets the lowest score there."""
    scores = np.zeros((len(classes), classes.max() + 1))
    for taught, held in stratified_folds(classes, folds):
        present, renumbered = np.unique(classes[taught], return_inverse=True)
        found = np.zeros((len(held), 1))
        if len(present) > 1:
            classifier = make()
            classifier.fit(inputs.take(taught), renumbered)
            found = classifier.scores(inputs.take(held))
        scores[held] = found.min(axis=1, keepdims=True) - 1e-6
        scores[np.ix_(held, present)] = found
    return scores
