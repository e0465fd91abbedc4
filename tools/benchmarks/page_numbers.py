"""Scores page labels and the finding of missing and swapped leaves on whole books.

Usage: python -m tools.benchmarks.page_numbers CORPUS [--cache FILE] [--tuning]

The truth is in the name that each scan had at its source: `p0014.png` is page 14, and `p074a-insert.png` is a
plate. Front matter, whose names do not tell its numbers, is fed but not scored.
"""

import argparse
import csv
import re
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec

from scanner_agent.domain.page_labels import Printed
from scanner_agent.domain.pagination import REACH, PageToNumber, paginate
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.ocr.page_number import read_page_number
from scanner_drivers.files import read_page
from tools.benchmarks.learner.report import table

SET_ASIDE = ("county-regiment", "war-service")
"""No constant was chosen on these. The first has since led to two rules, as docs/page-numbers.md says."""
_NEAR = 2
"""A flag this many pages from a fault names it."""


class BookPage(NamedTuple):
    page: PageToNumber
    number: int | None
    is_scored: bool


def true_number(row: dict[str, str]) -> int | None:
    """The number of a page of `volumes`. None for a plate, and for what is before or after the text."""
    found = re.fullmatch(r"p(\d+)", Path(row["path"]).stem)
    return int(found[1]) if found else None


def after_true_gaps(numbers: list[int | None]) -> set[int]:
    """The places at which the source itself leaves out pages: from the last one before, to the next."""
    numbered = [(place, number) for place, number in enumerate(numbers) if number]
    pairs = pairwise([(-1, 0), *numbered])
    gaps = (range(last + 1, place + 1) for (last, before), (place, after) in pairs if after != before + 1)
    return {place for gap in gaps for place in gap}


def near(places: set[int]) -> set[int]:
    return {place + step for place in places for step in range(-_NEAR, _NEAR + 1)}


def _index(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        return list(csv.DictReader(index))


def _read(files: list[Path], cache: Path | None) -> dict[str, Printed]:
    if cache and cache.exists():
        return msgspec.json.decode(cache.read_bytes(), type=dict[str, Printed])
    found, seconds = {}, 0.0
    for file in files:
        page = PageFeatures(partial(read_page, file, 0))
        leaf, start = page.sheet, time.perf_counter()
        found[str(file)] = read_page_number(page.pyramid, leaf, page.ocr)
        seconds += time.perf_counter() - start
    print(f"Reading took {1000 * seconds / len(files):.0f} ms a page.\n")
    if cache:
        cache.write_bytes(msgspec.json.encode(found))
    return found


def _book_page(row: dict[str, str], printed: Printed) -> BookPage:
    page = PageToNumber(int(Path(row["file"]).stem), printed)
    return BookPage(page, true_number(row), is_scored=Path(row["path"]).name.startswith("p"))


def _flagged(book: list[BookPage]) -> set[int]:
    return {place for place, one in enumerate(paginate([one.page for one in book])) if one.break_before}


def _faults(book: list[BookPage], at: int) -> Iterator[tuple[str, list[BookPage]]]:
    """The book with each kind of fault at this place."""
    first, second, third, fourth = book[at : at + 4]
    yield "leaf out", [*book[:at], *book[at + 2 :]]
    yield "leaves swapped", [*book[:at], third, fourth, first, second, *book[at + 4 :]]
    yield "pages swapped", [*book[:at], second, first, *book[at + 2 :]]


def _score(book: list[BookPage]) -> Counter[str]:
    """Faults are made at every leaf that has no true gap near it, one at a time."""
    counts, labels = Counter[str](pages=len(book)), paginate([one.page for one in book])
    for one, found in zip(book, labels, strict=True):
        truth = one.number and str(one.number)
        counts.update(scored=one.is_scored, right=one.is_scored and found.label == truth)
        counts.update(numbered=bool(truth), read=truth in one.page.printed.numbers)
    excused = near(after_true_gaps([one.number for one in book]))
    counts.update(gaps=len(_flagged(book) & excused), false=len(_flagged(book) - excused))
    ever = set[int]()
    for end in range(1, len(book) + 1):  # as the book grows, the way a station sees it
        start, began = max(0, end - 2 * REACH), time.process_time()
        ever |= {start + at for at in _flagged(book[start:end]) if start + at >= end - REACH}
        counts["microseconds"] += round(1e6 * (time.process_time() - began))
    counts["ever false"] = len(ever - excused)
    for place, one in enumerate(book[:-3]):
        if one.number and one.number % 2 and not excused & set(range(place, place + 4)):
            start = max(0, place - REACH)
            counts["faults"] += 1
            for kind, spoilt in _faults(book[start : place + REACH], place - start):
                counts[kind] += bool(_flagged(spoilt) & near({place - start}))
    return counts


def _loose_papers(printed: list[Printed]) -> str:
    """Pages of many sources in chance order, which have no numbering, though many have a number."""
    rng, pages = Random(0), [PageToNumber(place, one) for place, one in enumerate(printed)]
    found = [one for _ in range(200) for one in paginate(rng.sample(pages, 30))]
    labelled, flagged = sum(bool(one.label) for one in found), sum(bool(one.break_before) for one in found)
    return f"Of {len(found)} loose pages of `content`, {labelled} got a label and {flagged} a flag."


def _row(name: str, counts: Counter[str]) -> list[object]:
    shares = ("read", "numbered"), ("right", "scored")
    faults = [(kind, "faults") for kind in ("leaf out", "leaves swapped", "pages swapped")]
    return [
        name,
        counts["pages"],
        *(f"{counts[part] / counts[whole]:.1%}" for part, whole in (*shares, *faults)),
        counts["gaps"],
        f"{counts['false']} ({counts['ever false']})",
        f"{counts['microseconds'] / counts['pages'] / 1000:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--cache", type=Path, help="keeps the numbers that were read")
    parser.add_argument("--tuning", action="store_true", help="leave out the books that are set aside")
    options = parser.parse_args()
    volumes, content = options.corpus / "volumes", options.corpus / "content"
    rows, loose = _index(volumes), [content / row["file"] for row in _index(content)]
    printed, scores = _read([*loose, *(volumes / row["file"] for row in rows)], options.cache), {}
    for name, pages in groupby(rows, lambda row: row["source"]):
        if not (options.tuning and name in SET_ASIDE):
            scores[name] = _score([_book_page(row, printed[str(volumes / row["file"])]) for row in pages])
    tuning = sum((counts for name, counts in scores.items() if name not in SET_ASIDE), Counter[str]())
    if not options.tuning:
        scores["The two set aside"] = sum((scores[name] for name in SET_ASIDE), Counter())
    scores["The three for tuning"] = tuning
    head = ["Book", "Pages", "Read", "Labels right", "Leaf out", "Leaves swapped", "Pages swapped"]
    head += ["True gaps named", "False alarms (at any time)", "ms a new page"]
    print(table(head, (_row(name, counts) for name, counts in scores.items())))
    print(f"\n{_loose_papers([printed[str(file)] for file in loose])}")


if __name__ == "__main__":
    main()
