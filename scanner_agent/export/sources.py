"""A station's captures, fetched over the wire and checked against their checksums."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

from scanner_agent.export.folder import FileError
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.exports import Part


class Sources:
    def __init__(self, client: Client, scratch: Path, beat: Callable[[], None]) -> None:
        self.client, self._beat = client, beat
        self._copy = scratch / "capture"
        self._copied: str | None = None

    def capture(self, part: Part) -> views.Capture:
        return next(one for one in self.client.page(part.page).captures if one.id == part.capture)

    def chunks(self, part: Part) -> Iterator[bytes]:
        """The file's bytes. If they are not those that were scanned, it raises at the end."""
        capture, digest = self.capture(part), hashlib.sha256()
        try:
            for chunk in self.client.download(capture.id):
                self._beat()
                digest.update(chunk)
                yield chunk
        except AgentError as error:
            if error.code in ("not-found", "storage"):
                raise FileError(
                    f"the capture of page {part.page} cannot be had: {error}".rstrip(".")
                ) from None
            raise
        if digest.hexdigest() != capture.sha256:
            advice = "restore it from a backup, or scan the page again"
            raise FileError(f"the capture of page {part.page} no longer matches its checksum; {advice}")

    def file(self, part: Part) -> Path:
        """A local copy, good until the next call. The pages of one file fetch it once."""
        self._beat()
        wanted = self.capture(part).sha256
        if wanted != self._copied:
            self._copied = None
            try:
                with self._copy.open("wb") as copy:
                    copy.writelines(self.chunks(part))
            except OSError as error:
                message = f"Cannot write a temporary file in {self._copy.parent.parent}: {error.strerror}."
                raise AgentError("storage", message) from None
            self._copied = wanted
        return self._copy
