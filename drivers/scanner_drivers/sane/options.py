"""What the configuration can say about a SANE device."""

import math
from dataclasses import dataclass, field
from typing import Literal

from scanner_drivers.scanner import Source

Value = bool | int | float | str
Quirk = Literal[
    "feeds_ahead",  # it takes the whole stack through, however slowly the frames are read
    "hides_faults",  # a jam or double feed between two sheets may end the job as an empty feeder does
    "double_feed_is_vague",  # a double feed is an I/O error, and no sensor tells
    "ends_frame_with_sheet",  # it announces the window's length, and stops where the sheet ends
    "may_send_jpeg",  # the back end may fetch JPEG from the device, and decode it unseen
]


@dataclass(frozen=True)
class SaneOptions:
    options: dict[str, Value] = field(default_factory=dict)
    """Values for any SANE option, by the name that `scanimage -A` shows. They win over the protocol."""
    sources: dict[Source, str] = field(default_factory=dict)
    """The device's exact name for a source, where the driver does not recognise it or picks another."""
    paper_width: float | None = None
    paper_height: float | None = None
    """The largest sheet in the feeder, in millimetres. Unset, it is the largest that the device takes."""
    allow_short: bool = False
    """Take a frame with fewer lines than announced as a page, with a warning, instead of as a fault."""
    call_timeout: float = 60.0
    """Seconds to list the devices, to open one, or to read or write an option."""
    scan_timeout: float = 120.0
    """Seconds that a scan may go without delivering a line. Lamps warm up within it."""
    release_timeout: float = 5.0
    """Seconds that the back end gets to stop and close the device before its process is killed."""
    quirks: dict[Quirk, bool] = field(default_factory=dict)
    """Behaviour that the device has, or lacks, although the table in `quirks.py` says otherwise."""

    def __post_init__(self) -> None:
        for name in ("paper_width", "paper_height", "call_timeout", "scan_timeout", "release_timeout"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be a number above zero, not {value}")
