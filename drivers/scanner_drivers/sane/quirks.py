"""Tables of the back ends' quirks and option names. Supporting another device should only add data here."""

import re
from typing import NamedTuple

from scanner_drivers.sane.options import Quirk, SaneOptions, Value
from scanner_drivers.scanner import Mode, Source

_QUIRKS: dict[str, set[Quirk]] = {
    "airscan": {"feeds_ahead", "hides_faults", "double_feed_is_vague", "may_send_jpeg"},
    "escl": {"feeds_ahead", "hides_faults", "double_feed_is_vague", "may_send_jpeg"},
    "epsonds": {"feeds_ahead", "double_feed_is_vague", "may_send_jpeg"},  # JPEG on models with no raw mode
    "pixma": {"may_send_jpeg"},  # on some models, or only from their feeder
    "hpaio": {"ends_frame_with_sheet"},  # on models that speak LEDM
}

PREFERENCE = {"airscan": -2, "epsonds": -1, "epson": 1, "escl": 2}
"""Of back ends that offer the same scanner, the lowest wins. Others count as 0.

airscan reports jams and gives grey, which escl does not. epsonds and epson2 each replace the one after them.
"""

# In both tables the first pattern that matches decides, and None means "never choose this".
_SOURCES: tuple[tuple[str, Source | None], ...] = (
    (r"transparen|negative|film|slide|card", None),
    (r"duplex", "duplex"),
    (r"\bback\b", None),  # fujitsu's "ADF Back" would pass backs off as fronts
    (r"\badf\b|feeder", "feeder"),
    (r"flatbed|normal|document table|platen", "flatbed"),
)
_MODES: tuple[tuple[str, Mode | None], ...] = (
    (r"halftone|dither|diffusion|negative|infrared|colou?r line", None),  # brother4: "Gray[Error Diffusion]"
    (r"line ?art|binary|black (&|and) white|monochrome", "lineart"),
    (r"gr[ae]y", "gray"),
    (r"colou?r", "color"),
)

DUPLEX_SWITCHES: dict[str, tuple[Value, Value]] = {
    "adf-mode": ("Simplex", "Duplex"),  # epson2
    "adf_mode": ("Simplex", "Duplex"),  # epson
    "duplex": (False, True),  # older hpaio
}
"""Options that choose the sides apart from the source, with their values for one side and for both."""

RESOLUTIONS = ("resolution", "x-resolution", "y-resolution")

FAITHFUL: dict[str, Value] = {
    "swskip": 0,  # fujitsu and canon_dr can drop blank pages, which would unpair the sides
    "compression": "None",  # JPEG loses detail, and some back ends hand it over undecoded
    "preview": False,
    "lowmemory": False,  # fujitsu then interleaves the data of the two sides
}
"""Options that are set for every scan, so that every side comes, at full quality."""

UNPAIRING = ("swskip", "lowmemory")
"""Options with which a duplex run's frames are not front and back in turn."""

LENGTH_FINDERS = ("ald", "adf-crp")  # fujitsu, epsonds
"""Switches that make a feeder's frame end where its sheet does."""

DOUBLE_FEED_ACTION: dict[str, Value] = {"df-action": "Stop"}
"""The option that stops at a double feed.

It is set first: fujitsu keeps its detectors inactive until then.
"""

DOUBLE_FEED_DETECTORS = ("df-thickness", "double-feed", "df-length")
"""The switches for double-feed detection, of which the first that the device has is used.

Length is last, as it also stops at mixed paper sizes.
"""

DOUBLE_FEED_SENSORS = ("double-feed",)  # a sensor where it is read-only, as in fujitsu
COVER_SENSORS = ("cover-open",)
PAPER_SENSORS = ("page-loaded", "adf-loaded")
SCAN_BUTTONS = ("scan", "start", "button-1")  # fujitsu, epjitsu and genesys; canon_dr; pixma

REPLUGGED = re.compile(r"libusb:\d+:\d+|bus\d+;dev\d+|(?<=airscan:[ew])[0-9a-f]+")
"""The part of a device's name that changes when it is plugged in again."""


class Name(NamedTuple):
    server: str
    """The prefix that names a saned server, or nothing."""
    back_end: str
    device: str


def split_name(name: str) -> Name:
    parts = re.fullmatch(r"(net:(?:\[.*?\]|[^:]*):)?([^:]*):?(.*)", name, re.DOTALL)
    assert parts
    return Name(*parts.groups(""))


def of(name: str, options: SaneOptions) -> set[Quirk]:
    """The quirks of the device that has this name."""
    known = dict.fromkeys(_QUIRKS.get(split_name(name).back_end, ()), True)
    if options.options.get("buffermode") in (True, "On"):  # canon_dr, fujitsu
        known["feeds_ahead"] = True
    return {quirk for quirk, present in (known | options.quirks).items() if present}


def source_of(name: str) -> Source | None:
    return next((source for pattern, source in _SOURCES if re.search(pattern, name.lower())), None)


def mode_of(name: str) -> Mode | None:
    return next((mode for pattern, mode in _MODES if re.search(pattern, name.lower())), None)


def bits_in(mode_name: str) -> int:
    """The depth that a mode's name states, as avision's "12bit Gray" does, or else 8."""
    stated = re.search(r"(\d+)[ -]?bit", mode_name.lower())
    return int(stated[1]) if stated else 8


def frame_depth(bits: int) -> int | None:
    """The depth of the frames that a setting gives. 24 and 48 count all three channels; 12 comes in 16."""
    if bits in (1, 8, 24):
        return min(bits, 8)
    return 16 if bits > 8 else None
