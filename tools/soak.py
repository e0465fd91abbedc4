"""Kills a working daemon at random moments, and checks that nothing is lost or doubled: python -m tools.soak

An operator feeds duplex stacks through real libsane, validates pages, and reloads the sheet that a paused
batch names. The daemon learns, and exports each finished batch to a folder that a consumer empties.
"""

import argparse
import hashlib
import random
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import tifffile

from scanner_agent import AgentError
from scanner_agent.wire import requests
from tests import paper
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon, until

SHEETS = 4
"""In a batch."""
LABELS = ("print", "letter", "chart", "score")
"""None of them calls for a rescan, which would hold the export back."""


def side(number: int) -> np.ndarray:
    """The image that is fed in this place. Its first pixel says which it is."""
    image = paper.page(paper.KINDS[number % 4], number % 24).copy()
    image[0, 0] = list(number.to_bytes(3))
    return image


def number_in(path: Path | str) -> int:
    return int.from_bytes(tifffile.imread(path)[0, 0].tobytes())


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self.chance = random.Random(seed)
        self.device = ScriptedScanner(folder / "device", speed=400)
        self.out = folder / "out"
        self.out.mkdir()
        config = f"[export.destinations.shelf]\npath = '{self.out}'\nautomatic = true"
        self.daemon = Daemon(folder, "sane:scripted", config=config, env=self.device.environment).start()
        self.client = self.daemon.client
        self.batches = 0
        self.captures: dict[int, str] = {}
        self.validations: dict[int, str] = {}
        """What the daemon acknowledged, like `captures`, by page."""
        self.delivered: Counter[int] = Counter()
        self.kills: Counter[str] = Counter()

    def work(self) -> None:
        """Do the operator's next thing."""
        client = self.client
        batch = client.open_batch(f"batch {self.batches}", expected_sheets=SHEETS)
        fed = batch.pages == 2 * SHEETS
        if not fed and client.status().scanner.state in ("ready", "fault"):
            self.device.load([side(self.batches * 2 * SHEETS + index) for index in range(2 * SHEETS)])
            self.device.place = 2 * ((batch.reload_sheet or batch.sheets + 1) - 1)
            client.scan("duplex")
        pages = list(client.all_pages(requests.Pages(batch.name)))
        for page in pages:
            self.captures[page.id] = page.captures[0].sha256
            if page.state in ("review", "audit") or (page.state == "accepted" and self.chance.random() < 0.3):
                label = LABELS[number_in(page.captures[0].path) % 4]
                client.validate(page.id, label, "distinct")
                self.validations[page.id] = label
        if (
            fed
            and batch.state != "scanning"
            and all(page.state in ("validated", "accepted") for page in pages)
        ):
            # The operator moves on even if the answer is lost: `finish` then sees to this batch.
            self.batches += 1
            client.finish_batch(batch.name, force=True)
        self.consume()

    def consume(self) -> None:
        for path in self.out.glob("[!.]*/master/*.tif"):
            self.delivered[number_in(path)] += 1
            path.unlink()

    def kill(self) -> None:
        daemon = psutil.Process(self.daemon.process.pid)
        workers = daemon.children()
        victim = self.chance.choice(workers) if workers and self.chance.random() < 0.4 else daemon
        self.kills["daemon" if victim is daemon else "scanner's process"] += 1
        with suppress(psutil.NoSuchProcess):
            victim.kill()
        if victim is daemon:
            self.daemon.process.wait()
            until(lambda: all(map(_is_gone, workers)))

    def round(self) -> None:
        """Work until something is killed, start again, and check what was acknowledged."""
        killer = threading.Timer(self.chance.uniform(0, 2.5), self.kill)
        killer.start()
        while killer.is_alive():
            try:
                self.work()
            except AgentError as error:
                assert error.code == "no-daemon", error
            killer.join(0.03)
        if self.daemon.process.poll() is not None:
            self.client.close()
            self.daemon.start()
        self.check()

    def check(self) -> None:
        pages = {page.id: page for page in self.daemon.pages()}
        assert {page: pages[page].captures[0].sha256 for page in self.captures} == self.captures
        assert {page: pages[page].validated.content for page in self.validations} == self.validations

    def finish(self) -> None:
        """Complete the last batch. Then every side that was fed must be stored once, and delivered once."""
        last = self.batches
        until(lambda: self.work() or self.batches > last, 120)
        for batch in self.client.all_batches():
            self.client.finish_batch(batch.name, force=True)
        fed = list(range(self.batches * 2 * SHEETS))
        until(lambda: self.consume() or len(self.delivered) >= len(fed), 120)
        self.check()
        pages = self.daemon.pages()
        assert [number_in(paper.master(page).path) for page in pages] == fed
        assert sorted(self.delivered.elements()) == fed
        for capture in (capture for page in pages for capture in page.captures):
            assert hashlib.sha256(Path(capture.path).read_bytes()).hexdigest() == capture.sha256
        log = self.daemon.cli("log")
        labelled = Counter((entry["page"], entry["task"]) for entry in log if entry["kind"] == "validation")
        assert set(labelled.values()) <= {1}
        assert self.client.wait_idle().learning["content"].last_failure is None
        assert "Traceback" not in self.daemon.log.read_text(), self.daemon.log.read_text()


def _is_gone(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def soak(folder: Path, kills: int, seed: int) -> Soak:
    """Raises AssertionError on any loss or duplicate."""
    run = Soak(folder, seed)
    try:
        for _ in range(kills):
            run.round()
        run.finish()
    finally:
        run.daemon.kill()
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = soak((options.keep or Path(scratch)).absolute(), options.kills, options.seed)
    print("Killed:", ", ".join(f"the {victim} {count} times" for victim, count in run.kills.items()))
    print(f"{len(run.captures)} pages, {len(run.validations)} validated, {run.delivered.total()} delivered.")
    print("Nothing was lost, and nothing doubled.")


if __name__ == "__main__":
    main()
