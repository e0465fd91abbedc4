"""A page's feature groups, each computed when first asked for and never twice."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import cast

import cv2
import numpy as np

from scanner_agent.domain.findings import Halves, Outline
from scanner_agent.domain.reading import Reading
from scanner_agent.domain.types import Rotation
from scanner_agent.imaging import reduced_page
from scanner_agent.imaging.geometry import Pyramid, Rectangle, quantile, to_gray
from scanner_agent.imaging.leaf import Leaf
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_agent.imaging.ocr.page import read_page
from scanner_agent.imaging.opening import find_halves
from scanner_agent.imaging.sheet import find_sheet, to_leaf, to_outline
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable, Value


@dataclass(frozen=True)
class EncoderOptions:
    folder: str | None = None
    sha256: str | None = None
    """The checksum of the graph that the folder must hold. None takes any."""


def _module(group: str) -> ModuleType:
    """The module of a feature group, which has a `VERSION` and an `extract(page)`."""
    return import_module(f"{__package__}.{group}")


def version(group: str) -> str:
    """A feature group's version. Stored values of another version are computed again."""
    return f"{reduced_page.VERSION}.{_module(group).VERSION}"


def add_turns(first: int, second: int) -> Rotation:
    return cast(Rotation, (first + second) % 360)


def turned(image: PageImage, degrees: Rotation) -> PageImage:
    """The image, turned clockwise. OpenCV does that several times as fast as NumPy."""
    ways = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
    pixels = cv2.rotate(image.pixels, ways[degrees]) if degrees else image.pixels
    return replace(image, pixels=np.ascontiguousarray(pixels, np.uint8))


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn a lack of memory into Unavailable, so that one huge page does not stop the others."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise Unavailable("There is not enough memory for a page of this size.") from None


class PageFeatures:
    """The feature groups of one page, by name, as the models ask for them.

    `read_image` raises Unavailable once the captures are gone, so every group but the text is a function
    of the reduced page alone, which an example keeps.
    """

    def __init__(
        self,
        read_image: Callable[[], PageImage],
        *,
        rotation: Rotation = 0,
        outline: Outline | None = None,
        known: dict[str, Value] | None = None,
        read_reduced: Callable[[], reduced_page.ReducedPage | None] = lambda: None,
        read_words: Callable[["PageFeatures"], Reading] | None = None,
        ocr: OcrOptions | None = None,
        encoder: EncoderOptions | None = None,
    ) -> None:
        self._read_image = read_image
        self.given_outline = outline
        """Where the page lies in what `read_image` gives, if that is not to be found."""
        self._read_reduced = read_reduced
        self._read_words = read_words or PageFeatures.run_ocr
        self.is_stored = read_words is not None
        self.rotation = rotation
        """The clockwise degrees by which `image` is turned from what `read_image` gives."""
        self.ocr = ocr or OcrOptions()
        self.encoder = encoder or EncoderOptions()
        self.values = dict(known or {})
        self.seconds: dict[str, float] = {}
        """What each group computed here took, less the groups that it asked for."""

    @cached_property
    @within_memory()
    def image(self) -> PageImage:
        return turned(self._read_image(), self.rotation)

    @cached_property
    @within_memory()
    def pyramid(self) -> Pyramid:
        return Pyramid(self.image.pixels)

    @cached_property
    @within_memory()
    def leaf(self) -> Rectangle:
        """The part of `image` that is the page: the outline that was given, or the sheet or leaf found."""
        if self.given_outline:
            return to_leaf(self.given_outline.turned(self.rotation), self.pyramid.bounds)
        return find_sheet(self.pyramid) or self.pyramid.bounds

    @property
    def outline(self) -> Outline | None:
        """`leaf` as it is stored. None if the page fills its capture."""
        return None if self.leaf is self.pyramid.bounds else self._stored(self.leaf)

    @property
    @within_memory()
    def halves(self) -> Halves | None:
        """The outlines of the two pages, if `image` shows an opening."""
        leaves = find_halves(self.pyramid)
        return leaves and {"left": self._stored(leaves[0]), "right": self._stored(leaves[1])}

    def _stored(self, leaf: Rectangle) -> Outline:
        return to_outline(leaf, self.pyramid.bounds).turned(-self.rotation)

    @cached_property
    @within_memory()
    def digest(self) -> reduced_page.ReducedPage:
        """The reduced page: the stored one, or else one made from the image."""
        return self._read_reduced() or reduced_page.make_digest(self.image, self.pyramid, self.leaf)

    @cached_property
    def reading(self) -> Reading:
        """The page's words. For a stored page, `read_words` takes them from the store or puts them there."""
        return self._read_words(self)

    @within_memory()
    def run_ocr(self, options: OcrOptions | None = None) -> Reading:
        engine.require(options := options or self.ocr)  # before the image is decoded for nothing
        reading = read_page(self._leaf_alone(), options, self.digest.skew)
        reading.rotation = self.rotation
        return reading

    def _leaf_alone(self) -> PageImage:
        """The image in grey, with all around a book's leaf painted over in the paper's tone."""
        if not isinstance(self.leaf, Leaf):
            return self.image
        gray, paper = to_gray(self.image.pixels), quantile(self.digest.gray, 0.75)
        inside = cv2.fillConvexPoly(np.zeros_like(gray), np.rint(self.leaf.corners()).astype(np.int32), 1)
        return replace(self.image, pixels=np.where(inside, gray, np.uint8(paper)))

    @property
    def sheet(self) -> Rectangle:
        """Where the sheet lies in `image`, turned as its lines are."""
        (height, width), (left, top, right, bottom) = self.image.pixels.shape[:2], self.digest.box
        x, y = width * (left + right) / 2, height * (top + bottom) / 2
        return Rectangle(x, y, width * (right - left), height * (bottom - top), self.digest.skew)

    @within_memory()
    def turn(self, degrees: Rotation) -> None:
        """Turn the page clockwise, and forget what was computed from it as it lay."""
        if degrees:
            self.image, self.rotation = turned(self.image, degrees), add_turns(self.rotation, degrees)
            self.pyramid = Pyramid(self.image.pixels)
            for outdated in ("reading", "leaf"):
                vars(self).pop(outdated, None)
            self.digest = reduced_page.make_digest(self.image, self.pyramid, self.leaf)
            self.values, self.seconds = {}, {}

    @within_memory()
    def __getitem__(self, group: str) -> Value:
        if group not in self.values:
            start, counted = time.perf_counter(), sum(self.seconds.values())
            self.values[group] = _module(group).extract(self)
            self.seconds[group] = time.perf_counter() - start - (sum(self.seconds.values()) - counted)
        return self.values[group]
