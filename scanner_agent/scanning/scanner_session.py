"""Wraps a scanner's driver: tracks what it is doing, and stores its frames as captures."""

import threading
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.page import Capture
from scanner_agent.domain.protocols import describe, richness
from scanner_agent.domain.records import Job
from scanner_agent.domain.types import Rotation
from scanner_agent.scanning import intake
from scanner_agent.scanning.dirty_glass import StreakWatch
from scanner_agent.store import events
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.disk_space import require_room, spare_bytes
from scanner_agent.store.files import durably
from scanner_agent.workers import Worker, warn
from scanner_drivers.files import write_tiff
from scanner_drivers.sane import SaneScanner
from scanner_drivers.scanner import Device, Fault, Frame, Offer, Panel, Run, Scanner, ScanSettings, Source

Activity = Literal["ready", "scanning", "judging", "rescanning"]

_A4_SQUARE_INCHES = 96.7
_PROGRESS_STEP = 0.05


class ScanOptions(Struct, frozen=True, forbid_unknown_fields=True):
    back_rotation: Rotation = 0
    run_limit: Annotated[int, Meta(ge=1)] = 1000
    repeat_limit: Annotated[int, Meta(ge=1)] = 12
    min_free_mb: Annotated[int, Meta(ge=0)] = 500
    start_on_button: bool = False
    start_on_paper: bool = False
    start_source: Literal["flatbed", "feeder", "duplex", "fronts"] | None = None
    icc_profile: Annotated[str, Meta(pattern=r"\A/[^\0]*\Z")] | None = None
    """The absolute path of the scanner's ICC profile, which new captures then carry."""


def _read_profile(path: str) -> bytes:
    try:
        profile = Path(path).read_bytes()
    except OSError as error:
        raise AgentError("invalid", f"scan.icc_profile: {path} cannot be read: {error.strerror}.") from None
    is_whole = profile[36:40] == b"acsp" and int.from_bytes(profile[:4]) <= len(profile)
    if not is_whole or profile[16:20] not in (b"RGB ", b"GRAY"):
        raise AgentError("invalid", f"scan.icc_profile: {path} is not an ICC profile for RGB or grey.")
    return profile


def page_bytes(settings: ScanSettings) -> int:
    """The size of an uncompressed A4 page at these settings."""
    return round(
        _A4_SQUARE_INCHES * settings.dpi**2 * (3 if settings.mode == "color" else 1) * settings.depth / 8
    )


class ScannerSession:
    def __init__(self, worker: Worker, name: str, scanner: Scanner, options: ScanOptions) -> None:
        self.store, self.name, self.options = worker.store, name, options
        self.heartbeat, self._scanner = worker.heartbeat, scanner
        self.sane = scanner if isinstance(scanner, SaneScanner) else None
        self._profile = _read_profile(options.icc_profile) if options.icc_profile else None
        self.activity: Activity = "ready"
        self.progress = 0.0
        self.fault: Fault | None = None
        self.known: Device | None = None
        """The scanner's description, once it has answered."""
        self.cancelled = threading.Event()
        self.pausing = threading.Event()
        self.streaks = StreakWatch()

    def show(self, activity: Activity, progress: float = 0.0) -> None:
        self.activity, self.progress = activity, progress
        self.store.db.changed(events.ScannerChanged())

    def device(self) -> Device:
        if self.known is None:
            try:
                self.known = self._scanner.describe()
                self.fault = None
            except Fault as fault:
                self.fault = fault
                raise
            finally:
                self.store.db.changed(events.ScannerChanged())
        return self.known

    def offer(self, source: Source) -> Offer:
        sources = self.device().sources
        if source not in sources:
            raise AgentError("scanner", f"This scanner has no {source}. It has: {', '.join(sources)}.")
        return sources[source]

    def read_panel(self) -> Panel | None:
        """Read the button and sensors. None if the scanner does not answer; it is then looked for afresh."""
        try:
            return self.sane.read_panel() if self.sane else None
        except Fault:
            self.known = None
            return None

    def frames(self, run: Run, activity: Activity) -> Generator[Frame, None, None]:
        """Scan, and yield each frame. No sheet is pulled unless the disk has room for both its sides."""
        self.offer(run.source)
        self.fault = None
        sheet_bytes = 2 * page_bytes(run.settings)
        try:
            with closing(self._scanner.scan(run, self._on_progress)) as frames:
                in_hand = False
                while True:
                    if not in_hand:
                        require_room(self.store, self.options.min_free_mb, sheet_bytes)
                    if self.cancelled.is_set():
                        raise Fault("cancelled", "The scan was cancelled.")
                    self.heartbeat()
                    self.show(activity)
                    if (frame := next(frames, None)) is None:
                        return
                    in_hand = run.source == "flatbed" or (run.source == "duplex" and frame.side == "front")
                    yield frame
        except Fault as fault:
            if fault.kind not in ("cancelled", "unconfirmed"):  # with these the scanner is in order
                self.fault = Fault(fault.kind, str(fault))
            if fault.kind == "missing":
                self.known = None  # another scanner may come in its place
            raise

    def _on_progress(self, share: float) -> None:
        self.heartbeat()
        if share >= self.progress + _PROGRESS_STEP:
            self.show(self.activity, share)

    def keep(
        self, frame: Frame, run: Run, job: Job, protocol: str, place: CaptureTarget, rotation: Rotation
    ) -> Capture:
        """Store a frame as a capture. `rotation` is the one that it is expected to need."""
        asked, got = self.store.setup.protocols[protocol], frame.settings
        warnings = list(frame.warnings)
        if not richness(got).meets(richness(asked)):
            warnings.append(f"The scanner gave {describe(got)} where {protocol} asks for {describe(asked)}.")
        device = self.device()
        capture = Capture(
            job=job.id,
            width=frame.pixels.shape[1],
            height=frame.pixels.shape[0],
            dpi=got.dpi,
            mode=got.mode,
            depth=got.depth,
            corner=(got.area.left, got.area.top) if got.area else (0, 0),
            device=f"{device.vendor} {device.model} ({device.name})",
            source=run.source,
            file=frame.name,
            origin=frame.origin,
            protocol=protocol,
            asked=asked,
            notes=[*warnings, *frame.notes],
            findings=Findings(rotation=rotation),
        )
        compress = asked.format == "tiff-compressed"
        write = partial(write_tiff, frame=frame, compress=compress, device=device, profile=self._profile)
        [capture] = intake.receive(self.store, write, ".tif", [capture], place)
        if warnings:
            warn(self.store, job.id, *warnings)
        return capture

    def quarantine(self, fault: Fault, job: Job) -> None:
        """Keep the part of a side that came before a fault in `quarantine`, since the sheet may be torn."""
        if (
            fault.partial
            and fault.partial.pixels.size
            and spare_bytes(self.store, self.options.min_free_mb) > 0
        ):
            path = self.store.folder / "quarantine" / f"job-{job.id}.tif"
            with durably(path) as file:
                write_tiff(file, fault.partial, compress=True)
            warn(self.store, job.id, "The side that was in the scanner came only in part, so it is no page.")

    def cancel(self) -> None:
        self.cancelled.set()
        self._scanner.cancel()

    def close(self) -> None:
        self._scanner.close()
