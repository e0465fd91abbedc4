"""Whether a file holds all that an earlier state of it held. It compares stored bytes, and never pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pikepdf
from tifffile import TiffFile, TiffPage

from scanner_drivers.files.detection import suffix_of

_PIECE = 1 << 20
_PDF_BOOKKEEPING = {"/Parent", "/Count", "/Length", "/CreationDate", "/ModDate"}
_XMP_BOOKKEEPING = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.+Z-]+|uuid:[\da-fA-F-]+")
_TIFF_BOOKKEEPING = {"StripOffsets", "TileOffsets", "DateTime", "PageNumber"}


def contains(later: Path, earlier: Path) -> bool:
    """True if the later file appends to the earlier, or is a PDF or TIFF that stores all its parts again.

    What a program renews at each save does not count: times, ids, counts of pages and places in the file.
    """
    if _begins_with(later, earlier):
        return True
    compare = {".pdf": _pdf_contains, ".tif": _tiff_contains}.get(suffix_of(earlier))
    try:
        return compare is not None and compare(later, earlier)
    except Exception:  # parsers raise every kind of exception on bad data, which proves nothing
        return False


def _begins_with(later: Path, earlier: Path) -> bool:
    with later.open("rb") as new, earlier.open("rb") as old:
        return all(new.read(len(piece)) == piece for piece in iter(lambda: old.read(_PIECE), b""))


def _pdf_contains(later: Path, earlier: Path) -> bool:
    with pikepdf.open(later) as new, pikepdf.open(earlier) as old:
        if ("/Prev" in old.trailer and not old.is_linearized) or len(old.pages) > len(new.pages):
            return False  # an incrementally saved PDF holds revisions that no object leads to
        pairs: list[tuple[Any, Any]] = [(a.obj, b.obj) for a, b in zip(old.pages, new.pages, strict=False)]
        pairs += [(value, new.Root.get(key)) for key, value in old.Root.items() if key != "/Pages"]
        pairs.append((old.trailer.get("/Info"), new.trailer.get("/Info")))
        compared = set()
        while pairs:
            a, b = pairs.pop()
            if all(isinstance(one, pikepdf.Object) and one.is_indirect for one in (a, b)):
                if (a.objgen, b.objgen) in compared:
                    continue
                compared.add((a.objgen, b.objgen))
            if (inner := _inner_pairs(a, b)) is None:
                return False
            pairs += inner
        return True


def _inner_pairs(old: Any, new: Any) -> list[tuple[Any, Any]] | None:
    """What is left to compare inside two PDF objects. None if the new one lacks something already."""
    if isinstance(old, pikepdf.Array):
        fits = isinstance(new, pikepdf.Array) and len(old) <= len(new)
        return list(zip(old, new, strict=False)) if fits else None
    if isinstance(old, pikepdf.Stream):
        if not (isinstance(new, pikepdf.Stream) and _stream_bytes(old) == _stream_bytes(new)):
            return None
    elif not isinstance(old, pikepdf.Dictionary):
        return [] if old is None or old == new else None
    # a signature holds only in the very file that was signed
    elif not isinstance(new, pikepdf.Dictionary) or "/ByteRange" in old:
        return None
    is_page = old.get("/Type") == "/Page"
    skipped = (
        _PDF_BOOKKEEPING if is_page else _PDF_BOOKKEEPING - {"/Parent"}
    )  # a field's parent has its value
    return [(value, new.get(key)) for key, value in old.items() if key not in skipped]


def _stream_bytes(stream: pikepdf.Stream) -> bytes:
    if stream.get("/Type") == "/Metadata":
        return _XMP_BOOKKEEPING.sub(b"", stream.read_bytes())
    return stream.read_raw_bytes()


def _tiff_contains(later: Path, earlier: Path) -> bool:
    with TiffFile(later) as new, TiffFile(earlier) as old:
        return len(old.pages) <= len(new.pages) and all(
            not a.aspage().subifds and list(_stored(old, a.aspage())) == list(_stored(new, b.aspage()))
            for a, b in zip(old.pages, new.pages, strict=False)
        )


def _stored(file: TiffFile, page: TiffPage) -> Iterator[object]:
    """A picture's tags, and then its strips or tiles as they lie in the file."""
    yield from ((tag.code, tag.value) for tag in page.tags.values() if tag.name not in _TIFF_BOOKKEEPING)
    for offset, size in zip(page.dataoffsets, page.databytecounts, strict=True):
        file.filehandle.seek(offset)
        yield file.filehandle.read(size)
