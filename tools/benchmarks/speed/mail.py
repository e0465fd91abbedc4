"""A stack of mail with no separators, at a station that has the encoder and OCR."""

import csv
import os
import subprocess
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path
from random import Random

import cv2
import numpy as np
from PIL import Image

from scanner_agent.imaging.geometry import to_rgb
from scanner_drivers.files import read_page
from scanner_drivers.simulator.drawing import MAIL_KINDS, draw_document
from tests.backend.scripted import ScriptedScanner
from tests.harness import COMMAND
from tools.benchmarks.speed.common import Options, Row
from tools.benchmarks.speed.shift import SPEED, Shift, serve

Document = tuple[str, list[np.ndarray]]


def _drawn() -> Iterator[Document]:
    for number in count():
        kind = MAIL_KINDS[number % len(MAIL_KINDS)]
        yield kind, draw_document(kind, number, Random(number).choice([1, 2, 2, 3]))


def _real(corpus: Path) -> Iterator[Document]:
    with (corpus / "index.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in Random(0).sample(rows, len(rows)):
        images = (read_page(corpus / row["file"], index) for index in range(int(row["pages"])))
        scales = ((image.pixels, 300 / (image.dpi or 300)) for image in images)
        yield row["label"], [to_rgb(cv2.resize(pixels, None, fx=by, fy=by)) for pixels, by in scales]


def _environment(options: Options) -> dict[str, str]:
    return {"SCANNER_AGENT_ENCODER": str(options.encoder)} if options.encoder else {}


def prepare(folder: Path, options: Options) -> None:
    """Teach a station with the first documents, and put the pages of the next ones in `paper`."""
    documents = _real(options.mail) if options.mail else _drawn()
    for number, (label, pages) in enumerate(islice(documents, options.taught)):
        (folder / "taught" / label).mkdir(parents=True, exist_ok=True)
        first, *rest = map(Image.fromarray, pages)
        first.save(folder / f"taught/{label}/{number}.pdf", append_images=rest, resolution=300, quality=90)
    (folder / "paper").mkdir()
    for number, page in enumerate(
        islice(chain.from_iterable(pages for _, pages in documents), options.pages)
    ):
        Image.fromarray(page).save(folder / f"paper/{number:05}.ppm")
    learn = [*COMMAND, "learn", folder / "taught", "--preset", "mailroom", "--state", folder / "state"]
    subprocess.run(learn, env=os.environ | _environment(options), stdout=subprocess.DEVNULL, check=True)


def feed(folder: Path, options: Options) -> Iterator[Row]:
    device = ScriptedScanner(folder / "device", speed=SPEED)
    device.load(sorted((folder / "paper").iterdir())[: options.pages])
    os.sync()
    daemon = serve(folder, device, _environment(options))
    try:
        daemon.client.open_batch("post", split="auto")
        shift = Shift(daemon)
        stages = daemon.client.status().cascade.stages
    finally:
        daemon.kill()
    assert {"encoder", "text"} <= stages.keys(), "the encoder or OCR is missing"
    what = f"{options.pages} pages of mail at {SPEED} a minute, against the feeder"
    yield Row(f"{what}: to the last verdict", shift.last_verdict, options.pages * 60 / SPEED, "s")
    yield Row("The same, until every page is read", shift.seconds, options.pages * 60 / SPEED, "s")
    yield Row("Documents classed by their text, against all", stages["text"], sum(stages.values()), "")
    yield Row("Peak memory of all the daemon's processes", shift.peak_memory, None, "MB")


def measure(folder: Path, options: Options) -> Iterator[Row]:
    prepare(folder, options)
    yield from feed(folder, options)
