"""What an act costs at a station ten times the size, in the daemon's CPU time until it is idle.

    python -m tools.benchmarks.growth [--only CASE ...]

A case is a function in CASES. Given a folder and a size, it sets up a station, and then yields that daemon
once for each round, together with the acts to time, by name.
"""

import argparse
import ctypes
import itertools
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
from msgspec.structs import replace

from scanner_agent.domain.page import Page
from scanner_agent.editing.changes import changing
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning import validations
from scanner_agent.station import set_up
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Label
from scanner_drivers.files import PageImage
from tests import paper
from tests.harness import Daemon, until

SIZES = (300, 3000)
ROUNDS = 80
"""Enough for the rare dear steps, which save the model or fit it afresh, to count in the mean."""
_ORIGINALS = 12

Round = tuple[Daemon, dict[str, Callable[[], object]]]


@contextmanager
def running(folder: Path, *devices: str, config: str = "") -> Iterator[Daemon]:
    daemon = Daemon(folder, *devices, config=config).start()
    try:
        daemon.client.wait_idle()
        yield daemon
    finally:
        daemon.kill()


def _store_pages(state: Path, examples: int, others: int) -> list[Label]:
    """Pages as `learn` leaves them, with the features of drawn ones plus noise. Gives those not validated."""
    drawn = [
        (kind, PageFeatures(partial(PageImage, paper.page(kind, seed)))) for kind, seed in paper.mixed(24)
    ]
    vectors = np.array([features["content"] for _, features in drawn])
    random, labels = np.random.default_rng(0), []
    with closing(Store(state)) as store:
        set_up(store, "library")
        with store.transaction():
            for number in range(examples + others):
                kind, features = drawn[number % len(drawn)]
                noise = 0.3 * vectors.std(axis=0) * random.normal(size=vectors.shape[1])
                features.values["content"] = (vectors[number % len(drawn)] + noise).astype(np.float32)
                features.seconds = {"content": 0.0}
                with changing(store) as change:
                    page = change.add(Page(taught=f"{number:064x}:0"))
                evidence.keep(store, page, features, reduced=b"none")
                labels.append(Label(page.id, kind))
            validations.validate(store, "benchmark", labels[:examples])
    return labels[examples:]


def teaching(folder: Path, size: int) -> Iterator[Round]:
    """The size is the number of examples. Each round leaves one more."""
    labels = iter(_store_pages(folder / "state", size, 2 * ROUNDS))
    with running(folder) as daemon:
        client = daemon.client
        for kept, mistaken in zip(labels, labels, strict=True):
            client.validate(mistaken.page, mistaken.content)
            client.wait_idle()
            yield (
                daemon,
                {
                    "A withdrawal of the latest answer": partial(client.withdraw, [mistaken.page]),
                    "An answer": partial(client.validate, kept.page, kept.content),
                },
            )


def _fill_batch(state: Path, size: int) -> None:
    """Copy the batch's pages up to this size, each with a sketch of its own. Every tenth is to be re-fed."""
    random = np.random.default_rng(0)
    with closing(Store(state)) as store, changing(store) as change:
        originals = store.pages.where()
        for number in range(len(originals), size):
            original = originals[number % len(originals)]
            features, capture = evidence.page_features(store, original), evidence.basis(store, original)
            page = replace(deepcopy(original), id=0, sheet=number + 1)
            page.manual.pinned_protocol = "music-600" if number % 10 == 0 else None
            page.observed.basis = None  # a page whose basis changes loses its stored features
            page = change.add(page)
            copy = store.captures.insert(replace(capture, id=0, page=page.id, job=None, origin=None))
            page.observed.basis = page.observed.master = copy.id
            like = features["sketch"]
            features.values["sketch"] = (
                0.7 * like + 0.7 * like.std() * random.normal(size=like.shape)
            ).astype(np.float32)
            features.seconds = dict.fromkeys(features.values, 0.0)
            evidence.keep(store, page, features)


def taking_pages(folder: Path, size: int) -> Iterator[Round]:
    """The size is the number of pages in the batch, of which a tenth are on the re-feed list."""
    inbox, state = folder / "inbox", folder / "state"
    inbox.mkdir(parents=True)
    devices = paper.stack(folder / "paper", paper.mixed(_ORIGINALS + ROUNDS // 4)), f"folder:{inbox}"
    config = "folder = { settle_seconds = 0, dpi = 300 }"
    with running(folder, *devices, config=config) as daemon:
        for _ in range(_ORIGINALS):
            daemon.scan("flatbed", batch="big")
    _fill_batch(state, size)

    def drop_file(number: int) -> None:
        stored = len(list(state.glob("captures/*/*")))
        paper.save(folder / "shot.tif", *paper.mixed(1, 1000 + number)[0]).rename(inbox / f"{number:03}.tif")
        until(lambda: len(list(state.glob("captures/*/*"))) > stored)

    with running(folder, *devices, config=config) as daemon:
        for number in range(ROUNDS // 4):
            yield daemon, {"A new page": daemon.client.scan, "A watched file": partial(drop_file, number)}


CASES: dict[str, Callable[[Path, int], Iterator[Round]]] = {"teaching": teaching, "pages": taking_pages}


def cpu_milliseconds(daemon: Daemon, act: Callable[[], object]) -> float:
    """The status is asked for only once the daemon's clock stands still, since that costs time too."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(daemon.process.pid, ctypes.byref(clock))
    start = now = time.clock_gettime(clock.value)
    act()
    while True:
        time.sleep(0.05)
        before, now = now, time.clock_gettime(clock.value)
        if now - before < 1e-3 and daemon.client.status().idle:
            return 1000 * (now - start)


def measure(case: Callable[[Path, int], Iterator[Round]]) -> Iterator[str]:
    """The two stations take turns, so that a busy moment slows both alike."""
    times: defaultdict[str, dict[int, list[float]]] = defaultdict(lambda: {size: [] for size in SIZES})
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        stations = [stack.enter_context(closing(case(Path(folder) / str(size), size))) for size in SIZES]
        for rounds in itertools.islice(zip(*stations, strict=False), ROUNDS):
            for size, (daemon, acts) in zip(SIZES, rounds, strict=True):
                for name, act in acts.items():
                    times[name][size].append(cpu_milliseconds(daemon, act))
    for name, by_size in times.items():
        small, large = by_size.values()
        ratios = f"{mean(large) / mean(small):.2f} | {median(large) / median(small):.2f}"
        yield f"| {name} | {mean(small):.1f} | {mean(large):.1f} | {ratios} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    chosen = parser.parse_args().only
    print(f"| Act | ms at {SIZES[0]:,} | ms at {SIZES[1]:,} | Ratio of means | Ratio of medians |")
    print("| --- " * 5 + "|")
    for name in chosen:
        for row in measure(CASES[name]):
            print(row, flush=True)


if __name__ == "__main__":
    main()
