"""Opens the scanner and the watched folder that `--device` or the configuration names."""

from collections.abc import Sequence
from pathlib import Path

from scanner_agent.daemon.config import Config
from scanner_agent.domain.errors import AgentError
from scanner_agent.station import Devices
from scanner_agent.store.store import Store
from scanner_drivers.sane import SaneScanner
from scanner_drivers.simulator import Simulator

_FORMS = "sane:, sane:NAME, sim:, sim:FOLDER, folder:PATH"


def chosen(names: Sequence[str], config: Config) -> dict[str, str]:
    """Parse device names into each driver's argument. One scanner and one watched folder are allowed."""
    names = names or ([config.device] if isinstance(config.device, str) else config.device) or ["sane:"]
    found: dict[str, str] = {}
    for name in names:
        driver, _, rest = name.partition(":")
        if driver not in ("sane", "sim", "folder") or (driver == "folder" and not rest):
            raise AgentError("invalid", f"device: {name!r} names no device. Valid: {_FORMS}.")
        if driver != "sane" and rest and not Path(rest).expanduser().is_dir():
            raise AgentError("scanner", f"device: There is no folder {rest}.")
        found[driver] = rest
    if len(found) < len(names) or {"sane", "sim"} <= found.keys():
        raise AgentError("invalid", "device: A daemon has one scanner and one watched folder at most.")
    return found


def open_devices(store: Store, drivers: dict[str, str], config: Config) -> Devices:
    folders = {
        driver: Path(rest).expanduser().absolute()
        for driver, rest in drivers.items()
        if rest and driver != "sane"
    }
    devices = Devices(folder=folders.get("folder"), settle_seconds=config.folder.settle_seconds)
    if "sane" in drivers:
        return devices._replace(
            scanner=(f"sane:{drivers['sane']}", SaneScanner(drivers["sane"], config.sane))
        )
    if "sim" in drivers:
        simulator = Simulator(folders.get("sim"), config.simulator, store.captures.has_whole)
        return devices._replace(scanner=(f"sim:{drivers['sim']}", simulator))
    return devices
