"""The program that the worker processes of `classify` and `evaluate` run."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from scanner_agent.bulk import labelled_pages
from scanner_agent.bulk.evaluate import Prediction, Trial
from scanner_agent.bulk.file_classifier import FileClassifier
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Setup
from scanner_agent.domain.types import Task
from scanner_drivers.files import page_count, read_page
from scanner_drivers.supervised import ChildReply, Parent


class Calls:
    _classifier: FileClassifier | None = None

    def load(self, data: bytes = b"") -> None:
        """Load packed models, if there are any. Those of another version leave `fingerprint` at None."""
        if data:
            with suppress(AgentError):
                self._classifier = FileClassifier(data)

    def fingerprint(self) -> str | None:
        return self._classifier.fingerprint if self._classifier else None

    def count(self, path: str) -> int:
        return page_count(Path(path))

    def classify(self, path: str, index: int, all_stages: bool, spreads: bool) -> dict[str, Any]:
        assert self._classifier
        return self._classifier.judge(read_page(Path(path), index), all_stages, spreads)

    def measure(self, path: str, setup: object, task: Task) -> ChildReply:
        return ChildReply(
            None,
            labelled_pages.encode(labelled_pages.measure(Path(path), msgspec.convert(setup, Setup), task)),
        )

    def run_fold(self, setup: object, fold: int, data: bytes) -> list[list[Prediction]]:
        return labelled_pages.decode(data, Trial).run(msgspec.convert(setup, Setup), fold)


if __name__ == "__main__":
    Parent().serve(Calls())
