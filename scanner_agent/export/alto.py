"""A page's text as ALTO 4, in the pixels of its access copy, or with none in those of its master."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import tifffile

from scanner_agent.domain.reading import TextLine, Word
from scanner_agent.export import pictures
from scanner_agent.export.markup import SCHEMA_INSTANCE, document, tag
from scanner_agent.export.task import Task
from scanner_agent.imaging.geometry import Rectangle, axes
from scanner_agent.imaging.ocr.page import frame, upright_area
from scanner_drivers.files import suffix_of

_NAMESPACE = "http://www.loc.gov/standards/alto/ns-v4#"


def render(task: Task) -> Iterator[bytes]:
    """Write a page's ALTO file.

    OCR read the page upright and whole, so each box is mapped onto the delivered image.
    """
    part = task.planned.contents.parts[0]
    reading, capture = task.reading(part), task.sources.capture(part)
    read = frame(reading)
    if task.target.access:
        image, _, area = pictures.load(task.sources, part)
        shown, size = upright_area(area, part.rotation), pictures.reduction(image, task.target.max_dpi)[1]
    else:
        width, height = round(2 * read.x), round(2 * read.y)
        with task.sources.file(part) as path:
            size = _stored_size(path, capture.frame, width, height)
        shown = Rectangle(read.x, read.y, width, height)
    markup = _Markup(read, reading.skew, shown, size)
    blocks = [markup.block(lines) for lines in reading.paragraphs]
    space = tag("PrintSpace", *blocks, HPOS=0, VPOS=0, WIDTH=size[0], HEIGHT=size[1])
    number = task.planned.contents.number
    page = tag("Page", space, ID=f"page_{part.page}", PHYSICAL_IMG_NR=number, WIDTH=size[0], HEIGHT=size[1])
    source = tag("sourceImageInformation", tag("fileName", task.image_file))
    yield document(
        tag(
            "alto",
            tag("Description", tag("MeasurementUnit", "pixel"), source),
            tag("Layout", page),
            xmlns=_NAMESPACE,
            xmlns__xsi=SCHEMA_INSTANCE,
            xsi__schemaLocation=f"{_NAMESPACE} http://www.loc.gov/standards/alto/v4/alto-4-2.xsd",
        )
    )


def _stored_size(path: Path, frame: int, width: int, height: int) -> tuple[int, int]:
    """The size in pixels at which a master is stored.

    A fax has oblong pixels, and was stretched as it was decoded.
    """
    if suffix_of(path) == ".tif":
        with tifffile.TiffFile(path) as tiff:
            page = tiff.pages[frame].aspage()
            if page.imagewidth == width or page.imagelength == height:
                return page.imagewidth, page.imagelength
    return width, height


class _Markup:
    def __init__(self, read: Rectangle, skew: float, shown: Rectangle, size: tuple[int, int]) -> None:
        """Take the geometry.

        In the decoded master, `read` is the part that OCR saw and `shown` the delivered image, which has this
        `size`.
        """
        self._skew = skew
        self._read, self._shown, self._size, self._ids = read, shown, size, count(1)

    def block(self, lines: Sequence[TextLine]) -> Element:
        words = [word for line in lines for word in line.words]
        return self._tag("TextBlock", words, *map(self._line, lines), ROTATION=self._rotation())

    def _rotation(self) -> float | None:
        """The text's angle in the image. ALTO counts anticlockwise, like a Rectangle."""
        return round((self._read.angle + self._skew - self._shown.angle) % 360, 1) % 360 or None

    def _line(self, line: TextLine) -> Element:
        content: list[Element] = []
        for word in line.words:
            if content:
                content.append(tag("SP"))
            content.append(self._tag("String", [word], CONTENT=word.text, WC=f"{word.confidence:.2f}"))
        return self._tag("TextLine", line.words, *content)

    def _tag(self, name: str, words: Sequence[Word], *content: Element, **attributes: object) -> Element:
        """An element with the box around these words in the image."""
        boxes = np.array([[(word.box[x], word.box[y]) for x in (0, 2) for y in (1, 3)] for word in words])
        centres = boxes.mean(axis=1, keepdims=True)
        corners = (centres + (boxes - centres) @ axes(self._skew)).reshape(-1, 2)
        in_master = self._read.locate(corners / (self._read.width, self._read.height))
        points = self._shown.shares(in_master) * self._size
        points = np.rint(points.clip(0, self._size)).astype(int)
        (left, top), (width, height) = points.min(axis=0), np.ptp(points, axis=0)
        box = {"HPOS": left, "VPOS": top, "WIDTH": width, "HEIGHT": height}
        return tag(name, *content, ID=f"{name}_{next(self._ids)}", **box, **attributes)
