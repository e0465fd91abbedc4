"""A TIFF of some pages of an image file."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from tifffile import COMPRESSION, TIFF, TiffFile, TiffPage, TiffWriter

from scanner_drivers.files import tiff
from scanner_drivers.files.detection import read_frame, suffix_of

_OWN_TAGS = {
    TIFF.TAGS[name]
    for name in """ImageWidth ImageLength BitsPerSample Compression PhotometricInterpretation Thresholding
    FillOrder Make Model Orientation SamplesPerPixel RowsPerStrip StripByteCounts MinSampleValue
    MaxSampleValue XResolution YResolution PlanarConfiguration T4Options T6Options ResolutionUnit
    TransferFunction Software DateTime Predictor WhitePoint PrimaryChromaticities ColorMap TileWidth
    TileLength TileByteCounts InkSet ExtraSamples SampleFormat JPEGTables YCbCrCoefficients YCbCrSubSampling
    YCbCrPositioning ReferenceBlackWhite InterColorProfile""".split()  # noqa: SIM905
}
"""The tags that are copied: how a page's pixels are stored and were made.

A title, XMP or EXIF may speak of the whole file.
"""
_OFFSET_TAGS = {TIFF.TAGS["StripOffsets"], TIFF.TAGS["TileOffsets"]}
_PLACE_TAGS = {TIFF.TAGS[name] for name in ("NewSubfileType", "SubfileType", "PageNumber")}


def write(path: Path, frames: Sequence[int], target: Path) -> bool:
    """Write these frames as a TIFF, without recompressing a TIFF's.

    Returns whether anything of them was not copied.
    """
    if suffix_of(path) == ".tif":
        with tiff.open_tiff(path) as source:
            pages = tiff.pages_at(source, frames)
            # Old-style JPEG keeps its tables elsewhere in the file.
            if all(page.compression != COMPRESSION.OJPEG for page in pages):
                _copy(source, pages, target)
                known = _OWN_TAGS | _OFFSET_TAGS | _PLACE_TAGS
                return any(tag.code not in known for page in pages for tag in page.tags)
    with TiffWriter(target) as writer:
        for frame in frames:
            page = read_frame(path, frame)
            resolution = (page.dpi, page.dpi) if page.dpi else None
            writer.write(page.pixels, compression="zlib", resolution=resolution, metadata=None)
    return True


def _copy(source: TiffFile, pages: Sequence[TiffPage], target: Path) -> None:
    """Copy TIFF pages as they are stored.

    No library does that without decoding, so the directories are written here.
    """
    form = source.tiff
    with target.open("wb") as out:
        link = 8 if source.is_bigtiff else 4
        out.write(_read(source, 0, link) + bytes(form.offsetsize))
        for page in pages:
            entries = _copy_values(source, page, out)
            directory = _append(out, struct.pack(form.tagnoformat, len(entries)) + b"".join(entries))
            out.seek(link)
            out.write(struct.pack(form.offsetformat, directory))
            link = out.seek(0, 2)
            out.write(bytes(form.offsetsize))


def _copy_values(source: TiffFile, page: TiffPage, out: BinaryIO) -> list[bytes]:
    """Append a page's strips and long values, and return the entries of its directory."""
    form, entries = source.tiff, []
    strips = zip(page.dataoffsets, page.databytecounts, strict=True)
    offsets = [_append(out, _read(source, offset, size)) for offset, size in strips]
    for tag in sorted(page.tags, key=lambda tag: tag.code):
        if tag.code in _OFFSET_TAGS:
            kind, count = 16 if source.is_bigtiff else 4, len(offsets)
            value = b"".join(struct.pack(form.offsetformat, offset) for offset in offsets)
        elif tag.code in _OWN_TAGS:
            kind, count, value = tag.dtype, tag.count, _read(source, tag.valueoffset, tag.valuebytecount)
        else:
            continue
        if len(value) > form.offsetsize:
            value = struct.pack(form.offsetformat, _append(out, value))
        entries.append(struct.pack(form.tagheaderformat, tag.code, kind, count, value))
    return entries


def _read(source: TiffFile, offset: int, size: int) -> bytes:
    source.filehandle.seek(offset)
    return source.filehandle.read(size)


def _append(out: BinaryIO, data: bytes) -> int:
    """Write at the next even offset, and return it."""
    out.write(bytes(out.tell() % 2))
    offset = out.tell()
    out.write(data)
    return offset
