"""The sheet's mean brightness on a grid of 6 columns by 8 rows."""

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import PageFeatures

VERSION = 1
COLUMNS, ROWS = 6, 8


def extract(page: PageFeatures) -> NDArray[np.float32]:
    cells = cv2.resize(page.digest.gray, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    return np.asarray(cells.ravel() / 255, np.float32)
