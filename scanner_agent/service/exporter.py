"""Exports and prunes by itself, as the configuration says."""

from pathlib import Path

from scanner_agent.export.options import ExportOptions
from scanner_agent.station.worker import Worker
from scanner_agent.store.store import Store


class Exporter(Worker):
    name = "exporting"

    def __init__(self, store: Store, options: ExportOptions, sockets: Path) -> None:
        super().__init__(store)
        self.options = options
        self._sockets = sockets

    def work(self) -> None:
        pass
