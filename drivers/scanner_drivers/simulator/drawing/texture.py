"""Paper under the ink: its tone, its stains and its grain."""

from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray

_AGED_TONES = [(246, 241, 228), (240, 231, 209), (234, 222, 194), (243, 238, 230), (238, 228, 212)]
_OFFICE_TONES = [(250, 250, 248), (247, 248, 250), (250, 248, 242)]
_GRAIN_TILE = 509
"""Pixels at 300 dpi."""


def on_paper(ink: NDArray[np.uint8], rng: Random, dpi: int, aged: bool) -> NDArray[np.uint8]:
    """Lay a drawing on white over a sheet of paper, in place."""
    height, width = ink.shape[:2]
    noise = np.random.default_rng(rng.getrandbits(32))
    tone = _tone(
        rng.choice(_AGED_TONES if aged else _OFFICE_TONES), rng.uniform(0.4, 1.2) if aged else 0.1, noise
    )
    cv2.multiply(ink, cv2.resize(tone, (width, height)), dst=ink, scale=1 / 255)
    grain = _grain(rng.uniform(1.2, 2.4) if aged else 0.9, dpi, noise)
    side = len(grain)
    for top in range(0, height, side):
        for left in range(0, width, side):
            patch = ink[top : top + side, left : left + side]
            cv2.subtract(patch, grain[: patch.shape[0], : patch.shape[1]], dst=patch)
    return ink


def _tone(colour: tuple[int, int, int], age: float, noise: np.random.Generator) -> NDArray[np.uint8]:
    """A small picture of the sheet: cloudy, and browner towards the edges."""
    rows, columns = 140, 100
    clouds = sum(
        cv2.resize(noise.normal(0, strength, (cells, cells)), (columns, rows), interpolation=cv2.INTER_CUBIC)
        for cells, strength in ((4, 1.6), (14, 0.9), (50, 0.6))
    )
    down, across = np.ogrid[-1 : 1 : rows * 1j, -1 : 1 : columns * 1j]
    browning = age * (clouds + 7 * (down**10 + across**10))
    return np.asarray(np.clip(colour - browning[:, :, None] * (0.8, 1.0, 1.4), 0, 255), np.uint8)


def _grain(strength: float, dpi: int, noise: np.random.Generator) -> NDArray[np.uint8]:
    fibres = cv2.GaussianBlur(noise.standard_normal((_GRAIN_TILE, _GRAIN_TILE), np.float32), (0, 0), 0.6)
    side = max(1, round(_GRAIN_TILE * dpi / 300))
    darkening = cv2.resize(strength * (2.5 + fibres / fibres.std()), (side, side))
    return np.dstack([np.clip(darkening + 0.5, 0, 255).astype(np.uint8)] * 3)
