"""Whether a page is blank.

It is if every mark on it has an excuse: dust, a punch hole, a fold, a streak, or the shadow of an edge.
It is not if it plainly bears writing. What lies between, such as faded print, a plate under tissue or a torn
staple hole, is put to the operator.
"""

import cv2
import numpy as np

from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.marks import InkMark, Mask, Paper
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.alignment import find_overlay
from scanner_agent.imaging.geometry import Pixels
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
_MOST_MARKED = 0.2
"""Holes and shadows never take a greater share of a sheet."""
_DUST = 1.5
"""Millimetres. A word is longer, however small its type, and the digits of a page number are taller."""
_MOST_SPECKS = 400
"""More may be the dots that a threshold or a fax has left of faint print."""
_MOST_LINES = 12
"""In one direction. With more, too much of the sheet is hidden."""
_SMUDGE, _MOST_SMUDGES = 7.0, 8
"""So many marks of up to so many millimetres may be staple holes and dirt, or else a page number."""
_FADED = {0.05: 60, 0.07: 1}
"""For two contrasts, how many soft marks may be faded print. In show-through only a heading is so dark."""
_FAINTEST_PRINT, _FEWEST_LETTERS = 0.025, 8
"""So many marks of this contrast are faded print if they are in focus, which show-through is not."""
_DOTS, _DOTS_REACH = 6, 10.0
"""A speck with so many others within so many millimetres is one of a row of dots."""
_VEILED, _VEILED_MM2 = 0.045, 150
"""Shapes of this contrast in some colour, over so many square millimetres, may be a picture."""
_PALE_YELLOW_INK, _YELLOW_INK = 35, 60
"""Levels out of 255. Foxing and a scanner's colour fringes mostly stay under the first."""
_FEWEST_YELLOW = 11
"""Samples, about as many as one letter gives."""


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    digest = page.digest
    if not digest.is_sparse or (yellow := _yellowness(digest.sheet)) > _YELLOW_INK:
        return
    paper = _paper(page, digest.dpi)
    found.blank = Answer.ASK if paper is None else _answer(paper, known)
    if found.blank is Answer.YES and (yellow > _PALE_YELLOW_INK or _veiled_area(page) > _VEILED_MM2):
        found.blank = Answer.ASK


def _paper(page: PageFeatures, dpi: float | None) -> Paper | None:
    """A small or narrow sheet, and one whose dpi may be overstated, is taken to bear smaller writing."""
    pyramid, sheet = page.pyramid, page.leaf
    as_a4 = min(sheet.long_side, 1.6 * min(sheet.width, sheet.height)) / _A4_MM
    per_mm = min(as_a4, (dpi or _UNKNOWN_DPI) / 25.4)
    step = max(per_mm / _PIXELS_PER_MM, 1)
    if sheet.width * sheet.height / step**2 > _MOST_PIXELS:
        return None
    return Paper(pyramid.cut(sheet, round(sheet.long_side / step)), per_mm / step)


def _answer(paper: Paper, known: InspectionContext) -> Answer:
    if paper.tone < _DARKEST_PAPER or np.count_nonzero(paper.plain) > _MOST_MARKED * paper.plain.size:
        return Answer.NO
    answer = _by_marks(paper, np.ones_like(paper.plain))
    shown = _showing_through(paper, known.page_before()) if answer is Answer.ASK else None
    return Answer.YES if shown is not None and _by_marks(paper, ~shown) is Answer.YES else answer


def _by_marks(paper: Paper, where: Mask) -> Answer:
    plain, faintest = paper.plain & where, paper.strokes(_FAINTEST_PRINT) & where
    if not (plain.any() or faintest.any()):
        return Answer.YES
    marks, lines = paper.marks(plain), paper.lines[1]
    larger = [mark for mark in marks if mark.size > _DUST]
    shaped = [mark for mark in larger if not mark.is_blot]
    # On a white backing, only the outline of a folded corner shows.
    large = (mark for mark in larger if mark.size > _SMUDGE and not paper.is_in_a_corner(mark))
    if any(map(_is_ruling, lines)) or any(mark.is_dark for mark in large):
        return Answer.NO
    specks = sum(mark.is_dark for mark in marks) - sum(mark.is_dark for mark in larger)
    if sum(mark.is_dark for mark in shaped) > _MOST_SMUDGES + specks // 4:  # specks that touch make shapes
        return Answer.NO
    if larger or specks > _MOST_SPECKS or max(map(len, lines)) > _MOST_LINES:
        return Answer.ASK
    if _has_dots([mark for mark in marks if mark.is_dark]):
        return Answer.ASK

    def letters(contrast: float) -> int:
        # What is faint and round is a stain, and what is dark has been excused above.
        faint = paper.marks(paper.strokes(contrast) & where | plain)
        return sum(mark.size > _DUST and not (mark.is_blot or mark.is_dark) for mark in faint)

    if any(letters(contrast) >= fewest for contrast, fewest in _FADED.items()):
        return Answer.ASK
    is_faded_print = letters(_FAINTEST_PRINT) >= _FEWEST_LETTERS and paper.is_in_focus(faintest)
    return Answer.ASK if is_faded_print else Answer.YES


def _has_dots(specks: list[InkMark]) -> bool:
    centres = np.array([speck.centre for speck in specks]).reshape(-1, 2)
    is_near = np.linalg.norm(centres[:, None] - centres, axis=2) < _DOTS_REACH
    return bool((is_near.sum(axis=1) > _DOTS).any())


def _is_ruling(places: list[float]) -> bool:
    """Ruled lines keep one distance, and a feeder's streaks do not. A letter has up to five folds."""
    gaps = np.diff(places)
    return len(places) > 5 and bool(np.mean(np.abs(gaps / np.median(gaps).clip(1e-6) - 1) < 0.1) > 0.7)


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
