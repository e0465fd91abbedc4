"""Texture and direction."""

import cv2
import numpy as np

from scanner_agent.features.content.ink import Ink, Named, halve, shares


def direction(ink: Ink) -> Named:
    found: Named = {}
    for name, image in (("fine", ink.half), ("coarse", halve(ink.half))):
        size, angle = cv2.cartToPolar(
            cv2.Scharr(image, cv2.CV_32F, 1, 0), cv2.Scharr(image, cv2.CV_32F, 0, 1)
        )
        bins = (angle * (12 / np.pi) + 0.5).astype(np.uint8) % 12
        found[name] = shares(np.bincount(bins.ravel(), size.ravel(), 12))
    return found


def texture(ink: Ink) -> Named:
    found: Named = {}
    for step in (1, 2, 4):
        codes = cv2.filter2D(ink.mask[::step, ::step], -1, np.array([[1.0, 2], [4, 8]]))
        found[f"step{step}"] = shares(cv2.calcHist([codes], [0], None, [16], [0, 16])[1:])
    return found
