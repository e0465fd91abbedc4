"""A page's printed number, such as "Page 2 of 3", as its number and the total. Each is 0 if it is not given.

It is looked for in the first and last rows of the page's reading. Of a file that is only taught from, whose
reading nobody would keep, just those rows are read, at a tenth of the cost.
"""

import re

import numpy as np
from numpy.typing import NDArray

from scanner_agent.domain.reading import Reading
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import quantile
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.page import USUAL_INCHES

VERSION = 1

_DPI = 200
_HEAD, _FOOT = 0.06, 0.04
"""The height of the head and the foot, as shares of the page's long side.

A number at the top may stand under a fax line, and one at the foot is in the last three rows.
"""

_PAGE = r"(?:page|pg|seite|blatt|p[aá]gina|pag|side|sida|sivu|strona|strana|blad)"
_OF = r"(?:of|von|de|sur|di|van|av|af|z|/)"
_NUMBER = r"([1-9]\d{0,2})(?![,.:/-]?\d)"
_FLAGS = re.IGNORECASE | re.MULTILINE
_FORMS = (
    re.compile(rf"\b{_PAGE}[.:]?\s*([1-9]\d*)\s*{_OF}\s*{_NUMBER}", _FLAGS),
    re.compile(rf"^([1-9]\d*) ?{_OF} ?{_NUMBER}$", _FLAGS),
    re.compile(rf"(?<!on )(?<!see )\b{_PAGE}[.:]?\s*{_NUMBER}()$", _FLAGS),
    re.compile(r"^[-\u2013\u2014] ?([1-9]\d?) ?[-\u2013\u2014]()$", _FLAGS),
)
"""The forms of a page number, surest first.

A bare "page 2" must not point to another page, as in "continued on page 2".
"""
_MISREAD_ONE = re.compile(r"(?<= )[|Il\]](?= |$)", re.MULTILINE)


def extract(page: PageFeatures) -> NDArray[np.float32]:
    reading = page.reading if page.is_stored or "text" in page.values else _read_head_and_foot(page)
    return np.array(parse(_head_and_foot(reading)), np.float32)


def _read_head_and_foot(page: PageFeatures) -> Reading:
    engine.require(page.ocr)
    gray = page.pyramid.cut(page.sheet, _DPI * USUAL_INCHES)
    dark = gray < 0.7 * quantile(gray, 0.7)
    # A row of print passes from paper to ink many times. A row of dust or of the scanner's bed does not.
    strokes = np.count_nonzero(dark[:, 1:] != dark[:, :-1], axis=1)
    rows = np.flatnonzero(np.convolve(strokes >= 6, np.ones(9), "same") >= 9)
    if len(rows):
        top, bottom = rows[0] + round(_HEAD * max(gray.shape)), rows[-1] - round(_FOOT * max(gray.shape))
        gray = np.delete(gray, np.s_[top + _DPI // 10 : max(bottom - _DPI // 10, 0)], axis=0)
    paragraphs = engine.recognise(gray, _DPI, page.ocr, engine.Layout.SCATTERED)
    return Reading(paragraphs=paragraphs, width=gray.shape[1], height=_DPI * USUAL_INCHES)


def parse(lines: str) -> tuple[int, int]:
    for form in _FORMS:
        for found in form.finditer(_MISREAD_ONE.sub("1", lines)):
            number, total = int(found[1]), int(found[2] or 0)
            if not total or number <= total:
                return number, total
    return 0, 0


def _head_and_foot(reading: Reading) -> str:
    """The phrases in the first and last rows of print, each on a line."""
    phrases = [(one.words[0].baseline, one.text) for line in reading.lines for one in line.phrases()]
    rows, side = [row for row, _ in phrases], max(reading.width, reading.height)
    head, foot = min(rows, default=0) + _HEAD * side, max(rows, default=0) - _FOOT * side
    return "\n".join(text for row, text in sorted(phrases) if not head < row < foot)
