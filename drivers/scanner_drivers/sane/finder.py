"""Which device a name means, also after it has been plugged in again."""

from scanner_drivers.sane.listing import Listing, each_once
from scanner_drivers.sane.quirks import REPLUGGED
from scanner_drivers.scanner import Fault


class Finder:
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
        # A twin must not be taken for our scanner, and if it has moved too, nothing tells them apart.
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
