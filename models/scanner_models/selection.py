"""Feature selection by SVM-RFE (Guyon, Weston, Barnhill and Vapnik, 2002), as the paper uses it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scanner_models.mocisvm.solver import solve_two_class


def rank_features(X: ArrayLike, y: ArrayLike) -> NDArray[np.intp]:
    """The columns of `X`, the most useful first: `X[:, rank_features(X, y)[:26]]` keeps the best 26.

    Linear SVMs part each class from the rest, the tenth of the features with the least weight goes, and so on
    until none is left. Rank on training examples only, or the accuracy measured afterwards will flatter.
    """
    vectors, labels = np.array(X, np.float64), np.asarray(y)
    if vectors.ndim != 2 or labels.shape != (len(vectors),) or not np.isfinite(vectors).all():
        raise ValueError("expected one finite vector a row, and a label for each")
    if len(np.unique(labels)) < 2:
        raise ValueError("features can be ranked only with examples of two classes or more")
    spread = vectors.std(axis=0)
    vectors = (vectors - vectors.mean(axis=0)) / np.where(spread > 1e-12, spread, 1)

    ranking = np.arange(vectors.shape[1])
    left = len(ranking)
    while left > 1:
        kept = vectors[:, ranking[:left]]
        kernel = kept @ kept.T / left
        weights = np.array([solve_two_class(kernel, labels == label) @ kept for label in np.unique(labels)])
        ranking[:left] = ranking[np.argsort(-np.sum(weights**2, axis=0), kind="stable")]
        left -= max(1, left // 10)
    return ranking
