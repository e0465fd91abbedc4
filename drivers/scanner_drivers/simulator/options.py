"""The `[simulator]` table of the configuration. Sheets count from 1, through all runs."""

from dataclasses import dataclass
from typing import Literal

from scanner_drivers.scanner import FaultKind, Side
from scanner_drivers.simulator.drawing import KINDS, Kind

Edge = Literal["top", "right", "bottom", "left"]


@dataclass(frozen=True)
class Blur:
    sheet: int
    sigma: float = 3.0
    """In pixels at 300 dpi."""
    always: bool = False
    """Otherwise the sheet is sharp when it is scanned again."""

    def __post_init__(self) -> None:
        _check("sheet", self.sheet, 1)
        _check("sigma", self.sigma, 0.1, 100)


@dataclass(frozen=True)
class Flaw:
    """Something wrong with a scan that the scanner does not notice."""

    sheet: int
    kind: Literal["too-dark", "washed-out", "streak", "cut-off", "turned", "duplicate"]
    until: int | None = None
    """The last sheet that has it, if several do."""
    always: bool = False
    """Otherwise it is gone when the sheet is scanned again."""
    strength: float | None = None
    """The share of the light, the contrast or the sheet that is lost. By default the flaw is plain to see."""
    at: float = 0.4
    """Where a streak runs, as a share of the width from the left."""
    edge: Edge = "right"
    """Where a sheet is cut off."""
    degrees: Literal[90, 180, 270] = 180
    """How far a sheet is turned clockwise."""

    def __post_init__(self) -> None:
        _check("sheet", self.sheet, 1)
        _check("until", self.until or self.sheet, self.sheet)
        _check("strength", self.strength or 0, 0, 1)
        _check("at", self.at, 0, 1)


@dataclass(frozen=True)
class PlannedFault:
    """It happens once. The next run starts at the same sheet, as if that had been loaded again."""

    sheet: int
    kind: Literal[FaultKind, "repeat"] = "jam"
    """`repeat` is a feeder that gives its last image for ever instead of this one."""
    side: Side = "front"

    def __post_init__(self) -> None:
        _check("sheet", self.sheet, 1)


@dataclass(frozen=True)
class Book:
    """The drawn pages are those of a book on a cradle, numbered from 1."""

    skipped_leaf: int | None = None
    """The first page of a leaf that is turned with the one before. It comes after the next leaf."""

    def __post_init__(self) -> None:
        if self.skipped_leaf is not None and (self.skipped_leaf < 1 or self.skipped_leaf % 2 == 0):
            raise ValueError(f"`skipped_leaf` must be an odd page number, not {self.skipped_leaf}")

    def page(self, sheet: int) -> int:
        """The number of the page that is captured in this turn."""
        since = sheet - self.skipped_leaf if self.skipped_leaf else -1
        return sheet + (2 if since in (0, 1) else -2 if since in (2, 3) else 0)


@dataclass(frozen=True)
class SimulatorOptions:
    seed: int = 0
    pages_per_minute: float = 0
    """Images, so a duplex sheet counts twice. 0 is as fast as they can be made."""
    stack: int = 10
    """How many drawn sheets the feeder holds."""
    kinds: tuple[Literal[Kind, "separator"], ...] = KINDS
    """What is drawn, in this order, over and over."""
    resolutions: tuple[int, ...] = (75, 100, 150, 200, 300, 400, 600, 1200)
    blur: tuple[Blur, ...] = ()
    faults: tuple[PlannedFault, ...] = ()
    hang_seconds: float = 3.0
    """How long a `hang` lasts unless it is cancelled."""
    flaws: tuple[Flaw, ...] = ()
    book: Book | None = None

    def __post_init__(self) -> None:
        _check("pages_per_minute", self.pages_per_minute, 0)
        _check("stack", self.stack, 1)
        _check("hang_seconds", self.hang_seconds, 0, 3600)
        if not self.kinds or not self.resolutions:
            raise ValueError("`kinds` and `resolutions` must not be empty")
        for dpi in self.resolutions:
            _check("resolutions", dpi, 50, 1200)


def _check(key: str, value: float, least: float, most: float | None = None) -> None:
    if not value >= least or (most is not None and value > most):
        allowed = f"at least {least}" if most is None else f"from {least} to {most}"
        raise ValueError(f"`{key}` must be {allowed}, not {value}")
