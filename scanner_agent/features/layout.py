"""Layout analysis: how many zones of each kind a sheet has, how large they are, and where they lie.

Counts are given as logarithms and areas as square roots, so that no one page dwarfs the others.
"""

from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures
from scanner_agent.features.zones import HEIGHT, LEFT, PIXELS, TOP, WIDTH, Boxes, find_zones, runs

VERSION = 3
BANDS = 5
RUN_LENGTHS = (1, 2, 3, 4, 6, 9, 17, 33, 65, 129, 257)
Measures = Iterator[tuple[str, float]]


def _quantiles(name: str, values: NDArray[np.floating], levels: tuple[int, ...] = (10, 50, 90)) -> Measures:
    found = np.percentile(values, levels) if len(values) else np.zeros(len(levels))
    yield from zip((f"{name} p{level}" for level in levels), found, strict=True)


def _extent(kind: str, boxes: Boxes, height: int, width: int) -> Measures:
    yield f"{kind} count", np.log1p(len(boxes))
    areas = boxes[:, PIXELS] / (height * width)
    yield f"{kind} area", np.sqrt(areas.sum())
    middles = (boxes[:, TOP] + boxes[:, HEIGHT] / 2) / height
    for band, area in enumerate(np.histogram(middles, BANDS, (0, 1), weights=areas)[0]):
        yield f"{kind} area in band {band}", np.sqrt(max(area, 0))
    yield from _quantiles(f"{kind} width", np.sqrt(boxes[:, WIDTH] / width), (50, 90))
    yield from _quantiles(f"{kind} height", np.sqrt(boxes[:, HEIGHT] / height), (50, 90))


def _most_aligned(edges: NDArray[np.int32]) -> float:
    """The largest share of the edges that lie within a few pixels of each other."""
    return float(np.convolve(np.bincount(edges), np.ones(7)).max() / len(edges)) if len(edges) else 0.0


def _arrangement(lines: Boxes, height: int, width: int) -> Measures:
    """How the words are arranged: in a letter's one ragged column, a journal's two, or a form's scatter."""
    lines = lines[lines[:, WIDTH] >= 25]
    left, length = lines[:, LEFT], lines[:, WIDTH]
    right = left + length
    count = max(len(lines), 1)
    yield "flush left", _most_aligned(left)
    yield "flush right", _most_aligned(right)
    yield "centred", float(np.mean(abs(left + right - width) < 0.06 * width)) if len(lines) else 0.0
    for name, low, high in [("short", 0, 0.15), ("column", 0.15, 0.45), ("full", 0.45, 2)]:
        found = np.sum((length >= low * width) & (length < high * width))
        yield f"{name} lines count", np.log1p(found)
        yield f"{name} lines share", found / count
    yield "lines over the middle", np.sum((left < width / 2) & (right > width / 2)) / count
    yield from _quantiles("line start", left / width)
    yield from _quantiles("line end", right / width)
    yield from _quantiles("line top", lines[:, TOP] / height, (0, 10, 50, 90))
    yield from _quantiles("line gap", np.log1p(np.diff(np.sort(lines[:, TOP]))), (50, 90, 100))
    full = lines[length >= 0.45 * width]
    yield from _quantiles("full line top", full[:, TOP] / height, (0, 100))
    yield from _quantiles("full line gap", np.log1p(np.diff(np.sort(full[:, TOP]))), (50,))


def _spread(kind: str, boxes: Boxes, height: int, width: int) -> Measures:
    """The share of the zones' area in each cell of a coarse grid."""
    middles = boxes[:, [TOP, LEFT]] + boxes[:, [HEIGHT, WIDTH]] / 2
    cells = np.histogramdd(middles, (6, 3), [(0, height), (0, width)], weights=boxes[:, PIXELS])[0]
    for cell, share in enumerate(cells.ravel() / max(cells.sum(), 1)):
        yield f"{kind} share in cell {cell}", np.sqrt(share)


def _run_lengths(name: str, ink: MatLike) -> Measures:
    """How long the strokes and the gaps are along the rows: the sizes of type, spacing and margins."""
    lengths = [ends - starts for _, starts, ends in map(runs, (ink, cv2.bitwise_not(ink)))]
    for kind, found in zip(("ink", "gap"), lengths, strict=True):
        counts = np.bincount(np.digitize(found, RUN_LENGTHS) - 1, minlength=len(RUN_LENGTHS))
        for least, share in zip(RUN_LENGTHS, counts / sum(map(len, lengths)), strict=True):
            yield f"{name} {kind} from {least}", np.sqrt(share)


def _measure(gray: NDArray[np.uint8]) -> Measures:
    zones = find_zones(gray)
    height, width = gray.shape
    for kind in ("across", "down", "pictures", "printed", "handwritten", "lines"):
        yield from _extent(kind, getattr(zones, kind), height, width)
    yield from _arrangement(zones.lines, height, width)
    printed, handwritten = zones.printed[:, PIXELS].sum(), zones.handwritten[:, PIXELS].sum()
    yield "handwritten share", handwritten / max(printed + handwritten, 1)
    yield "crossings count", np.log1p(zones.crossings)
    yield "specks count", np.log1p(zones.specks)
    yield from _spread("printed", zones.printed, height, width)
    yield from _spread("handwritten", zones.handwritten, height, width)
    for third in range(3):
        band = zones.ink[third * height // 3 :][: max(1, height // 3)]
        yield from _run_lengths(f"third {third} across", band)
        yield from _run_lengths(f"third {third} down", cv2.transpose(band))


@cache
def names() -> tuple[str, ...]:
    return tuple(name for name, _ in _measure(np.zeros((16, 16), np.uint8)))


def extract(page: PageFeatures) -> NDArray[np.float32]:
    return np.array([value for _, value in _measure(page.digest.gray)], np.float32)
