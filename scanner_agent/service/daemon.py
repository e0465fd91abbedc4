"""A station and its server, from start to stop."""

import logging
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from scanner_agent.service import config as configuration
from scanner_agent.service import devices
from scanner_agent.service.exporter import Exporter
from scanner_agent.service.server import Server
from scanner_agent.station import presets
from scanner_agent.station.station import Station
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import PresetName

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        state: Path,
        config_path: Path | None,
        preset: PresetName | None,
        names: Sequence[str] | None,
        sockets: Path,
    ) -> None:
        """With `names` None it opens no device and no tcp port, and only answers the command that made it."""
        self._config_path = config_path
        self._stop = self._reload = False
        config = configuration.load(config_path)
        drivers = {} if names is None else devices.chosen(names, config)
        store = Store(state)
        with ExitStack() as on_failure:
            on_failure.callback(store.close)
            presets.set_up(store, preset or config.preset)
            self.station = Station(store, devices.open_devices(store, drivers, config), config.scan)
            if config_path or names is not None:
                configuration.apply(store, config)
            self._exporter = Exporter(store, config.export, sockets)
            if names is not None:
                self.station.workers.append(self._exporter)
            self._server = Server(self.station, config, sockets, None if names is None else config.wire.tcp)
            on_failure.pop_all()

    def run(self) -> None:
        """Answer until told to stop, and go on answering while the sheet in the scanner finishes."""
        self.station.start()
        while not self._stop:
            self._server.turn()
            if self._reload:
                self._reload = False
                self._read_config_again()
        stopped = threading.Event()

        def stop_station() -> None:
            self.station.stop()
            stopped.set()
            self._server.ring()

        stopper = threading.Thread(target=stop_station)
        stopper.start()
        while not stopped.is_set():
            self._server.turn()
        stopper.join()
        self._server.close()
        self.station.store.close()

    def stop(self, *_: object) -> None:
        if not self._stop:
            self._stop = True
            self._server.ring()

    def reload(self, *_: object) -> None:
        self._reload = True

    def _read_config_again(self) -> None:
        try:
            config = configuration.load(self._config_path)
            configuration.apply(self.station.store, config)
        except AgentError as error:
            self.station.store.notify(f"The configuration was not reloaded. {error}")
        else:
            self._server.config, self._exporter.options = config, config.export
            log.info("The configuration was reloaded.")


def serve(state: Path, config_path: Path | None, preset: PresetName | None, names: Sequence[str]) -> None:
    # The main loop must get its turn quickly while a worker computes in Python.
    sys.setswitchinterval(0.0005)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("scanner_agent").setLevel(logging.INFO)
    daemon = Daemon(state, configuration.locate(state, config_path), preset, names, state)
    signal.signal(signal.SIGTERM, daemon.stop)
    signal.signal(signal.SIGINT, daemon.stop)
    signal.signal(signal.SIGHUP, daemon.reload)
    log.info("Serving %s with the %s preset.", state, daemon.station.store.setup.preset)
    daemon.run()


@contextmanager
def private(state: Path, preset: PresetName | None = None, config_path: Path | None = None) -> Iterator[Path]:
    """A daemon in this process, for a command that finds none running. Gives the folder of its sockets."""
    with tempfile.TemporaryDirectory(prefix="scanner-agent-") as sockets:
        daemon = Daemon(state, configuration.locate(state, config_path), preset, None, Path(sockets))
        thread = threading.Thread(target=daemon.run, name="daemon")
        thread.start()
        try:
            yield Path(sockets)
        finally:
            daemon.stop()
            thread.join()
