"""Algorithm 1 of Ngo Ho, Eglin, Ragot and Ramel (2017), as written.

A class keeps its support vectors and nothing else. It has its own gamma and nu, and the largest raw decision
value wins. The paper gives neither its grid nor its scaling: features are taken as they come, and the grid
of gamma is relative to the spread of the vectors in hand.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray

from scanner_models.judge import Arrays
from scanner_models.mocisvm.base import NOVEL, Assessment, Label, Learner, lead
from scanner_models.mocisvm.neighbours import votes
from scanner_models.mocisvm.solver import Floats, solve_one_class, squared_distances

GAMMAS = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
NUS = (0.05, 0.1, 0.25, 0.5)
FOLDS = 3
SEARCH_UNTIL = 50
"""Online, parameters are frozen after this many examples, once a class has had FOLDS of its own."""


@dataclass(frozen=True)
class _Class:
    support: Floats
    weights: Floats
    rho: float
    gamma: float
    nu: float
    examples: int = 0

    def decide(self, vectors: Floats) -> Floats:
        return np.exp(-self.gamma * squared_distances(vectors, self.support)) @ self.weights - self.rho


class PaperMOCISVM(Learner[_Class]):
    """The literal learner, for comparison. A step of one example is online learning."""

    @property
    def n_support_(self) -> NDArray[np.int64]:
        return np.array([len(model.support) for model in self._serving().values()], np.int64)

    @property
    def held_(self) -> dict[Label, int]:
        """How many examples each class was taught. All count, since support vectors stand for the others."""
        return {label: model.examples for label, model in self._serving().items()}

    def _step(self, vectors: Floats, labels: list[Label], stands_for: Floats) -> None:
        online = len(vectors) == 1 and self.examples_seen_ > SEARCH_UNTIL
        for label in dict.fromkeys(labels):
            own, old = np.array(labels) == label, self._models[label]
            positives = vectors[own] if old is None else np.vstack([old.support, vectors[own]])
            if online and old is not None and old.examples >= FOLDS:
                gamma, nu = old.gamma, old.nu
            else:
                gamma, nu = _grid_search(positives, vectors[~own])
            examples = int(own.sum()) + (old.examples if old else 0)
            self._models[label] = replace(_solved(positives, gamma, nu), examples=examples)

    def _scores(self, vectors: Floats) -> Floats:
        return np.column_stack([model.decide(vectors) for model in self._serving().values()])

    def _assess(self, vectors: Floats) -> Assessment:
        """Score the vectors. As in the paper, one that lies outside every boundary is novel."""
        scores = self._scores(vectors)
        rhos = np.array([model.rho for model in self._serving().values()])
        depth = (scores / rhos).max(axis=1)
        strangeness = np.where(depth < -1e-3, NOVEL - depth, 1.0)
        supports = [model.support for model in self._serving().values()]
        usual_gap = max(2 * float(np.vstack(supports).var(axis=0).sum()), 1e-12)
        gaps = [squared_distances(vectors, support) for support in supports]
        return Assessment(scores, lead(scores / rhos, 1.0), strangeness, votes(gaps, supports, usual_gap))

    def _distances(self, rows: Floats, columns: Floats) -> Floats:
        gamma = float(np.median([model.gamma for model in self._serving().values()]))
        return np.sqrt(squared_distances(rows, columns) * gamma)

    def _merged(self, parts: list[_Class]) -> _Class:
        positives = np.vstack([part.support for part in parts])
        model = _solved(positives, *_grid_search(positives, positives[:0]))
        return replace(model, examples=sum(part.examples for part in parts))

    def _inherited(self, parent: _Class | None) -> _Class | None:
        return parent

    def _model_arrays(self, model: _Class) -> Arrays:
        numbers = np.array([model.rho, model.gamma, model.nu, model.examples])
        return {"support": model.support, "weights": model.weights, "numbers": numbers}

    def _load_model(self, arrays: Arrays) -> _Class:
        rho, gamma, nu, examples = arrays["numbers"].tolist()
        return _Class(arrays["support"], arrays["weights"], rho, gamma, nu, int(examples))


def _solved(positives: Floats, gamma: float, nu: float) -> _Class:
    weights, rho = solve_one_class(np.exp(-gamma * squared_distances(positives, positives)), nu)
    total = nu * len(positives)  # the scale of libsvm's own decision values
    return _Class(positives[weights > 0], total * weights[weights > 0], total * rho, gamma, nu)


def _grid_search(positives: Floats, negatives: Floats) -> tuple[float, float]:
    """The gamma and nu with the best cross-validated balanced accuracy; or recall, with no negatives."""
    spread = float(np.vstack([positives, negatives]).var(axis=0).sum())
    grid = [(gamma / (2 * spread if spread > 1e-12 else 1.0), nu) for gamma, nu in product(GAMMAS, NUS)]
    if len(positives) < 2:
        return grid[len(grid) // 2]
    folds = np.arange(len(positives)) % FOLDS
    merits = np.zeros(len(grid))
    for fold in np.unique(folds):
        kept, held = positives[folds != fold], positives[folds == fold]
        within, beyond = squared_distances(kept, kept), squared_distances(np.vstack([held, negatives]), kept)
        for index, (gamma, nu) in enumerate(grid):
            weights, rho = solve_one_class(np.exp(-gamma * within), nu)
            inside = np.exp(-gamma * beyond) @ weights >= rho
            merits[index] += inside[: len(held)].mean() - inside[len(held) :].sum() / max(1, len(negatives))
    return grid[merits.argmax()]
