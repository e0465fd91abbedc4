"""Reads one image from an open device. A format that cannot be read exactly is refused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scanner_drivers.sane.mapping import DeviceSetup
from scanner_drivers.sane.process import END_OF_FRAME, NO_DOCUMENTS, SaneError, SaneProcess
from scanner_drivers.sane.window import MM_PER_INCH
from scanner_drivers.scanner import MODES, Fault, Frame, Mode, ScanSettings, Side

ASSUMED_DPI = 300
MAX_BYTES = 2**30
"""The largest frame. Each is held in memory twice over, and one of unknown length might never end."""
SHEET_SIDES = (148.0, 210.0, 215.9, 279.4, 297.0, 355.6, 420.0)
"""The sides of A5, A4, Letter, Legal and A3, in millimetres."""


@dataclass(frozen=True)
class Shape:
    """A frame as the device announces it."""

    layout: str
    width: int
    lines: int
    """Its height. Negative when that is not known in advance."""
    depth: int
    line_bytes: int

    @classmethod
    def announced(cls, link: SaneProcess) -> "Shape":
        layout, _, (width, lines), depth, line_bytes = link.call("parameters")
        return cls(layout, width, lines, depth, line_bytes)

    @property
    def channels(self) -> int:
        return 3 if self.layout == "color" else 1

    @property
    def mode(self) -> Mode:
        return "color" if self.layout == "color" else "lineart" if self.depth == 1 else "gray"

    @property
    def pixel_bytes(self) -> int:
        """The bytes of a line that hold pixels. Any others are padding."""
        return (self.width * self.channels * self.depth + 7) // 8

    def check_layout(self) -> None:
        """Refuse the unreadable formats that show before any paper moves."""
        if self.layout in ("red", "green", "blue"):
            raise _refusal("three-pass colour", "Scan in grey.")
        if self.layout == "color" and self.depth == 1:
            raise _refusal("1-bit colour", "Scan at 8 bits.")

    def check(self) -> None:
        self.check_layout()
        if self.layout not in ("gray", "color"):
            raise _refusal("compressed or unknown frames", "Switch its compression off.")
        if self.depth not in (1, 8, 16):
            raise _refusal(f"{self.depth}-bit samples", "Scan at 8 bits.")
        if self.width < 1 or self.line_bytes < self.pixel_bytes:
            raise Fault(
                "io", f"The scanner announced {self.width} pixels in lines of {self.line_bytes} bytes."
            )
        self.check_size(self.lines)

    def check_size(self, lines: int) -> None:
        if lines * self.width * self.channels * max(self.depth // 8, 1) > MAX_BYTES:
            raise Fault("unsupported", "The image is larger than 1 GiB. Lower the resolution or the area.")


def _refusal(what: str, advice: str) -> Fault:
    return Fault("unsupported", f"The scanner sends {what}, which cannot be read exactly. {advice}")


def read_frame(
    link: SaneProcess,
    setup: DeviceSetup,
    wanted: ScanSettings,
    side: Side,
    progress: Callable[[float], None],
    allow_short: bool,
    ends_with_sheet: bool,
) -> Frame:
    """Read the frame that has been started. An empty feeder's error is raised as it is."""
    shape = Shape.announced(link)
    shape.check()
    dpi, warnings = _resolution(shape, setup)
    expected = shape.lines if shape.lines > 0 else _pixels(setup.area.height if setup.area else 297, dpi)

    def on_bytes(count: int) -> None:
        shape.check_size(count // shape.line_bytes)
        progress(min(count / shape.line_bytes / max(expected, 1), 0.99))

    status, data = link.read(on_bytes)
    if status == NO_DOCUMENTS and data.size:
        raise Fault("short", "The scanner ran out of paper partway through a page.")
    if status != END_OF_FRAME:
        raise SaneError(status)
    if not (lines := data.size // shape.line_bytes):
        raise Fault("short", "The scanner delivered an empty image.")

    pixels, mode = _as_pixels(data, shape, lines), shape.mode
    # escl sends grey as three equal channels.
    if mode == "color" and setup.gray and (pixels == pixels[..., :1]).all():
        pixels, mode = pixels[..., 0].copy(), "gray"
    obtained = ScanSettings(dpi, mode, shape.depth, setup.area)
    warnings += [*setup.warnings, *_shortfalls(obtained, wanted)]
    frame = Frame(pixels, obtained, side, warnings=tuple(warnings))
    if shape.lines >= 0 and lines != shape.lines and not (ends_with_sheet and _is_sheet_side(lines, dpi)):
        message = f"The scanner delivered {lines} lines after announcing {shape.lines}."
        if lines < shape.lines and not (allow_short or ends_with_sheet):
            raise Fault("short", message, partial=frame)
        frame = replace(frame, warnings=(*frame.warnings, message))
    progress(1.0)
    return frame


def _as_pixels(data: NDArray[np.uint8], shape: Shape, lines: int) -> NDArray[Any]:
    rows = data[: lines * shape.line_bytes].reshape(lines, -1)[:, : shape.pixel_bytes]
    if shape.depth == 1:
        return np.unpackbits(~rows, axis=1, count=shape.width).view(np.bool_)  # in SANE, a set bit is black
    samples = np.ascontiguousarray(rows).view(np.uint8 if shape.depth == 8 else np.uint16)
    return samples.reshape((lines, shape.width, 3) if shape.channels == 3 else (lines, shape.width))


def _about(count: int, due: float) -> bool:
    """Whether a count of pixels is near enough. Back ends round lines, and feeders stretch a little."""
    return abs(count - due) <= max(0.02 * due, 16)


def _is_sheet_side(count: int, dpi: int) -> bool:
    return any(_about(count, _pixels(side, dpi)) for side in SHEET_SIDES)


def _pixels(millimetres: float, dpi: int) -> float:
    return millimetres / MM_PER_INCH * dpi


def _resolution(shape: Shape, setup: DeviceSetup) -> tuple[int, list[str]]:
    """The frame's resolution, with a warning if the device does not state one or contradicts itself."""
    area, dpi = setup.area, setup.dpi
    if dpi is None:
        if area and area.width > 0:
            dpi = max(round(shape.width / area.width * MM_PER_INCH), 1)
            return dpi, [f"The scanner states no resolution; its window suggests {dpi} dpi."]
        return ASSUMED_DPI, [f"The scanner states no resolution; {ASSUMED_DPI} dpi is assumed."]
    if area:
        for count, length, way in ((shape.width, area.width, "wide"), (shape.lines, area.height, "high")):
            due = _pixels(length, dpi)
            may_be_smaller = setup.fed and (way == "high" or setup.finds_length or _is_sheet_side(count, dpi))
            if count > 0 and not _about(count, due) and not (may_be_smaller and count < due):
                return dpi, [
                    f"The image is {count} pixels {way}, but {length:.0f} mm at {dpi} dpi make {due:.0f}. "
                    "Its resolution may be wrong."
                ]
    return dpi, []


def _shortfalls(obtained: ScanSettings, wanted: ScanSettings) -> list[str]:
    warnings = []
    if obtained.dpi < wanted.dpi:
        warnings.append(f"Scanned at {obtained.dpi} dpi, not the {wanted.dpi} wanted.")
    if MODES.index(obtained.mode) < MODES.index(wanted.mode):
        warnings.append(f"Scanned in {obtained.mode}, not the {wanted.mode} wanted.")
    if obtained.depth < wanted.depth and "lineart" not in (obtained.mode, wanted.mode):
        warnings.append(f"Scanned at {obtained.depth} bits, not the {wanted.depth} wanted.")
    return warnings
