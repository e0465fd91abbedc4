"""The corpus as vectors. They are cached until the code that makes them changes."""

import csv
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import platformdirs
from PIL import Image

from scanner_agent.features import content
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging import framing, geometry, leaf, lines, reduced_page, sheet
from scanner_drivers.files import PageImage

SEEDS = range(5)
EXAMPLES = 130


def _on_bed(page: Image.Image, tone: str) -> Image.Image:
    bed = Image.new("RGB", (round(page.width * 1.4), round(page.height * 1.25)), tone)
    bed.paste(page, (page.width // 10, page.height // 20))
    return bed


def _scaled(page: Image.Image, factor: float) -> Image.Image:
    return page.resize((round(page.width * factor), round(page.height * factor)), Image.Resampling.BICUBIC)


def _skewed(page: Image.Image, degrees: float, bed: str) -> Image.Image:
    return page.rotate(degrees, Image.Resampling.BILINEAR, expand=True, fillcolor=bed)


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "As they are": lambda page: page,
    "On a larger white bed": lambda page: _on_bed(page, "white"),
    "On a larger black bed": lambda page: _on_bed(page, "black"),
    "Skewed by 3°, on white": lambda page: _skewed(page, 3, "white"),
    "Skewed by -3°, on black": lambda page: _skewed(page, -3, "black"),
    "At half the resolution": lambda page: _scaled(page, 0.5),
    "At 2/3 of the resolution": lambda page: _scaled(page, 2 / 3),
    "At 1.5 times the resolution": lambda page: _scaled(page, 1.5),
}


@dataclass(frozen=True)
class Pages:
    vectors: np.ndarray
    labels: np.ndarray
    books: np.ndarray

    @property
    def materials(self) -> np.ndarray:
        """The labels with historical and modern merged."""
        return np.array([label.split("-")[0] for label in self.labels])

    def split(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The examples in stream order, and the test pages."""
        order = np.random.default_rng(seed).permutation(len(self.labels))
        return order[:EXAMPLES], order[EXAMPLES:]


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def content(self) -> Pages:
        return self.pages("content")

    def digits(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        table = np.loadtxt(self.folder / "optdigits" / f"optdigits.{part}", delimiter=",")
        return table[:, :-1], table[:, -1].astype(int)

    def files(self, name: str) -> list[dict[str, str]]:
        with (self.folder / name / "index.csv").open(encoding="utf-8") as index:
            return list(csv.DictReader(index))

    def pages(self, name: str, change: str = "As they are") -> Pages:
        rows = self.files(name)
        paths = [self.folder / name / row["file"] for row in rows]
        code = [
            Path(__file__),
            *(Path(module.__file__) for module in (reduced_page, framing, geometry, sheet, leaf, lines)),
        ]
        code += sorted(Path(content.__file__).parent.glob("*.py"))
        key = hashlib.sha256(repr((paths, change, [path.read_bytes() for path in code])).encode())
        cache = platformdirs.user_cache_path("scanner-agent-benchmarks", ensure_exists=True)
        stored = cache / f"{key.hexdigest()[:20]}.npy"
        if not stored.exists():
            np.save(stored, [_describe(path, change) for path in paths])
        columns = (np.array([row.get(column, "") for row in rows]) for column in ("label", "source"))
        return Pages(np.load(stored), *columns)


def _describe(path: Path, change: str) -> np.ndarray:
    with Image.open(path) as image:
        pixels = np.asarray(CHANGES[change](image.convert("RGB")))
    return PageFeatures(lambda: PageImage(pixels))["content"]
