"""The Client: the generated methods, and the few loops that every program would write."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from scanner_agent.wire import backups, destinations, exports, requests, views
from scanner_agent.wire.envelope import CHUNK, MAX_UPLOAD
from scanner_agent.wire.methods import Methods
from scanner_agent.wire.ops import Request


class Client(Methods):
    """Talks to the daemon of a state folder, or to a remote one with a key file.

    Each op is a method, which takes the fields of its request and raises AgentError.
    """

    def upload(self, file: BinaryIO) -> str:
        """Send a file, and return the upload's name."""
        return self._upload(_chunks(file))

    def upload_pack(self, file: BinaryIO) -> list[str]:
        """Send a pack, in as many uploads as its size takes, and return their names."""
        chunks = _chunks(file)
        return [self._upload(chain([first], islice(chunks, MAX_UPLOAD // CHUNK - 1))) for first in chunks]

    def _upload(self, chunks: Iterator[bytes]) -> str:
        name, offset = os.urandom(16).hex(), 0
        for chunk in chunks:
            offset = self.call(requests.Upload(name, offset), chunk)
        return name

    def download(self, capture: int) -> Iterator[bytes]:
        """A capture's file, chunk by chunk."""
        return self._download(partial(requests.Download, capture))

    def download_pack(self, job: int) -> Iterator[bytes]:
        """A pack's file, chunk by chunk. The daemon deletes it after the last."""
        yield from self._download(partial(backups.DownloadPack, job))
        self.drop_pack(job)

    def download_copy(self, name: str) -> Iterator[bytes]:
        """A copy of the database, chunk by chunk."""
        return self._download(partial(backups.DownloadCopy, name))

    def _download(self, request_at: Callable[[int], Request[bytes]]) -> Iterator[bytes]:
        offset = 0
        while chunk := self.call(request_at(offset)):
            offset += len(chunk)
            yield chunk

    def prune(
        self,
        batch: str | None = None,
        days: float = 0,
        left_out: bool = False,
        dry_run: bool = False,
        folders: Sequence[Path] = (),
    ) -> views.Outcome:
        """Check the delivered files in the folders that this user exported to, then ask for a prune.

        Masters are also looked for in `folders`, for an export that was moved or that another user made.
        """
        off_limits, proofs = self.off_limits(), list[exports.Proof]()
        for name in self.prunable(batch, days, left_out):
            proofs += destinations.prove(
                name, self.deliveries(name), destinations.recall, folders, off_limits
            )
        return self.call(exports.Prune(batch, days, left_out, dry_run, proofs))

    def check_all_captures(self) -> Iterator[backups.Checked]:
        after: int | None = 0
        while after is not None:
            part = self.check_captures(after)
            yield part
            after = part.next

    def all_pages(self, listing: requests.Pages | None = None) -> Iterator[views.Page]:
        """Every page of a listing, fetched as needed."""
        listing = listing or requests.Pages()
        while True:
            part = self.call(listing)
            yield from part.pages
            if part.next is None:
                return
            listing = replace(listing, after=part.next)

    def all_batches(self) -> Iterator[views.Batch]:
        part = self.batches()
        yield from part.batches
        while part.next:
            part = self.batches(after=part.next)
            yield from part.batches

    def all_documents(self, batch: str) -> Iterator[views.Document]:
        part = self.documents(batch)
        yield from part.documents
        while part.next:
            part = self.documents(batch, part.next)
            yield from part.documents

    def wait(self, job: int, progress: Callable[[views.Job], object] | None = None) -> views.Job:
        """Return the job once it is done or has failed. It waits for as long as the daemon answers."""
        for _ in _ticks():
            now = self.job(job)
            if progress:
                progress(now)
            if now.state in ("done", "failed"):
                break
        return now

    def wait_idle(self, *, reading: bool = True) -> views.Status:
        """Return the status once all is analysed, learnt and judged again, and with `reading` also read."""
        statuses = (self.status() for _ in _ticks())
        return next(one for one in statuses if one.idle and not (reading and one.reading))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """Read a file in chunks. An empty file gives one empty chunk."""
    yield file.read(CHUNK)
    while chunk := file.read(CHUNK):
        yield chunk


def _ticks() -> Iterator[None]:
    pause = 0.005
    while True:
        yield
        time.sleep(pause)
        pause = min(pause * 1.3, 0.1)
