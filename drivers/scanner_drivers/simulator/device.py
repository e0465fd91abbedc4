"""The simulated glass and feeder: their runs, their pace and their faults."""

import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import get_args

from scanner_drivers.scanner import MODES, Device, Fault, FaultKind, Frame, Offer, Run, Side, Source
from scanner_drivers.simulator.flaws import shifted, with_flaw
from scanner_drivers.simulator.optics import expose
from scanner_drivers.simulator.options import Flaw, PlannedFault, SimulatorOptions
from scanner_drivers.simulator.stacks import DrawnStack, FolderStack, Sheet, blank_back

_SIDES: tuple[Side, ...] = ("front", "back")
_MID_PAGE = ("jam", "short", "io")
_PROGRESS_SECONDS = 0.1
_SLIP = 0.003
"""The share of its height by which a sheet lies otherwise when it is fed a second time."""
_MESSAGES: dict[FaultKind, str] = {
    "missing": "The scanner was unplugged.",
    "denied": "Access to the scanner was denied.",
    "busy": "The scanner is busy.",
    "unsupported": "The scanner refused the settings.",
    "jam": "The paper is jammed.",
    "double-feed": "Two sheets were fed at once.",
    "cover-open": "The scanner's cover is open.",
    "short": "The scanner sent fewer lines than it announced.",
    "hang": "The scanner stopped answering.",
    "crash": "The scanner's driver crashed.",
    "io": "The connection to the scanner failed.",
    "cancelled": "The scan was cancelled.",
    "unconfirmed": "The scanner has not said that its feeder is empty.",
}


class Simulator:
    """A Scanner. It passes over the sheets that are `seen`, so a restart goes on where it stopped."""

    def __init__(self, folder: Path | None, options: SimulatorOptions, seen: Callable[[str], bool]) -> None:
        self._name = f"sim:{folder or ''}"
        self._options = options
        self._stack = DrawnStack(options, seen) if folder is None else FolderStack(folder, seen)
        self._offer = Offer(tuple(sorted(set(options.resolutions))), MODES, (1, 8, 16))
        self._faults = list(options.faults)
        self._in_feeder = 0
        self._cancelled = threading.Event()

    def describe(self) -> Device:
        if isinstance(self._stack, FolderStack):
            self._stack.check()
        return Device(self._name, "scanner-agent", "Simulator", dict.fromkeys(get_args(Source), self._offer))

    def scan(self, run: Run, progress: Callable[[float], None]) -> Generator[Frame, None, None]:
        # Cleared here, not in the generator, or a cancel before the first frame is asked for would be lost.
        self._cancelled.clear()
        return self._paced(self._frames(replace(run, settings=self._offer.nearest(run.settings))), progress)

    def cancel(self) -> None:
        self._cancelled.set()

    def close(self) -> None:
        self.cancel()

    def _paced(
        self, frames: Iterator[tuple[Frame, Sheet | None]], progress: Callable[[float], None]
    ) -> Generator[Frame, None, None]:
        """Keep to a schedule from the run's start: as with a buffer, a late reader can catch up."""
        speed = self._options.pages_per_minute
        interval, due = 60 / speed if speed else 0, time.monotonic()
        self._wait(0)
        for frame, finished in frames:
            due += interval
            while (left := due - time.monotonic()) > 0:
                progress(max(0, 1 - left / interval))
                self._wait(min(left, _PROGRESS_SECONDS))
            progress(1)
            self._wait(0)
            if finished is not None:
                self._stack.take(finished)
                self._in_feeder = max(0, self._in_feeder - 1)
            yield frame
            self._wait(0)

    def _wait(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise Fault("cancelled", _MESSAGES["cancelled"])

    def _frames(self, run: Run) -> Iterator[tuple[Frame, Sheet | None]]:
        """Each frame, with the sheet that leaves the stack once the frame is delivered."""
        last = None
        for sheet in self._sheets(run):
            frames = self._capture(sheet, run)
            for frame in frames:
                fault = None if run.again else self._due_fault(sheet, frame.side)
                if fault and fault.kind != "repeat":
                    raise self._fail(fault.kind, frame)
                if fault and last:
                    yield from _for_ever(last, run)
                yield frame, sheet if frame is frames[-1] and not run.again else None
                last = frame
                if fault:  # it was the run's first image, and there was nothing yet to repeat
                    yield from _for_ever(last, run)
            if run.source != "flatbed" and any(flaw.kind == "duplicate" for flaw in self._flaws(sheet, run)):
                yield from ((frame, None) for frame in self._capture(sheet, run, slip=_SLIP))

    def _sheets(self, run: Run) -> Iterator[Sheet]:
        if run.again:
            sheets = map(self._find, reversed(run.again) if run.turned_over else run.again)
            return islice(sheets, 1 if run.source == "flatbed" else None)
        waiting = self._stack.waiting(duplex=run.source == "duplex")
        if run.source == "flatbed":
            if (sheet := next(waiting, None)) is None:
                raise Fault("missing", "There is no paper left: every image in the folder has been scanned.")
            return iter([sheet])
        if isinstance(self._stack, FolderStack):
            return waiting
        self._in_feeder = self._in_feeder or self._options.stack
        return islice(waiting, self._in_feeder)

    def _find(self, origin: str) -> Sheet:
        if (sheet := self._stack.find(origin)) is None:
            raise Fault("missing", f"The simulator has no sheet {origin} to scan again.")
        return sheet

    def _capture(self, sheet: Sheet, run: Run, slip: float = 0) -> list[Frame]:
        faces = self._stack.faces(sheet, run.settings.dpi)
        if len(faces) == 1 and (run.source == "duplex" or run.turned_over):
            faces.append(blank_back(faces[0], sheet, run.settings.dpi))
        if run.turned_over:
            faces.reverse()  # like a real feeder, it still calls the side that it sees the front
        if slip:
            faces = [replace(face, pixels=shifted(face.pixels, slip, "top")) for face in faces]
        for flaw in self._flaws(sheet, run):
            # Each side has a glass of its own, so only the front is streaked.
            for side, face in enumerate(faces[: 1 if flaw.kind == "streak" else 2]):
                faces[side] = replace(face, pixels=with_flaw(face.pixels, flaw, run.settings.dpi))
        blurs = [blur for blur in self._options.blur if blur.sheet == sheet.number]
        sigma = max((blur.sigma for blur in blurs if blur.always or not run.again), default=0)
        return [
            Frame(*expose(face.pixels, run.settings, sigma), side, sheet.origin, face.name, face.page)
            for face, side in zip(faces, _SIDES if run.source == "duplex" else _SIDES[:1], strict=False)
        ]

    def _flaws(self, sheet: Sheet, run: Run) -> list[Flaw]:
        return [
            flaw
            for flaw in self._options.flaws
            if flaw.sheet <= sheet.number <= (flaw.until or flaw.sheet) and (flaw.always or not run.again)
        ]

    def _due_fault(self, sheet: Sheet, side: Side) -> PlannedFault | None:
        for fault in self._faults:
            if (fault.sheet, fault.side) == (sheet.number, side):
                self._faults.remove(fault)
                return fault
        return None

    def _fail(self, kind: FaultKind, frame: Frame) -> Fault:
        if kind == "hang":
            self._wait(self._options.hang_seconds)
        partial = replace(frame, pixels=frame.pixels[: len(frame.pixels) // 2 + 1])
        return Fault(kind, _MESSAGES[kind], partial if kind in _MID_PAGE else None)


def _for_ever(frame: Frame, run: Run) -> Iterator[tuple[Frame, None]]:
    while run.source != "flatbed":
        if run.source == "duplex":
            frame = replace(frame, side="back" if frame.side == "front" else "front")
        yield frame, None
