"""Which of the waiting pages to ask about first."""

import numpy as np

from scanner_models.mocisvm.solver import Floats

AMONG = 300
"""Of more pages than this, an even sample stands for all."""
_LOOK_AHEAD = 10
"""Questions further down than this will be ordered again before they are asked."""


def by_usefulness(distances: Floats, risks: Floats) -> list[int]:
    """Row numbers, the most useful first. `distances` are in reaches, from each page to a sample of them.

    A question is worth the chance that its answer is news, times the pages that are like it. Each is chosen
    as if those before it were answered, so that an operator who does not wait for the station to learn is
    not asked the same thing twice.
    """
    likeness = np.exp(-(distances**2))
    own_share = distances.shape[1] / len(distances)
    unsettled = np.ones(distances.shape[1])
    # A page outside the sample is as settled as the nearest page in it.
    nearest = distances.argmin(axis=1)
    order: list[int] = []
    while True:
        worth = risks * unsettled[nearest] * (likeness @ unsettled + own_share)
        worth[order] = -np.inf
        ranked: list[int] = np.argsort(-worth, kind="stable")[: len(risks) - len(order)].tolist()
        if len(order) == _LOOK_AHEAD or not ranked:
            return order + ranked
        order.append(ranked[0])
        unsettled *= 1 - likeness[ranked[0]]
