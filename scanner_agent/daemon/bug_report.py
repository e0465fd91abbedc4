"""One file that tells a maintainer about a user's scanner and PC, and nothing about their pages."""

import platform
import re
import sqlite3
import subprocess
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib import metadata
from pathlib import Path

import msgspec

from scanner_agent.daemon import config as configuration
from scanner_agent.daemon import devices
from scanner_agent.daemon.config import Config
from scanner_agent.domain.errors import AgentError
from scanner_agent.scanning.scan_worker import FAULTS_REPORTED, KINDS
from scanner_agent.store import offline_reader
from scanner_agent.wire.backups import Finding, Troubles
from scanner_agent.wire.client import Client
from scanner_drivers.sane import SaneScanner
from scanner_drivers.scanner import Fault

_DEBIAN_PACKAGES = ("libsane1", "sane-airscan", "libsane-hpaio", "ipp-usb", "avahi-daemon")


def compose(state: Path, config_path: Path | None, names: Sequence[str], findings: list[Finding]) -> bytes:
    config = Config()
    with suppress(AgentError):  # the findings tell what is wrong with it
        config = configuration.load(configuration.locate(state, config_path))
    try:
        with Client(state) as client:
            troubles = client.scanner_troubles()
    except AgentError:
        troubles = _without_daemon(state, config, names)
    report = {
        "versions": _versions(),
        "findings": findings,
        "settings": {"sane": config.sane, "scan": config.scan},
        **msgspec.structs.asdict(troubles),
    }
    return msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def _without_daemon(state: Path, config: Config, names: Sequence[str]) -> Troubles:
    troubles = Troubles([])
    with suppress(AgentError):
        troubles.faults = offline_reader.failed_runs(state, KINDS, FAULTS_REPORTED)
    try:
        if (name := devices.chosen(names, config).get("sane")) is not None:
            with closing(SaneScanner(name, config.sane)) as scanner:
                troubles.device = scanner.option_table()
    except (AgentError, Fault) as error:
        troubles.device_error = str(error)
    return troubles


def _versions() -> dict[str, str]:
    versions = {
        "system": platform.platform(),
        "python": platform.python_version(),
        "sqlite": sqlite3.sqlite_version,
    }
    for requirement in ("scanner-agent", *(metadata.requires("scanner-agent") or ())):
        name = re.split(r"[^\w.-]", requirement)[0]
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    with suppress(OSError):  # not a Debian system
        query = ["dpkg-query", "--show", "--showformat=${Package}=${Version}\n", *_DEBIAN_PACKAGES]
        for line in subprocess.run(query, capture_output=True, text=True, check=False).stdout.split():
            name, _, versions[name] = line.partition("=")
    return versions
