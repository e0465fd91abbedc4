"""A page's layout in 144 numbers, by which its look-alikes are found.

The numbers are the coarsest cosine waves of the page's fingerprint. They survive a new scan, and turning the
page only swaps them and changes their signs.
"""

import cv2
import numpy as np

from scanner_agent.features import matching
from scanner_agent.features.matching import Plane
from scanner_agent.features.page import PageFeatures

VERSION = 100 * matching.VERSION + 1

_WAVES = 12
"""How many cosine waves are kept along each axis.

Finer ones move too much when a new scan is framed a little differently.
"""
SIZE = _WAVES**2
_DOWN, _ACROSS = np.indices((_WAVES, _WAVES))
_WEIGHTS = np.hypot(_DOWN, _ACROSS) * np.where(_DOWN * _ACROSS == 0, 0.4, 1)
"""The weights of the waves.

The coarsest, and those along one axis, are strong on every page and tell little about it.
"""


def extract(page: PageFeatures) -> Plane:
    """The page's sketch, a vector of length 1. It is all zeros for a featureless page."""
    ink = matching.coarse_map(np.asarray(page["matching"], np.float32))
    waves = (cv2.dct(np.sqrt(ink))[:_WAVES, :_WAVES] * _WEIGHTS).ravel()
    return np.asarray(waves / (np.linalg.norm(waves) + 1e-9), np.float32)


def in_every_turn(sketch: Plane) -> Plane:
    """The sketches of a page in its four quarter turns, as rows."""
    turns = [sketch.reshape(_WAVES, _WAVES)]
    for _ in range(3):
        turns.append(turns[-1].T * (-1) ** _ACROSS)
    return np.array(turns, np.float32).reshape(4, -1)
