"""The simulator's paper: an endless drawn stack, or the images of a folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, pairwise
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.files import ImageError, find_images, page_count, read_page
from scanner_drivers.paths import path_text
from scanner_drivers.scanner import Fault
from scanner_drivers.separator import separator_sheet
from scanner_drivers.simulator.drawing import draw_page
from scanner_drivers.simulator.optics import FILE_DPI, resampled
from scanner_drivers.simulator.options import SimulatorOptions

_RESAMPLED = range(150, FILE_DPI)
"""Drawing at these resolutions snaps letters to pixels, by enough that two scans of one sheet would differ.

A coarser scan is never matched with certainty, so it is drawn directly, which is quicker.
"""


@dataclass(frozen=True)
class Face:
    """One side of a sheet."""

    pixels: NDArray[np.uint8]
    name: str | None = None
    page: int = 1


@dataclass(frozen=True)
class Sheet:
    origin: str
    number: int
    """Its place among all the sheets, from 1."""


def blank_back(front: Face, sheet: Sheet, dpi: int) -> Face:
    from scanner_drivers.simulator.drawing.texture import on_paper

    white = np.full((*front.pixels.shape[:2], 3), 255, np.uint8)
    return Face(on_paper(white, Random(sheet.number), dpi, aged=False))


def on_cradle(leaf: NDArray[np.uint8], page: int, dpi: int) -> NDArray[np.uint8]:
    """A page on a dark cradle, with the edges of the leaves under it showing on its outer side."""
    edges = np.repeat(leaf[:, -1:], dpi // 12, axis=1)
    edges = (edges * (0.72 + 0.1 * np.sin(np.arange(dpi // 12) * 450 / dpi))[:, None]).astype(np.uint8)
    block, margin = np.hstack([leaf, edges] if page % 2 else [edges, leaf]), dpi // 3
    return np.pad(block, ((margin, margin), (margin, margin), (0, 0)), constant_values=32)


class DrawnStack:
    """Origins read `drawn:KIND:SEED:NUMBER`."""

    def __init__(self, options: SimulatorOptions, seen: Callable[[str], bool]) -> None:
        self._options, self._seen = options, seen
        self._taken = 0

    def waiting(self, duplex: bool) -> Iterator[Sheet]:
        """The sheets not yet taken, from the top."""
        kinds, book = self._options.kinds, self._options.book
        for number in count(self._taken + 1):
            page = book.page(number) if book else number
            sheet = Sheet(f"drawn:{kinds[(page - 1) % len(kinds)]}:{self._options.seed}:{number}", number)
            if self._seen(sheet.origin):
                self.take(sheet)
            else:
                yield sheet

    def take(self, sheet: Sheet) -> None:
        self._taken = sheet.number

    def find(self, origin: str) -> Sheet | None:
        return Sheet(origin, int(origin.rpartition(":")[2])) if origin.startswith("drawn:") else None

    def faces(self, sheet: Sheet, dpi: int) -> list[Face]:
        """The front, and the back if anything is on it."""
        _, kind, seed, _ = sheet.origin.split(":")
        if kind == "separator":
            return [Face(separator_sheet(dpi))]
        page = self._options.book.page(sheet.number) if self._options.book else None
        draw = partial(draw_page, kind, int(seed) * 1_000_000 + (page or sheet.number))
        pixels = resampled(draw(FILE_DPI, page), dpi) if dpi in _RESAMPLED else draw(dpi, page)
        return [Face(on_cradle(pixels, page, dpi) if page else pixels)]


class FolderStack:
    """An image's id is its file's URI and its page. An origin is one id, or two for a duplex sheet.

    So the origins alone tell, after a restart, which images went through as backs.
    """

    def __init__(self, folder: Path, seen: Callable[[str], bool]) -> None:
        self._folder, self._seen = folder.absolute(), seen
        self._images: dict[str, tuple[Path, int]] = {}
        self._gone: set[str] = set()
        self._finished_files: set[Path] = set()
        self._unreadable: dict[str, int | None] = {}
        """With the file's size at the time: one that was still being copied gets another turn."""
        self._numbers: dict[str, int] = {}

    def check(self) -> None:
        if not self._folder.is_dir():
            raise Fault("missing", f"The simulator's folder {self._folder} does not exist.")

    def waiting(self, duplex: bool) -> Iterator[Sheet]:
        """The sheets not yet taken, from the top, and then those that were added meanwhile."""
        found = True
        while found:
            found = False
            for front, following in pairwise(chain(self._waiting_images(), [None])):
                if front is None or front in self._gone:
                    continue
                found = True
                pair = f"{front} {following}" if following else front
                number = len(self._numbers) + 1
                if known := next(filter(self._seen, (front, pair)), None):
                    self.take(Sheet(known, number))
                else:
                    yield Sheet(pair if duplex else front, number)

    def take(self, sheet: Sheet) -> None:
        self._gone.update(sheet.origin.split())
        self._numbers[sheet.origin] = sheet.number

    def find(self, origin: str) -> Sheet | None:
        if origin not in self._numbers:
            next(self.waiting(duplex=False), None)  # after a restart, this passes the sheets already seen
        if not self._images.keys() >= set(origin.split()):
            list(self._waiting_images())
        known = self._images.keys() >= set(origin.split())
        return Sheet(origin, self._numbers.get(origin, 0)) if known else None

    def faces(self, sheet: Sheet, dpi: int) -> list[Face]:
        """The front, and the back if anything is on it."""
        return [self._face(image, dpi) for image in sheet.origin.split()]

    def _face(self, image: str, dpi: int) -> Face:
        path, index = self._images[image]
        name = path_text(path)
        try:
            return Face(resampled(read_page(path, index).pixels, dpi), name, index + 1)
        except ImageError as error:
            self._unreadable[image] = _size(path)
            raise Fault("io", f"Page {index + 1} of {name} cannot be scanned. {error}") from error

    def _waiting_images(self) -> Iterator[str]:
        self.check()
        try:
            paths = find_images(self._folder)
        except OSError as error:
            raise Fault("io", f"The folder {error.filename} cannot be listed: {error.strerror}.") from error
        for path in paths:
            if path in self._finished_files:
                continue
            images = {f"{path.as_uri()}#{index + 1}": (path, index) for index in range(_count_pages(path))}
            self._images.update(images)
            if self._gone >= images.keys():
                self._finished_files.add(path)
            for image in images:
                if image not in self._gone and self._unreadable.get(image, -1) != _size(path):
                    yield image


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _count_pages(path: Path) -> int:
    try:
        return page_count(path)
    except ImageError:
        return 1  # it fails when its turn comes
