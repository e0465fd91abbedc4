"""The Scanner interface on a SANE device."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Generator, Iterator

from ..scanner import Device, Fault, Frame, Run, Side, Source
from . import quirks
from .controls import Controls
from .finder import Finder, Listing, listings
from .frames import Shape, read_frame
from .link import Link
from .mapping import Mapper
from .options import SaneOptions
from .status import NO_DOCUMENTS, SaneError


class SaneScanner:
    """Each call opens the device in a new child process, and releases it at the end.

    `name` is SANE's name for a device, a back end's name for its first device, or empty for the only scanner.
    """

    def __init__(self, name: str, options: SaneOptions) -> None:
        self._options = options
        self._finder = Finder(name)
        self._device: Listing | None = None
        self._link: Link | None = None
        self._cancelled = threading.Event()

    def describe(self) -> Device:
        with self._opened(threading.Event()) as (link, device):
            return _describe(link, device, self._options)

    def scan(self, run: Run, progress: Callable[[float], None]) -> Generator[Frame, None, None]:
        # Not itself a generator, so that a cancel counts from now, and not from the first frame.
        self._cancelled = threading.Event()
        return self._run(run, progress, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()
        if self._link:
            self._link.close()
            self._link = None

    def _run(
        self, run: Run, progress: Callable[[float], None], cancelled: threading.Event
    ) -> Generator[Frame, None, None]:
        try:
            with self._opened(cancelled) as (link, device):
                frames = self._frames(link, device, run, progress)
                if run.source != "flatbed":
                    yield from frames
                    return
                frame = next(frames)
        except SaneError as error:
            if error.kind == "io" and self._unplugged(cancelled):
                raise Fault("missing", "The scanner was unplugged or switched off.") from error
            raise
        yield frame  # with the device already free for a rescan
        link.check_cancelled()

    def _frames(
        self, link: Link, device: Listing, run: Run, progress: Callable[[float], None]
    ) -> Iterator[Frame]:
        controls = Controls(link, self._options.options)
        setup = Mapper(controls, self._options, device.sheetfed).configure(run)
        with contextlib.suppress(SaneError):  # some back ends announce nothing until they have started
            Shape.announced(link).check_layout()
        sides: tuple[Side, ...] = ("front", "back") if run.source == "duplex" else ("front",)
        for side in itertools.cycle(sides):
            try:
                if not _start(link, controls, run.source, side):
                    return
                yield read_frame(link, setup, run.settings, side, progress, self._options.allow_short)
            except SaneError as error:
                # SANE has no status for a double feed, so back ends report a jam.
                if error.kind in ("jam", "io") and controls.senses(quirks.DOUBLE_FEED_SENSORS):
                    raise Fault("double-feed", "Two sheets were pulled in together.") from error
                if error.kind == "io" and controls.senses(quirks.COVER_SENSORS):
                    raise Fault("cover-open", "The scanner's cover is open.") from error
                raise

    @contextlib.contextmanager
    def _opened(self, cancelled: threading.Event) -> Iterator[tuple[Link, Listing]]:
        if self._link:
            raise Fault("busy", "The scanner is in the middle of a run.")
        link, device = self._open(cancelled)
        self._link = link
        try:
            with link:
                yield link, device
        finally:
            if self._link is link:
                self._link = None

    def _open(self, cancelled: threading.Event) -> tuple[Link, Listing]:
        """Listing devices takes seconds where SANE searches the network, so try the last name first."""
        if self._device:
            with contextlib.suppress(SaneError), contextlib.ExitStack() as on_failure:
                link = on_failure.enter_context(Link(self._options, cancelled))
                link.call("open", self._device.name)
                on_failure.pop_all()
                return link, self._device
        self._device = None
        with contextlib.ExitStack() as on_failure:
            link = on_failure.enter_context(Link(self._options, cancelled))
            listed = listings(link)
            device = self._finder.choose(listed)
            try:
                link.call("open", device.name)
            except SaneError as error:
                if error.kind in ("busy", "denied") or device in listed:
                    raise
                raise self._finder.not_found(listed) from error
            on_failure.pop_all()
        self._device = device
        return link, device

    def _unplugged(self, cancelled: threading.Event) -> bool:
        """To a back end, a pulled cable is just an I/O error."""
        with contextlib.suppress(Fault), Link(self._options, cancelled) as link:
            return self._finder.has_lost(listings(link))
        return False


def _start(link: Link, controls: Controls, source: Source, side: Side) -> bool:
    """Start the next frame. Return False if the feeder is empty."""
    try:
        link.call("start")
    except SaneError as error:
        if source == "flatbed" or error.status != NO_DOCUMENTS:
            raise
        if side == "back":
            raise Fault("io", "The scanner delivered the front of a sheet, but not its back.") from error
        if controls.senses(quirks.PAPER_SENSORS):
            raise Fault("io", "The feeder stopped, although it still senses paper.") from error
        return False
    return True


def _describe(link: Link, device: Listing, options: SaneOptions) -> Device:
    offers = Mapper(Controls(link, options.options), options, device.sheetfed).offers()
    return Device(f"sane:{device.name}", device.vendor, device.model, offers)


def describe_listed(device: Listing) -> Device:
    options = SaneOptions()
    with Link(options) as link:
        link.call("open", device.name)
        return _describe(link, device, options)


def list_devices() -> list[Device]:
    """Every device that SANE finds. One that cannot be opened has no sources."""
    with Link(SaneOptions()) as link:
        listed = listings(link)
    devices = []
    for device in listed:
        try:
            devices.append(describe_listed(device))
        except Fault:
            devices.append(Device(f"sane:{device.name}", device.vendor, device.model, {}))
    return devices
