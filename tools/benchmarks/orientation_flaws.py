"""Orientation, flaws and their cost: python -m tools.benchmarks.orientation_flaws CORPUS [--only PART...]

CORPUS holds the folders `content`, `volumes` and `intake`. Only the books that score are reported.
"""

import argparse
import io
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from scanner_agent.checks import cut_off, exposure, orientation, streak
from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.inspection import CHECKS, inspect
from scanner_agent.domain.findings import Findings, Tones
from scanner_agent.domain.flaws import FLAWS, PAGES_BEFORE, have_one_size
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.geometry import Pixels, to_rgb
from tools.benchmarks import flawed
from tools.benchmarks.books import RealPage, real_pages
from tools.benchmarks.captures import page_of

_MILDER = {
    "too-dark": (0.45, 0.4, 0.35, 0.3, 0.25),
    "washed-out": (0.65, 0.6, 0.55, 0.5, 0.45),
    "streak": (0.2, 0.12, 0.08, 0.05),
    "cut-off": (0.1, 0.05, 0.02),
}


class Tally:
    def __init__(self) -> None:
        self._counts: dict[str, list[bool]] = defaultdict(list)

    def add(self, name: str, outcome: bool) -> None:
        self._counts[name].append(outcome)

    def show(self) -> None:
        for name, outcomes in sorted(self._counts.items()):
            print(f"{name}: {sum(outcomes)} of {len(outcomes)}, {np.mean(outcomes):.1%}", flush=True)


def _sample(pages: list[RealPage], **every: int) -> list[RealPage]:
    """Every nth page of each collection named."""
    return [one for name, n in every.items() for one in [p for p in pages if p.collection == name][::n]]


def _flaws_of(pixels: Pixels, before: list[Tones]) -> Findings:
    page, found = page_of(pixels), Findings()
    for module in (exposure, streak, cut_off):
        module.check(page, found, InspectionContext(tones_before=before))
    return found


def _rotation(page: PageFeatures, known: InspectionContext) -> int:
    """What the check would turn the page by. Its pixels stay as they lie."""
    page.rotation = 0
    page.turn = lambda degrees: setattr(page, "rotation", degrees)
    orientation.check(page, Findings(), known)
    return page.rotation


def _taught(pages: list[RealPage]) -> InspectionContext:
    """As a station would be that has validated the pages of `content` that do not score."""
    lessons = [one for one in pages if one.collection == "content" and not one.scores]
    signs = [orientation.signs_of(page_of(one.read().pixels)) for one in lessons]
    return InspectionContext(upright=orientation.learn([], signs))


def as_they_are(pages: list[RealPage]) -> None:
    """Every page in its order, through the whole inspection."""
    tally, taught = Tally(), _taught(pages)
    before: deque[tuple[tuple[int, ...], Tones]] = deque(maxlen=PAGES_BEFORE)
    for one in (one for one in pages if one.scores):
        page = PageFeatures(one.read)
        pixels = page.image.pixels
        tones = [tones for shape, tones in before if have_one_size(shape, pixels.shape[:2])]
        found = inspect(page, replace(taught, tones_before=tones))
        flaws = [str(flag) for flag in found.flags if flag in FLAWS]
        if found.tones and not flaws:
            before.append((pixels.shape[:2], found.tones))
        for name in (one.collection, "all"):
            tally.add(f"flagged, {name}", bool(flaws))
            tally.add(f"turned, {name}", bool(found.rotation))
        if flaws or found.rotation:
            print(f"  {one.path.parent.name}/{one.path.name} {one.index + 1}", flaws, found.rotation)
    tally.show()


def turned(pages: list[RealPage]) -> None:
    """`content` in all three turns, and a sample of the others in one turn each."""
    tally, stations = Tally(), {"new station": InspectionContext(), "taught": _taught(pages)}
    for number, one in enumerate(_sample([p for p in pages if p.scores], content=1, volumes=4, intake=3)):
        pixels = one.read().pixels
        for turns in (1, 2, 3) if one.collection == "content" else (number % 3 + 1,):
            page = page_of(np.ascontiguousarray(np.rot90(pixels, turns)))
            for name, known in stations.items():
                right = _rotation(page, known) == 90 * turns
                tally.add(f"{name}: {one.material} of {one.collection} put right", right)
    tally.show()


def caught(pages: list[RealPage]) -> None:
    """Each flaw at a random clear strength, and each look-alike."""
    tally = Tally()
    for number, one in enumerate(_sample([p for p in pages if p.scores], content=1, volumes=12, intake=8)):
        pixels, rng = one.read().pixels, np.random.default_rng(number)
        for flag, (spoil, clear) in flawed.FLAWS.items():
            spoilt = spoil(pixels, rng.uniform(*clear), rng)
            is_caught = flag in _flaws_of(spoilt, []).flags
            for name in (one.collection, "all"):
                tally.add(f"{flag} caught, {name}", is_caught)
            if flag == "cut-off" and flawed.cuts_through_ink(spoilt):
                tally.add("cut-off caught, where the cut passes through ink", is_caught)
        if one.material not in ("map", "picture"):
            look_alike = flawed.LOOK_ALIKES[number % len(flawed.LOOK_ALIKES)]
            tally.add(f"flagged {look_alike.__name__}", bool(_flaws_of(look_alike(pixels), []).flags))
    tally.show()


def mildest(pages: list[RealPage]) -> None:
    """Milder flaws on pages of `content`: alone, and after three clean pages like it."""
    tally = Tally()
    for number, one in enumerate(_sample([p for p in pages if p.scores], content=3)):
        pixels, rng = one.read().pixels, np.random.default_rng(number)
        before = [_flaws_of(pixels, []).tones] * 3
        for flag, strengths in _MILDER.items():
            for strength in strengths:
                spoilt = flawed.FLAWS[flag][0](pixels, strength, rng)
                tally.add(f"{flag} {strength:.2f} alone", flag in _flaws_of(spoilt, []).flags)
                if flag in ("too-dark", "washed-out"):
                    tally.add(f"{flag} {strength:.2f} in a book", flag in _flaws_of(spoilt, before).flags)
    tally.show()


def _seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def cost(pages: list[RealPage]) -> None:
    """CPU time over that of decoding the page's JPEG, with pages enlarged to A4 at 300 dpi in colour."""
    ratios: dict[str, list[float]] = defaultdict(list)
    for one in _sample([p for p in pages if p.scores], content=5, volumes=40, intake=20):
        source, jpeg = to_rgb(one.read().pixels), io.BytesIO()
        size = (2480, 3508) if source.shape[0] > source.shape[1] else (3508, 2480)
        pixels = np.asarray(cv2.resize(source, size), np.uint8)
        Image.fromarray(pixels).save(jpeg, "JPEG", quality=90)
        page, seconds = page_of(pixels, 300), Counter[str]()
        page.digest.gray  # noqa: B018 (the verdicts need it anyway)
        for _ in range(3):
            found = Findings()
            page.values.clear()
            seconds["decode"] += _seconds(lambda jpeg=jpeg: Image.open(jpeg).load())
            for check in CHECKS:
                seconds[check.__module__.rpartition(".")[2]] += _seconds(
                    partial(check, page, found, InspectionContext())
                )
        page.values.clear()
        seconds["the sketch that finds duplicates"] = 3 * _seconds(partial(page.__getitem__, "sketch"))
        decode = seconds.pop("decode")
        seconds["the four of this benchmark"] = sum(
            seconds[name] for name in ("orientation", "exposure", "streak", "cut_off")
        )
        for name, spent in seconds.items():
            ratios[name].append(spent / decode)
    for name, values in ratios.items():
        print(f"{name}: median {np.median(values):.3f}, mean {np.mean(values):.3f}")


PARTS = {part.__name__: part for part in (as_they_are, turned, caught, mildest, cost)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pages = list(real_pages(arguments.corpus))
    for part in arguments.only:
        print(f"## {part}", flush=True)
        PARTS[part](pages)


if __name__ == "__main__":
    main()
