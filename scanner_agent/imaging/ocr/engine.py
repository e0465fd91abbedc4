"""Tesseract, run in child processes that can be killed."""

import os
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np

from scanner_agent.domain.reading import Paragraph, TextLine, Word
from scanner_agent.imaging.geometry import Pixels
from scanner_drivers.supervisor import Child, ChildError, Hung, Pool
from scanner_models.judge import Unavailable

TESSDATA = (
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
)
_CLEARLY_UPRIGHT = 4.0
_CUT_SCRIPTS = re.compile("[\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af]")
"""Thai, Chinese, Japanese and Korean, whose lines Tesseract cuts into pieces where they have no space."""

_LEAN = {"OMP_THREAD_LIMIT": "1", "MALLOC_MMAP_THRESHOLD_": str(1 << 20)}
"""One thread, and pictures kept out of the heap, so that their memory is given back after each page."""

_readers = Pool(lambda: Child(Path(__file__).with_name("ocr_child.py"), env=_LEAN, quiet=True))


@dataclass(frozen=True)
class OcrOptions:
    languages: tuple[str, ...] = ("eng",)
    seconds: float = 30.0
    """The limit for one call of Tesseract."""
    check: Callable[[], None] | None = None
    """Called while Tesseract works. It may raise, to stop it."""


class Layout(StrEnum):
    """Tesseract's page segmentation modes."""

    COLUMNS = "AUTO"
    BLOCK = "SINGLE_BLOCK"
    LINE = "SINGLE_LINE"
    SCATTERED = "SPARSE_TEXT"


def _tessdata() -> Path | None:
    folders = [chosen] if (chosen := os.environ.get("TESSDATA_PREFIX")) else TESSDATA
    return next((Path(folder) for folder in folders if any(Path(folder).glob("*.traineddata"))), None)


def package_of(language: str) -> str:
    """The Debian package that holds a language's data."""
    return f"tesseract-ocr-{language.lower().replace('_', '-')}"


def problem(options: OcrOptions) -> str | None:
    """Why no page can be read with these options, and what to install; None if all is there."""
    if find_spec("tesserocr") is None:
        return "OCR needs tesserocr: in scanner-agent's checkout, run `pip install '.[ocr]'`."
    if not options.languages:
        return "OCR needs at least one language, such as 'eng'."
    folder = _tessdata()
    installed = {path.stem for path in folder.glob("*.traineddata")} if folder else set()
    missing = [language for language in options.languages if language not in installed]
    if not missing:
        return None
    return (
        f"Tesseract has no data for {', '.join(map(repr, missing))}: install it with "
        f"`apt install {' '.join(map(package_of, missing))}`, or set TESSDATA_PREFIX to the folder that "
        "holds it. Languages go by codes such as 'deu'."
    )


def require(options: OcrOptions) -> None:
    if why := problem(options):
        raise Unavailable(why)


def _call(method: str, gray: Pixels, dpi: int, options: OcrOptions, *more: object) -> Any:
    """Call a method of `ocr_child.Tesseract`."""
    require(options)
    folder, languages = str(_tessdata()), "+".join(options.languages)
    try:
        with _readers.child() as reader:
            return reader.call(
                method,
                *(folder, languages, gray.shape[1], dpi, *more),
                data=np.ascontiguousarray(gray),
                seconds=options.seconds,
                check=options.check or (lambda: None),
            ).result
    except Hung:
        raise Unavailable(f"OCR was stopped at its limit of {options.seconds:g} s a page.") from None
    except ChildError as error:
        raise Unavailable(
            f"Tesseract crashed ({error}). If it does on every page, reinstall its data for {languages} "
            f"in {folder}."
        ) from None


def recognise(gray: Pixels, dpi: int, options: OcrOptions, layout: Layout, only: str = "") -> list[Paragraph]:
    """The words in a picture, as it is, and made of `only` these characters if any are given.

    Raises Unavailable if Tesseract is missing, or fails on it.
    """
    markup, boxes = _call("hocr", gray, dpi, options, layout, only)
    page, unspaced = ElementTree.fromstring(markup), set(map(tuple, boxes))
    paragraphs = ([_line(line, unspaced) for line in paragraph] for paragraph in page.iter("p"))
    return [written for lines in paragraphs if (written := [line for line in lines if line.words])]


def detect_script(gray: Pixels, dpi: int, options: OcrOptions) -> tuple[str, float] | None:
    """The name of a picture's script, such as `Hebrew`, and its lead over the next.

    None unless Tesseract also finds the picture clearly upright, which it seldom does with handwriting.
    """
    found = _call("script", gray, dpi, replace(options, languages=("osd",)))
    is_upright = found and found["orient_deg"] == 0 and found["orient_conf"] > _CLEARLY_UPRIGHT
    return (found["script_name"], found["script_conf"]) if is_upright else None


def _properties(element: ElementTree.Element) -> dict[str, list[float]]:
    """An hOCR element's title, such as `bbox 0 0 9 9; x_wconf 96`."""
    parts = (part.split() for part in element.attrib["title"].split(";"))
    return {name: list(map(float, values)) for name, *values in parts}


def _line(element: ElementTree.Element, unspaced: Container[tuple[float, ...]]) -> TextLine:
    """`unspaced` has the boxes of the words that have no space before them."""
    about = _properties(element)
    left, top, right, bottom = about["bbox"]
    slope, rise = about.get("baseline", (0.0, 0.0))
    words = []
    for span in element:
        if text := "".join(span.itertext()).strip().strip("\u200e\u200f"):
            word = _properties(span)
            x1, y1, x2, y2 = word["bbox"]
            baseline = bottom + rise + slope * ((x1 + x2) / 2 - left)
            words.append(Word(text, (x1, y1, x2, y2), baseline, word["x_wconf"][0] / 100))
    direction: Literal["across", "up", "down"] = "across"
    if about.get("textangle") == [90]:
        direction = "up"
    elif about.get("textangle") == [270] or (len(words) > 1 and bottom - top > 2 * (right - left)):
        direction = "down"
    line = TextLine(about["x_size"][0], words, direction)
    if _CUT_SCRIPTS.search(line.text):
        line.words = [word for phrase in line.phrases() for word in _joined(phrase.words, unspaced)]
    return line


def _joined(pieces: list[Word], unspaced: Container[tuple[float, ...]]) -> list[Word]:
    """The words that these pieces make, when each that has no space before it is put with the last."""
    words = pieces[:1]
    for piece in pieces[1:]:
        if piece.box not in unspaced:
            words.append(piece)
            continue
        word = words[-1]
        lefts, tops, rights, bottoms = zip(word.box, piece.box, strict=True)
        word.box = min(lefts), min(tops), max(rights), max(bottoms)
        word.text += piece.text
        word.confidence += (piece.confidence - word.confidence) * len(piece.text) / len(word.text)
    return words
