"""Protocols: finding and comparing them, and turning one into a scanner's settings."""

from typing import NamedTuple

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Setup
from scanner_agent.domain.types import Protocol
from scanner_drivers.scanner import MODES, Area, Device, Offer, ScanSettings

_DPI_TOLERANCE = 0.98
_MODE_WORDS = {"lineart": "line art", "gray": "grey", "color": "colour"}


class Richness(NamedTuple):
    dpi: float
    mode: int
    depth: int

    def meets(self, other: "Richness") -> bool:
        return (
            self.dpi >= other.dpi * _DPI_TOLERANCE and self.mode >= other.mode and self.depth >= other.depth
        )


def richness(scan: Protocol | Capture | ScanSettings) -> Richness:
    """A scan's resolution, mode and depth, for comparing.

    An unknown resolution is not held against a capture.
    """
    depth = 1 if scan.mode == "lineart" else scan.depth
    return Richness(scan.dpi or float("inf"), MODES.index(scan.mode), depth)


def describe(scan: Protocol | Capture | ScanSettings) -> str:
    depth = f"{scan.depth}-bit " if scan.depth > 8 else ""
    return f"{f'{scan.dpi} dpi ' if scan.dpi else ''}{depth}{_MODE_WORDS[scan.mode]}"


def falls_short(master: Capture, protocol: Protocol) -> bool:
    """Whether a master is poorer than a protocol asks.

    False if that much was already asked of the scanner, since asking again would change nothing.
    """
    wanted = richness(protocol)
    return not (richness(master).meets(wanted) or richness(master.asked or master).meets(wanted))


def can_do_better(offer: Offer, master: Capture, protocol: Protocol) -> bool:
    """Whether a scanner could improve on a master's resolution, mode or depth under a protocol."""
    best, have = richness(offer.nearest(settings(protocol))), richness(master)
    choices = (offer.resolutions, offer.modes, offer.depths or offer.modes)
    return any(choice and new > old for choice, new, old in zip(choices, best, have, strict=True))


def shortfalls(device: Device, name: str, protocol: Protocol) -> list[str]:
    """A sentence for each source of the device that cannot meet a protocol."""
    best = {source: offer.nearest(settings(protocol)) for source, offer in device.sources.items()}
    return [
        f"Protocol {name} asks for {describe(protocol)}, but the {source} gives {describe(got)} at best."
        for source, got in best.items()
        if not richness(got).meets(richness(protocol))
    ]


def settings(protocol: Protocol) -> ScanSettings:
    area = None if isinstance(protocol.area, str) else Area(*protocol.area)
    return ScanSettings(protocol.dpi, protocol.mode, richness(protocol).depth, area)


def lookup(setup: Setup, name: str) -> str | None:
    """A protocol's name as it is stored."""
    return next((known for known in setup.protocols if names.key(known) == names.key(name)), None)


def find(setup: Setup, name: str) -> str:
    if known := lookup(setup, name):
        return known
    raise AgentError("not-found", f"There is no protocol {name!r}. Valid: {', '.join(setup.protocols)}.")
