"""Requests for carrying a station to another."""

from typing import Annotated

from msgspec import Meta

from scanner_agent.wire.envelope import MAX_UPLOAD
from scanner_agent.wire.request import Request, reads, writes
from scanner_agent.wire.requests import UploadName
from scanner_agent.wire.views import Outcome
from scanner_agent.wire.words import Id

MAX_PARTS = 32
MAX_PACK = MAX_PARTS * MAX_UPLOAD


@writes()
class Pack(Request[Outcome]):
    """Put the classes, protocols and examples in a file, to download once the job is done."""


@reads("slow")
class DownloadPack(Request[bytes]):
    """A chunk of the file that a `pack` job made; empty at its end."""

    job: Id
    offset: Id = 0


@writes("slow")
class DropPack(Request[None]):
    """Delete the file that a `pack` job made."""

    job: Id


@writes()
class Unpack(Request[Outcome]):
    """Check the pack that these uploads hold, end to end, and add what the station lacks."""

    uploads: Annotated[list[UploadName], Meta(min_length=1, max_length=MAX_PARTS)]
