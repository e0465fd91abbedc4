"""Labelled files as examples in memory, with every feature that the judges may ask for."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from scanner_agent.catalogue.workers import Inline, Processes, in_order, threads
from scanner_agent.features import quality
from scanner_agent.features.blank import is_blank
from scanner_agent.features.page import PageFeatures
from scanner_agent.station import names
from scanner_agent.station.learning import models
from scanner_agent.station.pages.evidence import ocr_options
from scanner_agent.store.records import Setup
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import Task
from scanner_drivers.images import ImageError, page_count, read_page
from scanner_drivers.labels import LabelledFile
from scanner_models.judge import Unavailable, Value

_FEW_FILES = 8


@dataclass(frozen=True)
class Measured:
    """The Evidence of a page whose pixels are gone."""

    checksum: str
    """Of the pixels, so that a page is known again in another lossless format."""
    values: dict[str, Value]

    def __getitem__(self, group: str) -> Value:
        if group not in self.values:
            raise Unavailable(f"The page has no {group}.")
        return self.values[group]


@dataclass(frozen=True)
class Labelled:
    file: int
    """Its file's place in the source."""
    label: str
    page: Measured


@dataclass(frozen=True)
class Reader:
    setup: Setup
    task: Task

    def measure(self, path: Path) -> list[Measured]:
        return [self._measured(page) for page in self._chosen(path)]

    def _chosen(self, path: Path) -> Iterator[PageFeatures]:
        """As `learn` chooses: no blank page unless there is no other, and a mailroom's first page alone."""

        def page_at(index: int) -> PageFeatures:
            return PageFeatures(lambda: read_page(path, index), ocr=ocr_options(self.setup))

        all_blank = True
        for page in map(page_at, range(page_count(path))):
            if not is_blank(page.digest):
                all_blank = False
                yield page
                if self.setup.by_document and self.task == "content":
                    break
        if all_blank:
            yield page_at(0)

    def _measured(self, page: PageFeatures) -> Measured:
        if self.task == "quality" and (is_blank(page.digest) or not quality.applies(page.digest)):
            raise ImageError("Blur is not judged on a page that is blank, bilevel or under 200 dpi.")
        values = {}
        for group in models.stages(self.setup, self.task):
            with suppress(Unavailable):
                values[group] = page[group]
        return Measured(hashlib.sha256(page.image.pixels.data).hexdigest(), values)


def read(
    files: Sequence[LabelledFile],
    reader: Reader,
    jobs: int,
    seconds: float,
    report: Callable[[Path, str | None], None],
) -> list[Labelled]:
    """The files' pages, in order. `report` hears of each file, with its error if it failed."""
    few = len(files) <= _FEW_FILES
    workers = Inline(reader) if few else Processes(reader, seconds)

    def measure(file: LabelledFile) -> tuple[str, list[Measured]]:
        return names.tidy(file.label), workers.call(Reader.measure, file.path)

    found = []
    with threads(1 if few else jobs, workers.close) as executor:
        for place, (file, measured) in enumerate(in_order(executor, measure, files, 8 * jobs)):
            try:
                label, pages = measured.result()
            except (ImageError, AgentError) as error:
                report(file.path, str(error))
            else:
                found += [Labelled(place, label, page) for page in pages]
                report(file.path, None)
    return found
