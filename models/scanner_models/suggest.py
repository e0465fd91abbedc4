"""Class operations that the pages call for. They are advice: the operator decides."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanner_models.judge import Suggestion
from scanner_models.mocisvm.base import Learner
from scanner_models.mocisvm.default import MOCISVM
from scanner_models.mocisvm.solver import Floats

_LEAST_NEW = 4
_ALIKE = 0.75
"""Pages of a new class lie this far apart on average at most, as a share of their distance to any class.
At 0.9, groups began to mix materials."""
_LEAST_SIDE = 6
_CONFUSED = 0.25
"""The mean share of two classes' pages that must be confused to suggest a merge.

Two names for one thing give a half.
"""
_CLEAR_SPLIT = 0.25
"""The least mean silhouette of the two sides."""
_FOLDS = 4


@dataclass(frozen=True)
class Sample:
    ids: NDArray[np.int64]
    labels: NDArray[np.int64]
    vectors: Floats


def new_classes(ids: NDArray[np.int64], vectors: Floats, learner: Learner[Any]) -> list[Suggestion]:
    """Groups of rejected pages that are nearer to each other than to any class, the largest first."""
    if len(ids) < _LEAST_NEW:
        return []
    strangeness = learner.assess(vectors).strangeness
    apart = learner.distances(vectors, vectors) / np.minimum(strangeness, strangeness[:, None])
    # SciPy is imported late: it is slow to load, and only suggestions need it.
    from scipy.cluster.hierarchy import fcluster, linkage

    # By the average, since linking nearest neighbours would chain unlike kinds together.
    group = fcluster(linkage(apart[np.triu_indices(len(ids), 1)], "average"), _ALIKE, "distance")
    sizes = np.bincount(group)
    return [
        Suggestion("new-class", (), (tuple(ids[group == index].tolist()),))
        for index in np.argsort(-sizes, kind="stable")
        if sizes[index] >= _LEAST_NEW
    ]


def confused_classes(sample: Sample) -> list[Suggestion]:
    """Pairs of classes that a learner takes for each other in cross-validation."""
    if np.sum(np.unique(sample.labels, return_counts=True)[1] >= _LEAST_SIDE) < 2:
        return []
    folds = np.argsort(np.argsort(sample.labels, kind="stable")) % _FOLDS
    guesses = np.empty_like(sample.labels)
    for fold in range(_FOLDS):
        learner = MOCISVM().partial_fit(sample.vectors[folds != fold], sample.labels[folds != fold])
        guesses[folds == fold] = learner.predict(sample.vectors[folds == fold])
    return merges(sample.ids, sample.labels, guesses)


def merges(ids: NDArray[np.int64], labels: NDArray[np.int64], guesses: NDArray[np.int64]) -> list[Suggestion]:
    """Pairs of classes that are taken for each other. The guesses were made without the labels."""
    classes, counts = np.unique(labels, return_counts=True)
    found = []
    for pair in combinations(classes[counts >= _LEAST_SIDE].tolist(), 2):
        rates = [np.mean(guesses[labels == true] == other) for true, other in (pair, pair[::-1])]
        if np.mean(rates) >= _CONFUSED:
            mistaken = np.isin(labels, pair) & np.isin(guesses, pair) & (guesses != labels)
            found.append(Suggestion("merge", pair, (tuple(np.sort(ids[mistaken]).tolist()),)))
    return found


def two_sided_classes(sample: Sample, learner: Learner[Any]) -> list[Suggestion]:
    """Classes whose examples fall into two groups with a clear gap between them."""
    found = []
    for label in np.unique(sample.labels).tolist():
        ids, vectors = sample.ids[sample.labels == label], sample.vectors[sample.labels == label]
        if len(ids) < 2 * _LEAST_SIDE:
            continue
        distances = learner.distances(vectors, vectors)
        side = _halves(distances)
        if min(side.sum(), (~side).sum()) >= _LEAST_SIDE and _is_clear(distances, side):
            sides = sorted([tuple(ids[side].tolist()), tuple(ids[~side].tolist())])
            found.append(Suggestion("split", (label,), tuple(sides)))
    return found


def _halves(distances: Floats) -> NDArray[np.bool_]:
    """The cut across the longest axis of the points that leaves the least variance."""
    squares = distances**2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1)[:, None] + squares.mean()
    along = np.linalg.eigh(-centred)[1][:, -1]
    ordered = np.sort(along)
    below = np.arange(1, len(along))
    between = np.cumsum(ordered)[:-1] ** 2 / (below * (len(along) - below))
    side: NDArray[np.bool_] = along > ordered[between.argmax()]
    return side


def _is_clear(distances: Floats, side: NDArray[np.bool_]) -> bool:
    """Whether two groups are clearly apart.

    A high silhouette is not enough, since any long cloud has one: there must be a gap too.
    """
    same = side == side[:, None]
    within = (distances * same).sum(axis=1) / (same.sum(axis=1) - 1)
    across = (distances * ~same).sum(axis=1) / (~same).sum(axis=1)
    silhouette = np.mean((across - within) / np.maximum(np.maximum(across, within), 1e-9))
    gap = np.quantile(np.where(same, np.inf, distances).min(axis=1), 0.1)
    return bool(silhouette >= _CLEAR_SPLIT and gap > 0.9 * np.median(within))
