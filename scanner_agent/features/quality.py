"""Blur, told from how much a further blur flattens a page's strongest edges."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.digest import Digest
from scanner_agent.features.page import PageFeatures

VERSION = 1
LEAST_DPI = 200


def _ratios(digest: Digest) -> NDArray[np.float32]:
    image = np.vstack(list(digest.crops)).astype(np.float32)
    energies = []
    for sigma in (0.01, 0.7, 1.0, 1.5, 2.0):
        soft = cv2.GaussianBlur(image, (0, 0), sigma)
        energies.append(cv2.Sobel(soft, -1, 1, 0, ksize=1) ** 2 + cv2.Sobel(soft, -1, 0, 1, ksize=1) ** 2)
    edges = energies[1] >= np.quantile(energies[1], 0.97)
    return np.asarray(-np.diff(np.log([energy[edges].mean() + 1 for energy in energies])), np.float32)


def extract(page: PageFeatures) -> NDArray[np.float32]:
    return _ratios(page.digest)


def applies(digest: Digest) -> bool:
    return not digest.bilevel and (digest.dpi is None or round(digest.dpi) >= LEAST_DPI)


def sharpness(digest: Digest) -> float:
    return float(_ratios(digest).sum())


def more_blurred(new: Digest, old: Digest) -> bool:
    return sharpness(new) < 0.8 * sharpness(old)
