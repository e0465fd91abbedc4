"""Whether a page is blank, judged against the paper's own tone."""

import cv2
import numpy as np

from scanner_agent.features.digest import Digest


def is_blank(digest: Digest) -> bool:
    if digest.bare is None or np.median(digest.bare) < 80:
        return False
    marks = cv2.morphologyEx(cv2.blur(digest.bare, (2, 2)), cv2.MORPH_BLACKHAT, np.ones((9, 9), np.uint8))
    return int(np.count_nonzero(marks > 20)) < 20
