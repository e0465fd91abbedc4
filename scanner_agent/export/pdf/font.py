"""The font of a text layer, which has widths and meanings but nothing to draw.

`glyphless.ttf` is a TrueType font with the metrics below and two glyphs: an empty `.notdef`, and a line from
(0, DESCENT) to (ADVANCE, ASCENT). The line has no area. It gives readers the box in which to show a
selection.
"""

from pathlib import Path

import pikepdf
from pikepdf import Array, Dictionary, Name

NAME = Name("/ScannerAgentHidden")
EM, ADVANCE, ASCENT, DESCENT = 1000, 500, 800, -200

# Text is written in UTF-16 code units, so this maps each code to itself. A range may span one low byte.
_RANGES = [f"<{high:02X}00> <{high:02X}FF> <{high:02X}00>" for high in range(256)]
_TO_UNICODE = "\n".join(
    [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <FFFF> endcodespacerange",
        *(f"64 beginbfrange {' '.join(_RANGES[at : at + 64])} endbfrange" for at in range(0, 256, 64)),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
).encode()


def add_to(pdf: pikepdf.Pdf) -> pikepdf.Object:
    """Add the font to a PDF. Every character shows one empty glyph, so it serves all languages."""
    program = Path(__file__).with_name("glyphless.ttf").read_bytes()
    descriptor = Dictionary(
        Type=Name.FontDescriptor,
        FontName=Name.GlyphLessFont,
        Flags=5,  # fixed pitch, symbolic
        FontBBox=[0, DESCENT, ADVANCE, ASCENT],
        ItalicAngle=0,
        Ascent=ASCENT,
        Descent=DESCENT,
        CapHeight=ASCENT,
        StemV=80,
        FontFile2=pdf.make_stream(program, Length1=len(program)),
    )
    glyphs = Dictionary(
        Type=Name.Font,
        Subtype=Name.CIDFontType2,
        BaseFont=Name.GlyphLessFont,
        CIDSystemInfo=Dictionary(Registry="Adobe", Ordering="Identity", Supplement=0),
        CIDToGIDMap=pdf.make_stream(b"\0\1" * 0x10000),
        DW=ADVANCE,
        FontDescriptor=pdf.make_indirect(descriptor),
    )
    whole = Dictionary(
        Type=Name.Font,
        Subtype=Name.Type0,
        BaseFont=Name.GlyphLessFont,
        Encoding=Name("/Identity-H"),
        DescendantFonts=Array([pdf.make_indirect(glyphs)]),
        ToUnicode=pdf.make_stream(_TO_UNICODE),
    )
    return pdf.make_indirect(whole)
