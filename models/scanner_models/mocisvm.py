"""The default learner: one one-class SVM a class, in a space that the classes share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanner_models.judge import Arrays
from scanner_models.learner import Assessment, Label, Learner, lead, nest, unnest
from scanner_models.solver import Floats, solve_one_class, squared_distances
from scanner_models.space import Space, learn_space

NU = 0.05
HISTORY = 300


@dataclass(frozen=True)
class _Class:
    vectors: Floats
    points: Floats
    places: Floats
    weights: Floats


class MOCISVM(Learner[_Class]):
    """A multi-one-class incremental SVM with no parameter to set."""

    def __init__(self) -> None:
        super().__init__()
        self._space = Space(np.empty(0), np.empty((0, 0)), np.empty((0, 0)))
        self._due = 0

    @property
    def n_support_(self) -> NDArray[np.int64]:
        return np.array([np.count_nonzero(model.weights) for model in self._serving().values()], np.int64)

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | nest("space", vars(self._space)) | {"due": np.array(self._due)}

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self._space = Space(**unnest("space", arrays))
        self._due = int(arrays["due"])

    def _step(self, vectors: Floats, labels: list[Label]) -> None:
        refit = self.examples_seen_ >= self._due or any(self._models[label] is None for label in labels)
        for label in dict.fromkeys(labels):
            new, old = vectors[np.array(labels) == label], self._models[label]
            kept = (new if old is None else np.vstack([old.vectors, new]))[-HISTORY:]
            self._models[label] = _Class(kept, kept, kept, kept) if refit else self._solved(kept)
        if refit:
            self._classes_changed()

    def _classes_changed(self) -> None:
        trained = {label: model for label, model in self._models.items() if model is not None}
        if trained:
            self._space = learn_space([model.vectors for model in (self._serving() or trained).values()])
            self._models |= {label: self._solved(model.vectors) for label, model in trained.items()}
        self._due = self.examples_seen_ + min(200, 1 + self.examples_seen_ // 10)

    def _solved(self, vectors: Floats) -> _Class:
        points = self._space.scoring(vectors)
        weights, rho = solve_one_class(np.exp(-squared_distances(points, points)), NU)
        return _Class(vectors, points, self._space.novelty(vectors), weights / rho)

    def _scores(self, vectors: Floats) -> Floats:
        points, columns = self._space.scoring(vectors), []
        for model in self._serving().values():
            support = model.weights > 0
            distances = squared_distances(points, model.points[support])
            least = distances.min(axis=1)
            columns.append(np.log(np.exp(least[:, None] - distances) @ model.weights[support]) - least)
        return np.column_stack(columns)

    def _assess(self, vectors: Floats) -> Assessment:
        scores, places = self._scores(vectors), self._space.novelty(vectors)
        nearest = np.array(
            [squared_distances(places, m.places).min(axis=1) for m in self._serving().values()]
        )
        strangeness = np.sqrt(nearest[scores.argmax(axis=1), np.arange(len(vectors))])
        return Assessment(scores, lead(scores, 4.0), strangeness)

    def _distances(self, rows: Floats, columns: Floats) -> Floats:
        return np.sqrt(squared_distances(self._space.novelty(rows), self._space.novelty(columns)))

    def _merged(self, parts: list[_Class]) -> _Class:
        return self._solved(np.vstack([part.vectors for part in parts]))

    def _inherited(self, parent: _Class | None) -> None:
        return None

    def _model_arrays(self, model: _Class) -> Arrays:
        return vars(model)

    def _load_model(self, arrays: Arrays) -> _Class:
        return _Class(**arrays)
