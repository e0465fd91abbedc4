"""A station that has stored a great many pages, and the cost of a command."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from copy import deepcopy
from functools import partial
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from scanner_agent.editing import batches
from scanner_agent.store.store import Store
from tests import paper
from tests.harness import Daemon
from tools.benchmarks.speed.common import Options, Row, milliseconds

BATCH = 1000
SCANNED = 40
_COPY_FEATURES = """INSERT INTO extracts SELECT ?, name, version, value, checksum FROM extracts
                    WHERE page = ? AND name IN ('content', 'quality')"""


def station(folder: Path, pages: int) -> Daemon:
    """A few pages are scanned and learnt. The rest are copies of the others, in batches of 1,000."""
    daemon = Daemon(folder, paper.stack(folder / "paper", paper.mixed(SCANNED))).start()
    for page, (kind, _) in zip(daemon.scan("feeder"), paper.mixed(SCANNED // 2), strict=False):
        daemon.validate(page, kind)
    daemon.stop()
    with closing(Store(daemon.state)) as store, store.transaction():
        unanswered = store.pages.where(state=["review", "accepted"])
        originals = [(page, store.captures.get(page.observed.basis)) for page in unanswered]
        for number in range(SCANNED, pages):
            if number == SCANNED or number % BATCH == 0:
                batch = batches.select(store, f"batch {number // BATCH}").id
            original, capture = originals[number % len(originals)]
            page = store.pages.insert(
                replace(deepcopy(original), id=0, batch=batch, position=number, sheet=number)
            )
            path = f"{capture.path}.{number}.tif"
            (daemon.state / path).hardlink_to(daemon.state / capture.path)
            capture = store.captures.insert(replace(capture, id=0, page=page.id, path=path, origin=None))
            store.db.execute(_COPY_FEATURES, page.id, original.id)
            page.observed.basis = page.observed.master = page.derived.master = capture.id
            store.pages.save(page)
    return daemon


def _in_turn(works: list[Callable[[], object]], repeats: int) -> list[float]:
    """The median time of each. They take turns, so that a busy moment slows all alike."""
    times = [[milliseconds(work) for work in works] for _ in range(repeats)]
    return [median(column) for column in zip(*times, strict=True)]


def measure(folder: Path, _: Options) -> Iterator[Row]:
    sizes = (100_000, 1000)
    daemons = [station(folder / str(size), size) for size in sizes]

    def restart(daemon: Daemon) -> None:
        daemon.kill()
        daemon.start().client.wait_idle()

    try:
        against = "with 100,000 pages, against 1,000"
        yield Row(f"Start-up {against}", *_in_turn([partial(restart, one) for one in daemons], 5), "ms")
        yield Row(f"`status` {against}", *_in_turn([one.client.status for one in daemons], 200), "ms")
        listings = [
            partial(one.client.pages, after=size // 2) for one, size in zip(daemons, sizes, strict=True)
        ]
        yield Row(f"One page of `pages` {against}", *_in_turn(listings, 50), "ms")
    finally:
        for daemon in daemons:
            daemon.kill()


def measure_command(folder: Path, _: Options) -> Iterator[Row]:
    daemon = Daemon(folder).start()
    status = [Path(sys.executable).with_name("scanner-agent"), "status", "--state", daemon.state]
    commands = (status, [sys.executable, "-c", "import zmq"])
    try:
        daemon.client.wait_idle()
        times = _in_turn(
            [partial(subprocess.run, one, capture_output=True, check=True) for one in commands], 30
        )
    finally:
        daemon.kill()
    yield Row("`scanner-agent status`, against importing zmq", *times, "ms")
