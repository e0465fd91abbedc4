"""Reading one frame exactly, or refusing it by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scanner import MODES, Fault, Frame, Mode, Settings, Side
from .link import Link
from .mapping import Setup
from .status import NO_DOCUMENTS, SaneError

MM_PER_INCH = 25.4
ASSUMED_DPI = 300
MAX_BYTES = 2**30
"""python-sane counts bytes in 32 bits, and doubles its buffer when a frame outgrows it."""


@dataclass(frozen=True)
class Shape:
    """A frame as the device announces it."""

    layout: str
    width: int
    lines: int
    """Negative when the length is not known in advance."""
    depth: int
    line_bytes: int

    @classmethod
    def announced(cls, link: Link) -> "Shape":
        layout, _, (width, lines), depth, line_bytes = link.call("parameters")
        return cls(layout, width, lines, depth, line_bytes)

    @property
    def channels(self) -> int:
        return 3 if self.layout == "color" else 1

    @property
    def mode(self) -> Mode:
        return "color" if self.layout == "color" else "lineart" if self.depth == 1 else "gray"

    def check_layout(self) -> None:
        """Refuse what python-sane would scramble. This much is known before any paper moves."""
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
        exact = (self.width * self.channels * self.depth + 7) // 8
        if self.width < 1 or self.line_bytes < exact:
            raise Fault(
                "io", f"The scanner announced {self.width} pixels in lines of {self.line_bytes} bytes."
            )
        if self.line_bytes > exact:
            raise _refusal("padded lines", "Another mode, resolution or width may avoid them.")
        self.check_size(self.lines)

    def check_size(self, lines: int) -> None:
        if lines * self.width * self.channels * max(self.depth // 8, 1) > MAX_BYTES:
            raise Fault("unsupported", "The image is larger than 1 GiB. Lower the resolution or the area.")


def _refusal(what: str, advice: str) -> Fault:
    return Fault("unsupported", f"The scanner sends {what}, which cannot be read exactly. {advice}")


def read_frame(
    link: Link,
    setup: Setup,
    wanted: Settings,
    side: Side,
    progress: Callable[[float], None],
    allow_short: bool,
) -> Frame:
    """Read the frame that has been started."""
    shape = Shape.announced(link)
    shape.check()
    dpi, warnings = _resolution(shape, setup)
    expected = shape.lines if shape.lines > 0 else _pixels(setup.area.height if setup.area else 297, dpi)

    def on_lines(lines: int) -> None:
        shape.check_size(lines)
        progress(min(lines / max(expected, 1), 0.99))

    try:
        lines, data = link.read(on_lines)
    except SaneError as error:
        if error.status == NO_DOCUMENTS:
            raise Fault("short", "The scanner ran out of paper partway through a page.") from error
        raise
    if not lines:
        raise Fault("short", "The scanner delivered an empty image.")

    obtained = Settings(dpi, shape.mode, shape.depth, setup.area)
    warnings += [*setup.warnings, *_shortfalls(obtained, wanted)]
    frame = Frame(_as_pixels(data, shape, lines), obtained, side, warnings=tuple(warnings))
    if shape.lines >= 0 and lines != shape.lines:
        message = f"The scanner delivered {lines} lines after announcing {shape.lines}."
        if lines < shape.lines and not allow_short:
            raise Fault("short", message, partial=frame)
        frame = replace(frame, warnings=(*frame.warnings, message))
    progress(1.0)
    return frame


def _as_pixels(data: NDArray[np.uint8], shape: Shape, lines: int) -> NDArray[Any]:
    if shape.depth == 1:
        data &= 1  # python-sane spreads bits to bytes, with 255 for white
    samples: NDArray[Any] = data.view({1: np.bool_, 8: np.uint8, 16: np.uint16}[shape.depth])
    return samples.reshape((lines, shape.width, 3) if shape.channels == 3 else (lines, shape.width))


def _pixels(millimetres: float, dpi: int) -> float:
    return millimetres / MM_PER_INCH * dpi


def _resolution(shape: Shape, setup: Setup) -> tuple[int, list[str]]:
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
            # Back ends round lines to whole bytes or words.
            if count > 0 and abs(count - due) > max(0.02 * due, 16):
                return dpi, [
                    f"The image is {count} pixels {way}, but {length:.0f} mm at {dpi} dpi make {due:.0f}. "
                    "Its resolution may be wrong."
                ]
    return dpi, []


def _shortfalls(obtained: Settings, wanted: Settings) -> list[str]:
    warnings = []
    if obtained.dpi < wanted.dpi:
        warnings.append(f"Scanned at {obtained.dpi} dpi, not the {wanted.dpi} wanted.")
    if MODES.index(obtained.mode) < MODES.index(wanted.mode):
        warnings.append(f"Scanned in {obtained.mode}, not the {wanted.mode} wanted.")
    if obtained.depth < wanted.depth and "lineart" not in (obtained.mode, wanted.mode):
        warnings.append(f"Scanned at {obtained.depth} bits, not the {wanted.depth} wanted.")
    return warnings
