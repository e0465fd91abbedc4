"""A station and its server, from start to stop."""

import faulthandler
import logging
import os
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from scanner_agent import jobs
from scanner_agent.backup import packing, recover, unpacking
from scanner_agent.bulk import import_examples
from scanner_agent.daemon import config as configuration
from scanner_agent.daemon import devices, systemd
from scanner_agent.daemon.exporter import Exporter, ExportJobs
from scanner_agent.daemon.server import Server
from scanner_agent.daemon.surveyor import Surveyor
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job
from scanner_agent.domain.types import PresetName
from scanner_agent.erase import files as erased_files
from scanner_agent.export import off_limits, pruning
from scanner_agent.learning import encoder_config
from scanner_agent.learning.models import ocr_problem
from scanner_agent.station import Devices, Station, set_up
from scanner_agent.store import events
from scanner_agent.store.store import Store
from scanner_agent.wire.endpoints import DATABASE, SYSTEM_STATE
from scanner_agent.workers import queue_job
from scanner_drivers import heap

log = logging.getLogger(__name__)

_READ_AT_START = ("device", "scan", "folder.settle_seconds", "wire", "sane", "simulator")
_REPORT_SECONDS = 0.9
"""How often systemd is notified.

It is a little under the main loop's longest wait, so an idle one reports at each turn.
"""


def _learn_archive(runner: jobs.JobRunner, job: Job) -> None:
    from scanner_agent.daemon import learn_archive  # only here, since it imports the HTTP library

    learn_archive.learn(runner, job)


JOBS: dict[str, jobs.JobFunction] = {
    "erase": erased_files.finish,
    "learn_archive": _learn_archive,
    "pack": packing.pack,
    "prune": pruning.prune,
    "recover": recover.recover,
    "teach": import_examples.teach,
    "unpack": unpacking.unpack,
}
"""The function that does each kind of job that moves no paper."""


class BareDaemon:
    """Answers requests about a station until it is stopped. A command that finds no daemon runs one."""

    def __init__(self, station: Station, server: Server) -> None:
        self.station, self._server = station, server
        self._stop = False

    def run(self) -> None:
        self.station.start()
        self._serve()
        self._shut_down()

    def stop(self, *_: object) -> None:
        if not self._stop:
            self._stop = True
            self._server.wake()

    def _serve(self) -> None:
        while not self._stop:
            self._server.poll_once()

    def _shut_down(self) -> None:
        """Stop the workers, and go on answering while the sheet in the scanner finishes."""
        self._stop = True
        with ThreadPoolExecutor(1) as pool:
            stopped = pool.submit(self.station.stop)
            stopped.add_done_callback(lambda _: self._server.wake())
            while not stopped.done():
                self._server.poll_once()
        self._server.close()
        # A worker that still runs keeps the database, and the folder's lock, until the process ends.
        if busy := [worker.name for worker in self.station.workers if not worker.join(0)]:
            log.warning("Still at work, to be taken up at the next start: %s.", ", ".join(busy))
        else:
            self.station.store.close()
        stopped.result()


class Daemon(BareDaemon):
    """What `serve` runs. It adds devices, automatic export, tcp, reloading and reports to systemd."""

    def __init__(
        self,
        state: Path,
        config_path: Path | None,
        preset: PresetName | None,
        names: Sequence[str],
        notifier: systemd.Notifier,
    ) -> None:
        _require_owner(state)
        self._config_path, self._preset, self._names = config_path, preset, names
        self._reload = False
        self._config_note: str | None = None
        self._failures: list[str] = []
        self._notifier = notifier
        self._started_with = config = configuration.load(configuration.locate(state, config_path))
        drivers = devices.chosen(names, config)
        with _opening(state, preset or config.preset) as store:
            station = Station(store, devices.open_devices(store, drivers, config), config.scan, JOBS)
            configuration.apply(store, config)
            off_limits.note_watched(store, drivers.get("folder"))
            off_limits.check(store, config.export)
            self._exporter = Exporter(store, config.export, state)
            self._surveyor = Surveyor(station, config.export)
            station.workers += self._exporter, self._surveyor
            station.deriving.append(self._surveyor)
            station.reader.read_when_idle(text_is_wanted=_wants_text(config))
            if store.arrivals.are_behind_the_files():
                queue_job(store, "recover", "automatic")
            super().__init__(station, Server(station, config, state, config.wire.tcp))
        # The SANE driver ends each of its own waits, and must get the time to do so.
        timeout = max(
            systemd.WORKER_TIMEOUT_SECONDS, 5 * config.sane.scan_timeout, 10 * config.sane.call_timeout
        )
        exempt = [worker for worker in station.workers if worker in (station.watcher, self._exporter)]
        self._health = systemd.Health(station.workers, timeout, exempt)

    def run(self) -> None:
        """Answer until told to stop. Under a watchdog, a dead or stuck worker stops it too, with an error."""
        super().run()
        if self._failures:
            raise AgentError("failed", " ".join(self._failures))

    def _serve(self) -> None:
        reported = 0.0
        while not (self._stop or self._failures):
            if time.monotonic() > reported + _REPORT_SECONDS:
                reported, self._failures = time.monotonic(), self._report()
            self._server.poll_once()
            if self._reload:
                self._reload = False
                self._read_config_again()
        log.info("Stopping.")
        self._notifier.send(stopping=1, status="Stopping.")

    def _report(self) -> list[str]:
        """Tell systemd the status, and return the failures that call for a restart.

        The main loop calls this, so that systemd hears nothing once that is frozen.
        """
        notifier, failures = self._notifier, self._health.failures()
        notes = [self._activity(), *failures, *self._health.warnings(), self._config_note]
        status = " ".join(filter(None, notes))
        if failures and notifier.watchdog:
            log.error("%s The daemon stops, to be started afresh.", " ".join(failures))
            faulthandler.dump_traceback()
            return failures
        notifier.send(ready=1, status=status, **({"watchdog": 1} if notifier.watchdog else {}))
        return []

    def _activity(self) -> str:
        runner, watcher = self.station.scan_worker, self.station.watcher
        parts = []
        if runner:
            parts.append(str(runner.session.fault or f"{runner.session.activity.capitalize()}."))
        if watcher:
            parts.append(" ".join(watcher.problems) or f"Watching {watcher.path}.")
        return " ".join(parts)

    def reload(self, *_: object) -> None:
        if not self._stop:
            self._reload = True
            self._server.wake()

    def _read_config_again(self) -> None:
        """Apply the configuration file. One that the next start would refuse is refused now."""
        store, old = self.station.store, self._started_with
        try:
            config = configuration.load(configuration.locate(store.folder, self._config_path))
            devices.chosen(self._names, config)
            off_limits.check(store, config.export)
            set_up(store, self._preset or config.preset)
            configuration.apply(store, config)
        except (AgentError, sqlite3.OperationalError) as error:
            self._note(f"The configuration was not reloaded. {error}")
            return
        self._server.config, self._exporter.options = replace(config, wire=old.wire), config.export
        self._exporter.wake()
        self._surveyor.configure(config.export)
        self.station.reader.read_when_idle(text_is_wanted=_wants_text(config))
        waiting = [key for key in _READ_AT_START if attrgetter(key)(config) != attrgetter(key)(old)]
        if self._names and "device" in waiting:
            waiting.remove("device")  # the command line wins
        if waiting:
            self._note(f"The configuration was reloaded, but these need a restart: {', '.join(waiting)}.")
        else:
            self._config_note = None
            log.info("The configuration was reloaded.")

    def _note(self, message: str) -> None:
        self._config_note = message
        with suppress(sqlite3.OperationalError):  # on a full disk, it is in the log all the same
            self.station.store.notify(message)


@contextmanager
def _opening(state: Path, preset: PresetName | None) -> Iterator[Store]:
    """Open a state folder for a daemon. It stays open after the block, unless that fails."""
    store = Store(state)
    try:
        with ExitStack() as on_failure:
            on_failure.callback(store.close)
            set_up(store, preset)
            yield store
            on_failure.pop_all()
    except sqlite3.DatabaseError as error:
        raise AgentError("storage", f"{state / DATABASE} cannot be used: {error}.") from None


def _wants_text(config: configuration.Config) -> bool:
    return any(one.text or one.alto for one in config.export.destinations.values())


def _require_owner(state: Path) -> None:
    """Refuse another user's station. Files that we made there, even as root, would lock its owner out."""
    owned = state if state.resolve() == SYSTEM_STATE else state / DATABASE
    if not os.path.exists(owned) or (uid := owned.stat().st_uid) == os.geteuid():  # noqa: PTH110 - never raises
        return
    try:
        owner = owned.owner()
    except KeyError:
        owner = f"#{uid}"
    advice = (
        "start the service with `sudo systemctl start scanner-agent`"
        if owned == state
        else "start its daemon"
    )
    raise AgentError(
        "denied",
        f"Only the user {owner} may open {state}. Run this as that user, or {advice} and go through it.",
    )


def _log_runs(station: Station) -> None:
    """Log a line for each run of paper, and for any job that fails."""

    def on_event(event: events.Event) -> None:
        if not (isinstance(event, events.JobChanged) and (job := station.store.jobs.one(id=event.job))):
            return
        if job.state == "failed":
            log.warning("Job %d (%s) failed: %s", job.id, job.kind, job.message)
        elif job.state == "done" and station.scan_worker and job.kind in station.scan_worker.kinds:
            captures = len(station.store.captures.ids(job=job.id))
            log.info("Job %d (%s) is done. Captures: %d.", job.id, job.kind, captures)

    station.store.db.listeners.append(on_event)


def serve(state: Path, config_path: Path | None, preset: PresetName | None, names: Sequence[str]) -> None:
    heap.keep_small()
    # The main loop must get its turn quickly while a worker computes in Python.
    sys.setswitchinterval(0.0005)
    handler = logging.StreamHandler()
    handler.setFormatter(systemd.log_formatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("scanner_agent").setLevel(logging.INFO)
    faulthandler.enable()  # the watchdog's SIGABRT then shows where each thread stood
    daemon = Daemon(state, config_path, preset, names, systemd.Notifier.from_environment())
    signal.signal(signal.SIGTERM, daemon.stop)
    signal.signal(signal.SIGINT, daemon.stop)
    signal.signal(signal.SIGHUP, daemon.reload)
    _log_runs(daemon.station)
    log.info("Serving %s with the %s preset.", state, daemon.station.store.setup.preset)
    setup = daemon.station.store.setup
    for problem in filter(None, (ocr_problem(setup), encoder_config.problem(setup))):
        log.warning("%s", problem)
    daemon.run()


@contextmanager
def private(state: Path, preset: PresetName | None = None, config_path: Path | None = None) -> Iterator[Path]:
    """A daemon in this process, for a command that finds none running. Gives the folder of its sockets."""
    with tempfile.TemporaryDirectory(prefix="scanner-agent-") as sockets:
        _require_owner(state)
        config_file = configuration.locate(state, config_path)
        config = configuration.load(config_file)
        with _opening(state, preset or config.preset) as store:
            station = Station(store, Devices(), config.scan, JOBS)
            if config_file:
                configuration.apply(store, config)
            else:  # the last daemon may have had a file that this command was not told of
                encoder_config.adopt(store, store.setup.encoder)
            station.workers.append(ExportJobs(store, config.export, Path(sockets)))
            daemon = BareDaemon(station, Server(station, config, Path(sockets), None))
        thread = threading.Thread(target=daemon.run, name="daemon")
        thread.start()
        try:
            yield Path(sockets)
        finally:
            daemon.stop()
            thread.join()
