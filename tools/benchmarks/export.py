"""PDFs beside OCRmyPDF's, and the memory of a long one: python -m tools.benchmarks.export CORPUS

The pages are typeset business documents from the corpus's `intake`, whose words and their places are known.
They are rendered at 300 dpi, given a scanner's skew, blur and noise, and fed through the simulator.
It needs the programs that tools/checkers installs.
"""

import argparse
import os
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import img2pdf
import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageFilter

from scanner_agent.features.page import PageFeatures
from scanner_drivers.files import read_page
from tests.export.checkers import FOLDER
from tests.harness import COMMAND, Daemon, until

TUNED_ON = 4
"""The first documents by name served to choose how pages are read, and are not scored."""
CONFIG = 'learning = { every = 0, stages = ["content"] }\nfolder.settle_seconds = 0'
OCRMYPDF = ["--deskew", "--output-type", "pdfa", "--pdfa-image-compression", "jpeg", "--jpeg-quality", "75"]

Box = tuple[float, float, float, float]


def typeset_pages(corpus: Path) -> Iterator[pdfium.PdfPage]:
    """The last page of each document that is typeset throughout, and not a scan."""

    def is_typeset(page: pdfium.PdfPage) -> bool:
        boxes = [one.get_bounds() for one in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
        pictured = any((right - left) * (top - bottom) > 100_000 for left, bottom, right, top in boxes)
        return (
            not (pictured or page.get_rotation()) and len(page.get_textpage().get_text_range().split()) > 80
        )

    documents = map(pdfium.PdfDocument, sorted(corpus.glob("intake/*/*.pdf"), key=lambda path: path.name))
    typeset = (one for one in documents if is_typeset(one[0]))
    return (
        one[len(one) - 1]
        for at, one in enumerate(typeset)
        if at >= TUNED_ON and is_typeset(one[len(one) - 1])
    )


def words_on(page: pdfium.PdfPage) -> list[tuple[str, Box]]:
    """Those with two letters or digits at least, in points from the middle of the page."""
    text, middle, found, at = page.get_textpage(), np.array(page.get_size()) / 2, [], 0
    whole = text.get_text_range()
    for word in whole.split():
        at = whole.index(word, at) + len(word)
        boxes = np.array([text.get_charbox(one) for one in range(at - len(word), at)])
        if sum(map(str.isalnum, word)) > 1:
            found.append((word, (*(boxes[:, :2].min(axis=0) - middle), *(boxes[:, 2:].max(axis=0) - middle))))
    return found


def found_where_seen(path: Path, truth: list[list[tuple[str, Box]]]) -> float:
    """The share of words that the text layer has, letter for letter, within a millimetre of their box."""
    found = 0
    for page, words in zip(pdfium.PdfDocument(path), truth, strict=True):
        text, middle = page.get_textpage(), np.array(page.get_size() * 2) / 2
        for word, box in words:
            found += word in text.get_text_bounded(*(middle + box + (-3, -3, 3, 3)))
    return found / sum(map(len, truth))


def legible(path: Path, truth: list[list[tuple[str, Box]]]) -> float:
    """The share of words that Tesseract reads in the PDF's pictures."""
    found = 0
    for index, words in enumerate(truth):
        read = Counter(str(PageFeatures(partial(read_page, path, index))["text"]).split())
        found += (read & Counter(word for word, _ in words)).total()
    return found / sum(map(len, truth))


def peak_megabytes(command: list[str | Path]) -> float:
    """Run a command, and return the most memory that it used."""
    env = os.environ | {"PATH": f"{FOLDER}/conda/bin:{os.environ['PATH']}"}
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_maxrss / 1000


@contextmanager
def mailroom(folder: Path, device: str) -> Iterator[Daemon]:
    daemon = Daemon(folder, device, preset="mailroom", config=CONFIG).start()
    try:
        daemon.client.open_batch("mail", pinned_class="mail")
        yield daemon
    finally:
        daemon.stop()


def compare(corpus: Path, count: int, folder: Path) -> None:
    (folder / "paper").mkdir()
    truth, rng = [], random.Random(0)
    for number, page in zip(range(count), typeset_pages(corpus), strict=False):
        truth.append(words_on(page))
        picture = page.render(300 / 72, grayscale=True).to_pil().convert("L")
        picture = picture.rotate(rng.uniform(-1.5, 1.5), Image.Resampling.BICUBIC, fillcolor=255)
        levels = (
            np.asarray(picture.filter(ImageFilter.GaussianBlur(0.6)))[:, :, None] * (0.88, 0.88, 0.86) + 18
        )
        noise = np.random.default_rng(number).normal(0, 2.5, levels.shape)
        Image.fromarray((levels + noise).clip(0, 255).astype(np.uint8)).save(
            folder / "paper" / f"{number}.tif"
        )

    with mailroom(folder, f"sim:{folder}/paper") as daemon:
        pages = daemon.scan("feeder")
        daemon.client.edit_pages([page.id for page in pages], rotation=0)
        daemon.client.wait_idle()
        (folder / "masters.pdf").write_bytes(img2pdf.convert([page.captures[0].path for page in pages]))

        def ours(name: str, *options: str) -> list[str | Path]:
            return [*COMMAND, "export", folder / name, "--state", daemon.state, "--include-waiting", *options]

        def theirs(name: str, *options: str) -> list[str | Path]:
            (folder / name).mkdir()
            paths = folder / "masters.pdf", folder / name / "out.pdf"
            return [FOLDER / "python/bin/ocrmypdf", "--quiet", *OCRMYPDF, *options, *paths]

        print(f"{len(pages)} pages, {sum(map(len, truth))} words")
        print("| | kB a page | Legible | Found where seen |")
        for name, make, *options in (
            ("export --text", ours, "--text"),
            ("export --text --bilevel", ours, "--text", "--bilevel"),
            ("OCRmyPDF", theirs),
            ("OCRmyPDF, told to make grey", theirs, "--color-conversion-strategy", "Gray"),
        ):
            peak_megabytes(make(name, *options))
            [path] = (folder / name).rglob("*.pdf")
            shares = f"{legible(path, truth):.1%} | {found_where_seen(path, truth):.1%}"
            size = path.stat().st_size / 1000 / len(pages)
            print(f"| {name} | {size:.0f} | {shares} |", flush=True)


def long_document(count: int, folder: Path) -> None:
    """Small, noisy pages, so that the PDF is large beside the time that it takes."""
    (folder / "in").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(0, 256, (count + 700, 500), np.uint8)
    first, *rest = (Image.fromarray(noise[top : top + 700]) for top in range(count))
    first.save(folder / "long.tif", save_all=True, append_images=rest, dpi=(75, 75))
    with mailroom(folder, f"folder:{folder}/in") as daemon:
        (folder / "long.tif").rename(folder / "in" / "long.tif")
        until(lambda: daemon.client.batches("mail").batches[0].pages == count, 600)
        daemon.client.wait_idle()
        daemon.client.edit_pages([page.id for page in daemon.pages()], blank=False)
        command = [*COMMAND, "export", folder / "out", "--state", daemon.state, "--include-waiting"]
        peak = peak_megabytes(command)
    [path] = (folder / "out").rglob("*.pdf")
    print(
        f"{len(pdfium.PdfDocument(path))} pages: a PDF of {path.stat().st_size / 1e6:.0f} MB in {peak:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--pages", type=int, default=8, help="to compare")
    parser.add_argument("--long", type=int, nargs="*", default=[50, 1000], help="pages of a long document")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_STATE_HOME"] = folder
        if args.pages:
            compare(args.corpus, args.pages, Path(folder))
        for count in args.long:
            long_document(count, Path(folder, str(count)))


if __name__ == "__main__":
    main()
