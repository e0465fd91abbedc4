"""A page's printed number, such as "Page 2 of 3", as its number and the total. Each is 0 if it is not given.

It is looked for in the first and last rows of the page's reading.
"""

import re

import numpy as np
from numpy.typing import NDArray

from scanner_agent.domain.reading import Reading
from scanner_agent.features.page import PageFeatures

VERSION = 1

_HEAD, _FOOT = 0.06, 0.04
"""As shares of the page's long side. A number at the top may stand under a fax line, and one at the foot is
in the last three rows."""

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
    return np.array(parse(_head_and_foot(page.reading)), np.float32)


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
