"""Name templates, and users' names as parts of a path."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from itertools import takewhile

from msgspec.structs import asdict

from scanner_agent.export.formats import FORMATS
from scanner_agent.wire.exports import Format, PlannedFile
from scanner_agent.wire.views import Batch

UNSORTED = "unsorted"
_UNKNOWN = "unknown"

_FIELD = re.compile(r"\{([^{}]*)\}")
_FORBIDDEN = re.compile(r'[/\\:*?"<>|]')
"""The characters that Linux or Windows forbids in a name.

Both count, since a destination is often a share.
"""
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ESCAPES = re.compile("[%#]")
"""The characters that a bag's manifest and METS would read as an escape and as the start of a fragment."""
_NAME_BYTES = 100
"""The most bytes of a name. Two names and a number still fit in the 255 bytes of a file's name."""


def safe(name: str) -> str:
    """A user's text as a file name that is not hidden, and that Linux and Windows both take."""
    printable = "".join(
        letter if letter.isprintable() else "_" for letter in unicodedata.normalize("NFC", name)
    )
    cut = _FORBIDDEN.sub("_", printable).encode()[:_NAME_BYTES].decode(errors="ignore")
    cut = re.sub(r"^[. ~-]|[. ]$", "_", cut)
    return f"_{cut}" if _DEVICE.match(cut) or not cut else cut


def class_folders(names: Mapping[int, str]) -> dict[int, str]:
    """A folder for each class id. Where two would be one, on any share, the later class gets its id."""
    folders, taken = {}, {UNSORTED}
    for class_id, name in sorted(names.items()):
        folder = safe(name)
        while folder.casefold() in taken:
            folder += f"~{class_id}"
        taken.add(folder.casefold())
        folders[class_id] = folder
    return folders


def scan_time(planned: PlannedFile) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(planned.time)


class Template:
    """A path under the destination, with fields in braces and no extension."""

    def __init__(self, text: str | None, form: Format) -> None:
        self._form = FORMATS[form]
        self._text = re.sub(r"\.(tiff?|pdf)$", "", text or self._form.template, flags=re.IGNORECASE)
        used = set(_FIELD.findall(self._text))
        if unknown := used - set(self._form.fields):
            valid = "; ".join(f"{name} has {', '.join(one.fields)}" for name, one in FORMATS.items())
            raise ValueError(f"the template's format has no field {{{min(unknown)}}} ({valid})")
        for part in _FIELD.sub("x", self._text).split("/"):
            if safe(part) != part or "{" in part or "}" in part:
                raise ValueError(f"the template must be a plain path inside the destination, unlike {text!r}")
        if not used & (
            {"number", "document", "barcode", "identifier"} if self._form.by_document else {"number"}
        ):
            either = (
                "{document}, {number}, {barcode} or {identifier}" if self._form.by_document else "{number}"
            )
            raise ValueError(f"the template needs {either}, or all files would have one name")
        # The folders that all files of a batch have in common.
        folders = takewhile(lambda one: not re.search("{kind}|{number}", one), self._text.split("/")[:-1])
        self._common = "".join(f"{one}/" for one in folders)
        self._has_own_folder = "{batch}" in self._common or "{identifier}" in self._common
        self._prefix = self._common if self._has_own_folder else self._common + "{batch}_"

    def require(self, *, kinds: bool, bag: bool) -> None:
        """Raises ValueError unless it suits several kinds of file, or a bag, where those are wanted."""
        if kinds and "{kind}" not in self._text:
            raise ValueError("with access copies or ALTO the template needs {kind}, to keep them apart")
        if bag and not self._has_own_folder:
            raise ValueError(
                "for a bag the template must give each batch a folder, as '{batch}/{number}' does"
            )

    def name(self, batch: Batch, planned: PlannedFile) -> str:
        values = {
            **_of_batch(batch),
            "class": planned.folder or UNSORTED,
            "kind": planned.contents.kind,
            "date": f"{scan_time(planned):%Y-%m-%d}",
            "time": f"{scan_time(planned):%H%M%S}",
            "document": f"{planned.document:08}",
            "barcode": safe(planned.barcode or f"{planned.document:08}"),
            "number": f"{planned.contents.number:0{self._form.digits}}",
        }
        if self._form.by_document:
            title = planned.contents.title or batch.book.title or values["date"]
            return _filled(self._text, values | {"title": safe(title)})
        # Sidecars list the part of a name that follows their own folder.
        listed = _ESCAPES.sub("_", self._text.removeprefix(self._common))
        return _filled(self._common, values) + _filled(listed, values | _of_batch(batch, listed=True))

    def sidecar_prefix(self, batch: Batch) -> str:
        """What the paths of a batch's sidecars start with: its folder or, if it has none, its name."""
        return _filled(self._prefix, _of_batch(batch))

    def could_give_prefix(self, prefix: str) -> bool:
        """Whether that would be the `sidecar_prefix` of a batch with another name or other catalogue data."""
        return bool(re.fullmatch("[^/]+".join(map(re.escape, _FIELD.split(self._prefix)[::2])), prefix))


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _FIELD.sub(lambda field: values.get(field[1], field[0]), text)


def volume_name(batch: Batch, number: int, documents: int) -> str:
    """The name of a library's PDF: that of its batch, with a number if the batch has several."""
    return _of_batch(batch)["batch"] + (f"_{number:04}" if documents > 1 else "")


def _of_batch(batch: Batch, *, listed: bool = False) -> dict[str, str]:
    """A batch's fields in a path. An altered name or identifier gets its id, so that none is shared."""
    book = batch.book
    texts = {name: text or _UNKNOWN for name, text in asdict(book).items()}
    texts |= {
        "batch": batch.name,
        "identifier": book.identifier or batch.name,
        "title": book.title or batch.name,
    }
    values = {name: safe(_ESCAPES.sub("_", text) if listed else text) for name, text in texts.items()}
    altered = (name for name in ("batch", "identifier") if values[name] != texts[name])
    return values | {name: f"{values[name]}~{batch.id}" for name in altered}
