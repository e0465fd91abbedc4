"""A sheet cut into rules, pictures, and printed and handwritten words.

Sizes are pixels of the reduced page.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

Boxes = NDArray[np.int32]
"""A row a zone: left, top, width, height and its count of pixels."""
LEFT, TOP, WIDTH, HEIGHT, PIXELS = range(5)

RULE_LENGTH = 45
RULE_THICKNESS = 7
WORD_GAP = 7
LINE_GAP = 21
TALLEST_WORD = 70
PRINTED = 2.05
"""The least likeness to print, of about 2.7, at which a word counts as printed."""
_SLANT = np.fliplr(np.eye(5, dtype=np.uint8))[[0, 1, 1, 2, 3, 3, 4]]


@dataclass(frozen=True)
class Zones:
    ink: MatLike
    across: Boxes
    """Horizontal rules."""
    down: Boxes
    crossings: int
    """Places where two rules meet."""
    pictures: Boxes
    printed: Boxes
    handwritten: Boxes
    lines: Boxes
    """Words of either kind, joined with their neighbours on the same line."""
    specks: int


def _block(width: int, height: int) -> NDArray[np.uint8]:
    return np.ones((height, width), np.uint8)


def runs(mask: MatLike) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """The row, the start and the end of each unbroken stretch of a mask, in reading order."""
    framed = cv2.copyMakeBorder(mask, 0, 0, 1, 1, cv2.BORDER_CONSTANT, value=[0]).ravel()
    rows, columns = np.divmod(np.flatnonzero(framed[1:] != framed[:-1]), mask.shape[1] + 2)
    return rows[::2], columns[::2], columns[1::2]


def _components(mask: MatLike) -> tuple[NDArray[np.int32], Boxes]:
    """Each pixel's zone, counted from 1, and the zones' boxes.

    They are measured on the runs of each row, since OpenCV's own statistics take five times as long.
    """
    count, labels = cv2.connectedComponents(mask)
    rows, starts, ends = runs(mask)
    zone = np.asarray(labels, np.int32)[rows, starts] - 1

    def least(values: NDArray[np.int64]) -> NDArray[np.int64]:
        found = np.full(count - 1, mask.size)
        np.minimum.at(found, zone, values)
        return found

    left, top, right, bottom = least(starts), least(rows), -least(-ends), 1 - least(-rows)
    boxes = [left, top, right - left, bottom - top, np.bincount(zone, ends - starts, count - 1)]
    return np.asarray(labels, np.int32), np.column_stack(boxes).astype(np.int32)


def _ink(gray: NDArray[np.uint8]) -> MatLike:
    """What is clearly darker than the paper near it, or than the sheet's paper as a whole."""
    small = cv2.resize(gray, [1 + side // 8 for side in gray.shape[::-1]], interpolation=cv2.INTER_LINEAR)
    paper = np.maximum(cv2.dilate(small, _block(5, 5)), np.uint8(0.7 * np.percentile(small, 95)))
    limit = cv2.resize(cv2.convertScaleAbs(paper, alpha=0.75), gray.shape[::-1])
    return cv2.compare(gray, limit, cv2.CMP_LT)


def _rules(ink: MatLike, width: int, height: int) -> tuple[MatLike, Boxes]:
    mask = cv2.morphologyEx(ink, cv2.MORPH_OPEN, _block(width, height))
    _, boxes = _components(mask)
    thickness = boxes[:, PIXELS] / boxes[:, WIDTH if width > height else HEIGHT]
    return mask, boxes[thickness < RULE_THICKNESS]


def _likeness_to_print(ink: MatLike, labels: NDArray[np.int32], words: Boxes) -> NDArray[np.float64]:
    """How much a word looks printed: by its sharp baseline, its upright stems and how it fills its box."""
    pixels = np.flatnonzero((ink > 0) & (labels > 0))
    word = labels.ravel()[pixels] - 1
    depth = TALLEST_WORD + 3
    cell = word * depth + np.minimum(pixels // ink.shape[1] - words[word, TOP], TALLEST_WORD)
    profiles = np.bincount(cell, minlength=len(words) * depth).reshape(len(words), depth)
    abruptness = (profiles[:, :-2] - profiles[:, 2:]).max(axis=1) / np.maximum(profiles.max(axis=1), 1)
    upright, slanted = (
        1 + np.bincount(word, cv2.erode(ink, stroke).ravel()[pixels] > 0, len(words))
        for stroke in (_block(1, 7), _SLANT)
    )
    fill = profiles.sum(axis=1) / (words[:, WIDTH] * words[:, HEIGHT])
    return np.asarray(abruptness + upright / (upright + slanted) + 2 * np.minimum(fill, 0.35))


def find_zones(gray: NDArray[np.uint8]) -> Zones:
    """Segment a sheet into rules, pictures, words and lines."""
    all_ink = _ink(gray)
    solid = cv2.dilate(cv2.morphologyEx(all_ink, cv2.MORPH_OPEN, _block(9, 9)), _block(9, 9))
    ink = cv2.subtract(all_ink, solid)
    across_mask, across = _rules(ink, RULE_LENGTH, 1)
    down_mask, down = _rules(ink, 1, RULE_LENGTH)
    across_mask, down_mask = (cv2.dilate(mask, _block(3, 3)) for mask in (across_mask, down_mask))
    writing = cv2.subtract(ink, cv2.bitwise_or(across_mask, down_mask))

    labels, blobs = _components(cv2.morphologyEx(writing, cv2.MORPH_CLOSE, _block(WORD_GAP, 1)))
    tall = blobs[:, HEIGHT] > TALLEST_WORD
    word = ~tall & (blobs[:, HEIGHT] >= 4) & (blobs[:, WIDTH] >= 10)
    like_print = _likeness_to_print(writing, labels, blobs) >= PRINTED
    # Small print is too coarse here to show its baseline, and nobody writes so small.
    printed = word & (like_print | (blobs[:, HEIGHT] < 11))
    word_mask = np.append(False, word).astype(np.uint8).take(labels)
    return Zones(
        ink=all_ink,
        across=across,
        down=down,
        crossings=cv2.connectedComponents(cv2.bitwise_and(across_mask, down_mask))[0] - 1,
        pictures=np.vstack([_components(solid)[1], blobs[tall]]),
        printed=blobs[printed],
        handwritten=blobs[word & ~printed],
        lines=_components(cv2.morphologyEx(word_mask, cv2.MORPH_CLOSE, _block(LINE_GAP, 1)))[1],
        specks=int(np.sum(~tall & ~word)),
    )
