"""A daemon at work, and a record of all that it has acknowledged.

An operator feeds duplex stacks through real libsane, validates pages, and reloads the sheet that a paused
batch names. The daemon learns, and exports each finished batch to a folder that a consumer empties.
"""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np
import tifffile

from scanner_agent import AgentError
from scanner_agent.wire import requests, views
from scanner_drivers.simulator.drawing import draw_page
from tests import paper
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon, until

SHEETS = 4
SIDES = 2 * SHEETS
"""In a batch."""
LABELS = ("print", "letter", "chart", "score")
"""None of them calls for a rescan, which would hold the export back."""
CONFIG = """
[scan]
min_free_mb = 0
[export.destinations.shelf]
path = '{out}'
automatic = true
"""
"""With no reserve, a disk that fills up takes the database's room too."""


@cache
def _drawing(number: int) -> np.ndarray:
    return draw_page(paper.KINDS[number % 4], number, 100)


def side(number: int) -> np.ndarray:
    """The image that is fed in this place. Its first pixel says which it is."""
    image = _drawing(number % 24).copy()
    image[0, 0] = list(number.to_bytes(3))
    return image


def number_in(path: Path | str) -> int:
    return int.from_bytes(tifffile.imread(path)[0, 0].tobytes())


class Station:
    def __init__(self, folder: Path, chance: random.Random) -> None:
        self.chance = chance
        self.device = ScriptedScanner(folder / "device", speed=600)
        self.out = folder / "out"
        self.out.mkdir(exist_ok=True)
        config = CONFIG.format(out=self.out)
        self.daemon = Daemon(folder, "sane:scripted", config=config, env=self.device.environment).start()
        self.client = self.daemon.client
        self.batches = 0
        """How many the operator has finished."""
        self.next_fault: str | None = None
        """What the scanner is to do at some side of the next run."""
        self.captures: dict[int, str] = {}
        self.validations: dict[int, str] = {}
        """What the daemon acknowledged, like `captures`, by page."""
        self.delivered: Counter[int] = Counter()
        self._to_finish: list[str] = []

    def work(self, *excuses: str) -> bool:
        """Do the operator's next thing. It may fail with one of these error codes, and then gives False."""
        try:
            self._work()
        except AgentError as error:
            assert error.code in excuses, error
            return False
        return True

    def _work(self) -> None:
        client = self.client
        self._finish_batches()
        batch = client.open_batch(f"batch {self.batches}", expected_sheets=SHEETS)
        fed = batch.pages == SIDES
        if not fed and client.status().scanner.state in ("ready", "fault"):
            self._feed(client.batches(batch.name).batches[0])  # the run may have ended just now
        pages = list(client.all_pages(requests.Pages(batch.name)))
        for page in pages:
            self.captures[page.id] = page.captures[0].sha256
            if page.state in ("review", "audit") or (page.state == "accepted" and self.chance.random() < 0.1):
                label = LABELS[number_in(page.captures[0].path) % 4]
                client.validate(page.id, label, "distinct")
                self.validations[page.id] = label
        is_settled = all(page.state in ("validated", "accepted") for page in pages)
        if fed and is_settled and batch.state != "scanning":
            self.batches += 1
            self._to_finish.append(batch.name)
            self._finish_batches()
        self._consume()

    def _feed(self, batch: views.Batch) -> None:
        if batch.pages == SIDES:
            return
        self.device.load([side(self.batches * SIDES + index) for index in range(SIDES)])
        self.device.place = first = 2 * ((batch.reload_sheet or batch.sheets + 1) - 1)
        if self.next_fault:
            self.device.script({self.chance.randrange(first, SIDES): self.next_fault})
        self.client.scan("duplex")

    def _finish_batches(self) -> None:
        """The operator asks again if the answer was lost."""
        while self._to_finish:
            self.client.finish_batch(self._to_finish[0], force=True)
            self._to_finish.pop(0)

    def _consume(self) -> None:
        for path in self.out.glob("[!.]*/master/*.tif"):
            self.delivered[number_in(path)] += 1
            path.unlink()

    def check(self, ids: Iterable[int]) -> None:
        """These pages are as the daemon acknowledged them."""
        for page in map(self.client.page, ids):
            assert page.captures[0].sha256 == self.captures[page.id], page
            assert page.id not in self.validations or page.validated.content == self.validations[page.id], (
                page
            )

    def finish(self) -> None:
        """Complete the last batch. Then every side that was fed must be stored once, and delivered once."""
        last = self.batches
        until(lambda: self.work() and self.batches > last, 120)
        fed = list(range(self.batches * SIDES))
        until(lambda: self._consume() or len(self.delivered) >= len(fed), 120)
        self.check(self.captures)
        pages = self.daemon.pages()
        assert [number_in(paper.master(page).path) for page in pages] == fed
        assert sorted(self.delivered.elements()) == fed
        for capture in (capture for page in pages for capture in page.captures):
            assert hashlib.sha256(Path(capture.path).read_bytes()).hexdigest() == capture.sha256
        log = self.daemon.cli("log")
        labelled = Counter((entry["page"], entry["task"]) for entry in log if entry["kind"] == "validation")
        assert set(labelled.values()) <= {1}
        assert self.client.wait_idle().learning["content"].last_failure is None
        assert self.daemon.cli("verify")[-1]["damaged"] == 0
        assert not [*self.daemon.state.rglob("*.partial"), *self.out.rglob("*.partial")]
        assert "Traceback" not in self.daemon.log.read_text(), self.daemon.log.read_text()
