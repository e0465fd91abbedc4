"""Whether a page bears a picture, a plan or a diagram, however much print surrounds it."""

import cv2
import numpy as np

from scanner_agent.features.content.ink import Ink, Named, grades
from scanner_agent.imaging.geometry import label_type

_RIM = 0.05
"""The share left out on each side. A frame around the text, or a shadow along the binding, is no figure."""
_STROKE = 60
"""The threshold for ink, low enough that a thin line stays in one piece."""
_LETTER, _FIGURE = 24, 96
"""In pixels at half size: a large letter is a twentieth of the page high, and a small figure a fifth."""


def figures(ink: Ink) -> Named:
    """The size of the largest connected mark, by its shorter side, so that a rule or a long word is small.

    The other families average over the page, where one figure among thirty lines of print is all but lost.
    """
    half = ink.levels[1]
    top, left = (int(side * _RIM) for side in half.shape)
    mask = (half[top : half.shape[0] - top, left : half.shape[1] - left] > _STROKE).view(np.uint8)
    sides = np.asarray(cv2.connectedComponentsWithStats(mask, ltype=label_type(mask))[2])[1:, 2:4]
    largest = sides.min(axis=1).max(initial=1)
    return {"size": grades(np.log(largest), np.log(_LETTER), np.log(_FIGURE), 32)}
