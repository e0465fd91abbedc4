"""Requests for carrying a station to another."""

from scanner_agent.service.dispatch import Call
from scanner_agent.station import uploads
from scanner_agent.station.exchange import packing, unpacking
from scanner_agent.station.room import require_room
from scanner_agent.station.worker import queue_job
from scanner_agent.wire.transfer import DownloadPack, DropPack, Pack, Unpack
from scanner_agent.wire.views import Outcome


def pack(call: Call, request: Pack) -> Outcome:
    require_room(call.store, call.station.options.min_free_mb, packing.expected_size(call.store))
    return Outcome(queue_job(call.store, packing.pack.__name__, call.operator))


def download_pack(call: Call, request: DownloadPack) -> bytes:
    return uploads.read(call.store, request.job, "pack", request.offset)


def drop_pack(call: Call, request: DropPack) -> None:
    uploads.drop(call.store, request.job, "pack")


def unpack(call: Call, request: Unpack) -> Outcome:
    size = sum(uploads.path(call.store, name).stat().st_size for name in request.uploads)
    require_room(call.store, call.station.options.min_free_mb, size)
    return Outcome(queue_job(call.store, unpacking.unpack.__name__, call.operator, uploads=request.uploads))
