"""Re-fed sheets, look-alikes and duplicates: python -m tools.benchmarks.matching CORPUS [--only PART...]

CORPUS holds the folders `content`, `mailroom`, `volumes` and `intake`, each with an index.csv.
"""

import argparse
import csv
import itertools
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

import cv2
import psutil
from PIL import Image

from scanner_agent.analysis.matching import duplicates, lookalikes
from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.domain.types import Protocol
from scanner_agent.imaging.geometry import Pixels, to_rgb
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_agent.wire import views
from scanner_drivers.files import read_page
from scanner_drivers.simulator.drawing import MAIL_KINDS, draw_page
from tests.harness import Daemon, until
from tools.benchmarks import captures
from tools.benchmarks.captures import blurred, fed_again, invoice, page_of

SAMPLE = 16


def files(folder: Path) -> list[Path]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        return [folder / row["file"] for row in csv.DictReader(index)]


def scoring(folder: Path) -> list[Path]:
    """An even sample of the files of odd number. The limits were chosen on some of the others."""
    odd = files(folder)[1::2]
    return odd[:: len(odd) // SAMPLE][:SAMPLE]


def shot(pixels: Pixels) -> InspectedCapture:
    return InspectedCapture.inspected(page_of(pixels))


def pairs(corpus: Path) -> None:
    """The close look alone, as in a re-feed run."""
    ways = captures.OTHER_CAPTURES | {"line art": captures.line_art} | captures.CUT_CAPTURES
    for name in ("content", "mailroom"):
        answers, before = defaultdict(Counter), None
        for file in scoring(corpus / name):
            pixels = read_page(file).pixels
            first = shot(pixels)
            for way, capture in ways.items():
                other = shot(capture(pixels))
                old, new = (other, first) if way == "line art" else (first, other)
                answers[way][str(same_page(old, new, expected=True).same)] += 1
            if before:
                answers["another page"][str(same_page(before, first, expected=True).same)] += 1
            before = first
        for way, counts in answers.items():
            print(f"{name}, {way}: {dict(counts)}")

    for points, sigma in itertools.product((8, 9, 10), (0, 1, 1.5, 2, 3)):
        counts: Counter[str] = Counter()
        for seed, digits in enumerate(("65", "86", "98", "60", "53")):
            one, other = (invoice(int(f"71{digit}42"), points=points) for digit in digits)
            first = shot(captures.noisy(blurred(one, sigma), 2, seed))
            for name, pixels in ("the same", one), ("another digit", other):
                seen = same_page(first, shot(fed_again(pixels, seed)), expected=True)
                counts[f"{name}: {seen.same}"] += 1
        print(f"invoices in {points} points, blurred by {sigma}: {dict(counts)}")


class Inbox:
    """A daemon with a watched folder, whose one batch needs no verdicts."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder / "in", 0
        self._folder.mkdir()
        self.daemon = Daemon(
            folder, f"folder:{self._folder}", config="[folder]\nsettle_seconds = 0.2\n"
        ).start()
        self.daemon.client.open_batch("all", pinned_class="print")

    def wants_nothing_better(self) -> None:
        self.daemon.client.set_protocol("any", Protocol(50, "lineart", 1))
        self.daemon.client.open_batch("all", pinned_protocol="any")

    def take(self, sources: Iterable[Path | tuple[Pixels, int]]) -> float:
        """Files, or pixels and their dpi. The result is the daemon's CPU time for each, in milliseconds."""
        start, count = self._seconds(), 0
        for count, source in enumerate(sources, 1):
            name = f"{self._files + count:05}{source.suffix if isinstance(source, Path) else '.tif'}"
            draft = self._folder.parent / name
            if isinstance(source, Path):
                shutil.copy(source, draft)
            else:
                Image.fromarray(source[0]).save(draft, dpi=(source[1],) * 2)
            draft.rename(self._folder / name)
        self._files += count
        client = self.daemon.client
        until(lambda: time.sleep(1) or (client.status().idle and self._has(name)), 3600)
        client.wait_idle()
        return 1000 * (self._seconds() - start) / count

    def _has(self, name: str) -> bool:
        return any(page.file.endswith(name) for page in self.daemon.client.pages(reverse=True, limit=1).pages)

    def _seconds(self) -> float:
        return sum(psutil.Process(self.daemon.process.pid).cpu_times()[:2])


@contextmanager
def inbox() -> Iterator[Inbox]:
    with tempfile.TemporaryDirectory() as folder:
        made = Inbox(Path(folder))
        try:
            yield made
        finally:
            made.daemon.kill()


def _named(page: views.Page) -> str:
    return f"{Path(page.file or '').name} page {page.page}"


def batches(corpus: Path) -> None:
    """Each collection as one batch, and then some of its pages again."""
    for name in ("volumes", "intake"):
        with inbox() as box:
            box.wants_nothing_better()
            box.take(files(corpus / name))
            pages = {page.id: page for page in box.daemon.pages()}
            twins = [(_named(page), _named(pages[page.twin])) for page in pages.values() if page.twin]
            blank = [_named(page) for page in pages.values() if page.blank]
            asked = [_named(page) for page in pages.values() if "maybe-blank" in page.reasons]
            print(f"{name}: {len(pages)} pages; duplicates {twins}; blank {blank}; maybe blank {asked}")

            sample = [page for page in pages.values() if not page.blank][1 :: len(pages) // 40]
            images = (read_page(Path(page.captures[0].path), page.page - 1).pixels for page in sample)
            box.take((fed_again(pixels, seed), 300) for seed, pixels in enumerate(images))
            again = box.daemon.pages()[len(pages) :]
            found = sum(
                new.twin in (old.id, old.twin or old.id) for old, new in zip(sample, again, strict=True)
            )
            print(f"  fed again: {found} of {len(sample)} are flagged with their twin")
            box.daemon.stop()
            print(f"  the search takes a median {_search_ms(box.daemon.state, len(pages)):.1f} ms")


def _search_ms(state: Path, count: int) -> float:
    times = []
    with closing(Store(state)) as store:
        sketches = lookalikes.BatchSketches(store)
        for page in store.pages.where(blank=False)[: count : count // 40]:
            new = InspectedCapture(evidence.page_features(store, page), evidence.basis(store, page).findings)
            start = time.process_time()
            duplicates.twin_of(store, sketches, page, new)
            times.append(1000 * (time.process_time() - start))
    return median(times)


def growth(corpus: Path) -> None:
    """The cost of a watched file, with 30 and then 300 pages on the re-feed list."""
    seeds = itertools.count()

    def mail(count: int, dpi: int) -> Iterator[tuple[Pixels, int]]:
        for seed in itertools.islice(seeds, count):
            yield to_rgb(draw_page(MAIL_KINDS[seed % len(MAIL_KINDS)], seed, dpi)), dpi

    with inbox() as box:
        for more in (30, 270):
            box.take(mail(more, 75))
            cost = box.take(mail(15, 300))
            asked = sum(bool(page.twin) for page in box.daemon.pages())
            print(f"{box.daemon.client.status().refeed} listed: {cost:.0f} ms a file; {asked} have a twin")


PARTS = {"pairs": pairs, "batches": batches, "growth": growth}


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
