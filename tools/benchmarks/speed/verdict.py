"""One page's verdicts, against decoding it and against OCR."""

import csv
import io
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from statistics import mean

import cv2
import numpy as np
import tesserocr
from PIL import Image
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from scanner_agent import Client
from scanner_agent.bulk.file_classifier import FileClassifier
from scanner_agent.checks import blank, blur, separator
from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.inspection import CHECKS
from scanner_agent.daemon.service import private
from scanner_agent.domain.findings import Findings
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import to_rgb
from scanner_agent.imaging.ocr.engine import TESSDATA
from scanner_drivers.files import PageImage, read_page
from scanner_drivers.simulator.drawing import KINDS
from tests import paper
from tests.harness import run
from tools.benchmarks.speed.common import Options, Row, a4, milliseconds

PAGES, REAL_PAGES = 8, 40
REPEATS = 5
_cpu = partial(milliseconds, clock=time.process_time)
_TIMED = [check for check in CHECKS if check not in (blank.check, blur.check)]


def _decode(jpeg: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(jpeg))
    image.load()
    return image


def _jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=85)
    return file.getvalue()


def _real(scans: Path) -> Iterator[np.ndarray]:
    """A sample of a folder's pages, each in colour and with as many pixels as A4 at 300 dpi."""
    with (scans / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in Random(0).sample(rows, min(REAL_PAGES, len(rows))):
        pixels = to_rgb(read_page(scans / row["file"]).pixels)
        scale = (2480 * 3508 / pixels[:, :, 0].size) ** 0.5
        yield cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)


def _checks(page: PageImage) -> list[float]:
    """The CPU time of each, without the digest, which the verdicts need in any case."""
    features, found, known = PageFeatures(lambda: page), Findings(), InspectionContext()
    blank.check(features, found, known)
    return [_cpu(partial(check, features, found, known)) for check in _TIMED]


def _times(classifier: FileClassifier, pixels: np.ndarray) -> np.ndarray:
    """Of decoding, of the verdicts, and of each check. They take turns, so that a busy moment slows all."""
    jpeg = _jpeg(pixels)
    page = PageImage(np.asarray(_decode(jpeg)), 300)
    decode, judge = partial(_decode, jpeg), partial(classifier.judge, page)
    return np.median([(_cpu(decode), _cpu(judge), *_checks(page)) for _ in range(REPEATS)], axis=0)


def _reading(pages: list[np.ndarray]) -> list[float]:
    """The time of each page's OCR and its classification."""
    times, texts = [], []
    tessdata = next(path for path in map(Path, TESSDATA) if path.is_dir())
    with tesserocr.PyTessBaseAPI(path=str(tessdata)) as tesseract:
        for pixels in pages:
            tesseract.SetImage(_decode(_jpeg(pixels)))
            times.append(_cpu(lambda: texts.append(tesseract.GetUTF8Text())))
    recipe = make_pipeline(CountVectorizer(ngram_range=(1, 2), min_df=0.01), MLPClassifier(tol=0.01))
    recipe.fit(texts, [KINDS[number % len(KINDS)] for number in range(PAGES)])
    return [ocr + _cpu(partial(recipe.predict, [words])) for ocr, words in zip(times, texts, strict=True)]


def _rows(which: str, times: np.ndarray) -> Iterator[Row]:
    decoding, verdicts, *checks = times.mean(axis=0)
    yield Row(f"The verdicts of {which} pages, against Pillow decoding the JPEG", verdicts, decoding, "ms")
    yield Row("Of those, all checks but for blank and blur", sum(checks), decoding, "ms")
    yield Row("Of those, barcodes", checks[_TIMED.index(separator.check)], decoding, "ms")


def measure(folder: Path, options: Options) -> Iterator[Row]:
    run("learn", paper.labelled(folder / "pages", paper.mixed(130)), "--state", folder / "state")
    with private(folder / "state") as sockets, Client(sockets) as client:
        classifier = FileClassifier(client.models())
    drawn = [a4(1000 + number) for number in range(PAGES)]
    times, reading = np.array([_times(classifier, pixels) for pixels in drawn]), _reading(drawn)
    yield from _rows("drawn", times)
    yield from _rows("the drawn print", times[::4])
    yield Row(
        "Tesseract and paperless-ngx's recipe, against all verdicts", mean(reading), mean(times[:, 1]), "ms"
    )
    yield Row("The same, on the print pages alone", mean(reading[::4]), mean(times[::4, 1]), "ms")
    if options.scans:
        yield from _rows("real", np.array([_times(classifier, pixels) for pixels in _real(options.scans)]))
