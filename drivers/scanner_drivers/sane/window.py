"""The page size and the scan window."""

import math

from scanner_drivers.sane import quirks
from scanner_drivers.sane.controls import MILLIMETRES, Controls
from scanner_drivers.sane.options import SaneOptions
from scanner_drivers.scanner import Area, Source

OPTIONS = ("page-width", "page-height", "tl-x", "tl-y", "br-x", "br-y")
MM_PER_INCH = 25.4
A4 = Area(0, 0, 210, 297)
LETTER_WIDTH = 215.9
LEGAL_LENGTH = 355.6
LONGEST_SHEET = 1000.0
"""The longest window, at up to 600 dpi.

Some feeders offer several metres and fill them all, which no frame could hold.
"""
WIDE_FEEDER = 250.0
"""The least width of a wide feeder. A narrower one takes no sheet that is wider than Letter."""
TOLERANCE = 1.5
"""How many millimetres a window may fall short. Many devices stop just short of a standard size."""


def set_window(controls: Controls, source: Source, area: Area | None, dpi: int, options: SaneOptions) -> None:
    """Set the page size, and then the scan window that it limits.

    A feeder is opened for its largest sheet.
    """
    right = bottom = math.inf
    if source != "flatbed":
        width = options.paper_width or (math.inf if is_wide(controls) and not area else LETTER_WIDTH)
        longest = max(LEGAL_LENGTH, LONGEST_SHEET * min(1, 600 / dpi) ** 2)
        height = options.paper_height or (A4.height if area else longest)
        _set_length(controls, "page-width", max(width, area.left + area.width if area else 0))
        _set_length(controls, "page-height", max(height, area.top + area.height if area else 0))
        # Without a page width, nothing says where in the feeder a narrow sheet runs: keep the full width.
        if not controls.find("page-height"):
            bottom = height
    left = top = -math.inf
    if area and _in_millimetres(controls, "br-x", "br-y"):
        left, top, right, bottom = area.left, area.top, area.left + area.width, area.top + area.height
    for near, far, start, end in (("tl-x", "br-x", left, right), ("tl-y", "br-y", top, bottom)):
        # Open the window first, so that its corners never cross.
        _set_length(controls, near, -math.inf, upwards=False)
        _set_length(controls, far, end if _in_millimetres(controls, far) else math.inf)
        _set_length(controls, near, start, upwards=False)


def is_wide(controls: Controls) -> bool:
    """Whether the feeder centres its sheets in a page width that can be set beyond Letter's."""
    option = controls.find("page-width")
    return option is not None and WIDE_FEEDER <= option.fit(math.inf, upwards=True) < math.inf


def finds_length(controls: Controls) -> bool:
    return any(controls.get(name) for name in quirks.LENGTH_FINDERS)


def read_window(controls: Controls) -> Area | None:
    """The scan window.

    None if the device has none, or measures it in pixels of a size that it does not state.
    """
    # epjitsu has only a page size.
    for corner in (("br-x", "br-y"), ("page-width", "page-height")):
        if _in_millimetres(controls, *corner):
            left, top, right, bottom = (controls.get(name) or 0 for name in ("tl-x", "tl-y", *corner))
            return Area(*(round(float(length), 3) for length in (left, top, right - left, bottom - top)))
    return None


def shortfall(obtained: Area | None, source: Source, area: Area | None, options: SaneOptions) -> list[str]:
    """A warning if the window does not cover what was asked for."""
    if area is None and source != "flatbed":
        area = Area(0, 0, options.paper_width or A4.width, options.paper_height or A4.height)
    if obtained is None or area is None:
        return []
    missing = max(
        obtained.left - area.left,
        obtained.top - area.top,
        area.left + area.width - obtained.left - obtained.width,
        area.top + area.height - obtained.top - obtained.height,
    )
    if missing <= TOLERANCE:
        return []
    return [
        f"The window of {obtained.width:.0f} × {obtained.height:.0f} mm cuts {missing:.0f} mm "
        f"off the {area.width:.0f} × {area.height:.0f} mm wanted."
    ]


def _in_millimetres(controls: Controls, *names: str) -> bool:
    return all((option := controls.find(name)) and option.unit == MILLIMETRES for name in names)


def _set_length(controls: Controls, name: str, length: float, upwards: bool = True) -> None:
    if option := controls.find(name):
        fitted = option.fit(length, upwards)
        controls.set(name, fitted if math.isfinite(fitted) else controls.get(name))
