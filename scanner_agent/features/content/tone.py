"""Luminance, colour and density: how much is on the page, and how it is spread.

All but `paper` are relative to the paper's own tone, which says more of the book than of the material.
"""

import cv2
import numpy as np

from scanner_agent.features.content.ink import Ink, Named, grades, histogram, shrink


def luminance(ink: Ink) -> Named:
    gray = cv2.cvtColor(ink.sample, cv2.COLOR_RGB2GRAY).astype(np.float32) + 1
    gray /= np.percentile(gray, 95)
    # Closing wipes out writing, so what stays dark is a picture's shading.
    shade = 1 - np.minimum(cv2.morphologyEx(gray, cv2.MORPH_CLOSE, np.ones((2, 2), np.uint8)), 1)
    return {
        "spread": min(gray.std(), 1),
        "darkness": 1 - np.percentile(gray, [10, 25, 50, 75]),
        "shading": [np.mean(shade > depth) for depth in (0.15, 0.25, 0.35, 0.5)],
        "relief": [np.abs(np.diff(shade, axis=axis)).sum() / shade.size for axis in (0, 1)],
    }


def colour(ink: Ink) -> Named:
    pixels = (
        ink.sample.reshape(-1, 3) + 32.0
    )  # The offset keeps noise in dark pixels from passing for colour.
    chroma = (pixels / pixels.sum(axis=1, keepdims=True))[:, ::2]
    least, most = np.maximum(np.linalg.eigvalsh(np.cov(chroma.T, bias=True)), 0) ** 0.25
    return {"range": most, "variety": least}


def paper(ink: Ink) -> Named:
    """Features of the paper itself. They tell old books from new, and make an unseen book stand out."""
    pixels = ink.sample.reshape(-1, 3).astype(np.float32)
    brightness = pixels.sum(axis=1)
    red, green, blue = pixels[brightness >= np.median(brightness)].mean(axis=0) + 8
    inked = pixels[brightness <= np.percentile(brightness, 4)].mean(axis=0) + 32
    return {
        "brightness": grades(green / 255, 0.6, 1.0, 6),
        "yellowing": grades((red - blue) / (red + blue), 0.0, 0.2, 6),
        "redness": grades((red - green) / (red + green), 0.0, 0.08, 3),
        "ink_warmth": grades((inked[0] - inked[2]) / (inked[0] + inked[2]), -0.05, 0.2, 4),
        "contrast": grades(ink.contrast, 0.3, 0.85, 6),
    }


def density(ink: Ink) -> Named:
    tiles = shrink(ink.levels[2], 8).astype(np.float32)
    busy = np.percentile(tiles, 90) + 1
    strengths = cv2.calcHist([ink.levels[1]], [0], None, [32], [0, 256]).ravel()
    return {
        "mean": np.sqrt(tiles.mean() / 200),
        "busy": np.sqrt(busy / 200),
        "evenness": np.percentile(tiles, [10, 25, 50, 75]) / busy,
        "strength": histogram(np.arange(32), strengths * np.arange(32), 0, 31, 5),
    }
