"""Where documents start: python -m tools.benchmarks.boundaries CORPUS/intake --cache FOLDER

The documents whose file name is an even number teach. The others are shuffled into one stack and scored.
"""

import argparse
import csv
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np

from scanner_agent.features import page_pairs
from scanner_agent.features.page import PageFeatures
from scanner_agent.features.page_pairs import Look
from scanner_drivers.files import read_page
from scanner_models.boundaries import BoundaryExample, BoundaryJudge
from scanner_models.judge import Policy, Verdict

Document = list[Look]
ORDERS = 5


def load(file: Path, pages: int, cache: Path) -> Document:
    looks = []
    for index in range(pages):
        path = cache / f"{file.stem}-{index} {page_pairs.VERSION}.npz"
        if not path.exists():
            np.savez(path, **page_pairs.look(PageFeatures(lambda index=index: read_page(file, index))))
        with np.load(path) as saved:
            looks.append(dict(saved))
    return looks


def stack(documents: Sequence[Document]) -> list[BoundaryExample]:
    pages = [(page, index == 0) for document in documents for index, page in enumerate(document)]
    return [
        BoundaryExample(page_pairs.place(last, page), starts) for (last, _), (page, starts) in pairwise(pages)
    ]


def figures(truth: Sequence[BoundaryExample], verdicts: Sequence[Verdict]) -> list[int]:
    """How many documents there are, and are exact, sure, and sure but wrong; and how many places are asked.

    A document is exact if the best guess is right at both its ends and at every place within it.
    """
    right = [True, *(verdict.best == one.starts for one, verdict in zip(truth, verdicts, strict=True)), True]
    sure = [True, *(verdict.accepted for verdict in verdicts), True]
    ends = [0, *(place for place, one in enumerate(truth, 1) if one.starts), len(truth) + 1]
    found = [(all(right[first : last + 1]), all(sure[first : last + 1])) for first, last in pairwise(ends)]
    exact, certain = np.transpose(found)
    return [len(found), exact.sum(), certain.sum(), (certain & ~exact).sum(), sure.count(False), len(truth)]


def taught(teaching: Sequence[Document], scored: Sequence[Document]) -> list[int]:
    judge, truth = BoundaryJudge(stack(teaching)), stack(scored)
    return figures(truth, [judge.judge(one.place, Policy().max_error) for one in truth])


def from_empty(scored: Sequence[Document]) -> list[int]:
    """The operator answers each doubtful place as it comes, and nothing else teaches."""
    judge, truth, answers, verdicts = BoundaryJudge(), stack(scored), [], []
    for one in truth:
        verdicts.append(judge.judge(one.place, Policy().max_error))
        if not verdicts[-1].accepted:
            answers.append(one)
            judge = BoundaryJudge(answers)
    return figures(truth, verdicts)


def without_numbers(documents: Sequence[Document]) -> list[Document]:
    return [[page | {"numbering": np.zeros(2, np.float32)} for page in pages] for pages in documents]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    teaching, scored = halves = [], []
    with (options.folder / "index.csv").open(newline="", encoding="utf-8-sig") as index:
        for row in csv.DictReader(index):
            file = options.folder / row["file"]
            halves[int(file.stem, 16) % 2].append(load(file, int(row["pages"]), options.cache))
    runs = {
        f"{len(teaching)} taught": lambda: taught(teaching, scored),
        "30 taught": lambda: taught(teaching[:30], scored),
        "from an empty station": lambda: from_empty(scored),
        f"{len(teaching)} taught, no OCR": lambda: taught(without_numbers(teaching), without_numbers(scored)),
    }
    totals = {name: np.zeros(6) for name in runs}
    for order in range(ORDERS):
        for half in halves:
            Random(order).shuffle(half)
        for name, run in runs.items():
            totals[name] += run()
    for name, (documents, exact, sure, wrong, asked, count) in totals.items():
        print(
            f"{name}: {exact / documents:.1%} of {documents / ORDERS:.0f} documents exact, "
            f"{sure / documents:.1%} sure, {wrong / max(sure, 1):.1%} of those wrong, "
            f"{asked / ORDERS:.1f} of {count / ORDERS:.0f} places asked"
        )


if __name__ == "__main__":
    main()
