"""Requests for verifying and backing up."""

import msgspec

from scanner_agent.service.dispatch import Call
from scanner_agent.station import upkeep, uploads
from scanner_agent.station.paper.runner import FAULTS_REPORTED, KINDS
from scanner_agent.station.worker import queue_job
from scanner_agent.wire import upkeep as wire
from scanner_agent.wire.views import Outcome
from scanner_drivers.scanner import Fault


def check_captures(call: Call, request: wire.CheckCaptures) -> wire.Checked:
    return upkeep.check_captures(call.station, request.after)


def recover(call: Call, request: wire.Recover) -> Outcome:
    return Outcome(queue_job(call.store, "recover", call.operator))


def download_copy(call: Call, request: wire.DownloadCopy) -> bytes:
    return uploads.read(call.store, request.name, "copy", request.offset)


def drop_copy(call: Call, request: wire.DropCopy) -> None:
    uploads.drop(call.store, request.name, "copy")


def scanner_troubles(call: Call, request: wire.ScannerTroubles) -> wire.Troubles:
    failed = call.store.jobs.newest(FAULTS_REPORTED, state="failed", kind=list(KINDS))
    troubles = wire.Troubles(msgspec.convert(failed, list[wire.FailedRun], from_attributes=True))
    try:
        troubles.device = call.station.runner.option_table() if call.station.runner else None
    except Fault as fault:
        troubles.device_error = str(fault)
    return troubles


def config_file(call: Call, request: wire.ConfigFile) -> bytes:
    try:
        return (call.store.folder / "config.toml").read_bytes()
    except FileNotFoundError:
        return b""
