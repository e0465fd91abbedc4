"""The Scanner interface on a SANE device."""

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from scanner_drivers.sane import escl, quirks
from scanner_drivers.sane.controls import Controls
from scanner_drivers.sane.job import ScanJob
from scanner_drivers.sane.listing import Finder, Listing, each_once, listings
from scanner_drivers.sane.mapping import Mapper
from scanner_drivers.sane.options import SaneOptions
from scanner_drivers.sane.process import SaneError, SaneProcess
from scanner_drivers.sane.table import OptionTable, read_table
from scanner_drivers.scanner import Device, Fault, Frame, Panel, Run


class _Watched(NamedTuple):
    link: SaneProcess
    controls: Controls


class SaneScanner:
    """A SANE scanner. Each call but `read_panel` opens the device in a new process, and then releases it.

    `name` is SANE's name for a device, a back end's name for its first device, or empty for the only scanner.
    """

    def __init__(self, name: str, options: SaneOptions) -> None:
        self._options = options
        self._finder = Finder(name)
        self._device: Listing | None = None
        self._link: SaneProcess | None = None
        self._watched: _Watched | None = None
        self._cancelled = threading.Event()

    def describe(self) -> Device:
        with self._opened(threading.Event()) as (link, device):
            return _describe(link, device, self._options)

    def option_table(self) -> OptionTable:
        with self._opened(threading.Event()) as (link, device):
            return read_table(link, device)

    def read_panel(self) -> Panel:
        """Read the button and sensors. The device stays open until another call, so as to miss no press."""
        try:
            if not self._watched:
                link, _ = self._open(threading.Event())
                with contextlib.ExitStack() as on_failure:
                    self._watched = _Watched(on_failure.enter_context(link), Controls(link, {}))
                    on_failure.pop_all()
            read = self._watched.controls.read_sensor
            panel = Panel(read(quirks.SCAN_BUTTONS), read(quirks.PAPER_SENSORS), read(quirks.COVER_SENSORS))
        except Fault:
            self.release_panel()
            raise
        if panel.pressed:  # pixma's button stays pressed for as long as the device is open
            self.release_panel()
        return panel

    def release_panel(self) -> None:
        if self._watched:
            self._watched.link.close()
            self._watched = None

    def scan(self, run: Run, progress: Callable[[float], None]) -> Generator[Frame, None, None]:
        # This is no generator itself, so that a cancel counts from now, and not from the first frame.
        self._cancelled = threading.Event()
        return self._run(run, progress, self._cancelled)

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()
        self.release_panel()
        if self._link:
            self._link.close()
            self._link = None

    def _run(
        self, run: Run, progress: Callable[[float], None], cancelled: threading.Event
    ) -> Generator[Frame, None, None]:
        job = None
        try:
            with self._opened(cancelled) as (link, device):
                job = ScanJob(link, device, self._options, run, progress)
                if run.source != "flatbed":
                    yield from job.stack()
                    return
                frame = job.frame("front")
        except SaneError as error:
            if error.kind == "io" and self._unplugged(cancelled):
                raise Fault("missing", "The scanner was unplugged or switched off.") from error
            if job and job.may_be_double_feed(error):
                causes = "Two sheets may have been pulled in together, or the paper has jammed."
                raise Fault("jam", f"The feeder stopped without saying why. {causes}") from error
            raise
        yield frame  # with the device already free for a rescan
        link.check_cancelled()

    @contextlib.contextmanager
    def _opened(self, cancelled: threading.Event) -> Iterator[tuple[SaneProcess, Listing]]:
        if self._link:
            raise Fault("busy", "The scanner is in the middle of a run.")
        self.release_panel()
        link, device = self._open(cancelled)
        self._link = link
        try:
            with link:
                yield link, device
        finally:
            if self._link is link:
                self._link = None

    def _open(self, cancelled: threading.Event) -> tuple[SaneProcess, Listing]:
        """Open the device in a new process. Its last name is tried first, since listing can take seconds."""
        if self._device:
            with contextlib.suppress(SaneError), contextlib.ExitStack() as on_failure:
                link = on_failure.enter_context(SaneProcess(self._options, cancelled))
                link.call("open", self._device.name)
                on_failure.pop_all()
                return link, self._device
        self._device = None
        with contextlib.ExitStack() as on_failure:
            link = on_failure.enter_context(SaneProcess(self._options, cancelled))
            listed = listings(link)
            device = self._finder.choose(listed)
            try:
                link.call("open", device.name)
            except SaneError as error:
                if error.kind in ("busy", "denied"):
                    raise
                if device not in listed:
                    raise self._finder.not_found(listed) from error
                advice = "Check its power, and its cable or network."
                raise Fault("missing", f"The scanner sane:{device.name} does not answer. {advice}") from error
            on_failure.pop_all()
        self._device = device
        return link, device

    def _unplugged(self, cancelled: threading.Event) -> bool:
        """Whether the device has gone or moved. A back end reports a pulled cable as a mere I/O error."""
        before = self._device
        try:
            link, device = self._open(cancelled)
        except Fault as fault:
            return before is not None and fault.kind == "missing"
        link.close()
        return device != before


def _describe(link: SaneProcess, device: Listing, options: SaneOptions) -> Device:
    controls = Controls(link, options.options)
    mapper, known = Mapper(controls, options, device.sheetfed), quirks.of(device.name, options)
    return Device(
        f"sane:{device.name}",
        device.vendor,
        device.model,
        mapper.offers(),
        feeds_ahead="feeds_ahead" in known,
        has_button=bool(controls.sensors(quirks.SCAN_BUTTONS)),
        senses_paper=bool(controls.sensors(quirks.PAPER_SENSORS)),
        may_send_jpeg="may_send_jpeg" in known,
        detects_double_feeds=mapper.detects_double_feeds(),
        confirms_empty="hides_faults" not in known or escl.address_of(device) is not None,
    )


def describe_listed(device: Listing) -> Device:
    options = SaneOptions()
    with SaneProcess(options) as link:
        link.call("open", device.name)
        return _describe(link, device, options)


def list_devices() -> list[Device]:
    """Every scanner that SANE finds. One that cannot be opened has no sources."""
    with SaneProcess(SaneOptions()) as link:
        listed = each_once(listings(link))
    devices = []
    for device in listed:
        try:
            devices.append(describe_listed(device))
        except Fault:
            devices.append(Device(f"sane:{device.name}", device.vendor, device.model, {}))
    return devices
