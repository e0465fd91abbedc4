"""Requests for carrying a station to another."""

import os
from collections.abc import Iterator
from typing import Annotated, BinaryIO

from msgspec import Meta

from scanner_agent.wire.connection import SLOW_SECONDS, Connection, method
from scanner_agent.wire.envelope import CHUNK, MAX_UPLOAD
from scanner_agent.wire.request import Request
from scanner_agent.wire.requests import Upload, UploadName
from scanner_agent.wire.views import Outcome
from scanner_agent.wire.words import Id

MAX_PARTS = 32
MAX_PACK = MAX_PARTS * MAX_UPLOAD


class Pack(Request[Outcome]):
    """Put the classes, protocols and examples in a file, to download once the job is done."""


class DownloadPack(Request[bytes]):
    """A chunk of the file that a `pack` job made. The empty chunk at its end also deletes it."""

    job: Id
    offset: Id = 0


class Unpack(Request[Outcome]):
    """Check the pack that these uploads hold, end to end, and add what the station lacks."""

    uploads: Annotated[list[UploadName], Meta(min_length=1, max_length=MAX_PARTS)]


class TransferMethods(Connection):
    pack = method(Pack)
    unpack = method(Unpack)

    def download_pack(self, job: int) -> Iterator[bytes]:
        """A pack's file, chunk by chunk."""
        offset = 0
        while chunk := self.call(DownloadPack(job, offset), timeout=SLOW_SECONDS):
            offset += len(chunk)
            yield chunk

    def upload_pack(self, file: BinaryIO) -> list[str]:
        """Send a pack, in as many uploads as its size takes, and return their names."""
        uploads, offset = [os.urandom(16).hex()], 0
        while chunk := file.read(CHUNK):
            if offset + len(chunk) > MAX_UPLOAD:
                uploads, offset = [*uploads, os.urandom(16).hex()], 0
            offset = self.call(Upload(uploads[-1], offset), chunk, timeout=SLOW_SECONDS)
        return uploads
