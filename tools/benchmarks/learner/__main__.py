"""Measure the learner, print the tables, and rewrite those that docs/learning-benchmarks.md holds.

    python -m tools.benchmarks.learner CORPUS [--only SECTION ...]

CORPUS holds the folders volumes, intake, content, plates and optdigits.
"""

import argparse
import time
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from tools.benchmarks.learner import accuracy, asking, played, replay, report, scenarios, speed
from tools.benchmarks.learner.corpus import Corpus

SECTIONS = {
    "page-by-page": played.page_by_page,
    "fed-whole": played.fed_whole,
    "intake": played.intake,
    "other-books": asking.other_books,
    "digits": accuracy.digits,
    "content": accuracy.content,
    "steps": accuracy.steps,
    "books": accuracy.books,
    "robustness": accuracy.robustness,
    "replay": replay.streams,
    "drift": replay.drift,
    "novelty": asking.novelty,
    "scenarios": scenarios.scenarios,
    "growth": speed.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    options = parser.parse_args()
    if not (options.corpus / "content" / "index.csv").is_file():
        parser.error(f"{options.corpus} has no content/index.csv")
    cv2.setNumThreads(1)
    corpus = Corpus(options.corpus)
    with threadpool_limits(1):
        for name in options.only:
            start = time.process_time()
            text = SECTIONS[name](corpus)
            print(f"{name} ({time.process_time() - start:.0f} s)\n\n{text}\n", flush=True)
            report.fill_in(name, text)


if __name__ == "__main__":
    main()
