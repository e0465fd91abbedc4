"""Blur, blank pages and their speed: python -m tools.benchmarks.inspection CORPUS [--only PART...]

CORPUS holds the folders `sharp`, `content` and `mailroom`, each with an index.csv.
"""

import argparse
import csv
import io
import itertools
import time
import tracemalloc
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scanner_agent.checks import separator
from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.findings import Findings
from scanner_agent.features import matching, quality
from scanner_agent.features.quality import starter_examples
from scanner_agent.imaging.geometry import Pixels, to_rgb
from scanner_drivers.simulator.drawing import KINDS, MAIL_KINDS, draw_page
from scanner_models.judge import Example, Policy, Value
from scanner_models.metrics import gba, share_right
from scanner_models.single import SingleJudge
from tools.benchmarks import blanks
from tools.benchmarks.captures import blurred, noisy, page_of, scaled
from tools.make_starter import SIGMAS

LABELS = list(SIGMAS)
EXAMPLES = 140

Labelled = tuple[str, Value]


def pages(folder: Path) -> Iterator[tuple[dict[str, str], Pixels]]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        for row in csv.DictReader(index):
            yield row, np.asarray(Image.open(folder / row["file"]))


def taught(examples: Sequence[Labelled]) -> SingleJudge:
    judge = SingleJudge("quality")
    judge.learn(
        [
            [Example(id, LABELS.index(label), {"quality": vector})]
            for id, (label, vector) in enumerate(examples)
        ]
    )
    return judge


def answer(judge: SingleJudge, vector: Value) -> str:
    return LABELS[judge.judge({"quality": vector}, Policy()).best]


def blur_accuracy(corpus: Path) -> None:
    """Each seed shuffles the books and learns from the first, so that no book is on both sides."""
    starter = taught(starter_examples())
    for noise in (0, 2):
        books: dict[str, list[Labelled]] = defaultdict(list)
        for number, (row, pixels) in enumerate(pages(corpus / "sharp")):
            for label, sigma in SIGMAS.items():
                page = page_of(noisy(blurred(pixels, sigma), noise, number))
                books[row["book"]].append((label, page["quality"]))
        results = defaultdict(list)
        for seed in range(5):
            rng = np.random.default_rng(seed)
            others, examples = rng.permutation(sorted(books)).tolist(), []
            while len(examples) < EXAMPLES:
                examples += books[others.pop()]
            examples = [examples[index] for index in rng.permutation(len(examples))[:EXAMPLES]]
            for name, start in (("140 examples", []), ("starter and 140", starter_examples())):
                judge = taught(start + examples)
                results[name] += [
                    (book, label, answer(judge, x)) for book in others for label, x in books[book]
                ]
        results["starter"] = [(book, label, answer(starter, x)) for book in books for label, x in books[book]]

        held_out = sorted(books)[1::2]  # The features were chosen on the other half.
        for name, rows in results.items():
            print(f"noise {noise}, {name}: {score(rows)}", end="; ")
            print(f"held-out books {score([row for row in rows if row[0] in held_out])}")


def score(rows: Sequence[tuple[str, str, str]]) -> str:
    _, truth, answers = zip(*rows, strict=True)
    return f"{100 * gba(truth, answers):.1f} GBA, {share_right(truth, answers):.1%} right"


def blur_on_pages(corpus: Path) -> None:
    starter = taught(starter_examples())
    drawn = (draw_page(kind, seed) for kind in KINDS + MAIL_KINDS for seed in range(1000, 1004))
    for name, source in (("content", (pixels for _, pixels in pages(corpus / "content"))), ("drawn", drawn)):
        answers, softer, count = defaultdict(Counter), Counter(), 0
        for pixels in source:
            count += 1
            first = page_of(pixels, 300)
            if not quality.applies(first.digest):
                continue
            for sigma in (0, 0.8, 1.2, 3):
                answers[sigma][answer(starter, page_of(blurred(pixels, sigma), 300)["quality"])] += 1
            rescans = {"blurred 0.8": page_of(blurred(pixels, 0.8), 300)}
            for dpi, (way, code) in itertools.product(
                (400, 600), (("cubic", cv2.INTER_CUBIC), ("Lanczos", cv2.INTER_LANCZOS4))
            ):
                rescans[f"{dpi} {way}"] = page_of(scaled(pixels, dpi / 300, code), dpi)
            for way, rescan in rescans.items():
                softer[way] += quality.more_blurred(rescan.digest, first.digest)
        print(f"{name}, {count} pages: more blurred {dict(softer)}")
        for sigma, counts in answers.items():
            print(f"  starter at sigma {sigma}: {dict(counts)}")


def blank_pages(corpus: Path) -> None:
    flaws = list(blanks.FLAWS.values())
    cases = {name: [painter] for name, painter in blanks.FLAWS.items()} | {"all flaws": flaws}
    cases |= {name: [painter] for name, painter in blanks.DIRT.items()}
    cases |= {f"all flaws and {name}": [*flaws, painter] for name, painter in blanks.CONTENTS.items()}
    backs = [page_of(blanks.sheet_with([blanks.STRONG_SHOW_THROUGH], seed), 300) for seed in range(100, 110)]
    for name, front in (("alone", None), ("after its front", blanks.front())):
        print(f"strong show-through, {name}: {Counter(str(blanks.answer(back, front)) for back in backs)}")
    for name, painters in cases.items():
        sheets = (blanks.sheet_with(painters, seed) for seed in range(100, 110))
        print(f"{name}: {Counter(str(blanks.answer(page_of(sheet, 300))) for sheet in sheets)}")
    for folder in ("content", "mailroom"):
        found = Counter()
        for _, pixels in pages(corpus / folder):
            page = page_of(pixels)
            found["pages"] += 1
            found["blank"] += blanks.answer(page) != "no"
            separator.check(page, seen := Findings(), InspectionContext())
            found["separators"] += seen.separator != "no"
            found["barcodes"] += len(seen.barcodes)
            found["touch an edge"] += page.digest.touches_edge
        print(f"{folder}: {dict(found)}")


def speed(corpus: Path) -> None:
    real = [pixels for _, pixels in itertools.islice(pages(corpus / "content"), 0, None, 22)]
    drawn = [draw_page(kind, 0, 424) for kind in KINDS] + [draw_page(kind, 0) for kind in MAIL_KINDS]
    for name, source in (("content", real), ("drawn", drawn), ("blank", [draw_page("blank", 0, 424)])):
        ratios = [time_page(cv2.resize(to_rgb(pixels), (2480, 3508))) for pixels in source]
        print(f"{name}:", ", ".join(f"{key} {np.median([r[key] for r in ratios]):.2f}" for key in ratios[0]))

    a0 = cv2.resize(draw_page("map", 0), (9933, 14043))
    tracemalloc.start()
    inspect(a0)
    print(f"A0 at 300 dpi: {tracemalloc.get_traced_memory()[1] / a0.nbytes:.2f} of its pixels' memory more")
    tracemalloc.stop()


def inspect(pixels: Pixels) -> None:
    page = page_of(pixels, 300)
    if blanks.answer(page) != "yes":
        page["quality"]


def time_page(pixels: Pixels) -> dict[str, float]:
    """CPU times over that of decoding the page's JPEG, taken in turns so that a busy machine slows all."""
    jpeg, page = io.BytesIO(), page_of(pixels, 300)
    Image.fromarray(pixels).save(jpeg, "JPEG", quality=90)
    jobs: dict[str, Callable[[], object]] = {
        "decode": lambda: Image.open(jpeg).load(),
        "digest, blank and quality": lambda: inspect(pixels),
        "fingerprint": lambda: matching.extract(page),
        "barcodes": lambda: separator.check(page, Findings(), InspectionContext()),
        "to_bytes": lambda: page.digest.to_bytes(),
    }
    seconds = defaultdict(list)
    for _, (name, job) in itertools.product(range(7), jobs.items()):
        start = time.process_time()
        job()
        seconds[name].append(time.process_time() - start)
    decode = np.median(seconds.pop("decode"))
    ratios = {name: float(np.median(times) / decode) for name, times in seconds.items()}
    return ratios | {"decode in ms": 1000 * decode, "digest in MB": len(page.digest.to_bytes()) / 1e6}


PARTS = {
    "blur": blur_accuracy,
    "pages": blur_on_pages,
    "blank": blank_pages,
    "speed": speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for part in arguments.only:
        print(f"## {part}")
        PARTS[part](arguments.corpus)


if __name__ == "__main__":
    main()
