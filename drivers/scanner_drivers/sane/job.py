"""One run on an open device: its frames, and whether the stack has really ended."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from scanner_drivers.sane import escl, quirks, window
from scanner_drivers.sane.controls import Controls
from scanner_drivers.sane.frames import Shape, read_frame
from scanner_drivers.sane.listing import Listing
from scanner_drivers.sane.mapping import Mapper, detects_double_feeds
from scanner_drivers.sane.options import SaneOptions
from scanner_drivers.sane.padding import without_padding, without_sides
from scanner_drivers.sane.process import NO_DOCUMENTS, SaneError, SaneProcess
from scanner_drivers.scanner import Fault, Frame, Run, Side

_JPEG = "The scanner may have sent this image as JPEG, which loses detail."
_DOUBLE_FEEDS = "The driver did not switch on double-feed detection, so two sheets may have passed as one."


class ScanJob:
    def __init__(
        self,
        link: SaneProcess,
        device: Listing,
        options: SaneOptions,
        run: Run,
        progress: Callable[[float], None],
    ) -> None:
        self._link, self._options, self._run, self._progress = link, options, run, progress
        self._fed = run.source != "flatbed"
        self._quirks = quirks.of(device.name, options)
        self._address = escl.address_of(device)
        self._controls = Controls(link, options.options)
        self._setup = Mapper(self._controls, options, device.sheetfed).configure(run)
        self._is_wide = window.is_wide(self._controls)
        self._notes: tuple[str, ...] = ()
        if "may_send_jpeg" in self._quirks or self._controls.get("compression") == "JPEG":
            self._notes += (_JPEG,)
        if self._fed and not detects_double_feeds(self._controls):
            self._notes += (_DOUBLE_FEEDS,)
        with contextlib.suppress(SaneError):  # some back ends announce nothing until they have started
            Shape.announced(link).check_layout()

    def frame(self, side: Side) -> Frame:
        self._link.call("start")
        frame = read_frame(
            self._link,
            self._setup,
            self._run.settings,
            side,
            self._progress,
            allow_short=self._options.allow_short,
            ends_with_sheet=self._fed and "ends_frame_with_sheet" in self._quirks,
        )
        frame = replace(frame, notes=self._notes)
        if not self._fed or self._run.settings.area:
            return frame
        options = self._options
        has_length = options.paper_height or {"page-height", "br-y"} & options.options.keys()
        has_width = options.paper_width or {"page-width", "tl-x", "br-x"} & options.options.keys()
        if self._is_wide and not has_width:
            frame = without_sides(frame)
        return without_padding(frame, guess_length=not has_length)

    def stack(self) -> Iterator[Frame]:
        senses, must_ask = self._controls.senses, "hides_faults" in self._quirks
        if must_ask and escl.read_status(self._address).feeder == "Empty":
            return  # some scanners answer a job on an empty feeder with a jam
        try:
            received = yield from self._until_empty()
        except SaneError as error:
            # SANE has no status for a double feed, so back ends report a jam or an I/O error.
            if error.kind in ("jam", "io") and senses(quirks.DOUBLE_FEED_SENSORS):
                raise Fault("double-feed", "Two sheets were pulled in together.") from error
            if error.kind == "io" and senses(quirks.COVER_SENSORS):
                raise Fault("cover-open", "The scanner's cover is open.") from error
            raise
        if senses(quirks.PAPER_SENSORS):
            raise Fault("io", "The feeder stopped, although it still senses paper.")
        if must_ask:
            escl.confirm_empty(self._address, received, self._link.check_cancelled)

    def may_be_double_feed(self, error: SaneError) -> bool:
        return self._fed and "double_feed_is_vague" in self._quirks and error.kind in ("io", "unsupported")

    def _until_empty(self) -> Generator[Frame, None, int]:
        """Yield frames until the back end reports no more documents, and return their number."""
        sides: tuple[Side, ...] = ("front", "back") if self._run.source == "duplex" else ("front",)
        count = 0
        try:
            while True:
                yield self.frame(sides[count % len(sides)])
                count += 1
        except SaneError as error:  # from the start, from the parameters or from the first read
            if error.status != NO_DOCUMENTS:
                raise
            if count % len(sides):
                raise Fault("io", "The scanner delivered the front of a sheet, but not its back.") from error
        return count
