"""The `[export]` table of the configuration."""

import hashlib
import time
from pathlib import Path
from typing import Annotated, cast
from urllib.parse import urlsplit

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.presets import PRESETS
from scanner_agent.domain.types import Dpi, Name, PresetName
from scanner_agent.export.formats import FORMATS
from scanner_agent.export.naming import UNSORTED, Template
from scanner_agent.wire.destinations import identity
from scanner_agent.wire.exports import Days, Format


class Target(Struct, frozen=True, forbid_unknown_fields=True):
    """A folder or a paperless-ngx server, and the form that files take there."""

    path: str = ""
    format: Format | None = None
    """The export format. None leaves it to the preset."""
    automatic: bool = False
    template: str | None = None
    access: bool = False
    text: bool = False
    quality: Annotated[int, Meta(ge=1, le=95)] | None = None
    """The JPEG quality. None leaves it to the format."""
    max_dpi: Dpi = 300
    """This and `quality` are for PDFs and access copies."""
    bilevel: bool = False
    alto: bool = False
    mets: bool = False
    bag: bool = False
    iiif: bool = False
    base_url: str | None = None
    """Where a web server shows the folder. Viewers show access copies, so it turns those on."""
    consumer: bool = False
    """A program takes the PDFs out of it and keeps them, so one that has gone is not lost."""
    url: str | None = None
    token_file: str | None = None
    ca_file: str | None = None
    """The certificate of an authority that the system does not know, in PEM."""
    timeout_seconds: Annotated[float, Meta(gt=0, le=3600)] = 30
    """How long a server may stay silent."""
    classes: tuple[Name, ...] | None = None
    """The only classes whose documents it takes."""

    def __post_init__(self) -> None:
        if bool(self.path) == bool(self.url) or bool(self.url) != bool(self.token_file):
            raise ValueError("a destination needs either `path`, or `url` and `token_file`")
        key, path = ("token_file", self.token_file) if self.token_file else ("path", self.path)
        if not Path(path).is_absolute() or "\0" in path:
            shown = "" if self.url else f", and {path!r} does not"  # somebody may have put the token there
            raise ValueError(f"`{key}` must start at the root{shown}")
        if self.url:
            _check_url(self.url)
            if self.template or self.consumer or self.format == "tiff":
                raise ValueError("a server takes PDFs, and has no `template` and no `consumer`")
            self.names("pdf")
        if self.base_url is not None:
            if not _is_plain_url(self.base_url):
                raise ValueError("`base_url` must be the folder's address, such as https://example.org/books")
            force_setattr(self, "access", True)
        elif self.iiif:
            raise ValueError("`iiif` needs a `base_url`, since a manifest holds only whole addresses")
        if self.format:
            self.names(self.format)
        elif self.template:
            # The preset is not known here, so the template need only suit one format.
            Template(self.template, "tiff" if "{kind}" in self.template else "pdf")

    @property
    def id(self) -> str:
        """The id by which the ledger knows it."""
        if self.url:
            return hashlib.sha256(self.url.rstrip("/").lower().encode()).hexdigest()[:32]
        return identity(self.path)

    def takes(self, label: str | None) -> bool:
        """Whether documents of this class go there. Those with no class count as `unsorted`."""
        return self.classes is None or names.key(label or UNSORTED) in map(names.key, self.classes)

    def format_for(self, preset: str) -> Format:
        if self.url or (self.classes and not self.format):
            return "pdf"
        return self.format or PRESETS[cast(PresetName, preset)].export_format

    def quality_for(self, form: Format) -> int:
        return self.quality or FORMATS[form].quality

    def names(self, form: Format) -> Template:
        """The name template for a format.

        Raises ValueError if it or another option does not suit the format.
        """
        for name, other in FORMATS.items():
            for option in other.options:
                if getattr(self, option) and option not in FORMATS[form].options:
                    raise ValueError(f"`{option}` and its files go with the {name} format, not with {form}")
        if self.classes and not FORMATS[form].by_document:
            raise ValueError("`classes` goes with the pdf format, since a batch's masters stay together")
        template = Template(self.template, form)
        template.require(kinds=any(getattr(self, kind) for kind in FORMATS[form].kinds[1:]), bag=self.bag)
        return template


def _is_plain_url(url: str) -> bool:
    parts = urlsplit(url)
    is_plain = (
        url.isprintable() and " " not in url and not (parts.query or parts.fragment or "@" in parts.netloc)
    )
    return bool(parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain)


def _check_url(url: str) -> None:
    parts = urlsplit(url)
    if not (parts.hostname and _is_plain_url(url)):
        raise ValueError("`url` must be the server's address alone, such as https://paperless.example.org")
    parts.hostname.encode("idna")  # raises a ValueError for a name that no resolver takes
    if parts.path.rstrip("/").endswith("/api"):
        raise ValueError("`url` must be the server's address without /api")


class ExportOptions(Struct, forbid_unknown_fields=True):
    destinations: dict[Name, Target] = {}
    unsorted_after_minutes: Annotated[float, Meta(ge=0, le=1_000_000)] = 60
    send_after_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 30
    """How long an answer about a document can be taken back before the document goes by itself."""
    prune_after_days: Days | None = None
    prune_left_out: bool = False

    def overdue_before(self) -> float:
        """Mail that has waited since before this time is overdue."""
        return time.time() - 60 * self.unsorted_after_minutes

    def takes(self, destination: str, label: str | None) -> bool:
        """Whether the destination with this id takes a class. A folder that is not configured takes all."""
        limited = any(one.classes is not None for one in self.destinations.values())
        targets = [one for one in self.destinations.values() if limited and one.id == destination]
        return not targets or any(one.takes(label) for one in targets)

    def destination(self, name: str) -> Target:
        if name not in self.destinations:
            valid = ", ".join(self.destinations) or "none; name one under [export.destinations.NAME]"
            raise AgentError("not-found", f"The configuration has no destination {name!r}. Valid: {valid}.")
        return self.destinations[name]
