"""A station's captures, fetched over the wire and checked against their checksums. Threads may share this."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.reading import Reading
from scanner_agent.domain.types import Half
from scanner_agent.export.folder import FileError
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Part

_ASK_AGAIN_SECONDS = 0.1


class Sources:
    def __init__(self, client: Client, scratch: Path, heartbeat: Callable[[], None]) -> None:
        self._client, self.scratch, self.heartbeat = client, scratch, heartbeat
        self._fetching = threading.Lock()
        self._fetched: str | None = None

    def reading(self, part: Part) -> Reading:
        """A page's words, which the station reads now unless it has done so."""
        try:
            while (reading := self._client.words(part.capture)) is None:
                self.heartbeat()
                time.sleep(_ASK_AGAIN_SECONDS)
        except AgentError as error:
            self.heartbeat()
            if error.code != "failed":
                raise
            raise FileError(f"{self.name(part)} could not be read ({str(error).rstrip('.')})") from None
        if reading.rotation != part.rotation:
            raise FileError(f"{self.name(part)} was turned during the export")
        return reading

    def name(self, part: Part) -> str:
        """A page's name within its batch, for a message."""
        page = self._client.page(part.page)
        return names.in_batch(page.sheet, page.side, page.half)

    def half(self, part: Part) -> Half | None:
        return self._client.page(part.page).half

    def capture(self, part: Part) -> views.Capture:
        return next(one for one in self._client.page(part.page).captures if one.id == part.capture)

    def chunks(self, part: Part) -> Iterator[bytes]:
        """The file's bytes. If they are not those that were scanned, it raises at the end."""
        capture, digest = self.capture(part), hashlib.sha256()
        try:
            for chunk in self._client.download(capture.id):
                self.heartbeat()
                digest.update(chunk)
                yield chunk
        except AgentError as error:
            if error.code in ("not-found", "storage"):
                raise FileError(
                    f"the capture of {self.name(part)} cannot be had: {error}".rstrip(".")
                ) from None
            raise
        if digest.hexdigest() != capture.sha256:
            advice = "restore it from a backup, or scan the page again"
            raise FileError(f"the capture of {self.name(part)} no longer matches its checksum; {advice}")

    @contextmanager
    def file(self, part: Part) -> Iterator[Path]:
        """A local copy. It is a link to the latest file fetched, so the pages of one file fetch it once."""
        self.heartbeat()
        wanted = self.capture(part).sha256
        latest, link = self.scratch / "capture", self.scratch / os.urandom(8).hex()
        try:
            with self._fetching:
                if wanted != self._fetched:
                    self._fetched = None
                    latest.unlink(missing_ok=True)
                    with latest.open("wb") as copy:
                        copy.writelines(self.chunks(part))
                    self._fetched = wanted
                link.hardlink_to(latest)
        except OSError as error:
            message = f"Cannot write a temporary file in {self.scratch.parent}: {error.strerror}."
            raise AgentError("storage", message) from None
        try:
            yield link
        finally:
            link.unlink(missing_ok=True)
