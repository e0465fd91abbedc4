"""What an example keeps of a page: the sheet reduced, and a few crops at the scale of 300 dpi."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import msgspec
import numpy as np
from PIL import Image

from scanner_agent.imaging import focus, framing
from scanner_agent.imaging import sheet as sheets
from scanner_agent.imaging.geometry import Pixels, Points, Pyramid, Rectangle, quantile, to_gray, to_rgb
from scanner_drivers.files import PageImage

VERSION = 2
LONG_SIDE = 1024
CROP_DPI = 300

_FORMAT = 1
_CROPS, _CROP_SIDE = 16, 80
"""Together they hold enough steep edges to measure blur, in a tenth of the sheet's pixels."""
_TILE_SIDE = 48
"""Of the crops in which the parts of a page are compared for focus."""
_UNTAGGED_INCHES = 8
"""An image with no dpi may show a small book, finely scanned. Its blur is judged as if it were this long."""
_SANE_DPI = 30, 10_000
_SPARSE_LINES, _SPARSE_SPECKS = 0.005, 0.04
"""The share of a sheet that dark strokes may cover if it is to be blank: where they form lines, and where
they are strewn about as heavy dust is."""


@dataclass(frozen=True, eq=False)
class ReducedPage:
    sheet: Pixels
    """The sheet's inked area in RGB, straightened, LONG_SIDE pixels on its long side, with no bed."""
    crops: Pixels
    """A stack of grey crops where the edges are: reduced to 300 dpi from more, never enlarged or turned.
    If part of the page is out of focus, they all come from that part."""
    is_sparse: bool
    """It has so little dark ink that it may be blank."""
    dpi: float | None
    """None if unknown or absurd."""
    bilevel: bool
    box: tuple[float, float, float, float]
    """The sheet's left, top, right and bottom as shares of the image; all of it unless a bed shows."""
    skew: float
    """How far the sheet is turned anticlockwise, in degrees: Pillow's `rotate(-skew)` straightens it."""
    touches_edge: bool
    """The sheet lies on a visible bed and runs into an edge of the scan, so it may be cut."""
    soft_part: tuple[float, float, float, float] | None = None
    """The box of the part that is softer than the rest, as shares of the image. It is not stored."""

    @cached_property
    def gray(self) -> Pixels:
        return to_gray(self.sheet)

    def to_bytes(self) -> bytes:
        is_gray = np.array_equal(self.sheet, to_rgb(self.gray))
        stored = _Stored(
            _FORMAT,
            _encode(self.gray if is_gray else self.sheet),
            [_encode(crop) for crop in self.crops],
            None,
            self.dpi,
            self.bilevel,
            self.box,
            self.skew,
            self.touches_edge,
            self.is_sparse,
        )
        return msgspec.msgpack.encode(stored)

    @classmethod
    def from_bytes(cls, data: bytes) -> "ReducedPage":
        """Raises ValueError if the bytes are damaged, or of a format that this release does not know."""
        try:
            number = msgspec.msgpack.decode(data, type=_Header).format
            if number != _FORMAT:
                raise ValueError(f"The digest has format {number}, and this release reads only {_FORMAT}.")
            stored = msgspec.msgpack.decode(data, type=_Stored)
            return cls(
                to_rgb(_decode(stored.sheet)),
                np.stack([_decode(crop) for crop in stored.crops]),
                stored.is_sparse or stored.bare is not None,
                stored.dpi,
                stored.bilevel,
                stored.box,
                stored.skew,
                stored.touches_edge,
            )
        except msgspec.DecodeError as error:
            raise ValueError(f"The digest is damaged: {error}") from error


class _Header(msgspec.Struct):
    format: int


class _Stored(_Header):
    """A digest in MessagePack, with its images as PNG (whose red and blue OpenCV swaps, both ways)."""

    sheet: bytes
    crops: list[bytes]
    bare: bytes | None
    """Older digests hold a picture of each sparse sheet here."""
    dpi: float | None
    bilevel: bool
    box: tuple[float, float, float, float]
    skew: float
    touches_edge: bool
    is_sparse: bool = False


def _encode(pixels: Pixels) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()


def _decode(data: bytes) -> Pixels:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if data else None
    if pixels is None:
        raise ValueError("The digest is damaged: one of its images cannot be read.")
    return np.asarray(pixels, np.uint8)


def make_digest(image: PageImage, pyramid: Pyramid, sheet: Rectangle) -> ReducedPage:
    dpi = float(image.dpi) if image.dpi and _SANE_DPI[0] <= image.dpi <= _SANE_DPI[1] else None
    ink = framing.survey(pyramid, sheet)

    reduction = max((dpi or sheet.long_side / _UNTAGGED_INCHES) / CROP_DPI, 1.0)
    soft = focus.find_soft_part(image.pixels, sheet, ink.picture, round(_TILE_SIDE * reduction))
    native = soft.crops if soft else _native_crops(image.pixels, ink, sheet, round(_CROP_SIDE * reduction))
    return ReducedPage(
        sheet=_without_bed(pyramid, framing.frame(ink, sheet), sheet),
        crops=np.stack([_reduce(crop, reduction) for crop in native]),
        is_sparse=ink.cover < (_SPARSE_SPECKS if ink.angle is None else _SPARSE_LINES),
        dpi=dpi,
        bilevel=_is_bilevel(image.pixels, native),
        box=sheets.box(sheet, pyramid.bounds),
        skew=_skew(sheet, ink),
        touches_edge=sheets.touches_edge(sheet, pyramid),
        soft_part=sheets.box(soft.area, pyramid.bounds) if soft else None,
    )


def _skew(sheet: Rectangle, ink: framing.InkExtent) -> float:
    """The skew of the sheet's edges if they show one, else of its lines, which may be written uphill."""
    return round(sheet.angle if abs(sheet.angle) > 0.3 or ink.angle is None else ink.angle, 2) + 0.0


def _without_bed(pyramid: Pyramid, frame: Rectangle, sheet: Rectangle) -> Pixels:
    """The frame's pixels, in the paper's colour wherever it reaches past the sheet."""
    pixels = pyramid.cut(frame, LONG_SIDE, color=True)
    if frame == sheet or np.abs(sheet.shares(frame.corners()) - 0.5).max() <= 0.5:
        return pixels
    height, width = pixels.shape[:2]
    outline = np.rint(frame.shares(sheet.corners()) * (width, height)).astype(np.int32)
    everything = np.array([[-1, -1], [width, -1], [width, height], [-1, height]], np.int32)
    paper = [quantile(pixels[::8, ::8, channel], 0.85) for channel in range(3)]
    # Of two outlines, OpenCV fills what lies in just one.
    cv2.fillPoly(pixels, [everything, outline], paper)
    cv2.polylines(pixels, [outline], True, paper, 5)
    return pixels


def _native_crops(pixels: Pixels, ink: framing.InkExtent, sheet: Rectangle, side: int) -> list[Pixels]:
    height, width = pixels.shape[:2]
    centres = _strongest(ink, side) if len(ink.points) else np.array([[sheet.x, sheet.y]])
    starts = np.clip(centres - side / 2, 0, (max(width - side, 0), max(height - side, 0))).astype(int)
    return [to_gray(pixels[top : top + side, left : left + side]) for left, top in starts]


def _strongest(ink: framing.InkExtent, side: int) -> Points:
    """The middles of the ink in those squares of a grid that hold most of it."""
    squares = np.maximum(ink.points // side, 0).astype(np.intp)
    square = squares[:, 1] * (squares[:, 0].max() + 1) + squares[:, 0]
    totals = np.bincount(square, ink.strengths)
    best = np.argsort(-totals, kind="stable")[: min(_CROPS, int(np.count_nonzero(totals)))]
    moments = [np.bincount(square, ink.strengths * along)[best] for along in ink.points.T]
    return np.asarray(np.column_stack(moments) / totals[best, None], np.float64)


def _reduce(crop: Pixels, reduction: float) -> Pixels:
    """Shrink a crop with Lanczos' filter, which adds next to no blur of its own."""
    height, width = (max(round(side / reduction), 1) for side in crop.shape)
    if (height, width) == crop.shape:
        return crop
    return np.asarray(Image.fromarray(crop).resize((width, height), Image.Resampling.LANCZOS))


def _is_bilevel(pixels: Pixels, crops: list[Pixels]) -> bool:
    stride = max(max(pixels.shape[:2]) // 64, 1)
    levels = np.zeros(256, bool)
    for sample in (*crops, to_gray(pixels[::stride, ::stride])):
        levels[sample] = True
        if levels.sum() > 2:
            return False
    return True
