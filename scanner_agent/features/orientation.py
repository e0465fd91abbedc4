"""Signs of which way is up, for each of a page's four turns.

Two small networks have learnt from drawn pages how a patch of writing is turned: one from single letters,
which settle print, and one from patches of three sizes, which settle handwriting. They are made by
`python -m tools.orientation`. They know Latin writing and music, and would take upright Hebrew or Hindi for
Latin on its head. So a second pair, which has seen other scripts too, checks each turn.
"""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import ink_squares
from scanner_agent.features.content import lines
from scanner_agent.features.content.ink import find_ink
from scanner_agent.features.ink_squares import SIDE, Patches
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, quantile, to_rgb

VERSION = 4

Signs = NDArray[np.float32]
"""A row for each clockwise quarter turn. It starts with the drawn pages' vote that this turn makes the page
upright, in log odds a patch. The rest describes the page so turned, for a station to learn from."""

_LETTER_WEIGHT = 0.5
"""The weight of the single letters' vote. On handwriting it is the less reliable of the two."""
_LETTERS, _PATCHES, _GLIMPSED_LETTERS, _GLIMPSED_PATCHES = 200, 160, 32, 16
"""How many letters and patches are read, in full and in a glimpse.

Patches are counted for each of their three sizes.
"""
_FEW_LETTERS, _FEW_CELLS = 0.12, 60
"""With only this share of the letters that were wanted, or so few cells of writing, a vote counts half."""
_HIDDEN = 64
"""The units of each network's last hidden layer."""
_WINDOW = 208
"""The side of the square that is glimpsed: about ten lines of print."""
_CLEF_WEIGHT = 0.3
"""The weight of the clefs' vote.

Clear clefs are enough to turn a page, unless its words speak against them.
"""
_LONGEST_STROKE, _BANDS = 81, 8
"""The longest stroke that counts, in pixels, and the number of bands of a page's height in which clefs are
looked for.
"""


def extract(page: PageFeatures) -> NDArray[np.float32]:
    gray = _dark_on_light(page.digest.gray)
    signs = _of_letters(gray, _LETTERS) + _of_patches(gray, _PATCHES)
    sideways = int(signs[1::2, 0].sum() > signs[::2, 0].sum())
    level, votes = np.ascontiguousarray(np.rot90(gray, -sideways)), signs[sideways::2, 0]
    if has_staves := float(np.asarray(lines.staves(find_ink(to_rgb(level), level))["found"]).mean()):
        votes += has_staves * _clefs(level) * np.array([1, -1], np.float32)
        # Staves that run up and down cannot be right, so a slighter lead may choose between the two turns.
        votes += sideways * has_staves * (votes - votes[::-1])
    return signs.ravel()


def glimpses(gray: Pixels) -> Iterator[Signs]:
    """Cheap signs from the busiest square of a page: first of its letters, and then of its patches too."""
    step = 8
    detail = cv2.morphologyEx(np.ascontiguousarray(gray[::step, ::step]), cv2.MORPH_GRADIENT, np.ones((2, 2)))
    reach = _WINDOW // step
    busy = cv2.blur(detail, (reach, reach), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    left, top = (step * corner for corner in cv2.minMaxLoc(busy)[3])
    square = _dark_on_light(gray[top : top + _WINDOW, left : left + _WINDOW])
    yield (signs := _of_letters(square, _GLIMPSED_LETTERS))
    yield signs + _of_patches(square, _GLIMPSED_PATCHES)


def script_votes(gray: Pixels) -> NDArray[np.float32]:
    """The votes that each clockwise quarter turn gives upright Latin, and in a second row another script."""
    gray = _dark_on_light(gray)
    levels = ink_squares.sizes(gray)
    patches = ink_squares.take_patches(levels, ink_squares.writing(levels[1]), (_PATCHES,) * 3)
    letters = _votes("scripts", "letters", ink_squares.take_letters(gray, _LETTERS))[0]
    of_letters = letters.sum(axis=0) / (len(letters) + _FEW_LETTERS * _LETTERS)
    of_patches = _votes("scripts", "patches", patches)[0].mean(axis=0)
    return np.asarray(_LETTER_WEIGHT * of_letters + of_patches, np.float32).T


def lineation(gray: Pixels) -> float:
    """How plainly a small part of a page has lines of writing, whether they run across or down."""
    votes = (_of_letters(gray, _GLIMPSED_LETTERS) + _of_patches(gray, _GLIMPSED_PATCHES))[:, 0]
    return abs(float(votes[::2].mean() - votes[1::2].mean()))


def _dark_on_light(gray: Pixels) -> Pixels:
    """The page, inverted if it is a negative, as a microfilm may be."""
    darkest, ground, lightest = (quantile(gray[::6, ::6], share) for share in (0.01, 0.5, 0.99))
    return 255 - gray if lightest - ground > 2 * (ground - darkest) else gray


def _of_letters(gray: Pixels, count: int) -> Signs:
    each = _run("letters", ink_squares.take_letters(gray, count))
    mean = each.sum(axis=0) / (len(each) + _FEW_LETTERS * count)
    signs = np.zeros((4, 1 + 4 * _HIDDEN), np.float32)
    signs[:, 0], signs[:, -_HIDDEN:] = _LETTER_WEIGHT * mean[:, 0], mean[:, 1:]
    return signs


def _of_patches(gray: Pixels, count: int) -> Signs:
    levels = ink_squares.sizes(gray)
    written = ink_squares.writing(levels[1])
    each = _run("patches", ink_squares.take_patches(levels, written, (count, count, count)))
    means = each.reshape(3, count, 4, -1).mean(axis=1) * written.sum() / (written.sum() + _FEW_CELLS)
    signs = np.zeros((4, 1 + 4 * _HIDDEN), np.float32)
    signs[:, 0], signs[:, 1:-_HIDDEN] = means[:, :, 0].mean(axis=0), np.hstack(list(means[:, :, 1:]))
    return signs


def _run(network: str, some: Patches) -> NDArray[np.float32]:
    """For each patch and turn: the vote for that turn, and then the last hidden layer."""
    return np.concatenate(_votes("orientation", network, some), axis=2)


def _votes(pair: str, network: str, some: Patches) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """For each patch and turn: a vote for each kind of script that the network knows, and its last layer."""
    first, *middle, last = _layers(pair, network)
    hidden = np.maximum(some @ first[:-1] + first[-1], 0).reshape(-1, first.shape[1] // 4)
    for layer in middle:
        hidden = np.maximum(hidden @ layer[:-1] + layer[-1], 0)
    odds = (hidden @ last[:-1] + last[-1]).reshape(-1, 4, last.shape[1] // 4, 4).swapaxes(2, 3)
    # Each of the four views of a patch says how much further it must turn. Their mean favours no direction.
    views = np.arange(4)
    return odds[:, views, (views[:, None] - views) % 4].mean(axis=2), hidden.reshape(-1, 4, hidden.shape[1])


@cache
def _layers(pair: str, network: str) -> list[NDArray[np.float32]]:
    """Each layer's weights, with its biases as the last row. The first is laid out for all four turns."""
    with files(__package__).joinpath(f"{pair}.npz").open("rb") as file, np.load(file) as stored:
        first, *rest = (stored[name].astype(np.float32) for name in sorted(stored) if network in name)
    filters = first[:-1].reshape(SIDE, SIDE, -1)
    turned = [np.vstack([np.rot90(filters, turns).reshape(SIDE**2, -1), first[-1]]) for turns in range(4)]
    return [np.hstack(turned), *rest]


def _clefs(gray: Pixels) -> float:
    """The vote of level staves that their page is not upside down.

    Notes look much the same either way up. But whoever wrote them, every stave starts with a clef and a key,
    which pile up into the densest column of upright strokes.
    """
    upright = cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((1, 11), np.uint8))
    # The edge of a leaf and a ruled margin would outweigh any clef.
    short = cv2.morphologyEx(upright, cv2.MORPH_TOPHAT, np.ones((_LONGEST_STROKE, 1), np.uint8))
    strokes = np.asarray(short, np.uint8)
    # Faint marks do not count, and the blackest count no more than the usual.
    weights = np.clip(np.arange(256, dtype=np.float32) / max(quantile(strokes, 0.995), 1) - 0.25, 0, 0.25)
    bands = cv2.resize(cv2.LUT(strokes, weights), (gray.shape[1], _BANDS), interpolation=cv2.INTER_AREA)
    columns = bands.mean(axis=0)
    left, right = np.searchsorted(np.cumsum(columns), np.multiply((0.01, 0.99), columns.sum()))
    if (reach := (right - left) // 10) < 1:
        return 0.0
    # Roots favour what is in every band, as clefs are, over what is dense in one, as a stamp is.
    smooth = np.sqrt(np.abs(cv2.blur(bands, (len(columns) // 50 + 1, 1)))).mean(axis=0) ** 2
    smooth /= smooth[left:right].mean()
    excess = smooth[: left + reach].max() - smooth[right - reach :].max()
    return _CLEF_WEIGHT * float(np.clip(excess, -1, 1))
