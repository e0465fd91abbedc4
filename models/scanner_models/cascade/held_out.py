"""What the stages say of the examples when their labels are not learnt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from scanner_models.cascade.classifier import Ints
from scanner_models.cascade.examples import StoredExample
from scanner_models.cascade.stage import Stage
from scanner_models.mocisvm.solver import Floats

FEW = 5
"""A class with no more examples than this is young."""


@dataclass(frozen=True)
class HeldOut:
    """The held-out predictions. Each matrix has a row for each example and a column for each stage."""

    labels: Ints
    weights: Floats
    """How many pages each example stands for."""
    guesses: Ints
    margins: Floats
    """NaN from the first stage that the example could not reach."""
    beliefs: Floats
    """The probability that the guess is right, in the view of the example's last stage."""
    first_stop: int
    """No page stops before this stage."""

    @classmethod
    def of(
        cls,
        examples: Sequence[StoredExample],
        stages: Sequence[Stage],
        scores: Sequence[Floats],
        first_stop: int,
    ) -> "HeldOut":
        """Collect the stages' guesses and margins.

        `scores` holds each stage's held-out scores, NaN for the examples that could not reach it.
        """
        shape = (len(examples), len(stages))
        guesses, margins, beliefs = np.zeros(shape, np.int64), np.full(shape, np.nan), np.zeros(shape)
        for index, (stage, found) in enumerate(zip(stages, scores, strict=True)):
            rows = np.isfinite(found[:, 0])
            guesses[rows, index], margins[rows, index] = stage.decide(found[rows])
            named = guesses[rows, : index + 1, None] == stage.labels
            beliefs[rows, : index + 1] = (named * stage.probabilities(found[rows])[:, None]).sum(axis=2)
        labels = np.array([example.label for example in examples], np.int64)
        weights = np.array([1 / example.chance for example in examples])
        return cls(labels, weights, guesses, margins, beliefs, first_stop)

    @cached_property
    def last(self) -> Ints:
        return np.asarray(np.isfinite(self.margins).sum(axis=1) - 1)

    @cached_property
    def wary(self) -> list[Ints]:
        """For each stage, the classes as which no page stops there.

        A young class may differ from an old one only in a later group, and is too small to move a threshold.
        So pages go on when they are taken for a young class, or for one that its examples are taken for.
        """
        labels, sizes = np.unique(self.labels, return_counts=True)
        young = np.isin(self.labels, labels[sizes <= FEW])
        return [
            np.union1d(self.labels[young], guesses[young & (self.last >= stage)])
            for stage, guesses in enumerate(self.guesses.T)
        ]

    @cached_property
    def may_stop(self) -> NDArray[np.bool_]:
        """Where an example could stop short of its last stage, if it were sure enough."""
        stages = np.arange(self.guesses.shape[1])
        held_back = np.column_stack(list(map(np.isin, self.guesses.T, self.wary)))
        return np.asarray((stages >= self.first_stop) & (stages < self.last[:, None]) & ~held_back)

    def ends(self, thresholds: Floats) -> Ints:
        """The stage at which each example stops."""
        stops = self.may_stop & (self.margins >= thresholds)
        return np.where(stops.any(axis=1), stops.argmax(axis=1), self.last)

    def at(self, ends: Ints) -> tuple[Ints, Floats]:
        """Each example's guess and margin at its given stage."""
        rows = np.arange(len(ends))
        return self.guesses[rows, ends], self.margins[rows, ends]
