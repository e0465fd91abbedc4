"""Roughly how much is written on a sheet, and where, without reading it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from scanner_agent.imaging.geometry import Pixels, Pyramid, Rectangle, quantile

_PIXELS_PER_MM = 6
DPI = 25.4 * _PIXELS_PER_MM
_INK = 0.06
"""The least contrast of a mark, which takes in faded print. Most of what shows through paper has less."""
_LEAST_LETTER_MM = 1.4
"""Smaller marks are dust, or dots and commas."""
_LETTER_MM, _INK_OF_A_LETTER_MM2 = 2.2, 2
_RULE_MM, _RULE_THICKNESS_MM = 40, 1.5
"""A longer mark that is so thin is a rule, a frame or a streak."""
_MOST_BED = 0.15
"""Dark areas at the edge are the scanner's bed, unless they cover more than this share of the sheet."""
_STROKE = 3 * _PIXELS_PER_MM + 1
"""No stroke of a pen or of ordinary type is wider."""
_ROW_GAP_MM = 2
_MARGIN_MM = 4
"""So much around an ignored area is ignored with it."""
_WORD_GAP_MM = 7
"""Marks that are closer than this form one block."""
_BLOCK_MM, _HOLE_MM = 5, 9
"""A smaller block is dirt, and so is a lone mark up to the second size, such as a punch hole."""
_BLOCK_INK = 0.1
"""A block of less contrast shows through from the back."""


class Lettering(NamedTuple):
    letters: float
    """A drawing counts by its amount of ink."""
    rows: int
    darkest: float
    """The contrast of the darkest letter, as a share of the paper's tone."""
    blocks: list[Pixels]
    """Each line or paragraph of writing and each drawing, cut out at `DPI`."""


def measure_lettering(
    pyramid: Pyramid, sheet: Rectangle, ignored: list[Rectangle], pixels_per_mm: float
) -> Lettering:
    gray = pyramid.cut(sheet, round(sheet.long_side / pixels_per_mm * _PIXELS_PER_MM))
    paper = quantile(gray, 0.7)
    strokes = cv2.morphologyEx(
        cv2.GaussianBlur(gray, (3, 3), 0.6), cv2.MORPH_BLACKHAT, np.ones((_STROKE, _STROKE), np.uint8)
    )
    grain = 3 * quantile(np.asarray(strokes, np.uint8), 0.5)
    marks = ((strokes > max(_INK * paper, grain)) | (gray < 0.6 * paper)).view(np.uint8)
    margin = 2 * _MARGIN_MM * pixels_per_mm
    for area in ignored:
        corners = replace(area, width=area.width + margin, height=area.height + margin).corners()
        cv2.fillConvexPoly(marks, np.rint(sheet.shares(corners) * gray.shape[::-1]).astype(np.int32), 0)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(marks)
    left, top, width, height, pixels = boxes[1:].T / _PIXELS_PER_MM
    ink, long, short = pixels / _PIXELS_PER_MM, np.maximum(width, height), np.minimum(width, height)
    whole_height, whole_width = np.array(gray.shape) / _PIXELS_PER_MM
    at_edge = np.minimum.reduce([left, top, whole_width - left - width, whole_height - top - height]) < 1
    is_bed = at_edge & (ink < _MOST_BED * whole_width * whole_height)
    is_rule = (
        (long > _RULE_MM)
        & (ink < 2 * (width + height) * _RULE_THICKNESS_MM)
        & ((short < 3) | (short > _RULE_MM))
    )
    # Letters often run together, so a mark counts by its length.
    letters = np.where(long > _RULE_MM, ink / _INK_OF_A_LETTER_MM2, long / _LETTER_MM)
    counted = (long >= _LEAST_LETTER_MM) & ~is_bed & ~is_rule
    # Whichever way the sheet lies, the marks' middles gather at few distances across the rows.
    middles = (np.unique(np.rint(along[counted])) for along in (left + width / 2, top + height / 2))
    across = min(middles, key=len)
    rows = np.count_nonzero(np.diff(across, prepend=-np.inf) > _ROW_GAP_MM)
    darkest = gray[np.append(False, counted)[np.asarray(numbers, np.intp)]].min(initial=paper)
    # A signature or a table is as thin as a frame, but has ink away from its bounds.
    for number in np.flatnonzero(is_rule & ~is_bed & (short > _RULE_MM)):
        x, y, wide, high = boxes[number + 1, :4] + np.array([1, 1, -2, -2]) * 2 * _STROKE
        counted[number] = (numbers[y : y + high, x : x + wide] == number + 1).any()
        letters[number] = 0
    written = np.append(False, counted)[np.asarray(numbers, np.intp)].view(np.uint8)
    blocks = [block for block in _blocks(gray, written) if block.min() < (1 - _BLOCK_INK) * paper]
    return Lettering(float(letters[counted].sum()), int(rows), 1 - int(darkest) / max(paper, 1), blocks)


def _blocks(gray: Pixels, written: Pixels) -> Iterator[Pixels]:
    near = cv2.dilate(written, np.ones((_WORD_GAP_MM * _PIXELS_PER_MM,) * 2, np.uint8))
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(near)
    for number, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        around = np.s_[top : top + height, left : left + width]
        own = written[around] * (numbers[around] == number)
        x, y, width, height = cv2.boundingRect(own)
        is_lone = cv2.connectedComponents(own)[0] == 2
        if max(width, height) > (_HOLE_MM if is_lone else _BLOCK_MM) * _PIXELS_PER_MM:
            yield gray[around][y : y + height, x : x + width]
