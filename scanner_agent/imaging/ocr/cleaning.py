"""Making a page's picture dark print on even white, which is all that Tesseract reads well."""

import cv2
import numpy as np
from cv2.typing import MatLike

from scanner_agent.imaging.geometry import Pixels, quantile

_SURVEY_DPI = 100
"""Grounds are found on the page reduced to about this."""
_STROKE = 0.09
"""In inches, like all lengths here. What is thicker is a ground, and no stroke of a letter."""
_DARKEST_GROUND = 0.3
"""As a share of the paper's tone. What is darker is not lightened in full, so a heavy heading stays black."""
_BAR = 0.11, 0.3
"""The least height and width of a dark bar that holds light print."""
_LIGHTER = 45
"""The grey levels by which light print stands out from its bar."""
_LEAST_LETTERS = 2
_RULE = 1.0, 0.3
"""The least length of a table's rule, across and down. A Hindi word hangs from a shorter line."""
_RULE_WIDTH = 0.03
"""What is thicker is the stem of a large letter."""
_GRAIN = 235
"""What is lighter is the paper's grain, which Tesseract would take for specks among thin letters."""


def clean(gray: Pixels, dpi: float) -> Pixels:
    """The picture with its dark bars inverted, its shades and shadows lifted, and its rules erased."""
    gray = gray.copy()
    _invert_bars(gray, dpi)
    gray = _lift_ground(gray, dpi)
    _erase_rules(gray, dpi)
    return np.asarray(cv2.convertScaleAbs(gray, alpha=255 / _GRAIN), np.uint8)


def _kernel(dpi: float, height: float, width: float) -> Pixels:
    return np.ones((round(height * dpi) | 1, round(width * dpi) | 1), np.uint8)


def _reduced(gray: Pixels, dpi: float) -> tuple[Pixels, int]:
    """The picture at about `_SURVEY_DPI`, and the whole factor by which it is smaller."""
    step = max(1, min(round(dpi / _SURVEY_DPI), *gray.shape))
    height, width = gray.shape[0] // step, gray.shape[1] // step
    small = cv2.resize(gray[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8), step


def _enlarged(small: MatLike, step: int, shape: tuple[int, ...]) -> Pixels:
    large = cv2.resize(small, None, fx=step, fy=step, interpolation=cv2.INTER_LINEAR)
    below, beside = shape[0] - large.shape[0], shape[1] - large.shape[1]
    return np.asarray(cv2.copyMakeBorder(large, 0, below, 0, beside, cv2.BORDER_REPLICATE), np.uint8)


def _invert_bars(gray: Pixels, dpi: float) -> None:
    """Turn light print on a dark ground into dark print on paper, in place."""
    small, step = _reduced(gray, dpi)
    dpi, paper = dpi / step, quantile(small, 0.9)
    paper = paper if paper > 127 else 255  # the whole page is dark
    _, labels, boxes, _ = cv2.connectedComponentsWithStats((small < 0.78 * paper).view(np.uint8))
    large = (boxes[:, 3] >= _BAR[0] * dpi) & (boxes[:, 2] >= _BAR[1] * dpi)
    large[0] = False
    if not large.any():
        return
    # Closing fills the light letters, and opening then takes off the rules that hang on a bar.
    solid = cv2.morphologyEx(
        large.view(np.uint8).take(np.asarray(labels, np.int32)),
        cv2.MORPH_CLOSE,
        _kernel(dpi, _STROKE, _STROKE),
    )
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, _kernel(dpi, *_BAR))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(solid)
    for label, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        inside = (labels[top : top + height, left : left + width] == label).view(np.uint8)
        part = small[top : top + height, left : left + width]
        if (ground := _ground_of_light_print(part, inside, dpi)) is None:
            continue
        ink = max(int(np.quantile(part[inside > 0], 0.995)), ground + _LIGHTER)
        tones = np.interp(np.arange(256), (ground, ink), (paper, 0)).astype(np.uint8)
        full = gray[top * step : (top + height) * step, left * step : (left + width) * step]
        inverted = cv2.LUT(full, tones)
        # The bar's blurred edge would be left as a frame around its print.
        full[_enlarged(255 * inside, step, full.shape) > 0] = paper
        np.copyto(full, inverted, where=_enlarged(255 * _shrunk(inside), step, full.shape) > 127)


def _ground_of_light_print(part: Pixels, inside: Pixels, dpi: float) -> int | None:
    """The tone of a dark area, if it is even and has light letters on it.

    A heavy heading has light gaps too, but they reach its rim. A shadow has a light fringe, but a broad one.
    """
    core = _shrunk(inside)
    ground = int(np.median(part[inside > 0]))
    tones = part.astype(np.int16) - ground
    light, dark = ((core > 0) & marks for marks in (tones > _LIGHTER, tones < -_LIGHTER))
    thin = cv2.morphologyEx(part, cv2.MORPH_TOPHAT, _kernel(dpi, _STROKE, _STROKE)) > _LIGHTER
    rim = tones[core > _shrunk(core)]
    has_print = (
        np.count_nonzero(np.abs(tones[core > 0]) < _LIGHTER / 2) > 0.55 * np.count_nonzero(core)
        and np.count_nonzero(light & thin) > max(0.7 * np.count_nonzero(light), np.count_nonzero(dark) / 2)
        and np.count_nonzero(rim > _LIGHTER) < 0.1 * rim.size
        and cv2.connectedComponents(light.view(np.uint8))[0] > _LEAST_LETTERS
    )
    return ground if has_print else None


def _shrunk(mask: Pixels) -> Pixels:
    return np.asarray(cv2.erode(mask, np.ones((3, 3), np.uint8), borderValue=[0]), np.uint8)


def _lift_ground(gray: Pixels, dpi: float) -> Pixels:
    """Divide the picture by its ground, since Tesseract has one threshold for the whole page."""
    small, step = _reduced(gray, dpi)
    ground = cv2.morphologyEx(small, cv2.MORPH_CLOSE, _kernel(dpi / step, _STROKE, _STROKE))
    ground = np.maximum(ground, max(1, round(_DARKEST_GROUND * quantile(small, 0.9))))
    # The darker side wins at a ground's edge, which would otherwise be left as a line.
    ground = cv2.erode(ground, np.ones((3, 3), np.uint8))
    return np.asarray(cv2.divide(gray, _enlarged(ground, step, gray.shape), scale=255), np.uint8)


def _erase_rules(gray: Pixels, dpi: float) -> None:
    """Erase a table's rules, in place: Tesseract misreads the words that stand close to them."""
    dark = (gray < 190).view(np.uint8)
    for rows, target, length in (dark, gray, _RULE[0]), (cv2.transpose(dark), gray.T, _RULE[1]):
        # Every fourth pixel along a rule is enough to find the few rows that may hold one.
        sparse = cv2.erode(np.ascontiguousarray(rows[:, ::4]), _kernel(dpi, 0, length / 4 - 2 / dpi))
        near = np.flatnonzero(np.convolve(sparse.any(axis=1), np.ones(5), "same")[: len(rows)])
        if len(near):
            long = cv2.morphologyEx(rows[near], cv2.MORPH_OPEN, _kernel(dpi, 0, length))
            thin = cv2.morphologyEx(long, cv2.MORPH_TOPHAT, _kernel(dpi, _RULE_WIDTH, 0))
            target[near] = np.maximum(target[near], 255 * cv2.dilate(thin, np.ones((3, 3), np.uint8)))
