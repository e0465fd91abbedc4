"""Repairs JPEG files that hold their whole picture, but in a form that libjpeg refuses.

Only the markers around the compressed data are read and mended here. The decoding stays libjpeg's.
"""

import io
import random
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray
from PIL import Image

from scanner_drivers.files.page import ImageError, bands, check_size

_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
"""The start of a segment, or the end of the picture. Compressed data never holds one."""
_END, _SCAN, _LINE_COUNT = 0xD9, 0xDA, 0xDC
_FRAMES = (0xC0, 0xC1, 0xC2, 0xC3, 0xC9, 0xCA, 0xCB)
_PROGRESSIVE_FRAMES = (0xC2, 0xCA)
_UNREAD_FRAMES = {0xDE: "a hierarchical JPEG", 0xF7: "in JPEG-LS"}
_END_MARKER = b"\xff\xd9"
_FILLING = 128
_CUT_SHORT = "The file is truncated: the end of its picture is missing."
_UNWRITTEN = bytes(1024)
"""The end of an unfinished copy that reserved its size. Those zeros would pass for compressed data."""


class _Segment(NamedTuple):
    kind: int
    start: int
    """The offset of its body in the file."""
    body: bytes


def mended(data: bytes) -> bytes:
    """The file with its true height in its header, and with its end marker. A sound file stays as it is."""
    segments = list(_segments(data))
    kinds = {segment.kind: segment for segment in segments}
    for kind, name in _UNREAD_FRAMES.items():
        if kind in kinds:
            raise ImageError(f"The file is {name}, which is not read. Save it as TIFF or plain JPEG.")
    frame = next((segment for segment in segments if segment.kind in _FRAMES), None)
    if frame is None or _SCAN not in kinds:
        raise ImageError("The file is truncated or damaged (it ends before its picture begins).")
    if frame.body[0] != 8:
        raise ImageError(f"The file is a {frame.body[0]}-bit JPEG, which is not read. Save it as TIFF.")
    if _LINE_COUNT in kinds and len(kinds[_LINE_COUNT].body) == 2:
        # A feeder learns a sheet's length only at its end, and gives it after the data, in a DNL segment.
        data = data[: frame.start + 1] + kinds[_LINE_COUNT].body + data[frame.start + 3 :]
    elif frame.body[1:3] in (b"\0\0", b"\xff\xff"):
        raise ImageError("The file is truncated: it ends before it gives its height.")
    if not _has_every_scan(frame, segments):
        raise ImageError(_CUT_SHORT)
    if _END in kinds:
        # A progressive picture that stops within its last scan has no grey filling to tell by.
        if frame.kind in _PROGRESSIVE_FRAMES and not _last_scan_is_whole(_before_end(data)):
            raise ImageError(_CUT_SHORT)
        return data
    if data.endswith(_UNWRITTEN) or not _last_scan_is_whole(data):
        raise ImageError(_CUT_SHORT)
    return data + _END_MARKER


def refuse_filling(data: bytes, samples: NDArray[Any]) -> None:
    """Refuse a truncated picture.

    Where data stops early at an end marker, libjpeg fills the rest with a middle grey.
    """
    if (samples[-1, -1] == _FILLING).all() and not _last_scan_is_whole(_before_end(data)):
        raise ImageError(_CUT_SHORT)


def _before_end(data: bytes) -> bytes:
    *_, end = _segments(data)
    return data[: data.rindex(_END_MARKER, 0, end.start)]


def _segments(data: bytes) -> Iterator[_Segment]:
    """The segments of the first picture, as far as they are whole."""
    position = 0
    while found := _MARKER.search(data, position):
        kind, start = found[1][0], found.end() + 2
        if kind == _END:
            yield _Segment(kind, start, b"")
            return
        position = found.end() + max(2, int.from_bytes(data[found.end() : start]))
        if position > len(data):
            return
        yield _Segment(kind, start, data[start:position])


def _has_every_scan(frame: _Segment, segments: list[_Segment]) -> bool:
    """Whether the scans bring each of the 64 frequencies of each colour, down to its last bit."""
    brought = set()
    for scan in (segment.body for segment in segments if segment.kind == _SCAN):
        first, last, bits = scan[-3:] if frame.kind in _PROGRESSIVE_FRAMES else (0, 63, 0)
        if bits & 0x0F == 0:
            brought |= {(colour, place) for colour in scan[1:-3:2] for place in range(first, last + 1)}
    return len(brought) >= 64 * frame.body[5]


def _last_scan_is_whole(data: bytes) -> bool:
    """Whether the last scan is complete, tested by appending noise, which changes the pixels only if data is
    missing. libjpeg itself fills in for missing data without a word.

    The noise comes with each restart marker too, since the decoder may be waiting for one.
    """
    noise = bytes(random.Random(0).choices(range(255), k=256))
    padding = noise + b"".join(bytes([0xFF, restart]) + noise for restart in range(0xD0, 0xD8))
    return _pixel_checksum(data + _END_MARKER) == _pixel_checksum(data + padding + _END_MARKER)


def _pixel_checksum(data: bytes) -> int:
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        check_size(*image.size)
        checksum = 0
        for rows in bands(image.height, image.width):
            checksum = zlib.crc32(image.crop((0, rows.start, image.width, rows.stop)).tobytes(), checksum)
        return checksum
