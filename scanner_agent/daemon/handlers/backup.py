"""Requests that check a station, back it up or pack it."""

import msgspec

from scanner_agent.backup import packing, verify
from scanner_agent.daemon.dispatch import Call
from scanner_agent.scanning.scan_worker import FAULTS_REPORTED, KINDS
from scanner_agent.store import uploads
from scanner_agent.store.disk_space import require_room
from scanner_agent.wire import backups as wire
from scanner_agent.wire.backups import DownloadPack, DropPack, Pack, Unpack
from scanner_agent.wire.views import Outcome
from scanner_agent.workers import queue_job
from scanner_drivers.scanner import Fault


def check_captures(call: Call, request: wire.CheckCaptures) -> wire.Checked:
    return verify.check_captures(call.station, request.after)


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
        troubles.device = call.station.scan_worker.option_table() if call.station.scan_worker else None
    except Fault as fault:
        troubles.device_error = str(fault)
    return troubles


def config_file(call: Call, request: wire.ConfigFile) -> bytes:
    try:
        return (call.store.folder / "config.toml").read_bytes()
    except FileNotFoundError:
        return b""


def pack(call: Call, request: Pack) -> Outcome:
    require_room(call.store, call.station.options.min_free_mb, packing.expected_size(call.store))
    return Outcome(queue_job(call.store, "pack", call.operator))


def download_pack(call: Call, request: DownloadPack) -> bytes:
    return uploads.read(call.store, request.job, "pack", request.offset)


def drop_pack(call: Call, request: DropPack) -> None:
    uploads.drop(call.store, request.job, "pack")


def unpack(call: Call, request: Unpack) -> Outcome:
    size = sum(uploads.path(call.store, name).stat().st_size for name in request.uploads)
    require_room(call.store, call.station.options.min_free_mb, size)
    return Outcome(queue_job(call.store, "unpack", call.operator, uploads=request.uploads))
