"""The devices that SANE lists, each scanner once, and which of them a name means."""

import re
from dataclasses import dataclass

from scanner_drivers.sane.process import SaneProcess
from scanner_drivers.sane.quirks import PREFERENCE, REPLUGGED, split_name
from scanner_drivers.scanner import Fault

_PLACES = re.compile(r"libusb:\d+:\d+|(?<![\d.])(?!127\.)\d+\.\d+\.\d+\.\d+")
"""Matches USB and IPv4 addresses, except loopback: ipp-usb serves all its scanners there."""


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
    """List each scanner once. Where several back ends offer it, the best one's listing is kept."""
    kept: list[Listing] = []
    for device in sorted(listed, key=lambda device: PREFERENCE.get(split_name(device.name).back_end, 0)):
        if not any(_same_scanner(device, better) for better in kept):
            kept.append(device)
    return [device for device in listed if device in kept]


def _same_scanner(one: Listing, other: Listing) -> bool:
    """Whether two listings are of one physical scanner, by their addresses and model names."""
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
    """Whether the other's name has all the words of this model. Back ends add makers, serials, protocols."""
    words, known = (
        set(re.findall(r"[^\W_]+", text.lower())) - {"ssl"}
        for text in (one.model, f"{other.vendor} {other.model}")
    )
    return bool(words) and words <= known


class Finder:
    """Finds the device that a name means, also after it has been plugged in again at another address."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._known: Listing | None = None
        self._twins: list[Listing] = []

    def choose(self, listed: list[Listing]) -> Listing:
        """The device to open. An unlisted one is tried by name, as SANE opens more than it lists."""
        matches = self._matches(listed)
        if len(matches) > 1:
            raise _ambiguous(matches)
        if matches:
            known = self._known = matches[0]
            self._twins = [device for device in listed if device != known and _alike(device, known)]
            return known
        if self._known or not self._name:
            raise self.not_found(listed)
        return Listing(self._name)

    def not_found(self, listed: list[Listing]) -> Fault:
        lack = f"The scanner sane:{self._name} was not found" if self._name else "No scanner was found"
        others = f" SANE finds: {_names(each_once(listed))}." if listed else ""
        return Fault("missing", f"{lack}. Check its cable and power.{others}")

    def _matches(self, listed: list[Listing]) -> list[Listing]:
        if not self._name:
            return each_once(listed)
        if ":" not in self._name:  # a back end's name alone means its first device
            return [device for device in listed if device.name.startswith(f"{self._name}:")][:1]
        if not self._known:
            exact = [device for device in listed if device.name == self._name]
            return exact[:1] or [device for device in listed if _stem(device.name) == _stem(self._name)]
        if self._known in listed:
            return [self._known]
        # A twin is a second scanner of the same model. If both have moved, nothing tells them apart.
        moved = [device for device in listed if _alike(device, self._known) and device not in self._twins]
        if moved and any(twin not in listed for twin in self._twins):
            raise _ambiguous(moved)
        return moved


def _stem(name: str) -> str:
    return REPLUGGED.sub("*", name)


def _alike(one: Listing, other: Listing) -> bool:
    return (_stem(one.name), one.vendor, one.model) == (_stem(other.name), other.vendor, other.model)


def _ambiguous(devices: list[Listing]) -> Fault:
    return Fault("missing", f"It is not clear which scanner is meant. Name one of these: {_names(devices)}.")


def _names(devices: list[Listing]) -> str:
    return ", ".join(f"sane:{device.name} ({device.vendor} {device.model})" for device in devices)
