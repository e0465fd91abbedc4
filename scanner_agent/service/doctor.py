"""What is wrong with this PC's set-up, and how to fix it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from scanner_agent.features import text
from scanner_agent.features.page import OcrOptions
from scanner_agent.service import config as configuration
from scanner_agent.service import devices
from scanner_agent.service.config import Config
from scanner_agent.station import protocols
from scanner_agent.station.paper.port import page_bytes
from scanner_agent.station.presets import SETUPS
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.words import Protocol
from scanner_drivers.sane import Finding, SaneScanner, diagnose
from scanner_drivers.scanner import Device, Fault, Offer
from scanner_drivers.simulator import Simulator

_FEW_PAGES = 100


def examine(state: Path, config_path: Path | None, names: Sequence[str]) -> list[Finding]:
    """A running daemon is asked about its scanner and protocols. Without one, the configuration tells."""
    try:
        config = configuration.load(configuration.locate(state, config_path))
        drivers = devices.chosen(names, config)
    except AgentError as error:
        return [Finding(False, str(error), "Correct it, and run this again.")]
    try:
        with Client(state) as client:
            return list(_with_daemon(client, config))
    except AgentError as error:
        absent = Finding(error.code == "no-daemon", str(error), None)
    return [absent, *_without_daemon(state, config, drivers)]


def _with_daemon(client: Client, config: Config) -> Iterator[Finding]:
    snapshot = client.snapshot()
    status = snapshot.status
    yield Finding(True, f"The daemon is running, with the {status.preset} preset.", None)
    if status.scanner.device:
        try:
            yield from _against_protocols(_device(client.device()), snapshot.protocols)
        except AgentError as error:
            yield Finding(False, str(error), "Switch the scanner on, and check its cable.")
            yield from diagnose()
    yield _ocr(config, needed="text" in status.cascade.stages)
    yield _room(status.pages_that_fit)


def _device(view: views.Device) -> Device:
    offers = {
        source: Offer(tuple(offer.resolutions), tuple(offer.modes), tuple(offer.depths))
        for source, offer in view.sources.items()
    }
    return Device(view.name, view.vendor, view.model, offers)


def _without_daemon(state: Path, config: Config, drivers: dict[str, str]) -> Iterator[Finding]:
    setup = SETUPS[config.preset or "library"]
    known = setup.protocols | config.protocols
    if "sane" in drivers:
        yield from diagnose()
        try:
            with closing(SaneScanner(drivers["sane"], config.sane)) as scanner:
                yield from _against_protocols(scanner.describe(), known)
        except Fault as fault:
            yield Finding(False, str(fault), "Name a device from `scanner-agent devices` with --device.")
    elif "sim" in drivers:
        yield from _against_protocols(Simulator(None, config.simulator, lambda _: False).describe(), known)
    yield _ocr(config, needed=setup.by_document or "text" in (config.learning.stages or ()))
    folder = next(one for one in (state.absolute(), *state.absolute().parents) if os.access(one, os.F_OK))
    if not os.access(folder, os.W_OK):
        yield Finding(False, f"You cannot write to {folder}.", "Give --state a folder of your own.")
    spare = shutil.disk_usage(folder).free - config.scan.min_free_mb * 10**6
    yield _room(max(0, spare // page_bytes(protocols.settings(known[setup.default_protocol]))))


def _against_protocols(device: Device, known: dict[str, Protocol]) -> Iterator[Finding]:
    yield Finding(True, f"{device.vendor} {device.model} answers. It has: {', '.join(device.sources)}.", None)
    for name, protocol in known.items():
        problems = protocols.shortfalls(device, name, protocol)
        fix = f"Lower it with `scanner-agent protocols set {name}`, or its pages go on the re-feed list."
        met = f"Protocol {name} ({protocols.describe(protocol)}) is met."
        yield Finding(not problems, " ".join(problems) or met, fix if problems else None)


def _ocr(config: Config, needed: bool) -> Finding:
    problem = text.problem(OcrOptions(config.ocr.languages or OcrOptions.languages))
    if problem is None:
        return Finding(True, "OCR is ready.", None)
    return Finding(
        not needed, f"OCR is not ready{'' if needed else ', but this preset needs none'}.", problem
    )


def _room(pages: int) -> Finding:
    fix = "Free some space, for instance with `scanner-agent prune`." if pages < _FEW_PAGES else None
    return Finding(fix is None, f"About {pages} more pages fit on the disk.", fix)
