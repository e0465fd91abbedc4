"""What a class remembers: how far its examples reach, which it can spare, and which are out of date.

Every function takes points in the plain view of the shared space, oldest first.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scanner_models.mocisvm.solver import Floats, squared_distances

FAMILIAR_SHARE = 0.9
"""The share of a class's own kind that its reach is meant to take in."""

_LEAST_REACH = 0.4
"""The least reach, as a share of a class's radius.

With few features, gaps shrink to nothing as examples pile up.
"""
_REPEAT = 0.15
"""An example nearer than this share of a class's radius is the same page again, and no neighbour."""
RECENT = 6
_EARLIER = 11
"""Examples between these two ages count as neither, since they may be from before a change or after it."""
_AS_NEAR = 1.1
"""A newcomer contradicts a class's old examples if it lies about as near to them as to its own, within this
factor. A class that has merely come to a new book lies nearer to its own pages of that book."""


def reaches(classes: Sequence[Floats], weights: Sequence[Floats]) -> list[float]:
    """For each class, how far from its nearest example a vector of its own kind may lie.

    It comes from each example's distance to its nearest neighbour. `weights` say how many vectors each stands
    for: an operator is shown the odd ones, and unweighted they would stretch the reach without end.
    """
    gaps = [_gaps(points) for points in classes]
    pooled = np.concatenate(gaps)
    if not len(pooled):
        return [1e-3] * len(classes)
    usual = float(np.median(pooled))
    # A varied class reaches further than a uniform one, but by less than its own few gaps would have it.
    breadths = [
        (np.median(own) / usual) ** (len(own) / (2 * len(own) + 4)) if len(own) else 1.0 for own in gaps
    ]
    reach = np.quantile(
        np.concatenate([own / breadth for own, breadth in zip(gaps, breadths, strict=True)]),
        FAMILIAR_SHARE,
        weights=np.concatenate([weight for weight in weights if len(weight) > 1]),
        method="inverted_cdf",
    )
    return [float(reach * breadth) for breadth in breadths]


def most_telling(points: Floats, support: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """The indices of `count` examples to keep.

    The newest third stays. Of the rest, those go first that a later one stands in for, and support vectors
    are spared longest. So a kind that has not been seen for a long time keeps some of its examples.
    """
    distances = squared_distances(points, points)
    distances[np.tril_indices(len(points))] = np.inf
    worth = distances.min(axis=1) * np.where(support, 2, 1)
    worth[-(count // 3) :] = np.inf
    return np.sort(np.argsort(worth, kind="stable")[-count:])


def has_moved(points: Floats, reach: float) -> bool:
    """Whether a class's latest examples are unlike its earlier ones."""
    earlier = points[:-_EARLIER]
    return len(earlier) >= RECENT and bool(np.sum(_nearest(points[-RECENT:], earlier) <= reach) <= 1)


def taken_over(points: Floats, reach: float, newcomer: Floats) -> NDArray[np.bool_]:
    """Which examples of a class that has moved lie on ground that another class now holds.

    Old examples are otherwise harmless, and are kept for the day their kind returns.
    """
    # The oldest of the recent examples may be from before the move.
    latest, arrivals = points[1 - RECENT :], newcomer[1 - RECENT :]
    taken = _nearest(points, arrivals) < _nearest(points, latest)
    to_old = _nearest(arrivals, points[:-_EARLIER])
    to_own = np.sqrt(np.sort(squared_distances(arrivals, newcomer), axis=1)[:, 1])
    contradicts = np.median(to_old) <= reach and np.median(to_old - _AS_NEAR * to_own) <= 0
    return taken & (contradicts and taken[:-_EARLIER].mean() >= 0.75)


def _nearest(rows: Floats, columns: Floats) -> Floats:
    nearest: Floats = squared_distances(rows, columns).min(axis=1)
    return np.sqrt(nearest)


def _gaps(points: Floats) -> Floats:
    """Each point's distance to its nearest neighbour, not counting repeats of the same page."""
    if len(points) < 2:
        return np.empty(0)
    distances = squared_distances(points, points)
    radius = float(np.sqrt(distances.mean() / 2))
    distances[distances < (_REPEAT * radius) ** 2] = distances.max()
    nearest: Floats = distances.min(axis=1)
    return np.sqrt(nearest).clip(max(_LEAST_REACH * radius, 1e-3))
