"""What the default learner and the paper's share: checks on input, the max rule and the class operations."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scanner_models.judge import Arrays
from scanner_models.mocisvm.solver import Floats

Label = int | str
Model = TypeVar("Model")

UNFAMILIAR = 1.0
"""A vector stranger than this may be of a known class, but is unlike its examples: a new book, say."""
NOVEL = 1.15
"""A vector stranger than this belongs to none of the classes."""

_LARGEST = 1e30  # Squares and their sums must stay finite.


@dataclass(frozen=True)
class Assessment:
    """What a learner makes of some vectors, one row each. All values are finite."""

    scores: Floats
    """As `decision_function` gives them."""
    margin: Floats
    """How clearly the top class beats the others, from 0 up: the raw confidence for a ReviewPolicy."""
    strangeness: Floats
    """The distance from the top class's examples, to be compared with UNFAMILIAR and NOVEL."""
    votes: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """What the nearest examples say for each class, from about 0 to about 1. It never picks the class."""


class Learner(ABC, Generic[Model]):
    """One one-class SVM a class, learning step by step. A call that raises ValueError changes nothing."""

    def __init__(self) -> None:
        self._models: dict[Label, Model | None] = {}
        self._inactive: set[Label] = set()
        self._width = 0
        self.examples_seen_ = 0

    @property
    def classes_(self) -> NDArray[Any]:
        """The active classes that have examples, sorted: the columns of `decision_function`."""
        return np.array(list(self._serving()))

    @property
    @abstractmethod
    def n_support_(self) -> NDArray[np.int64]:
        """The number of support vectors of each of `classes_`."""

    @property
    @abstractmethod
    def held_(self) -> dict[Label, int]:
        """How many of its examples each of `classes_` still rests on."""

    def partial_fit(self, X: ArrayLike, y: ArrayLike, chance: ArrayLike = 1.0) -> Self:
        """Take one learning step. Labels are all integers or all strings, and a new one creates a class.

        `chance` is the probability with which each vector was picked for labelling, if not all were. It keeps
        the novelty check true when the odd ones are picked more often than the usual ones.
        """
        vectors = self._checked(X)
        labels = np.array(y, object, ndmin=1)
        if labels.shape != (len(vectors),):
            raise ValueError(f"{len(vectors)} vectors need as many labels, not an array of {labels.shape}")
        names = self._checked_labels(labels.tolist())
        chances = np.broadcast_to(np.asarray(chance, np.float64), len(vectors))
        if not ((chances > 0) & (chances <= 1)).all():
            raise ValueError("a chance is above 0 and at most 1")
        if names:
            self._width = vectors.shape[1]
            self.examples_seen_ += len(vectors)
            for name in names:
                self._models.setdefault(name, None)
            self._step(vectors, names, 1 / chances)
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """A score for each vector and each of `classes_`, positive inside the class's boundary."""
        vectors = self._checked(X)
        return self._scores(vectors) if self._serving() else np.empty((len(vectors), 0))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score; None while no class is trained."""
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1)] if scores.shape[1] else np.full(len(scores), None)

    def assess(self, X: ArrayLike) -> Assessment:
        """Scores, with what it takes to decide whether to trust them. Before any training all is novel."""
        vectors = self._checked(X)
        if not self._serving():
            count = len(vectors)
            return Assessment(np.empty((count, 0)), np.zeros(count), np.full(count, 2 * NOVEL))
        return self._assess(vectors)

    def is_novel(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Which vectors belong to none of the classes."""
        return self.assess(X).strangeness > NOVEL

    def distances(self, X: ArrayLike, others: ArrayLike) -> Floats:
        """The distance from each vector to each of `others`, in units of strangeness.

        All 0 before any training.
        """
        rows, columns = self._checked(X), self._checked(others)
        return self._distances(rows, columns) if self._serving() else np.zeros((len(rows), len(columns)))

    def add(self, label: Label) -> None:
        """Declare a class. It joins `classes_` with its first example."""
        [label] = self._unused([label])
        self._models[label] = None

    def rename(self, old: Label, new: Label) -> None:
        self._require([old])
        [new] = self._unused([new])
        self._models[new] = self._models.pop(old)
        self._inactive = {new if label == old else label for label in self._inactive}

    def deactivate(self, label: Label) -> None:
        """Stop predicting a class, but keep its model."""
        self._require([label])
        self._inactive.add(label)
        self._classes_changed()

    def reactivate(self, label: Label) -> None:
        self._require([label])
        self._inactive.discard(label)
        self._classes_changed()

    def forget(self, label: Label) -> None:
        """Drop what a class has learnt, so that only its later examples count."""
        self._require([label])
        self._models[label] = None
        self._classes_changed()

    def merge(self, labels: Sequence[Label], into: Label) -> None:
        """Give the classes' vectors to `into`, a new class or a known one, and deactivate the others."""
        self._require(labels)
        if not len(labels):
            raise ValueError("there is no class to merge")
        [into] = self._checked_labels([into])
        parts = [self._models.get(label) for label in dict.fromkeys([*labels, into])]
        trained = [part for part in parts if part is not None]
        self._models[into] = self._merged(trained) if trained else None
        self._inactive = (self._inactive | set(labels)) - {into}
        self._classes_changed()

    def split(self, label: Label, into: Sequence[Label]) -> None:
        """Deactivate a class in favour of new ones, which the next examples tell apart."""
        self._require([label])
        if len(set(into)) < 2:
            raise ValueError("a class splits into at least two")
        for name in self._unused(into):
            self._models[name] = self._inherited(self._models[label])
        self.deactivate(label)

    def to_arrays(self) -> Arrays:
        """The whole state as plain arrays, which `numpy.savez` writes without pickle."""
        arrays = {
            "learner": np.array(type(self).__name__),
            "labels": np.array(list(self._models)),
            "active": np.array([label not in self._inactive for label in self._models], bool),
            "trained": np.array([model is not None for model in self._models.values()], bool),
            "counts": np.array([self._width, self.examples_seen_]),
        }
        for index, model in enumerate(self._models.values()):
            if model is not None:
                arrays |= nest(f"class{index}", self._model_arrays(model))
        return arrays

    def load(self, arrays: Arrays) -> None:
        """Become the learner that gave these arrays."""
        self._require_own(arrays)
        labels = arrays["labels"].tolist()
        self._models = {
            label: self._load_model(unnest(f"class{index}", arrays)) if arrays["trained"][index] else None
            for index, label in enumerate(labels)
        }
        self._inactive = {label for label, active in zip(labels, arrays["active"], strict=True) if not active}
        self._width, self.examples_seen_ = arrays["counts"].tolist()

    def _serving(self) -> dict[Label, Model]:
        models = ((label, self._models[label]) for label in sorted(self._models.keys() - self._inactive))
        return {label: model for label, model in models if model is not None}

    def _checked(self, X: ArrayLike) -> Floats:
        vectors = np.array(X, np.float64, ndmin=2)
        if vectors.ndim != 2 or not vectors.shape[1]:
            raise ValueError(f"expected one vector a row, not an array of {vectors.shape}")
        if self._width and vectors.shape[1] != self._width:
            raise ValueError(f"the model takes {self._width} features, not {vectors.shape[1]}")
        if not (np.abs(vectors) < _LARGEST).all():
            raise ValueError(f"a feature is NaN, infinite or beyond {_LARGEST:g}")
        return vectors

    def _checked_labels(self, labels: Sequence[object]) -> list[Label]:
        names = [_plain(label) for label in labels]
        if len({isinstance(name, str) for name in [*names, *self._models]}) > 1:
            raise ValueError("labels must be all integers or all strings")
        return names

    def _require(self, labels: Sequence[Label]) -> None:
        for label in labels:
            if label not in self._models:
                raise ValueError(f"there is no class {label!r}; the classes are {sorted(self._models)}")

    def _require_own(self, arrays: Arrays) -> None:
        if str(arrays["learner"]) != type(self).__name__:
            raise ValueError(f"these arrays are of a {arrays['learner']}, not of a {type(self).__name__}")

    def _unused(self, labels: Sequence[Label]) -> list[Label]:
        names = self._checked_labels(labels)
        for name in names:
            if name in self._models:
                raise ValueError(f"there is a class {name!r} already")
        return names

    def _classes_changed(self) -> None:
        """Bring up to date whatever the classes share."""

    @abstractmethod
    def _step(self, vectors: Floats, labels: list[Label], stands_for: Floats) -> None: ...

    @abstractmethod
    def _scores(self, vectors: Floats) -> Floats: ...

    @abstractmethod
    def _assess(self, vectors: Floats) -> Assessment: ...

    @abstractmethod
    def _distances(self, rows: Floats, columns: Floats) -> Floats: ...

    @abstractmethod
    def _merged(self, parts: list[Model]) -> Model: ...

    @abstractmethod
    def _inherited(self, parent: Model | None) -> Model | None:
        """What each side of a split starts from."""

    @abstractmethod
    def _model_arrays(self, model: Model) -> Arrays: ...

    @abstractmethod
    def _load_model(self, arrays: Arrays) -> Model: ...


def _plain(label: object) -> Label:
    """Convert a label to an int or a str.

    Whole floats count as integers, since `numpy.loadtxt` reads labels so.
    """
    if isinstance(label, str):
        return str(label)
    if isinstance(label, int | float | np.integer | np.floating) and float(label).is_integer():
        return int(label)
    raise ValueError(f"a label is an integer or a string, not {label!r}")


def lead(scores: Floats, alone: float) -> Floats:
    """How far each row's top score is ahead of the next, or `alone` if there is no other."""
    if scores.shape[1] < 2:
        return np.full(len(scores), alone)
    ranked = np.sort(scores, axis=1)
    return ranked[:, -1] - ranked[:, -2]


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Name a part's arrays so that they can be stored beside those of other parts."""
    return {f"{prefix}.{name}": np.asarray(array) for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}
