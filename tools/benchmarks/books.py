"""The real pages on which the checks are tuned and scored, parted by book."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scanner_drivers.files import PageImage, read_page

_TUNING_VOLUMES = ("trenton", "home-geography", "operas")


@dataclass(frozen=True)
class RealPage:
    path: Path
    index: int
    collection: str
    book: str
    material: str
    """`print`, `handwriting`, `music`, `map` or `picture`; or its kind in the index of `other_pages`."""
    scores: bool
    """Otherwise constants were tuned with it in view."""

    def read(self) -> PageImage:
        return read_page(self.path, self.index)


def real_pages(corpus: Path) -> Iterator[RealPage]:
    """Every other book of a class in `content` scores, as do two volumes and half of `intake`."""
    rows = _rows(corpus / "content")
    for row in rows:
        books = sorted({other["source"] for other in rows if other["label"] == row["label"]})
        material, scores = row["label"].split("-")[0], books.index(row["source"]) % 2 == 1
        yield RealPage(corpus / "content" / row["file"], 0, "content", row["source"], material, scores)
    for row in _rows(corpus / "volumes"):
        scores = row["source"] not in _TUNING_VOLUMES
        yield RealPage(corpus / "volumes" / row["file"], 0, "volumes", row["source"], row["label"], scores)
    for number, row in enumerate(_rows(corpus / "intake")):
        for index in range(int(row["pages"])):
            yield RealPage(
                corpus / "intake" / row["file"], index, "intake", row["file"], "print", number % 2 == 1
            )


def other_pages(corpus: Path) -> Iterator[RealPage]:
    """Every other source of `raw` and `sharp` scores, as does every other page of `mailroom`."""
    for collection, column, scoring in (("raw", "source", 0), ("sharp", "book", 1)):
        rows = _rows(corpus / collection)
        books = sorted({row[column] for row in rows})
        for row in rows:
            scores = books.index(row[column]) % 2 == scoring
            yield RealPage(corpus / collection / row["file"], 0, collection, row[column], row["kind"], scores)
    for number, row in enumerate(_rows(corpus / "mailroom")):
        yield RealPage(
            corpus / "mailroom" / row["file"], 0, "mailroom", row["file"], "print", number % 2 == 1
        )


def _rows(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(encoding="utf-8") as index:
        return list(csv.DictReader(index))
