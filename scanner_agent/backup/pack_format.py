"""The file that carries a station: a signature, records of MessagePack, and a SHA-256 of all that.

It holds data alone, with no paths and no compression. Each record follows its length in four bytes, and a
length of 0 ends them. The first is the Header, and an Example comes before the Lessons that name it.
"""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO, Literal

import msgspec
from msgspec import Meta, Struct
from PIL import Image, UnidentifiedImageError

from scanner_agent.domain import names, types
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.settings import KEYS, TYPES, Settings
from scanner_agent.domain.types import Name, Protocol, Task
from scanner_agent.editing.classes import MAX_CLASSES
from scanner_agent.features import page_pairs
from scanner_agent.imaging.reduced_page import ReducedPage
from scanner_agent.learning import models
from scanner_drivers.files import MAX_PIXELS

FORMAT = 2
"""Format 1 has no Boundary records, and is read as it is."""
_FORMAT_1_AUDIT_RATE = 0.1
"""What a pack of format 1 holds if nobody had chosen a rate."""
SIGNATURE = b"scanner-agent pack "
MAX_RECORD = 16 * 1024**2
MAX_EXAMPLES = 200_000
MAX_PROTOCOLS = 1000
MAX_SIDE = 2048
"""The longest side, in pixels, of a reduced page's image or of a thumbnail."""
_MAX_CROPS, _MAX_CROP_SIDE = 64, 256
_MAX_RECORDS = 5 * MAX_EXAMPLES + 1
"""An example may have a lesson and a step in each task."""

ClassName = Annotated[str, Meta(min_length=1, max_length=200)]
"""A class's name. It may be longer than an operator can type, since a split adds to its parent's name."""
Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}:\d{1,9}(#\d{1,9})?\Z")]
"""The checksum and page of the file that an example came from, and a count if it came more than once."""
Extent = Annotated[int, Meta(ge=0, le=MAX_PIXELS)]


if TYPE_CHECKING:
    PackedSettings = Settings
else:
    PackedSettings = msgspec.defstruct(
        "PackedSettings", [(name, TYPES[name]) for name in KEYS if KEYS[name].packed]
    )


class Class(Struct):
    task: Task
    name: ClassName
    state: Literal["active", "inactive", "merged", "split"]
    protocol: Name | None
    blurred: bool
    merged_into: types.Id | None
    preset_name: Name | None
    """What it was first called, if the preset made it."""


class Header(Struct, tag=True):
    preset: types.PresetName
    settings: PackedSettings
    protocols: Annotated[dict[Name, Protocol], Meta(max_length=MAX_PROTOCOLS)]
    classes: Annotated[dict[types.Id, Class], Meta(max_length=2 * MAX_CLASSES)]


class Example(Struct, tag=True):
    key: Key
    file: Annotated[str, Meta(max_length=4096)] | None
    number: Extent
    width: Extent
    height: Extent
    dpi: Extent | None
    digest: bytes
    text: str | None
    thumbnail: bytes | None


class Lesson(Struct, tag=True):
    example: Key
    label: types.Id
    chance: Annotated[float, Meta(ge=0.001, le=1)]
    failed_audit: bool


class Step(Struct, tag=True):
    task: Task


class Boundary(Struct, tag=True):
    """An example of where documents start. Only a release with the same features can learn from it."""

    key: Key
    version: Annotated[str, Meta(max_length=100)]
    numbers: Annotated[list[Annotated[float, Meta(ge=-1e4, le=1e4)]], Meta(max_length=10_000)]
    starts: bool
    chance: Annotated[float, Meta(ge=0.001, le=1)]
    failed_audit: bool


Item = Example | Lesson | Step | Boundary
_decoder = msgspec.msgpack.Decoder(Header | Item)


class _Images(Struct):
    """The images of a reduced page, before they are decoded."""

    sheet: bytes
    crops: Annotated[list[bytes], Meta(max_length=_MAX_CROPS)]
    bare: bytes | None


def refused(reason: str) -> AgentError:
    return AgentError("failed", f"The pack is refused, and nothing was changed: {reason.rstrip('.')}.")


def write(file: BinaryIO, records: Iterable[Header | Item]) -> None:
    checksum = hashlib.sha256()

    def put(data: bytes) -> None:
        checksum.update(data)
        file.write(data)

    put(b"%s%d\n" % (SIGNATURE, FORMAT))
    for record in records:
        data = msgspec.msgpack.encode(record)
        put(len(data).to_bytes(4) + data)
    put(bytes(4))
    file.write(checksum.digest())


class Reader:
    """Reads a pack, from one file or from several parts. Whatever is wrong with it raises an AgentError."""

    def __init__(self, *parts: Path) -> None:
        self._parts = parts
        header = _decode(next(self.records(), b""))
        if not isinstance(header, Header):
            raise refused("it does not start with a header")
        _check_header(header)
        if self._format == 1 and header.settings.audit_rate == _FORMAT_1_AUDIT_RATE:
            header.settings.audit_rate = None
        self.header = header

    def records(self) -> Iterator[bytes]:
        """Yield the records undecoded, and compare the checksum after the last."""
        checksum = hashlib.sha256()

        def take(size: int) -> bytes:
            if len(data := file.read(size)) < size:
                raise refused("it is cut short")
            checksum.update(data)
            return data

        with io.BufferedReader(_Joined(self._parts)) as file:
            checksum.update(signature := file.readline(40))
            self._format = _format_of(signature)
            for _ in range(_MAX_RECORDS + 1):
                if not (size := int.from_bytes(take(4))):
                    break
                if size > MAX_RECORD:
                    raise refused(f"it is damaged, or a record is over {MAX_RECORD // 1024**2} MB")
                yield take(size)
            else:
                raise refused(f"it has more records than {MAX_EXAMPLES} examples need")
            if file.read(checksum.digest_size + 1) != checksum.digest():
                raise refused("its checksum does not match, so it is damaged")

    def items(self) -> Iterator[Item]:
        """What follows the header, each checked against what came before."""
        examples: set[str] = set()
        labelled: set[tuple[str, Task]] = set()
        records = self.records()
        next(records)
        for item in map(_decode, records):
            if isinstance(item, Header):
                raise refused("it has two headers")
            if isinstance(item, Example):
                if item.key in examples or len(examples) >= MAX_EXAMPLES:
                    raise refused(f"it repeats an example, or has over {MAX_EXAMPLES}")
                examples.add(item.key)
            elif isinstance(item, Lesson):
                if item.example not in examples or item.label not in self.header.classes:
                    raise refused("a label names an example or a class that it does not hold")
                if (subject := (item.example, self.header.classes[item.label].task)) in labelled:
                    raise refused("an example has two labels for one task")
                labelled.add(subject)
            elif (
                isinstance(item, Boundary)
                and item.version == page_pairs.VERSION
                and len(item.numbers) != page_pairs.size()
            ):
                raise refused("an example of where documents start is damaged")
            yield item

    def reduced_pages(self) -> Iterator[tuple[Example, ReducedPage]]:
        """Check the whole pack, then yield each example with its reduced page.

        No image is decoded before that.
        """
        for _ in self.items():
            pass
        for item in self.items():
            if isinstance(item, Example):
                yield item, _checked_reduced_page(item)


class _Joined(io.RawIOBase):
    def __init__(self, parts: Sequence[Path]) -> None:
        self._parts, self._offset = list(parts), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._parts:
            with self._parts[0].open("rb", buffering=0) as file:
                file.seek(self._offset)
                if size := file.readinto(buffer):
                    self._offset += size
                    return size
            self._parts, self._offset = self._parts[1:], 0
        return 0


def _format_of(line: bytes) -> int:
    if not (found := re.fullmatch(SIGNATURE + rb"(\d+)\n", line)):
        raise refused("it is not a file made by `scanner-agent pack`")
    if not 1 <= int(found[1]) <= FORMAT:
        raise refused(
            f"it has format {int(found[1])}, and this release reads only up to {FORMAT}. Upgrade it"
        )
    return int(found[1])


def _decode(data: bytes) -> Header | Item:
    try:
        record: Header | Item = _decoder.decode(data)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise refused(f"a record is damaged ({error})") from None
    return record


def _check_header(header: Header) -> None:
    settings, classes = header.settings, header.classes.values()
    try:
        models.make_judge(settings.stages or ("content",), settings.classifier or "moc-isvm")
        class_keys = {(one.task, names.key(names.tidy(one.name))) for one in classes}
        protocol_keys = {names.key(names.tidy(name)) for name in header.protocols}
    except (ValueError, AgentError) as error:
        raise refused(str(error)) from None
    if len(class_keys) < len(classes) or len(protocol_keys) < len(header.protocols):
        raise refused("two classes or two protocols have one name")
    if not {settings.default_protocol, *(one.protocol for one in classes)} <= {None, *header.protocols}:
        raise refused("it names a protocol that it does not hold")
    for one in classes:
        _check_merges(header, one)


def _check_merges(header: Header, start: Class) -> None:
    """Refuse a class whose merges go in a circle, or do not end at an unmerged class of the same task."""
    one: Class | None = start
    for _ in range(MAX_CLASSES):
        if one is None or one.task != start.task or (one.state == "merged") != (one.merged_into is not None):
            break
        if one.merged_into is None:
            return
        one = header.classes.get(one.merged_into)
    raise refused(f"the merges of class {start.name!r} lead nowhere")


def _checked_reduced_page(example: Example) -> ReducedPage:
    try:
        images = msgspec.msgpack.decode(example.digest, type=_Images)
        _check_image(images.sheet, "PNG", ("L", "RGB"), MAX_SIDE)
        for crop in images.crops:
            _check_image(crop, "PNG", ("L",), _MAX_CROP_SIDE)
        if images.bare is not None:
            _check_image(images.bare, "PNG", ("L",), MAX_SIDE)
        if example.thumbnail is not None:
            _check_image(example.thumbnail, "JPEG", ("L", "RGB"), MAX_SIDE).load()
        return ReducedPage.from_bytes(example.digest)
    except Exception as error:  # decoders raise every kind of exception on bad data
        raise refused(f"the images of an example cannot be used ({str(error).rstrip('.')})") from None


def _check_image(data: bytes, kind: str, modes: Sequence[str], side: int) -> Image.Image:
    """Check an image's format and size by its header, since a few bytes can unfold to gigabytes."""
    try:
        image = Image.open(io.BytesIO(data), formats=[kind])
    except UnidentifiedImageError:
        raise ValueError(f"one is not a {kind}") from None
    if image.mode not in modes or max(image.size) > side:
        raise ValueError(f"one is {image.width} × {image.height} in mode {image.mode}")
    return image
