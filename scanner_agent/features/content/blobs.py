"""Connected marks."""

import cv2
import numpy as np

from scanner_agent.features.content.ink import Ink, Named, shares


def blobs(ink: Ink) -> Named:
    stats = cv2.connectedComponentsWithStats(ink.mask)[2][1:]
    _, _, width, height, area = stats[stats[:, 4] > 3].T
    return {
        "height": shares(np.bincount(np.log2(height).astype(int).clip(1, 7) - 1, area, 7)),
        "width": shares(np.bincount(np.log2(width).astype(int).clip(1, 7) - 1, area, 7)),
        "fill": shares(np.bincount((area / width / height * 5.99).astype(int), area, 6)),
        "density": np.sqrt(area.sum() / ink.mask.size),
    }
