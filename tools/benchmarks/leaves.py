"""Crops and gutters on real captures of books: python -m tools.benchmarks.leaves CORPUS

The sources of CORPUS/raw are dealt to two halves by a checksum of their names. Constants were chosen with the
tuning half in view, and the other half only scores. Each capture is also tried as another lab might take it.
"""

import argparse
import csv
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from scanner_agent.domain.findings import WHOLE
from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, to_gray, to_rgb
from scanner_agent.imaging.leaf import Leaf
from scanner_agent.imaging.sheet import find_sheet, on_even_bed
from scanner_drivers.files import read_page
from tools.benchmarks.captures import noisy, page_of

Row = dict[str, str]
Variation = Callable[[Pixels], tuple[Pixels, Points]]
"""Gives another capture, and the matrix that carries pixels of the first into it."""

_SAME = np.eye(2, 3)
_CUT = 0.003
"""A crop cuts writing if the box of the text stands out of it by this share: about three pixels."""


def _moved(pixels: Pixels, matrix: Points, wider: float = 1, higher: float = 1) -> tuple[Pixels, Points]:
    size = round(wider * pixels.shape[1]), round(higher * pixels.shape[0])
    return np.asarray(cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE), np.uint8), matrix


def _shifted(share: float) -> Variation:
    """Off centre: the capture is widened on its left or, by a negative share, loses part of that side."""
    return lambda pixels: _moved(pixels, np.array([[1, 0, share * pixels.shape[1]], [0, 1, 0]]), 1 + share)


def _turned(pixels: Pixels) -> tuple[Pixels, Points]:
    centre = pixels.shape[1] / 2, pixels.shape[0] / 2
    return _moved(pixels, np.asarray(cv2.getRotationMatrix2D(centre, 2, 0.96), np.float64))


def _on_cradle(color: tuple[int, int, int]) -> Variation:
    """The dark surround gets this colour and is widened, and a ruler and a colour target lie on it."""

    def vary(pixels: Pixels) -> tuple[Pixels, Points]:
        height, width = pixels.shape[:2]
        left, top = width // 4, height // 20
        wide = cv2.copyMakeBorder(pixels, top, height // 7, left, width // 12, cv2.BORDER_CONSTANT)
        dark = cv2.morphologyEx(
            (to_gray(wide) < 60).view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)
        )
        pieces = cv2.connectedComponents(dark)[1]
        wide[pieces == pieces[0, 0]] = color
        row = top + height + height // 25
        cv2.rectangle(wide, (left, row), (left + width, row + height // 20), (235, 235, 230), -1)
        for number, x in enumerate(range(left + 10, left + width - 30, 45)):
            cv2.putText(wide, f"|{number}", (x, row + 25), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 0, 0), 2)
        for number, patch in enumerate(np.random.default_rng(0).integers(0, 256, (12, 3)).tolist()):
            y = top + height // 5 + number * height // 20
            cv2.rectangle(wide, (left // 4, y), (left // 2, y + height // 22), patch, -1)
        return noisy(np.asarray(wide, np.uint8), 2), np.array([[1.0, 0, left], [0, 1, top]])

    return vary


_ANY: dict[str, Variation] = {
    "as captured": lambda pixels: (pixels, _SAME),
    "turned 2 degrees": _turned,
    "black cradle, ruler, target": _on_cradle((15, 15, 15)),
    "grey cradle, ruler, target": _on_cradle((115, 115, 118)),
    "blue cradle, ruler, target": _on_cradle((50, 80, 140)),
}
_OFF_CENTRE = {"a quarter wider": _shifted(0.25), "a sixth cut off": _shifted(-1 / 6)}


def _varied(corpus: Path, row: Row, vary: Variation) -> tuple[Pixels, Callable[[Points], Points]]:
    """The capture, and a function that carries points into it, as shares."""
    first = to_rgb(read_page(corpus / "raw" / row["file"]).pixels)
    pixels, matrix = vary(first)
    return pixels, lambda at: (at * first.shape[1::-1] @ matrix[:, :2].T + matrix[:, 2]) / pixels.shape[1::-1]


def _crop(pixels: Pixels) -> Points:
    outline = page_of(pixels).outline
    return np.array(outline.crop(0) if outline else WHOLE)


def _box(text: str, carry: Callable[[Points], Points]) -> Points:
    corners = carry(np.array(text.split(), float)[[[0, 1], [2, 1], [2, 3], [0, 3]]])
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)]).clip(0, 1)


def _overlap(one: Points, other: Points) -> float:
    both = (np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2])).clip(0).prod()
    return float(both / ((one[2:] - one[:2]).prod() + (other[2:] - other[:2]).prod() - both))


def crops(corpus: Path, rows: list[Row]) -> Iterator[str]:
    for name, vary in _ANY.items():
        missed, cut = [], []
        for row in rows:
            pixels, carry = _varied(corpus, row, vary)
            crop = _crop(pixels)
            missed += [row["source"]] * (_overlap(crop, _box(row["page_box"], carry)) < 0.9)
            cut += [row["source"]] * bool(
                ((crop - _box(row["text_box"], carry)) * (1, 1, -1, -1)).max() > _CUT
            )
        yield f"{name}: {len(rows) - len(missed)} of {len(rows)} fit; writing cut on {len(cut)} {cut or ''}"
    jumps = []
    for row in rows:
        pixels, carry = _varied(corpus, row, lambda one: _moved(noisy(one, 3), _SAME + np.eye(2, 3, 2) * 5))
        jumps.append(np.abs(_crop(pixels) - _crop(_varied(corpus, row, _ANY["as captured"])[0])).max())
    yield f"shot again, with noise and 5 pixels aside: no side moves 0.02 on {sum(np.less(jumps, 0.02))}"


def gutters(corpus: Path, rows: list[Row]) -> Iterator[str]:
    for name, vary in (_ANY | _OFF_CENTRE).items():
        near = whole = 0
        for row in rows:
            pixels, carry = _varied(corpus, row, vary)
            truth = carry(np.column_stack([np.array(row["gutter"].split(), float), (0, 1)]))[:, 0].mean()
            if halves := page_of(pixels).halves:
                near += abs((halves["left"].box[2] + halves["right"].box[0]) / 2 - truth) <= 0.02
            whole += not halves
        yield f"{name}: {near} of {len(rows)} parted at the gutter; {whole} left whole"


def wrongly_parted(corpus: Path, rows: list[Row]) -> Iterator[str]:
    for name in "as captured", "turned 2 degrees", "black cradle, ruler, target":
        parted = [row["source"] for row in rows if page_of(_varied(corpus, row, _ANY[name])[0]).halves]
        yield f"{name}: {len(parted)} of {len(rows)} parted {parted or ''}"


def untouched(corpus: Path, collection: str) -> str:
    """How often the leaf finder changes a page that is no raw capture, and what it adds to the time."""
    with (corpus / collection / "index.csv").open(encoding="utf-8") as index:
        files = [row["file"] for row in csv.DictReader(index) if row.get("kind", "single") == "single"]
    changed, seconds = 0, 0.0
    for file in (files := files[:: max(len(files) // 200, 1)]):
        pyramid = Pyramid(read_page(corpus / collection / file).pixels)
        start, _, middle = time.process_time(), on_even_bed(pyramid), time.process_time()
        changed += isinstance(find_sheet(pyramid), Leaf)
        seconds += time.process_time() - middle - (middle - start)
    return f"{collection}: a leaf on {changed} of {len(files)} pages, at {1000 * seconds / len(files):.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tuning", action="store_true", help="Leave the scoring half unseen.")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with (options.corpus / "raw" / "index.csv").open(encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    kinds = {
        crops: ["single"],
        gutters: ["spread"],
        wrongly_parted: ["single", "wide", "blank", "nearly-blank"],
    }
    for half, title in enumerate(["Tuning"] if options.tuning else ["Tuning", "Scoring"]):
        own = [row for row in rows if zlib.crc32(row["source"].encode()) % 2 == half]
        for measure, wanted in kinds.items():
            print(f"\n{title} half, {measure.__name__.replace('_', ' ')}")
            print(*measure(options.corpus, [row for row in own if row["kind"] in wanted]), sep="\n")
    if not options.tuning:
        print("", *(untouched(options.corpus, one) for one in ("mailroom", "volumes", "raw")), sep="\n")


if __name__ == "__main__":
    main()
