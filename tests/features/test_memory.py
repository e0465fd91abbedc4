"""A page that is too large for the memory fails in plain words, as one that other pages can do without."""

import cv2
import numpy as np
import pytest

from scanner_agent.features.page import PageFeatures
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable


@pytest.mark.parametrize(
    "allocate", [lambda size: np.empty(size, np.uint8), lambda size: cv2.resize(np.eye(2), size)]
)
def test_a_lack_of_memory_makes_a_page_unavailable(allocate):
    with pytest.raises(Unavailable, match="not enough memory"):
        PageFeatures(lambda: PageImage(allocate((2**26, 2**26))))["sketch"]
