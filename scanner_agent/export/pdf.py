"""A PDF of scanned pages, written as a stream.

The PDF libraries hold a whole document until it is saved. This holds one page, however many follow.
The same pages give the same bytes, so a consumer can tell a file that it has had before.
"""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_CATALOG, _PAGES, _FONT = 1, 2, 3
_GLYPH_WIDTH = 0.5
"""Of the font's size."""
_MARGIN = 0.05
_LARGEST_TYPE = 10.0

# Text is written in UTF-16 code units, so this maps each code to itself. A range may span one low byte.
_RANGES = [f"<{high:02X}00> <{high:02X}FF> <{high:02X}00>" for high in range(256)]
_TO_UNICODE = "\n".join(
    [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <FFFF> endcodespacerange",
        *(
            f"64 beginbfrange {' '.join(_RANGES[start : start + 64])} endbfrange"
            for start in range(0, 256, 64)
        ),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
).encode()


class Sheet(NamedTuple):
    width: float
    height: float
    """In points."""
    shape: tuple[int, ...]
    data: bytes
    """A JPEG, or if `bilevel` rows of packed bits, with 1 for white."""
    bilevel: bool = False
    profile: bytes | None = None
    text: str | None = None


def write(sheets: Iterable[Sheet]) -> Iterator[bytes]:
    writer, pages, lettered = _Writer(), [], False
    for sheet in sheets:
        pages.append(writer.page(sheet))
        lettered = lettered or bool(sheet.text)
        yield writer.take()
    if lettered:
        writer.font()
    else:
        writer.add("", number=_FONT)
    writer.add(f"/Type /Pages /Count {len(pages)} /Kids [{' '.join(pages)}]", number=_PAGES)
    writer.add(f"/Type /Catalog /Pages {_PAGES} 0 R", number=_CATALOG)
    writer.end()
    yield writer.take()


class _Writer:
    def __init__(self) -> None:
        self._pending = bytearray(b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n")
        self._taken = 0
        self._offsets = dict.fromkeys((_CATALOG, _PAGES, _FONT), 0)
        self._profiles: dict[bytes, str] = {}

    def take(self) -> bytes:
        data, self._pending = bytes(self._pending), bytearray()
        self._taken += len(data)
        return data

    def add(self, entries: str, stream: bytes | None = None, number: int | None = None) -> str:
        """Write a dictionary or a stream, and return a reference to it."""
        number = number or len(self._offsets) + 1
        self._offsets[number] = self._taken + len(self._pending)
        if stream is None:
            self._pending += f"{number} 0 obj\n<< {entries} >>\nendobj\n".encode()
        else:
            self._pending += f"{number} 0 obj\n<< {entries} /Length {len(stream)} >>\nstream\n".encode()
            self._pending += stream + b"\nendstream\nendobj\n"
        return f"{number} 0 R"

    def _deflated(self, entries: str, stream: bytes) -> str:
        return self.add(f"{entries} /Filter /FlateDecode", zlib.compress(stream))

    def page(self, sheet: Sheet) -> str:
        rows, columns = sheet.shape[:2]
        entries = f"/Subtype /Image /Width {columns} /Height {rows} /ColorSpace {self._colours(sheet)}"
        if sheet.bilevel:
            image = self._deflated(f"{entries} /BitsPerComponent 1", sheet.data)
        else:
            image = self.add(f"{entries} /BitsPerComponent 8 /Filter /DCTDecode", sheet.data)
        drawing = f"q {sheet.width:.3f} 0 0 {sheet.height:.3f} 0 0 cm /Scan Do Q\n{_hidden_text(sheet)}"
        fonts = f"/Font << /Hidden {_FONT} 0 R >>" if sheet.text else ""
        return self.add(
            f"/Type /Page /Parent {_PAGES} 0 R /MediaBox [0 0 {sheet.width:.3f} {sheet.height:.3f}] "
            f"/Resources << /XObject << /Scan {image} >> {fonts} >> "
            f"/Contents {self._deflated('', drawing.encode())}"
        )

    def _colours(self, sheet: Sheet) -> str:
        colour = len(sheet.shape) == 3
        if sheet.profile is None:
            return "/DeviceRGB" if colour else "/DeviceGray"
        if sheet.profile not in self._profiles:
            self._profiles[sheet.profile] = self._deflated(f"/N {3 if colour else 1}", sheet.profile)
        return f"[/ICCBased {self._profiles[sheet.profile]}]"

    def font(self) -> None:
        """It is never drawn, so it needs widths and meanings but no glyphs."""
        descriptor = self.add(
            "/Type /FontDescriptor /FontName /Courier /Flags 5 /FontBBox [0 0 500 1000] /ItalicAngle 0 "
            "/Ascent 1000 /Descent 0 /CapHeight 1000 /StemV 80"
        )
        glyphs = self.add(
            f"/Type /Font /Subtype /CIDFontType2 /BaseFont /Courier /DW {round(1000 * _GLYPH_WIDTH)} "
            "/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> "
            f"/CIDToGIDMap /Identity /FontDescriptor {descriptor}"
        )
        self.add(
            f"/Type /Font /Subtype /Type0 /BaseFont /Courier /Encoding /Identity-H "
            f"/DescendantFonts [{glyphs}] /ToUnicode {self._deflated('', _TO_UNICODE)}",
            number=_FONT,
        )

    def end(self) -> None:
        start, size = self._taken + len(self._pending), len(self._offsets) + 1
        table = "".join(f"{self._offsets[number]:010} 00000 n \n" for number in range(1, size))
        trailer = f"trailer\n<< /Size {size} /Root {_CATALOG} 0 R >>\nstartxref\n{start}\n%%EOF\n"
        self._pending += f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode()


def _hidden_text(sheet: Sheet) -> str:
    """Stored text has no positions, so its lines are spread evenly down the page."""
    lines = [line.encode("utf-16-be") for line in (sheet.text or "").splitlines() if line]
    if not lines:
        return ""
    room = 1 - 2 * _MARGIN
    leading = room * sheet.height / len(lines)
    widest = max(map(len, lines)) / 2 * _GLYPH_WIDTH
    size = min(_LARGEST_TYPE, 0.8 * leading, room * sheet.width / widest)
    start = f"{_MARGIN * sheet.width:.2f} {(1 - _MARGIN) * sheet.height:.2f} Td"
    shown = "".join(f"T* <{line.hex()}> Tj\n" for line in lines)
    return f"BT 3 Tr /Hidden {size:.3f} Tf {leading:.3f} TL {start}\n{shown}ET"
