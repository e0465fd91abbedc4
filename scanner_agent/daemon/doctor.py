"""The `doctor` command: what is wrong with this PC's set-up, and how to fix it. It changes nothing."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from scanner_agent.daemon import config as configuration
from scanner_agent.daemon import devices
from scanner_agent.daemon.config import Config
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Setup
from scanner_agent.export.destinations import kind_of
from scanner_agent.imaging.ocr import engine
from scanner_agent.learning import encoder_config, models
from scanner_agent.reports import status
from scanner_agent.scanning.scanner_session import ScanOptions, page_bytes
from scanner_agent.station import Station, set_up
from scanner_agent.store import offline_reader, state_keys
from scanner_agent.store.database import sqlite_problem
from scanner_agent.store.store import Store
from scanner_agent.wire.backups import Doctor, Finding
from scanner_agent.wire.client import Client
from scanner_drivers.sane import SaneScanner, diagnose
from scanner_drivers.scanner import Device, Fault
from scanner_drivers.simulator import Simulator

_FEW_PAGES = 100


def checks(
    setup: Setup, options: ScanOptions, device: Device | Fault | None, pages_that_fit: int
) -> list[Finding]:
    """The checks that hold with a daemon or without. `device` is the scanner, or why it gives no answer."""
    findings = []
    if isinstance(device, Fault):
        fix = "Switch it on and check its cable, or name one from `scanner-agent devices` with --device."
        findings.append(Finding(False, str(device), fix))
    elif device:
        findings += [*_panel(device, options), *_limits(device, setup), *_protocols(device, setup)]
    return [*findings, _ocr(setup), _encoder(setup), _room(pages_that_fit)]


def _destinations(config: Config) -> list[Finding]:
    return [kind_of(one).diagnose(name, one) for name, one in config.export.destinations.items()]


def of_station(station: Station, config: Config, request: Doctor) -> list[Finding]:
    """A running daemon's checks. It does not open its scanner for them, since that may be in a run."""
    store, session = station.store, station.scan_worker.session if station.scan_worker else None
    device = (
        (session.known or session.fault or Fault("busy", "The scanner has not answered yet."))
        if session
        else None
    )
    return [
        Finding(True, f"The daemon is running, with the {store.setup.preset} preset."),
        *(_sane() if session and session.sane and isinstance(device, Fault) else ()),
        *checks(store.setup, station.options, device, status.pages_that_fit(station)),
        *_destinations(config),
    ]


def examine(state: Path, config_path: Path | None, names: Sequence[str]) -> list[Finding]:
    """Ask the running daemon for its checks, or make them here if there is none."""
    try:
        config = configuration.load(file := configuration.locate(state, config_path))
        drivers = devices.chosen(names, config)
    except AgentError as error:
        return [Finding(False, str(error), "Correct it, and run this again.")]
    try:
        with Client(state) as client:
            return client.doctor()
    except AgentError as error:
        found = _without_daemon(state, config, drivers, has_file=file is not None)
        return [Finding(error.code == "no-daemon", str(error)), *found]


def _without_daemon(
    state: Path, config: Config, drivers: dict[str, str], *, has_file: bool
) -> Iterator[Finding]:
    """Whether a daemon could start here, and what it would then find."""
    if problem := sqlite_problem():
        yield Finding(False, problem, "Use a newer system, such as Debian 12, or a Python built on one.")
    folder = next(one for one in (state.absolute(), *state.absolute().parents) if os.access(one, os.F_OK))
    if not os.access(folder, os.W_OK):
        yield Finding(False, f"You cannot write to {folder}.", "Give --state a folder of your own.")
    if "sane" in drivers:
        yield from _sane()
    try:
        setup = _setup_at_start(state, config, has_file=has_file)
    except AgentError as error:
        yield Finding(False, str(error))
        setup = Setup.of(config.preset or "library")
    spare = shutil.disk_usage(folder).free - config.scan.min_free_mb * 10**6
    yield from checks(setup, config.scan, _describe(drivers, config), spare // _page_bytes(setup))
    yield from _destinations(config)


def _setup_at_start(state: Path, config: Config, *, has_file: bool) -> Setup:
    """The settings that a daemon would start with, from a trial start in a scratch folder."""
    stored = offline_reader.get_state(state, state_keys.SETUP)
    with tempfile.TemporaryDirectory() as scratch, closing(Store(Path(scratch))) as store:
        set_up(store, stored.preset if stored else config.preset)
        store.setup = stored or store.setup
        store.set_state(state_keys.APPLIED_CONFIG, offline_reader.get_state(state, state_keys.APPLIED_CONFIG))
        if has_file:  # the daemon may be given one that this command was not told of
            configuration.apply(store, config)
        return store.setup


def _describe(drivers: dict[str, str], config: Config) -> Device | Fault | None:
    if "sane" not in drivers:
        return Simulator(None, config.simulator, lambda _: False).describe() if "sim" in drivers else None
    try:
        with closing(SaneScanner(drivers["sane"], config.sane)) as scanner:
            return scanner.describe()
    except Fault as fault:
        return fault


def _sane() -> list[Finding]:
    return msgspec.convert(diagnose(), list[Finding], from_attributes=True)


def _page_bytes(setup: Setup) -> int:
    return page_bytes(protocols.settings(setup.protocols[setup.default_protocol]))


def _panel(device: Device, options: ScanOptions) -> Iterator[Finding]:
    yield Finding(True, f"{device.vendor} {device.model} answers. It has: {', '.join(device.sources)}.", None)
    for part, key, present, wanted in (
        ("Scan button", "start_on_button", device.has_button, options.start_on_button),
        ("paper sensor", "start_on_paper", device.senses_paper, options.start_on_paper),
    ):
        if present:
            does = "starts a run" if wanted else f"starts a run if you set scan.{key}"
            yield Finding(True, f"Its {part} {does}.", None)
        elif wanted:
            yield Finding(False, f"It shows no {part}, so scan.{key} does nothing.", "Take that key out.")


def _limits(device: Device, setup: Setup) -> Iterator[Finding]:
    """Findings on what the scanner cannot promise. None of them is a failure of the set-up."""
    if device.may_send_jpeg:
        fix = None if setup.by_document else "For lossless masters, use a back end that reads raw pixels."
        yield Finding(
            True, "It may send its images as JPEG, which loses detail. Each capture notes that.", fix
        )
    if not (feeder := device.sources.get("feeder") or device.sources.get("duplex")):
        return
    if feeder.area:
        yield Finding(True, f"Its feeder scans up to {feeder.area.width:.0f} × {feeder.area.height:.0f} mm.")
    if device.detects_double_feeds:
        yield Finding(True, "Double-feed detection is switched on.")
    else:
        fix = "Switch it on at the scanner if that has it, and give each batch its expected count of sheets."
        yield Finding(True, "Double-feed detection is not switched on by the driver.", fix)
    if not device.confirms_empty:
        fix = "If `airscan-discover` prints an eSCL line for it, put that under [devices] in airscan.conf."
        message = "It cannot be asked whether its feeder is empty, so a stack needs a count or `end-stack`."
        yield Finding(True, message, fix)


def _protocols(device: Device, setup: Setup) -> Iterator[Finding]:
    for name, protocol in setup.protocols.items():
        problems = protocols.shortfalls(device, name, protocol)
        fix = f"Lower it with `scanner-agent protocols set {name}`, or its pages go on the re-feed list."
        met = f"Protocol {name} ({protocols.describe(protocol)}) is met."
        yield Finding(not problems, " ".join(problems) or met, fix if problems else None)


def _ocr(setup: Setup) -> Finding:
    problem = engine.problem(engine.OcrOptions(setup.ocr_languages))
    needed = "text" in models.stages(setup, "content")
    if problem is None:
        return Finding(True, "OCR is ready.", None)
    return Finding(
        not needed, f"OCR is not ready{'' if needed else ', but this preset needs none'}.", problem
    )


def _encoder(setup: Setup) -> Finding:
    if obstacle := encoder_config.obstacle(setup):
        return Finding(False, "The image encoder cannot be used.", obstacle)
    stages = models.stages(setup, "content")
    if "encoder" in stages:
        return Finding(True, "The image encoder is ready.", None)
    if "text" not in stages:
        return Finding(True, "No image encoder is used, and none is needed.", None)
    advice = "Run `scanner-agent encoder fetch DIR`, and set learning.encoder to DIR."
    return Finding(True, "No image encoder is used. With one, more mail would be sorted alone.", advice)


def _room(pages: int) -> Finding:
    fix = "Free some space, for instance with `scanner-agent prune`." if pages < _FEW_PAGES else None
    return Finding(fix is None, f"About {max(0, pages)} more pages fit on the disk.", fix)
