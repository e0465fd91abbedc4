"""Requests that check a station, back it up or pack it."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from scanner_agent.domain.types import Id
from scanner_agent.wire.envelope import MAX_UPLOAD
from scanner_agent.wire.ops import Request, reads, writes
from scanner_agent.wire.requests import UploadName
from scanner_agent.wire.views import Outcome

_DATABASE_SECONDS = 3600
"""The timeout of the ops that read the whole database."""

CopyName = Annotated[str, Meta(pattern=r"^[0-9a-f]{32}\Z")]


class Damage(Struct):
    """A capture's file, or the database, that is not as it was written."""

    file: str
    """Relative to the state folder."""
    problem: Literal["missing", "changed", "unreadable", "corrupt", "unrecorded"]
    error: str
    pages: list[int] = []


class Checked(Struct):
    files: int
    size: int
    damage: list[Damage]
    next: int | None
    """The `after` of the next request; null at the end."""
    unrecorded: list[str] = []
    """At the end, the capture files that no record knows."""


class Copy(Struct):
    name: str
    size: int
    sha256: str


class Finding(Struct):
    ok: bool
    message: str
    fix: str | None = None


class FailedRun(Struct):
    id: int
    kind: str
    done: int
    message: str | None
    warnings: list[str]


class Troubles(Struct):
    faults: list[FailedRun]
    """The latest failed runs, newest first."""
    device: dict[str, Any] | None = None
    """The option table of a SANE device."""
    device_error: str | None = None
    """Why that could not be read."""


@reads("slow", timeout=_DATABASE_SECONDS)
class CheckDatabase(Request[list[Damage]]):
    """SQLite's own checks of its file."""


@reads("slow")
class CheckCaptures(Request[Checked]):
    """Compare the files of some captures, those next after this id, with their checksums."""

    after: Id = 0


@writes()
class Recover(Request[Outcome]):
    """Make pages again of the capture files that no record knows."""


@writes("slow", timeout=_DATABASE_SECONDS)
class CopyDatabase(Request[Copy]):
    """Make a copy of the database as it is at this moment, to be downloaded."""


@reads("slow")
class DownloadCopy(Request[bytes]):
    """A chunk of a copy; empty at its end."""

    name: CopyName
    offset: Id = 0


@writes("slow")
class DropCopy(Request[None]):
    """Delete a copy of the database."""

    name: CopyName


@reads("slow")
class ConfigFile(Request[bytes]):
    """The state folder's config.toml; empty if it has none."""


@reads("slow")
class Doctor(Request[list[Finding]]):
    """The daemon's checks of its scanner, OCR, encoder and disk, each with `ok`, `message` and `fix`."""


@reads("slow")
class ScannerTroubles(Request[Troubles]):
    """The last runs that failed, and the scanner's options, for a bug report."""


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
