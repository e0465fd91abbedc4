"""A page's printed number, such as "Page 2 of 3", as its number and the total. Each is 0 if it is not given.

Only the first and last rows of print are read, at about a tenth of the cost of reading the whole page.
"""

import re

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import text
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, quantile
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable

VERSION = 1

_SIDE = text.DPI * text.USUAL_INCHES
_MM = text.DPI / 25.4
_HEAD_MM, _FOOT_MM = 16, 10
"""A number at the top may stand under a fax line. One at the foot is in the last three rows."""
_RIM_MM = 2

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
"""Surest first. A bare "page 2" must not point to another page, as in "continued on page 2"."""
_MISREAD_ONE = re.compile(r"(?<= )[|Il\]](?= |$)", re.MULTILINE)


def extract(page: PageFeatures) -> NDArray[np.float32]:
    if why := text.problem(page.ocr):
        raise Unavailable(why)
    gray = page.pyramid.cut(page.sheet, _SIDE)
    return np.array(parse(text.read(PageImage(_margins(gray), text.DPI), page.ocr)[0]), np.float32)


def parse(lines: str) -> tuple[int, int]:
    for form in _FORMS:
        for found in form.finditer(_MISREAD_ONE.sub("1", lines)):
            number, total = int(found[1]), int(found[2] or 0)
            if not total or number <= total:
                return number, total
    return 0, 0


def _margins(gray: Pixels) -> Pixels:
    """The head and the foot of the print, one above the other."""
    if min(gray.shape) < _HEAD_MM * _MM:
        return gray
    rim = round(_RIM_MM * _MM)
    dark = (gray[rim:-rim, rim:-rim] < 0.7 * quantile(gray, 0.7)).view(np.uint8)
    # A row of print passes from paper to ink many times. A row of dust or of the scanner's bed does not.
    strokes = cv2.reduce(cv2.absdiff(dark[:, 1:], dark[:, :-1]), 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    rows = np.flatnonzero(np.convolve(strokes >= 6, np.ones(9), "same") >= 9)
    if not len(rows):
        return gray[:1]
    top, bottom = max(rows[0] - rim // 2, 0), rows[-1] + 3 * rim
    head_end = top + round((_HEAD_MM + _RIM_MM) * _MM)
    return np.vstack(
        [gray[top:head_end], gray[max(bottom - round((_FOOT_MM + 2 * _RIM_MM) * _MM), head_end) : bottom]]
    )
