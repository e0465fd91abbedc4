"""A second opinion on a vector, from the examples nearest to it.

It is kernel ridge regression on class indicators, solved for each vector on its own neighbours. So there is
nothing to fit or to store, and its cost hardly grows with the examples.
"""

import numpy as np

from scanner_models.mocisvm.solver import Floats, squared_distances

_NEIGHBOURS = 32
"""Examples further off than these hardly change the votes."""
_NOISE = 0.02
"""The ridge. It is small because an operator's labels are seldom wrong."""


def votes(gaps: list[Floats], classes: list[Floats], width: float) -> Floats:
    """Each class's vote for each vector (a row), under the kernel exp(-squared distance / width).

    `gaps` has the squared distances from the vectors to each class's examples. A vote is near 1 among the
    examples of that class alone. All votes fall to 0 away from the examples, so a page of a new kind gets a
    low lead even if only one class lies in its direction.
    """
    examples = [(column, row) for column, members in enumerate(classes) for row in range(len(members))]
    found = np.empty((len(gaps[0]), len(classes)))
    for index, distances in enumerate(np.hstack(gaps)):
        nearest = np.argsort(distances, kind="stable")[:_NEIGHBOURS]
        chosen = [examples[one] for one in nearest]
        points = np.array([classes[column][row] for column, row in chosen])
        kernel = np.exp(-squared_distances(points, points) / width) + _NOISE * np.eye(len(points))
        weights = np.linalg.solve(kernel, np.exp(-distances[nearest] / width))
        found[index] = np.bincount([column for column, _ in chosen], weights, len(classes))
    return found
