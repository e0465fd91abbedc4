"""Fixed detectors of three types of page, each a score from 0 to 1 drawn from the layout."""

import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import layout
from scanner_agent.features.page import PageFeatures

VERSION = 100 * layout.VERSION + 1
NAMES = ("printed letter", "handwritten letter", "form or table")


def _ramp(value: float, none: float, full: float) -> float:
    return float(np.clip((value - none) / (full - none), 0, 1))


def extract(page: PageFeatures) -> NDArray[np.float32]:
    found = dict(zip(layout.names(), np.asarray(page["layout"]).tolist(), strict=True))

    def count(kind: str) -> float:
        return float(np.expm1(found[f"{kind} count"]))

    pen = _ramp(found["handwritten share"], 0.2, 0.6)
    no_pictures = _ramp(found["pictures area"], 0.5, 0.2)
    ruled = max(_ramp(count("crossings"), 2, 12), _ramp(count("across"), 4, 16))
    prose = _ramp(count("full lines"), 0, 5) * _ramp(found["flush left"], 0.1, 0.35)
    printed_letter = prose * (1 - pen) * (1 - ruled)
    handwritten_letter = pen * _ramp(count("handwritten"), 3, 20)
    form = ruled * (1 - pen / 2)
    return np.array([printed_letter, handwritten_letter, form], np.float32) * np.float32(no_pictures)
