"""A station: a store, and the worker threads that scan, analyse and learn on it."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from scanner_agent.analysis.analyser import Analyser
from scanner_agent.analysis.reader import Reader
from scanner_agent.analysis.reclassify import ReclassifyWorker
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.presets import PRESETS, QUALITY_CLASSES
from scanner_agent.domain.records import Setup
from scanner_agent.domain.types import PresetName
from scanner_agent.editing import classes
from scanner_agent.jobs import JobFunction, JobRunner
from scanner_agent.learning.trainer import Trainer
from scanner_agent.scanning import intake, stacks
from scanner_agent.scanning.scan_worker import ScanWorker
from scanner_agent.scanning.scanner_session import ScanOptions
from scanner_agent.scanning.watched.watcher import Watcher
from scanner_agent.store import state_keys, uploads
from scanner_agent.store.store import Store
from scanner_agent.wire.views import Outstanding
from scanner_agent.workers import STOPPED, Worker, queue_job
from scanner_drivers.scanner import Scanner

_SHEET_SECONDS = 20.0
_STOP_SECONDS = 10.0


class Devices(NamedTuple):
    scanner: tuple[str, Scanner] | None = None
    """Its name, and its driver."""
    folder: Path | None = None
    settle_seconds: float = 2.0


class Station:
    def __init__(
        self, store: Store, devices: Devices, options: ScanOptions, jobs: Mapping[str, JobFunction]
    ) -> None:
        self.store, self.options = store, options
        _tidy_up(store)
        self.trainer = Trainer(store)
        self.models = self.trainer.models
        self.analyser = Analyser(self.models)
        self.reclassifier = ReclassifyWorker(self.models)
        self.reader = Reader(store, gives_way_to=[self.trainer, self.analyser])
        self.job_runner = JobRunner(self.trainer, jobs)
        self.scan_worker = ScanWorker(self.models, *devices.scanner, options) if devices.scanner else None
        store.folder_only = bool(devices.folder) and not devices.scanner
        self.watcher = (
            Watcher(store, devices.folder, devices.settle_seconds, options) if devices.folder else None
        )
        workers = (
            self.trainer,
            self.analyser,
            self.reclassifier,
            self.job_runner,
            self.scan_worker,
            self.watcher,
            self.reader,
        )
        self.workers: list[Worker] = [worker for worker in workers if worker]
        self.deriving: list[Worker] = [self.job_runner, self.trainer, self.analyser, self.reclassifier]
        """The workers whose results `status` shows, and for which `idle` waits."""
        self.outstanding = Outstanding()

    def scanner(self) -> ScanWorker:
        if self.scan_worker is None:
            raise AgentError(
                "scanner", "This daemon has no scanner. Start it with `--device sane:` or `sim:`."
            )
        return self.scan_worker

    @property
    def idle(self) -> bool:
        """Whether nothing is left to analyse, learn or judge again.

        Ask in a transaction, or one worker may wake another that has been looked at already.
        """
        return all(worker.idle for worker in self.deriving)

    def start(self) -> None:
        for worker in self.workers:
            self.store.db.listeners.append(worker.on_event)
        for worker in self.workers:
            worker.start()

    def stop(self) -> None:
        """Stop the workers, and wait a while for them. The sheet in the scanner gets time to finish."""
        for worker in self.workers:
            worker.stop()
        if self.scan_worker and not self.scan_worker.join(
            _SHEET_SECONDS if self.scan_worker.jobs("running") else 0.2
        ):
            self.scan_worker.session.cancel()
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in self.workers:
            worker.join(deadline - time.monotonic())
        if self.scan_worker and self.scan_worker.join(0):
            self.scan_worker.session.close()


def _tidy_up(store: Store) -> None:
    """Finish what the last daemon left. Paper never starts to move again by itself."""
    intake.finish_arrivals(store)
    uploads.clear(store)
    with store.transaction():
        for job in store.jobs.ids(state=["queued", "running"]):
            store.jobs.update(job, state="failed", message=STOPPED)
        stacks.after_failure(store, "The daemon stopped in the middle of a run.")
        if store.get_state(state_keys.BEING_ERASED):
            queue_job(store, "erase", "automatic")


OPERATOR = "preset"


def set_up(store: Store, preset: PresetName | None) -> None:
    """Apply a preset to a new state folder. An old one keeps its own."""
    if found := store.get_state(state_keys.SETUP):
        if preset not in (None, found.preset):
            message = f"{store.folder} has the {found.preset} preset. Use a new state folder for {preset}."
            raise AgentError("conflict", message)
        return
    with store.transaction():
        store.setup = Setup.of(preset or "library")
        for name in QUALITY_CLASSES:
            store.classes.update(classes.add(store, OPERATOR, "quality", name).id, blurred=name != "distinct")
        for name, protocol in PRESETS[store.setup.preset].classes.items():
            classes.add(store, OPERATOR, "content", name, protocol)
