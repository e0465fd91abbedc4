"""Starting a run from the scanner itself: by its button, or by loading paper."""

import time

from scanner_agent.domain.types import Source
from scanner_agent.editing import batches, edits
from scanner_agent.scanning.scanner_session import ScannerSession, ScanOptions
from scanner_drivers.scanner import Device, Panel

POLL_SECONDS = 0.25
"""How often the panel is read. Some buttons show as pressed only while a finger is on them."""
SETTLE_SECONDS = 2.0
"""How long paper must lie in the feeder, so that the operator can square the stack and set the guides."""


class Trigger:
    """Tells from a scanner's readings when a run is wanted: once for each press, and once for each load."""

    def __init__(self, options: ScanOptions) -> None:
        self._options = options
        self._was_pressed = True  # a press from before the daemon started does not count
        self._was_empty = False
        self._loaded_since: float | None = None

    def can_watch(self, device: Device) -> bool:
        options = self._options
        return (options.start_on_button and device.has_button) or (
            options.start_on_paper and device.senses_paper
        )

    def fires(self, panel: Panel, now: float | None = None) -> bool:
        now = time.monotonic() if now is None else now
        pressed, self._was_pressed = panel.pressed and not self._was_pressed, panel.pressed
        self._was_empty |= not panel.paper
        if not panel.paper or panel.cover_open:
            self._loaded_since = None
        elif self._loaded_since is None:
            self._loaded_since = now
        settled = self._loaded_since is not None and now - self._loaded_since >= SETTLE_SECONDS
        loaded = settled and self._was_empty
        if (pressed and self._options.start_on_button) or (loaded and self._options.start_on_paper):
            self.after_run(emptied=False)
            return True
        return False

    def after_run(self, emptied: bool) -> None:
        """Note how a run left the feeder, so that paper left by a jam or a pause starts no run."""
        self._was_empty, self._loaded_since = emptied, None


def source_for(session: ScannerSession, panel: Panel) -> Source | None:
    """What the operator means to scan. With None, the run chooses as it does for `scan` with no source."""
    batch, device = batches.current(session.store), session.device()
    if batch and batch.state == "paused":
        return None
    if batch and edits.waiting_sides(session.store, batch.id)[0]:
        return "backs"
    if session.options.start_source:
        return session.options.start_source
    if not panel.paper and "flatbed" in device.sources:
        return "flatbed"
    if batch and batch.source in ("feeder", "duplex"):
        return batch.source
    if batch and batch.source == "backs":
        return "fronts"
    return (
        "duplex" if "duplex" in device.sources else "feeder"
    )  # blank backs are hidden, but no back is missed
