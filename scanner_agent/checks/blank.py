"""Whether a page is blank.

It is not if it plainly bears writing. It is if every mark on it is explained as dust, a punch hole, a fold,
a streak, the shadow of an edge, or the page before showing through. All else is put to the operator: faded
print, a plate under tissue, and most leaves of old paper, whose stains no rule tells from a pencil note.
"""

import cv2
import numpy as np

from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.marks import InkMark, Mask, Paper
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.features.orientation import lineation
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.alignment import find_overlay
from scanner_agent.imaging.geometry import Pixels, quantile
from scanner_drivers.files import PageImage

_A4_MM = 297
_PIXELS_PER_MM = 150 / 25.4
"""At 150 dpi a pencil line is still sharper than what shows through from the back."""
_UNKNOWN_DPI = 400
"""A large image with no dpi may be a large sheet, so it is not reduced as far as A4 would be."""
_MOST_PIXELS = 40e6
"""A0 at 150 dpi. Searching a larger sheet would take too much memory, so the operator is asked."""
_DARKEST_PAPER = 80
"""Anything darker is rather a photograph, or a scanner's fault, and someone should see it."""
_MOST_SOLID = 0.3
"""Holes, stains and shadows never darken a greater share of a sheet to half its tone."""
_MOST_MARKED = 0.2
"""A sheet with marks on a greater share of it is not searched."""
_WRITING_PER_MM = 4
"""Pixels, in the picture that is searched for plain writing, with the sheet taken as A4."""
_MARGIN = 0.08
"""Along this share of each side an old leaf is torn, curled or soiled. Only white paper is read there."""
_INK, _INK_MM = 0.4, 20
"""Strokes of this contrast are writing once they add up to so many millimetres: about two words."""
_PENCIL, _CRISP, _LINEATION = 0.085, 0.19, 2.0
"""Paler strokes are writing from this contrast, if they are as crisp as this and stand plainly in lines."""
_WHITE, _WASHED_OUT = 238, 0.06
"""On paper as white as this, lines of this contrast are rather writing under too much light."""
_WIDELY = 0.033
"""The same for marks in no lines, such as a map's, that cover a twentieth of the sheet."""
_DUST = 1.5
"""Millimetres. A word is longer, however small its type, and the digits of a page number are taller."""
_MOST_SPECKS = 400
"""More may be the dots that a threshold or a fax has left of faint print."""
_MOST_LINES = 9
"""Folds or streaks in one direction. More may be ruling, or hide too much of the sheet."""
_FADED = {0.05: 60, 0.07: 1}
"""For two contrasts, how many soft marks may be faded print. In show-through only a heading is so dark."""
_FAINTEST_PRINT, _FEWEST_LETTERS = 0.025, 8
"""So many marks of this contrast are faded print if they are in focus, which show-through is not."""
_DOTS, _DOTS_REACH = 6, 10.0
"""A speck with so many others within so many millimetres is one of a row of dots."""
_VEILED, _VEILED_MM2 = 0.045, 150
"""Shapes of this contrast in some colour, over so many square millimetres, may be a picture."""
_YELLOW_INK = 35
"""Levels out of 255. A scanner's colour fringes stay under it."""
_FEWEST_YELLOW = 11
"""Samples, about as many as one letter gives."""


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    if not page.digest.is_sparse:
        return
    sheet = page.pyramid.cut(page.leaf, _A4_MM * _WRITING_PER_MM)
    middle = _without_margins(sheet)
    if _has_ink(sheet if _tone(middle) >= _WHITE else middle):
        return
    if _is_clean(page, known):
        found.blank = Answer.YES
    elif not _has_pale_writing(middle):
        found.blank = Answer.ASK


def _without_margins(picture: Pixels) -> Pixels:
    down, across = (int(_MARGIN * side) for side in picture.shape)
    return np.ascontiguousarray(picture[down : -down or None, across : -across or None])


def _tone(gray: Pixels) -> int:
    return quantile(gray[::4, ::4], 0.5)


def _contrast(gray: Pixels) -> Pixels:
    """By how many grey levels each pixel is darker than the paper near it, leaving out a feeder's streaks."""
    contrast = np.asarray(cv2.morphologyEx(gray, cv2.MORPH_BLACKHAT, np.ones((21, 21), np.uint8)), np.uint8)
    streaks = np.sort(contrast[::16], axis=0)[len(contrast) // 64]
    return np.asarray(np.maximum(contrast, streaks) - streaks, np.uint8)


def _has_ink(gray: Pixels) -> bool:
    """Whether it has dark writing or large dark areas. Specks, blots and streaks are neither."""
    tone = _tone(gray)
    if tone < _DARKEST_PAPER or quantile(gray[::4, ::4], _MOST_SOLID) < quantile(gray[::4, ::4], 0.9) / 2:
        return True
    ink = (_contrast(gray) > round(_INK * tone)).view(np.uint8)
    words = cv2.morphologyEx(ink, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    left, top, width, height, area = cv2.connectedComponentsWithStats(words)[2][1:].T
    is_inside = (left > 0) & (top > 0) & (left + width < gray.shape[1]) & (top + height < gray.shape[0])
    length = np.maximum(width, height)
    is_stroke = is_inside & (length > _DUST * _WRITING_PER_MM) & (area < 0.6 * length**2)
    return bool(length[is_stroke].sum() > _INK_MM * _WRITING_PER_MM)


def _has_pale_writing(gray: Pixels) -> bool:
    """Whether its darkest hundredth is pencil or washed-out writing, and not show-through or stains."""
    tone, smooth = _tone(gray), np.asarray(cv2.GaussianBlur(gray, (0, 0), 0.8), np.uint8)
    contrast = _contrast(smooth)
    level = quantile(contrast, 0.99)
    if tone >= _WHITE and quantile(contrast, 0.95) >= _WIDELY * tone:
        return True
    if level < (_WASHED_OUT if tone >= _WHITE else _PENCIL) * tone:
        return False
    strokes = contrast >= level
    ridges = cv2.GaussianBlur(gray, (0, 0), 1.6)[strokes].mean() - smooth[strokes].mean()
    is_crisp = ridges >= _CRISP * contrast[strokes].mean()
    return bool((is_crisp or tone >= _WHITE) and lineation(gray) >= _LINEATION)


def _is_clean(page: PageFeatures, known: InspectionContext) -> bool:
    """Whether every mark on the sheet is explained, in any colour."""
    if _yellowness(page.digest.sheet) > _YELLOW_INK or _veiled_area(page) > _VEILED_MM2:
        return False
    paper = _paper(page, page.digest.dpi)
    if paper is None or np.count_nonzero(paper.plain) > _MOST_MARKED * paper.plain.size:
        return False
    if _are_explained(paper, np.ones_like(paper.plain)):
        return True
    shown = _showing_through(paper, known.page_before())
    return shown is not None and _are_explained(paper, ~shown)


def _paper(page: PageFeatures, dpi: float | None) -> Paper | None:
    """The sheet at about 150 dpi, or None if that is too large.

    A small or narrow sheet, and one whose dpi may be overstated, is taken to bear smaller writing.
    """
    pyramid, sheet = page.pyramid, page.leaf
    as_a4 = min(sheet.long_side, 1.6 * min(sheet.width, sheet.height)) / _A4_MM
    per_mm = min(as_a4, (dpi or _UNKNOWN_DPI) / 25.4)
    step = max(per_mm / _PIXELS_PER_MM, 1)
    if sheet.width * sheet.height / step**2 > _MOST_PIXELS:
        return None
    return Paper(pyramid.cut(sheet, round(sheet.long_side / step)), per_mm / step)


def _are_explained(paper: Paper, where: Mask) -> bool:
    """Whether this part of the paper has no marks but dust, faint stains and a few lines."""
    plain, faintest = paper.plain & where, paper.strokes(_FAINTEST_PRINT) & where
    if not (plain.any() or faintest.any()):
        return True
    marks = paper.marks(plain)
    if any(mark.size > _DUST for mark in marks) or paper.lines[1] > _MOST_LINES:
        return False
    specks = [mark for mark in marks if mark.is_dark]
    if len(specks) > _MOST_SPECKS or _has_dots(specks):
        return False

    def letters(contrast: float) -> int:
        # What is faint and round is a stain, and what is dark has been explained above.
        faint = paper.marks(paper.strokes(contrast) & where | plain)
        return sum(mark.size > _DUST and not (mark.is_blot or mark.is_dark) for mark in faint)

    if any(letters(contrast) >= fewest for contrast, fewest in _FADED.items()):
        return False
    return letters(_FAINTEST_PRINT) < _FEWEST_LETTERS or not paper.is_in_focus(faintest)


def _has_dots(specks: list[InkMark]) -> bool:
    """Whether some specks lie as close together as a row of dots."""
    centres = np.array([speck.centre for speck in specks]).reshape(-1, 2)
    is_near = np.linalg.norm(centres[:, None] - centres, axis=2) < _DOTS_REACH
    return bool((is_near.sum(axis=1) > _DOTS).any())


def _showing_through(paper: Paper, front: PageImage | None) -> Mask | None:
    """Where the ink of the page before lies, if the faint marks are its mirror image."""
    if front is None or (other := _paper(PageFeatures(lambda: front), front.dpi)) is None:
        return None
    faint = np.clip(paper.gray, round(0.8 * paper.tone), paper.tone)
    overlay = find_overlay(faint, np.ascontiguousarray(other.gray[:, ::-1]))
    if overlay is None:
        return None
    ink = overlay.pull(np.ascontiguousarray(other.plain[:, ::-1]).view(np.uint8), faint.shape)
    # Show-through is never dark, so dark marks stay whatever lies behind them.
    return np.asarray((cv2.dilate(ink, np.ones((7, 7), np.uint8)) > 0) & (paper.gray > 0.75 * paper.tone))


def _veiled_area(page: PageFeatures) -> int:
    """The square millimetres of pale, wide shapes, in any colour. Shading and folded panels have none."""
    small = page.pyramid.cut(page.leaf, _A4_MM, color=True)
    # A median wipes out what is narrow for its size, and keeps slopes and straight steps as they are.
    shapes, paper = cv2.medianBlur(small, 5), cv2.medianBlur(small, 61)
    departure = cv2.absdiff(shapes, paper).max(axis=2) / max(float(np.median(paper)), 1)
    margin = round(0.1 * min(departure.shape))
    inner = departure[margin : len(departure) - margin, margin : departure.shape[1] - margin]
    return int(np.count_nonzero(inner > _VEILED))


def _yellowness(sheet: Pixels) -> float:
    """By how much the yellowest marks exceed the paper in green less blue. Grey hardly shows them."""
    inner = sheet[32:-32:3, 32:-32:3].astype(np.int16)
    if inner[:, :, 0].size <= _FEWEST_YELLOW:
        return 0
    hues = inner[:, :, 1] - inner[:, :, 2]
    is_light = inner[:, :, 1] > 0.8 * np.median(inner[::4, ::4, 1])
    away = ((hues - np.median(hues[::4, ::4])) * is_light).ravel()
    return float(np.partition(away, -_FEWEST_YELLOW)[-_FEWEST_YELLOW])
