"""Luminance and colour."""

import cv2
import numpy as np

from scanner_agent.features.content.ink import Ink, Named


def luminance(ink: Ink) -> Named:
    gray = cv2.cvtColor(ink.sheet, cv2.COLOR_RGB2GRAY).ravel()
    dark, middle, paper = np.percentile(gray, [10, 50, 90]) + 1
    return {
        "spread": gray.std() / paper,
        "dark": dark / paper,
        "middle": middle / paper,
        "contrast": ink.contrast,
    }


def colour(ink: Ink) -> Named:
    pixels = ink.sheet.reshape(-1, 3) + 32.0
    chroma = (pixels / pixels.sum(axis=1, keepdims=True))[:, ::2]
    least, most = np.sqrt(np.maximum(np.linalg.eigvalsh(np.cov(chroma.T, bias=True)), 0))
    return {"range": np.sqrt(most), "variety": np.sqrt(least)}
