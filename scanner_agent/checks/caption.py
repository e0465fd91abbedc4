"""Whether the writing on a sheet with a separator's code is only its caption, and no note to anybody."""

import re

import cv2
import numpy as np

from scanner_agent.imaging.geometry import Pixels
from scanner_agent.imaging.lettering import DPI
from scanner_agent.imaging.ocr.engine import Layout, OcrOptions, recognise
from scanner_models.judge import Unavailable

_OWN_SHEET = np.array([[0.22, 0.033], [0.753, 0.076], [1, 0.031]])
"""The length and height of each line on the station's own sheet, as shares of the longest."""
_TOLERANCE = np.array([0.015, 0.01])
_MOST_BLOCKS = 12
_OCR_DPI = 200

_NAMES = r"""
    patch\w* s[eé]para\w* divider documents? documento dokument\w* sheet page batch scan\w* barcode
    trenn\w* intercalaire scheidings\w* kodak
"""
_OTHER_WORDS = r"""
    this that these with from into each every next before after between behind front first start starts begin
    begins place insert here take again remove reuse print copy feed side face either left export please code
    type sheets pages files? blank intentionally used split paperless naps transfer
    dieses? blatt seite neue[sr]? n[aä]chste[sr]? jede[ms] zwischen bitte einlegen legen nicht entfernen
    cette feuille nouveau suivant chaque avant entre placez
    hoja nuevo siguiente foglio nuovo volgende? nieuw blad
"""
_NAME, _WORD = (re.compile("|".join(words.split())) for words in (_NAMES, _NAMES + _OTHER_WORDS))
"""A caption names the sheet, and has no words but these, apart from those of up to three letters."""


def is_caption(blocks: list[Pixels], options: OcrOptions) -> bool:
    """What cannot be read, as without Tesseract, is no caption."""
    try:
        return _is_own_sheet(blocks) or (
            len(blocks) <= _MOST_BLOCKS and all(_reads_as_caption(block, options) for block in blocks)
        )
    except Unavailable:
        return False


def _is_own_sheet(blocks: list[Pixels]) -> bool:
    if len(blocks) != len(_OWN_SHEET):
        return False
    sizes = np.array(sorted(sorted(block.shape, reverse=True) for block in blocks))
    return bool((np.abs(sizes / sizes.max() - _OWN_SHEET) < _TOLERANCE).all())


def _reads_as_caption(block: Pixels, options: OcrOptions) -> bool:
    """Either way up. A few small blocks cost less than the page's reading, which no separator needs."""
    level = block if block.shape[1] >= block.shape[0] else block.T[::-1]
    padded = np.pad(level, 20, constant_values=np.quantile(level, 0.9))
    padded = np.asarray(
        cv2.resize(padded, None, fx=_OCR_DPI / DPI, fy=_OCR_DPI / DPI, interpolation=cv2.INTER_CUBIC),
        np.uint8,
    )
    for turned in padded, padded[::-1, ::-1]:
        paragraphs = recognise(turned, _OCR_DPI, options, Layout.SCATTERED)
        written = " ".join(line.text for lines in paragraphs for line in lines).lower()
        words = re.findall(r"[^\W\d_]{4,}|\d{2,}", written)
        if any(map(_NAME.fullmatch, words)) and all(map(_WORD.fullmatch, words)):
            return True
    return False
