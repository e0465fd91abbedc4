"""A vector drawing in millimetres from the top left, kept as PDF operators.

pdfium renders it, which gives smooth edges at any resolution and brings its own typefaces.
"""

import ctypes
import io
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cache
from typing import Literal, get_args

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from numpy.typing import ArrayLike, NDArray
from pypdfium2 import raw

from scanner_drivers.files.pdf import PDFIUM_LOCK, render

Colour = tuple[int, int, int]
Font = Literal["Times-Roman", "Times-Bold", "Times-Italic", "Helvetica", "Helvetica-Bold", "Courier"]

A4 = (210.0, 297.0)
A5 = (148.0, 210.0)
WHITE = (255, 255, 255)
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0

_POINTS_PER_MM = 72 / 25.4
_ALONG = np.array(
    [[(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3] for t in np.arange(1, 7) / 6]
)
"""The weights of a Bézier segment's four points, at six places along it."""


class Canvas:
    def __init__(self, size: tuple[float, float], skew: float = 0.0) -> None:
        """`skew` is in degrees: no sheet lies quite straight."""
        self.width, self.height = size
        scale, slope = _POINTS_PER_MM, _POINTS_PER_MM * math.radians(skew)
        self._operators = [f"{_numbers([scale, slope, slope, -scale, 0, self.height * scale])} cm 1 J 1 j"]

    def colour(self, colour: Colour) -> None:
        """For all that is drawn from now on."""
        shares = _numbers(value / 255 for value in colour)
        self._operators.append(f"{shares} rg {shares} RG")

    def clip(self, left: float, top: float, right: float, bottom: float) -> None:
        """Until `unclip`, which also brings back the colour."""
        self._operators.append(f"q {_numbers([left, top, right - left, bottom - top])} re W n")

    def unclip(self) -> None:
        self._operators.append("Q")

    def line(self, points: ArrayLike, width: float, dashes: Sequence[float] = ()) -> None:
        self._operators.append(f"{width:.3f} w [{_numbers(dashes)}] 0 d {_polyline(points)} S")

    def curve(self, points: ArrayLike, width: float) -> None:
        """A smooth line through the points. A point given twice is a cusp."""
        self._operators.append(f"{width:.3f} w [] 0 d {_spline(points)} S")

    def fill(self, *outlines: ArrayLike) -> None:
        """An outline inside another is a hole."""
        self._operators.append(" h ".join(map(_polyline, outlines)) + " f*")

    def box(self, left: float, top: float, right: float, bottom: float, width: float = 0.0) -> None:
        """Filled, unless the line has a width."""
        if width:
            outline = _numbers([left, top, right - left, bottom - top])
            self._operators.append(f"{outline} re {width:.3f} w [] 0 d S")
        else:
            # With a fifth point pdfium takes it for no rectangle, whose edges it would move to whole pixels.
            self.fill([(left, top), ((left + right) / 2, top), (right, top), (right, bottom), (left, bottom)])

    def dot(self, x: float, y: float, radius: float) -> None:
        self.line([(x, y), (x + 0.01, y)], 2 * radius)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        font: Font,
        size: float,
        align: float = LEFT,
        *,
        spacing: float = 0.0,
        word_spacing: float = 0.0,
        angle: float = 0.0,
    ) -> None:
        """ASCII on the baseline `y`. `size` is the em; the spacings are added to each letter and space."""
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        back = align * (text_width(words, font, size) + spacing * (len(words) - 1))
        place = _numbers([cos, -sin, -sin, -cos, x - back * cos, y + back * sin])
        self._operators.append(
            f"BT /{font} {size:.3f} Tf {spacing:.3f} Tc {word_spacing:.3f} Tw {place} Tm"
            f" <{words.encode('ascii').hex()}> Tj ET"
        )

    def render(self, dpi: int) -> NDArray[np.uint8]:
        """RGB, on pure white."""
        document, file = pikepdf.new(), io.BytesIO()
        page = document.add_blank_page(page_size=(self.width * _POINTS_PER_MM, self.height * _POINTS_PER_MM))
        name = pikepdf.Name
        fonts = {
            f"/{font}": pikepdf.Dictionary(
                Type=name.Font, Subtype=name.Type1, BaseFont=name(f"/{font}"), Encoding=name.WinAnsiEncoding
            )
            for font in get_args(Font)
        }
        page.obj.Resources = pikepdf.Dictionary(Font=pikepdf.Dictionary(fonts))
        page.obj.Contents = document.make_stream("\n".join(self._operators).encode())
        document.save(file, compress_streams=False)
        with PDFIUM_LOCK, closing(pdfium.PdfDocument(file.getvalue())) as drawing:
            return render(drawing[0], (dpi, dpi), grey=False)


def text_width(words: str, font: Font, size: float) -> float:
    advances = _advances(font)
    return size * sum(advances[letter] for letter in words)


@cache
def _advances(font: Font) -> dict[str, float]:
    advances, advance = {}, ctypes.c_float()
    with PDFIUM_LOCK, closing(pdfium.PdfDocument.new()) as document:
        handle = raw.FPDFText_LoadStandardFont(document, font.encode())
        for code in range(32, 127):
            raw.FPDFFont_GetGlyphWidth(handle, code, 1.0, advance)
            advances[chr(code)] = advance.value
        raw.FPDFFont_Close(handle)
    return advances


def ellipse(x: float, y: float, across: float, down: float, tilt: float = 0.0) -> NDArray[np.float64]:
    """The outline, from its centre and its two radii."""
    turn = np.linspace(0, 2 * np.pi, 21)
    points = (across * np.cos(turn) + 1j * down * np.sin(turn)) * np.exp(-1j * math.radians(tilt))
    return np.column_stack([x + points.real, y + points.imag])


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.4f}" for value in values)


def _polyline(points: ArrayLike) -> str:
    values = np.ravel(points).tolist()
    return ("%.2f %.2f m" + " %.2f %.2f l" * (len(values) // 2 - 1)) % tuple(values)


def _spline(points: ArrayLike) -> str:
    """Catmull-Rom, as Bézier segments.

    A segment that doubles back is given as short lines, since pdfium would cut off its tip at some
    resolutions and not at others.
    """
    knots = np.asarray(points, float)
    padded = np.vstack([knots[:1], knots, knots[-1:]])
    tangents = (padded[2:] - padded[:-2]) / 6
    segments = np.stack([knots[:-1], knots[:-1] + tangents[:-1], knots[1:] - tangents[1:], knots[1:]], axis=1)
    legs = np.diff(segments, axis=1)
    doubles_back = (legs @ legs.transpose(0, 2, 1)).min(axis=(1, 2)) < 0
    template, values = "%.2f %.2f m", knots[0].tolist()
    for segment, as_lines in zip(segments, doubles_back.tolist(), strict=True):
        template += " %.2f %.2f l" * len(_ALONG) if as_lines else " %.2f %.2f %.2f %.2f %.2f %.2f c"
        values += (_ALONG @ segment if as_lines else segment[1:]).ravel().tolist()
    return template % tuple(values)
