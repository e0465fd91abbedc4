"""The default learner: one one-class SVM a class, in a space that the classes share."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanner_models.judge import Arrays
from scanner_models.mocisvm import memory, neighbours
from scanner_models.mocisvm.base import Assessment, Label, Learner, lead, nest, unnest
from scanner_models.mocisvm.solver import Floats, solve_one_class, squared_distances
from scanner_models.mocisvm.space import USUAL_GAP, Space, learn_space

NU = 0.02
HISTORY = 320
"""The most vectors that a class keeps."""

_NEAREST = 0.4
"""The least distance that counts, in reaches. To be nearer to an example is no further proof."""
_UNKNOWN = 2.5
"""The distance, in reaches, at which a class that nobody has taught yet is taken to lie."""
_MARGIN_PER_SCORE = 0.28
"""The most margin that a lead of 1 in score can bear out."""


@dataclass(frozen=True)
class _Class:
    """A class's history, oldest first, and the one-class SVM on it. The arrays are never written to."""

    vectors: Floats
    stands_for: Floats
    points: Floats
    """The vectors in the shared space."""
    weights: Floats
    """Divided by rho, so that the kernel sum is 1 on every class's boundary; 0 but for support vectors."""
    reach: float = 1.0
    since_refit: int = 0
    settling: int = 0
    """For this many more examples it counts as having moved, though its old ones were dropped."""

    @property
    def plain(self) -> Floats:
        return self.points[:, : self.vectors.shape[1]]

    def only(self, kept: NDArray[Any]) -> "_Class":
        return _Class(
            self.vectors[kept], self.stands_for[kept], self.points[kept], self.weights[kept], self.reach
        )

    def followed_by(self, other: "_Class") -> "_Class":
        return _Class(
            np.vstack([self.vectors, other.vectors]),
            np.concatenate([self.stands_for, other.stands_for]),
            np.vstack([self.points, other.points]),
            np.concatenate([self.weights, other.weights]),
            self.reach,
            self.since_refit + len(other.vectors),
            max(0, self.settling - len(other.vectors)),
        )

    def solved(self, among: NDArray[np.bool_]) -> "_Class":
        points = self.points[among]
        found, rho = solve_one_class(np.exp(-squared_distances(points, points)), NU)
        weights = np.zeros(len(self.points))
        weights[among] = found / rho
        return replace(self, weights=weights)

    def distances(self, points: Floats) -> Floats:
        """The squared distance from each of these points to each vector of the history."""
        distances: Floats = np.sum(points**2, axis=1)[:, None] + self._norms - 2 * (points @ self.points.T)
        return distances.clip(0)

    def score(self, distances: Floats) -> Floats:
        """The logarithm of the kernel sum, which goes on ranking where the sum itself would be 0."""
        support = self.weights > 0
        distances = distances[:, support]
        least = distances.min(axis=1)
        scores: Floats = np.log(np.exp(least[:, None] - distances) @ self.weights[support]) - least
        return scores

    @cached_property
    def has_moved(self) -> bool:
        return memory.has_moved(self.plain, self.reach)

    @cached_property
    def _norms(self) -> Floats:
        norms: Floats = np.einsum("ij,ij->i", self.points, self.points)
        return norms

    def __deepcopy__(self, memo: object) -> "_Class":
        return self


class MOCISVM(Learner[_Class]):
    """A multi-one-class incremental SVM with no parameter to set.

    As in the paper, a step solves a class again on its support vectors and its new examples. Unlike there,
    all classes share one kernel, so that their scores compare; and a class keeps a bounded history, from
    which the kernel's space and every SVM are fitted afresh whenever a class has grown by a fifth.
    """

    def __init__(self) -> None:
        super().__init__()
        self._space = Space(np.empty(0), np.empty(0), np.ones(()), np.empty((0, 0)))

    @property
    def n_support_(self) -> NDArray[np.int64]:
        return np.array([np.count_nonzero(model.weights) for model in self._serving().values()], np.int64)

    @property
    def held_(self) -> dict[Label, int]:
        return {label: len(model.vectors) for label, model in self._serving().items()}

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | nest("space", vars(self._space))

    def load(self, arrays: Arrays) -> None:
        self._require_own(arrays)
        self._space = Space(**unnest("space", arrays))
        super().load(arrays)

    def _step(self, vectors: Floats, labels: list[Label], stands_for: Floats) -> None:
        if not any(self._models.values()):
            self._space = learn_space([vectors])
        refit = not self._space.holds(vectors)
        for label in dict.fromkeys(labels):
            own = np.array(labels) == label
            new = _Class(vectors[own], stands_for[own], self._space.place(vectors[own]), np.zeros(own.sum()))
            refit |= self._extend(label, new)
        if self._drop_outdated() or refit:
            self._refit()

    def _extend(self, label: Label, new: _Class) -> bool:
        """Add examples to a class, and say whether it now needs a refit."""
        old = self._models[label]
        model = new if old is None else old.followed_by(new)
        due = old is None or model.since_refit > len(old.vectors) // 6
        # Examples inside the boundary would leave the solution as it is.
        if old is not None and not due and old.score(old.distances(new.points)).min() < 0:
            model = model.solved(np.concatenate([old.weights > 0, np.ones(len(new.vectors), bool)]))
        self._models[label] = model
        return due or len(model.vectors) > HISTORY

    def _drop_outdated(self) -> bool:
        """Where one class has drifted onto ground that another has left, drop the other's examples."""
        moved = {
            label: model for label, model in self._serving().items() if model.has_moved or model.settling
        }
        dropped = False
        for (label, model), (_, newcomer) in permutations(moved.items(), 2):
            if not model.has_moved:
                continue
            if (taken := memory.taken_over(model.plain, model.reach, newcomer.plain)).any():
                self._models[label] = replace(model.only(~taken), settling=memory.RECENT)
                dropped = True
        return dropped

    def _refit(self) -> None:
        trained = {label: _bounded(model) for label, model in self._models.items() if model is not None}
        if not trained:
            return
        # Inactive classes have no say in the space, but are solved in it so that they can take examples.
        active = list(self._serving() or trained)
        self._space = learn_space([trained[label].vectors for label in active])
        for label, model in trained.items():
            placed = replace(model, points=self._space.place(model.vectors), since_refit=0)
            trained[label] = placed.solved(np.ones(len(model.vectors), bool))
        models = [trained[label] for label in active]
        reaches = memory.reaches([model.plain for model in models], [model.stands_for for model in models])
        for label, reach in zip(active, reaches, strict=True):
            trained[label] = replace(trained[label], reach=reach)
        self._models |= trained

    def _classes_changed(self) -> None:
        self._refit()

    def _scores(self, vectors: Floats) -> Floats:
        points = self._space.place(vectors)
        return np.column_stack([model.score(model.distances(points)) for model in self._serving().values()])

    def _assess(self, vectors: Floats) -> Assessment:
        """Score the vectors.

        The margin is the log of how much nearer the top class's examples are than any other's.

        That alone would overrate a new book that happens to resemble one book of the wrong class, so the
        lead in score bounds it. The lead alone would overrate a vector that is far from all classes.
        """
        points, models = self._space.place(vectors), list(self._serving().values())
        distances = [model.distances(points) for model in models]
        scores = np.column_stack([model.score(own) for model, own in zip(models, distances, strict=True)])
        nearest = np.sqrt(np.column_stack([own.min(axis=1) for own in distances]))
        best = scores.argmax(axis=1)
        margin, strangeness = np.empty((2, len(vectors)))
        plain = [model.plain for model in models]
        gaps = [squared_distances(points[:, : self._width], members) for members in plain]
        for column in np.unique(best):
            model, rows = models[column], best == column
            strangeness[rows] = np.sqrt(gaps[column][rows].min(axis=1)) / model.reach
            rival = np.delete(nearest[rows], column, axis=1).min(axis=1, initial=_UNKNOWN * model.reach)
            own = np.maximum(nearest[rows, column], _NEAREST * model.reach)
            margin[rows] = np.log(np.maximum(rival / own, 1))
        margin = np.minimum(margin, _MARGIN_PER_SCORE * lead(scores, np.inf))
        return Assessment(scores, margin, strangeness, neighbours.votes(gaps, plain, USUAL_GAP))

    def _distances(self, rows: Floats, columns: Floats) -> Floats:
        reach = float(np.median([model.reach for model in self._serving().values()]))
        return np.sqrt(squared_distances(self._space.plain(rows), self._space.plain(columns))) / reach

    def _merged(self, parts: list[_Class]) -> _Class:
        merged = parts[0]
        for part in parts[1:]:
            merged = merged.followed_by(part)
        return merged

    def _inherited(self, parent: _Class | None) -> None:
        """Inherit nothing in a split: the parent's examples are of both sides, and would leave the two
        confused.
        """

    def _model_arrays(self, model: _Class) -> Arrays:
        return {
            "vectors": model.vectors,
            "stands_for": model.stands_for,
            "discriminant": model.points[:, model.vectors.shape[1] :],
            "weights": model.weights,
            "reach": np.array(model.reach),
            "counts": np.array([model.since_refit, model.settling]),
        }

    def _load_model(self, arrays: Arrays) -> _Class:
        points = np.hstack([self._space.plain(arrays["vectors"]), arrays["discriminant"]])
        reach, counts = float(arrays["reach"]), arrays["counts"].tolist()
        return _Class(arrays["vectors"], arrays["stands_for"], points, arrays["weights"], reach, *counts)


def _bounded(model: _Class) -> _Class:
    """Thin a full history by a fifth, a block at a time so that a huge step needs no huge matrix."""
    while len(model.vectors) > HISTORY:
        block = slice(3 * HISTORY)
        kept = memory.most_telling(model.plain[block], model.weights[block] > 0, HISTORY * 4 // 5)
        model = model.only(np.concatenate([kept, np.arange(block.stop, len(model.vectors))]))
    return model
