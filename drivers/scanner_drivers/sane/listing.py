"""The devices that SANE lists, each scanner once."""

import re
from dataclasses import dataclass

from scanner_drivers.sane.process import SaneProcess
from scanner_drivers.sane.quirks import PREFERENCE, split_name

_PLACES = re.compile(r"libusb:\d+:\d+|(?<![\d.])(?!127\.)\d+\.\d+\.\d+\.\d+")
"""USB and IPv4 addresses. Loopback tells nothing, since ipp-usb serves all its scanners there."""


@dataclass(frozen=True)
class Listing:
    """A device as SANE lists it."""

    name: str
    vendor: str = ""
    model: str = ""
    kind: str = ""

    @property
    def sheetfed(self) -> bool:
        return "sheetfed" in self.kind.lower().replace("-", "")


def listings(link: SaneProcess) -> list[Listing]:
    return [Listing(*(text or "" for text in fields)) for fields in link.call("devices")]


def each_once(listed: list[Listing]) -> list[Listing]:
    """Where several back ends offer one scanner, only the best one's listing."""
    kept: list[Listing] = []
    for device in sorted(listed, key=lambda device: PREFERENCE.get(split_name(device.name).back_end, 0)):
        if not any(_same_scanner(device, better) for better in kept):
            kept.append(device)
    return [device for device in listed if device in kept]


def _same_scanner(one: Listing, other: Listing) -> bool:
    names = split_name(one.name), split_name(other.name)
    if names[0].server != names[1].server:
        return False
    # airscan gives the address in place of the kind of device.
    here, there = (
        set(_PLACES.findall(f"{name.device} {device.kind}"))
        for name, device in zip(names, (one, other), strict=True)
    )
    alike = _named_in(one, other) or _named_in(other, one)
    if names[0].back_end == names[1].back_end:  # by two protocols, as one host may share several scanners
        return alike and bool(here & there)
    if here and there:
        return bool(here & there)
    on_usb = any("usb" in name.device.lower() for name in names)
    on_network = any("." in place for place in here | there)
    return alike and not (on_usb and on_network)


def _named_in(one: Listing, other: Listing) -> bool:
    """Back ends add the maker, a serial number or a protocol to the model's name."""
    words, known = (
        set(re.findall(r"[^\W_]+", text.lower())) - {"ssl"}
        for text in (one.model, f"{other.vendor} {other.model}")
    )
    return bool(words) and words <= known
