"""A page's barcodes, and whether they make it a separator sheet or the first page of a document.

A separator is left out of every delivery, so its code alone is no proof: the same code comes as a sticker on
letters, and people write on separators. A sheet is left out unasked only if it bears nothing but a caption.
"""

import re

import numpy as np

from scanner_agent.checks.caption import is_caption
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.types import Barcode
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.barcodes import PATCH, Code, read_codes
from scanner_agent.imaging.geometry import Rectangle
from scanner_agent.imaging.lettering import Lettering, measure_lettering

_A4_INCHES = 11.7
_SHOWS_THROUGH, _PRINTED = 0.2, 0.35
"""A code of less contrast than the first is on another side. From the second, it is surely on this one."""

_LINE = 70
"""The letters of a full line of print."""
_CAPTION_ROWS = 2
"""A title and the code's own text."""
_INSTRUCTIONS, _SHORT_LETTER = 7 * _LINE, 14 * _LINE
"""With up to the first count of letters beside a prominent code, a sheet is a separator if they are
its caption. With up to the second it may be one."""
_CAPTION, _NOTE = 0.7 * _LINE, 4 * _LINE
"""The same limits beside a code that is placed as a sticker would be."""
_LARGE_BARS_MM, _LARGE_SQUARE_MM, _BEYOND_STICKERS_MM = 50, 25, 85


def check(page: PageFeatures, found: Findings, known: InspectionContext) -> None:
    sheet = page.sheet
    dpi = page.digest.dpi or sheet.long_side / _A4_INCHES
    # A label that is missed would put two letters in one document.
    codes = read_codes(page.pyramid, sheet, dpi, thorough=bool(known.label_pattern))
    visible = (Barcode(code.format, code.text) for code in codes if code.contrast >= _SHOWS_THROUGH)
    found.barcodes = list(dict.fromkeys(visible))
    printed = [code for code in codes if code.contrast >= _PRINTED]
    patches = {code.text for code in printed if code.format == PATCH}
    labels = (code.text for code in printed if code.format != PATCH)
    found.label = next((text for text in labels if _is_label(text, known)), None)
    if patches or found.label or any(_separates(code, known) for code in printed):
        # A sheet whose bars all run the same way reads as T on one edge and as 3 on the other.
        found.starts = "batch" if patches == {"3"} else "document"
    separating = [code for code in codes if _separates(code, known)]
    if not separating or "2" in patches or found.label:
        return

    # If a small sheet's resolution is overstated, its print would seem less than it is.
    scale = min(dpi, sheet.long_side / _A4_INCHES) / 25.4
    lettering = measure_lettering(page.pyramid, sheet, [code.area for code in codes], scale)
    if own := [code for code in separating if code in printed]:
        found.separator = _answer(own, lettering, sheet, dpi / 25.4)
        if found.separator is Answer.YES and not (own == printed and is_caption(lettering.blocks, page.ocr)):
            found.separator = Answer.ASK
    elif lettering.letters <= _INSTRUCTIONS:
        # It is the back of a separator, a pale copy of one, or a short note that one shows through.
        contrast = max(code.contrast for code in separating)
        found.separator = Answer.ASK if contrast >= _SHOWS_THROUGH else Answer.NO
        found.separator_behind = lettering.darkest < _PRINTED


def _is_label(text: str, known: InspectionContext) -> bool:
    return bool(
        known.label_pattern and text not in known.separators and re.fullmatch(known.label_pattern, text)
    )


def _separates(code: Code, known: InspectionContext) -> bool:
    return code.text in ("T", "3") if code.format == PATCH else code.text.strip() in known.separators


def _answer(codes: list[Code], lettering: Lettering, sheet: Rectangle, pixels_per_mm: float) -> Answer:
    # An address or a table is little print in many rows. A patch sheet is captioned on all its sides.
    rows = 0 if codes[0].format == PATCH else lettering.rows - _CAPTION_ROWS
    letters = max(lettering.letters, rows * _LINE)
    prominent = len(codes) > 1 or _is_prominent(codes[0], sheet, pixels_per_mm)
    surely, perhaps = (_INSTRUCTIONS, _SHORT_LETTER) if prominent else (_CAPTION, _NOTE)
    return Answer.YES if letters <= surely else Answer.ASK if letters <= perhaps else Answer.NO


def _is_prominent(code: Code, sheet: Rectangle, pixels_per_mm: float) -> bool:
    """Whether the sheet was laid out around the code. A sticker is small, and is put near an edge."""
    long, short = (side / pixels_per_mm for side in sorted((code.area.width, code.area.height))[::-1])
    large = long >= _LARGE_BARS_MM or short >= _LARGE_SQUARE_MM
    offsets = np.abs(sheet.shares(np.array([code.area.x, code.area.y])) - 0.5)
    centred, inner = offsets[int(sheet.width > sheet.height)] < 0.03, offsets.max() < 0.25
    return code.format == PATCH or long >= _BEYOND_STICKERS_MM or bool(inner and (large or centred))
