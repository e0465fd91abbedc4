"""How `classify` scales with cores and with pages: python -m tools.benchmarks.classify

It needs a quiet machine with two cores or more, since it compares wall-clock times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil
from PIL import Image

from scanner_drivers.simulator.drawing import KINDS, draw_page

COMMAND = [sys.executable, "-m", "scanner_agent"]
DPI = 75
EXAMPLES = 10
"""A class."""
DRAWINGS = 40


class Run(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the resident memory of the command and its workers together."""


def draw_examples(folder: Path) -> None:
    for kind in KINDS:
        (folder / kind).mkdir(parents=True)
        for seed in range(EXAMPLES):
            Image.fromarray(draw_page(kind, seed, DPI)).save(folder / kind / f"{seed}.jpg")


def draw_pages(folder: Path, count: int) -> None:
    """The drawings repeat, but no file does: a copy would be answered from the run's journal."""
    folder.mkdir()
    drawings = [Image.fromarray(draw_page(KINDS[n % len(KINDS)], EXAMPLES + n, DPI)) for n in range(DRAWINGS)]
    for number in range(count):
        drawings[number % DRAWINGS].save(folder / f"{number}.jpg", comment=str(number))


def resident(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
    return 0


def classify(work: Path, pages: int, cores: int) -> Run:
    """The whole command, start-up included, held to so many cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with (work / "results").open("w+b") as results:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [*COMMAND, "classify", work / str(pages), "--state", work / "state", "--json"],
            env=os.environ | {"XDG_CACHE_HOME": str(work / "cache")},
            stdout=results,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        while process.poll() is None:
            peak = max(peak, resident(process))
            time.sleep(0.1)
        seconds = time.perf_counter() - start
        results.seek(0)
        if process.returncode or sum(1 for _ in results) != pages:
            sys.exit("`classify` did not judge every page.")
    return Run(seconds, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, nargs=2, default=(500, 5000), metavar=("FEW", "MANY"))
    parser.add_argument("--repeats", type=int, default=1, help="the median of so many runs counts")
    arguments = parser.parse_args()
    few, many = arguments.pages
    if len(os.sched_getaffinity(0)) < 2 or not 0 < few < many:
        parser.error("it takes two cores, and FEW must be less than MANY")

    runs: dict[tuple[int, int], list[Run]] = {(pages, cores): [] for pages in (few, many) for cores in (1, 2)}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        draw_examples(work / "examples")
        learn = [*COMMAND, "learn", work / "examples", "--state", work / "state"]
        subprocess.run(learn, check=True, stdout=sys.stderr)
        for pages in (few, many):
            draw_pages(work / str(pages), pages)
        for _ in range(arguments.repeats):
            for case, found in runs.items():
                found.append(classify(work, *case))
    report({case: Run(*map(median, zip(*found, strict=True))) for case, found in runs.items()}, few, many)


def report(runs: dict[tuple[int, int], Run], few: int, many: int) -> None:
    print("| Pages | One core, ms a page | Two cores, ms a page | Speed-up | Peak memory on two cores, MB |")
    print("|---|---|---|---|---|")
    for pages in (few, many):
        one, two = (1000 * runs[pages, cores].seconds / pages for cores in (1, 2))
        print(f"| {pages:,} | {one:.1f} | {two:.1f} | {one / two:.2f}× | {runs[pages, 2].megabytes:.0f} |")
    time_ratio = runs[many, 2].seconds / many / (runs[few, 2].seconds / few)
    memory_ratio = runs[many, 2].megabytes / runs[few, 2].megabytes
    print(f"\n{many:,} against {few:,}: {time_ratio:.2f}× the time a page, {memory_ratio:.2f}× the memory.")


if __name__ == "__main__":
    main()
