"""A page's text, read by Tesseract in child processes that can be killed."""

import os
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from scanner_agent.features.page import OcrOptions, PageFeatures
from scanner_drivers.files import PageImage
from scanner_drivers.supervisor import Child, ChildError, Hung, Pool
from scanner_models.judge import Unavailable

VERSION = 1
DPI = 200
"""Enough for ordinary print, at under half the pixels of a 300 dpi scan."""
USUAL_INCHES = 11
"""The long side of a page whose file gives no resolution."""
MAX_SIDE = 4000
MAX_ENLARGEMENT = 3
TESSDATA = (
    "/usr/share/tesseract-ocr/5/tessdata",
    "/usr/share/tesseract-ocr/4.00/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
    "/usr/local/share/tessdata",
)

_readers = Pool(
    lambda: Child(Path(__file__).with_name("ocr_child.py"), env={"OMP_THREAD_LIMIT": "1"}, quiet=True)
)


def _tessdata() -> Path | None:
    folders = [chosen] if (chosen := os.environ.get("TESSDATA_PREFIX")) else TESSDATA
    return next((Path(folder) for folder in folders if any(Path(folder).glob("*.traineddata"))), None)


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
    packages = " ".join(f"tesseract-ocr-{language.lower().replace('_', '-')}" for language in missing)
    return (
        f"Tesseract has no data for {', '.join(map(repr, missing))}: install it with "
        f"`apt install {packages}`, or set TESSDATA_PREFIX to the folder that holds it. "
        "Languages go by codes such as 'deu'."
    )


def _prepare(image: PageImage) -> tuple[NDArray[np.uint8], int]:
    """The page in grey at the size that Tesseract reads, and its resolution there."""
    gray = image.pixels if image.pixels.ndim == 2 else cv2.cvtColor(image.pixels, cv2.COLOR_RGB2GRAY)
    dpi = image.dpi or max(gray.shape) / USUAL_INCHES
    if max(gray.shape) / dpi > 2 * MAX_SIDE / DPI:  # no sheet of mail is so long: a camera's nominal 72 dpi
        dpi = max(gray.shape) / USUAL_INCHES
    scale = min(DPI / dpi, MAX_ENLARGEMENT, MAX_SIDE / max(gray.shape))
    height, width = (max(1, round(side * scale)) for side in gray.shape)
    resized = cv2.resize(
        gray, (width, height), interpolation=cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
    )
    return np.asarray(resized, np.uint8), max(70, round(dpi * scale))


def ask(
    method: str,
    gray: NDArray[np.uint8],
    dpi: int,
    options: OcrOptions,
    *more: object,
    check: Callable[[], None] = lambda: None,
) -> Any:
    """Call a method of `ocr_child.Tesseract`. `check` is called while it works, and may raise to stop it."""
    if why := problem(options):
        raise Unavailable(why)
    folder, languages = str(_tessdata()), "+".join(options.languages)
    try:
        with _readers.child() as reader:
            return reader.call(
                method,
                folder,
                languages,
                gray.shape[1],
                dpi,
                *more,
                data=gray,
                seconds=options.seconds,
                check=check,
            ).result
    except Hung:
        raise Unavailable(f"OCR was stopped at its limit of {options.seconds:g} s a page.") from None
    except ChildError as error:
        raise Unavailable(
            f"Tesseract crashed ({error}). If it does on every page, reinstall its data for {languages} "
            f"in {folder}."
        ) from None


def read(image: PageImage, options: OcrOptions) -> tuple[str, float]:
    """The page's lines of text, and the CPU seconds that the child process spent on them."""
    text, seconds = ask("read", *_prepare(image), options)
    return "\n".join(line for line in map(str.strip, text.splitlines()) if line), seconds


def extract(page: PageFeatures) -> str:
    if why := problem(page.ocr):  # before the image is decoded for nothing
        raise Unavailable(why)
    return read(page.image, page.ocr)[0]
