"""Connected marks: letters, words, notes. Sizes are relative to the typical mark, so type size drops out."""

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scanner_agent.features.content.ink import Ink, Named, histogram
from scanner_agent.imaging.geometry import label_type

_SPECK = 8
_BAND = 320
"""How many rows are searched for marks. Labelling all would be slow."""
_COMPARED = 300
_LIKENESS = np.linspace(0.5, 0.96, 24)


def blobs(ink: Ink) -> Named:
    band = _busiest_band(ink.mask)
    _, _, stats, centres = cv2.connectedComponentsWithStats(ink.mask[band], ltype=label_type(ink.mask[band]))
    marks = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > _SPECK)
    # Label 0 is the paper, which stands in for the marks of an empty page.
    stats, centres = (part[marks] if len(marks) else part[:1] for part in (stats, np.nan_to_num(centres)))
    width, height, area = np.maximum(stats[:, 2:], 1).T
    # By count specks would decide, and by area a single frame.
    weight = np.sqrt(area)
    typical = np.quantile(height, 0.5, weights=weight, method="inverted_cdf")
    letters = np.flatnonzero(height > 3)[:_COMPARED]
    likeness = _best_likeness(ink.levels[0][band], stats[letters], centres[letters])
    return {
        "height": histogram(np.log2(height / typical), weight, -2, 2, 9),
        "width": histogram(np.log2(width / typical), weight, -2, 3, 6),
        "shape": histogram(np.log2(width / height), weight, -2, 3, 6),
        "fill": histogram(area / width / height, weight, 0.1, 0.9, 6),
        "twins": (likeness > _LIKENESS[:, None]) @ weight[letters] / (weight[letters].sum() + 1),
        "aligned": _alignment(stats[letters], centres[letters], float(typical)),
    }


def _busiest_band(mask: MatLike) -> slice:
    rows = min(_BAND, len(mask))
    running = np.cumsum(np.append(0, cv2.reduce(mask, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S)))
    top = int(np.argmax(running[rows:] - running[:-rows]))
    return slice(top, top + rows)


def _best_likeness(image: MatLike, stats: MatLike, centres: MatLike) -> NDArray[np.float32]:
    """Each mark's best correlation with another of its size.

    Type repeats its letters exactly and a hand never does, whatever the script, the language or the century.
    """
    if not len(stats):
        return np.zeros(0, np.float32)
    grid = np.meshgrid(*[np.linspace(-0.6, 0.6, 10)] * 2)
    x, y = (centres[:, [axis]] + stats[:, [2 + axis]] * grid[axis].ravel() for axis in (0, 1))
    patches = cv2.remap(image, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR).astype(
        np.float32
    )
    patches -= patches.mean(axis=1, keepdims=True)
    patches /= np.linalg.norm(patches, axis=1, keepdims=True) + 1e-6
    likeness = patches @ patches.T
    np.fill_diagonal(likeness, 0)
    for size in stats[:, 2:4].T.astype(np.int16):
        likeness *= np.abs(size[:, None] - size) <= 1
    return np.asarray(likeness.max(axis=1))


def _alignment(stats: MatLike, centres: MatLike, typical: float) -> list[float]:
    """The shares of neighbours in a line whose feet, heads, or both, are level to within a few tolerances."""
    x, y = centres.T.astype(np.float32)
    ahead = x - x[:, None]
    first, second = np.nonzero((ahead > 0) & (ahead < 8 * typical) & (np.abs(y - y[:, None]) < 0.7 * typical))
    heads, feet = stats[:, 1], stats[:, 1] + stats[:, 3]
    steps = [np.abs(edge[first] - edge[second]) / typical for edge in (feet, heads)]
    return [
        np.count_nonzero(step < tolerance) / (len(first) + 1)
        for step in (*steps, steps[0] + steps[1])
        for tolerance in (0.01, 0.1, 0.18, 0.26)
    ]
