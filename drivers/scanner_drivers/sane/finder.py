"""Which device a name means, also after it has been plugged in again."""

from dataclasses import dataclass

from ..scanner import Fault
from .link import Link
from .quirks import REPLUGGED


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


def listings(link: Link) -> list[Listing]:
    return [Listing(*(text or "" for text in fields)) for fields in link.call("devices")]


class Finder:
    def __init__(self, name: str) -> None:
        self._name = name
        self._known: Listing | None = None
        self._others: set[str] = set()

    def choose(self, listed: list[Listing]) -> Listing:
        """The device to open. An unlisted one is tried by name, as SANE opens more than it lists."""
        matches = self._matches(listed)
        if len(matches) > 1:
            raise Fault("missing", f"Several scanners could be meant. Name one of these: {names(matches)}.")
        if matches:
            self._known = matches[0]
            self._others = {device.name for device in listed if device != self._known}
            return self._known
        if not self._name:
            raise Fault("missing", "No scanner was found. Check its cable and power.")
        return Listing(self._name)

    def has_lost(self, device: Listing, listed: list[Listing]) -> bool:
        """Whether a device that used to be listed no longer is."""
        return device == self._known and device not in listed

    def _matches(self, listed: list[Listing]) -> list[Listing]:
        if not self._name:
            return listed
        if ":" not in self._name:  # a back end's name alone means its first device
            return [device for device in listed if device.name.startswith(f"{self._name}:")][:1]
        known = self._known
        name = known.name if known else self._name
        if known:
            # A twin that stood beside our scanner must not be taken for it while it is unplugged.
            listed = [
                device
                for device in listed
                if (device.vendor, device.model) == (known.vendor, known.model)
                and device.name not in self._others
            ]
        exact = [device for device in listed if device.name == name]
        return exact[:1] or [device for device in listed if _stem(device.name) == _stem(name)]


def _stem(name: str) -> str:
    return REPLUGGED.sub("*", name)


def names(devices: list[Listing]) -> str:
    return ", ".join(f"sane:{device.name} ({device.vendor} {device.model})" for device in devices)
