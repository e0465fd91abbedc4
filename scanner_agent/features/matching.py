"""Whether two captures show the same page, whole."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures

VERSION = 1
SAME = 0.8


def extract(page: PageFeatures) -> NDArray[np.float32]:
    small = cv2.resize(page.digest.gray, (48, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(small - cv2.GaussianBlur(small, (0, 0), 4), np.float32).ravel()


def likeness(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
    if max(a.std(), b.std()) < 1:
        return 1.0
    return float(max(a @ b, a @ b[::-1]) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-9))


def same_page(a: NDArray[np.float32], b: NDArray[np.float32]) -> bool:
    return likeness(a, b) >= SAME
