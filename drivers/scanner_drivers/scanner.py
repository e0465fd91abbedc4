"""The Scanner interface, and the words that every driver speaks."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

Mode = Literal["lineart", "gray", "color"]
Source = Literal["flatbed", "feeder", "duplex"]
Side = Literal["front", "back"]
FaultKind = Literal[
    "missing",  # not found, or unplugged
    "denied",
    "busy",
    "unsupported",  # a source, option or frame shape that cannot be had exactly
    "jam",
    "double-feed",
    "cover-open",
    "short",  # fewer lines came than were announced
    "hang",
    "crash",
    "io",
    "cancelled",
    "unconfirmed",  # no more frames come, but the device has not said that its feeder is empty
]

MODES: tuple[Mode, ...] = ("lineart", "gray", "color")
"""From the poorest to the richest."""


@dataclass(frozen=True)
class Area:
    """A window on the glass, in millimetres from its top left corner."""

    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class ScanSettings:
    dpi: int
    mode: Mode
    depth: int
    area: Area | None = None
    """None asks for the whole glass, or the whole sheet from a feeder."""


@dataclass(frozen=True)
class Offer:
    """What one source of a device can do. An empty tuple means that it gives no choice."""

    resolutions: tuple[int, ...] = ()
    """Its resolutions, ascending. A range is spelt out."""
    modes: tuple[Mode, ...] = ()
    depths: tuple[int, ...] = ()
    area: Area | None = None

    def nearest(self, wanted: ScanSettings) -> ScanSettings:
        """The least settings on offer that meet `wanted`, or else the best there are."""
        modes = [MODES.index(mode) for mode in self.modes]
        mode = MODES[_round_up(MODES.index(wanted.mode), modes)]
        depths = [depth for depth in self.depths if depth > 1]
        depth = 1 if mode == "lineart" else _round_up(max(wanted.depth, 8), depths)
        return replace(wanted, dpi=_round_up(wanted.dpi, list(self.resolutions)), mode=mode, depth=depth)


def _round_up(wanted: int, offered: list[int]) -> int:
    return min((value for value in offered if value >= wanted), default=max(offered, default=wanted))


@dataclass(frozen=True)
class Device:
    name: str
    """Its name, as `serve --device` takes it."""
    vendor: str
    model: str
    sources: dict[Source, Offer]
    feeds_ahead: bool = False
    """It takes the whole stack through by itself, so a run that is ended early loses sheets."""
    has_button: bool = False
    senses_paper: bool = False
    may_send_jpeg: bool = False
    """Its back end may fetch JPEG and decode it unseen."""
    detects_double_feeds: bool = True
    """Whether the driver can switch on double-feed detection.

    If not, that rests on the device's own setting.
    """
    confirms_empty: bool = True
    """Whether it can say that its feeder is empty. If not, nothing tells that from a job that broke off."""


@dataclass(frozen=True)
class Panel:
    """What a device's button and sensors say. One that it lacks is False."""

    pressed: bool
    paper: bool
    cover_open: bool


@dataclass(frozen=True)
class Run:
    """One image from the glass, or every sheet in the feeder."""

    settings: ScanSettings
    source: Source
    again: tuple[str, ...] = ()
    """Origins of the sheets that the operator left on the glass or loaded again. For the simulator."""
    turned_over: bool = False
    """The operator turned the stack of `again` over, so its backs come, last first. For the simulator too."""


@dataclass(frozen=True)
class Frame:
    """One side of a sheet as the device gave it."""

    pixels: NDArray[Any]
    """Rows by columns (by RGB), uint8 or uint16; line art is bool, with True for white."""
    settings: ScanSettings
    """The settings that were obtained, which may differ from those asked for."""
    side: Side = "front"
    origin: str | None = None
    """Which sheet this is, where the driver can know. Both sides of a sheet share it."""
    name: str | None = None
    """The file that the pixels came from, if any, and which of its pages (from 1)."""
    page: int = 1
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    """Limits of the device that belong in the capture's record, but call for no act."""
    too_long: bool = False
    """The sheet runs to the end of the feeder's window."""


class Fault(Exception):
    """A scanner failed. The message is a sentence for the operator."""

    def __init__(self, kind: FaultKind, message: str, partial: Frame | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.partial = partial
        """The lines that came before the fault. They are never a page."""


class Scanner(Protocol):
    """A scanner's driver.

    One thread makes all calls but `cancel`, and each ends in bounded time or raises a Fault.
    """

    def describe(self) -> Device: ...

    def scan(self, run: Run, progress: Callable[[float], None]) -> Generator[Frame, None, None]:
        """Yield whole frames until the feeder is empty; a flatbed yields one.

        Unless the device `feeds_ahead`, paper is pulled only when the next frame is asked for.
        Closing the generator ends the run.
        `progress` hears the share of the current frame that has come. The device is released afterwards.
        """

    def cancel(self) -> None:
        """Make the run in progress raise a `cancelled` Fault. Any thread may call it; it does not block."""

    def close(self) -> None: ...
