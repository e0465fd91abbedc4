"""Name templates, and users' names as parts of a path."""

import datetime
import re
import unicodedata
from collections.abc import Mapping
from itertools import takewhile

from scanner_agent.export.formats import FORMATS
from scanner_agent.wire.exports import Format, PlannedFile
from scanner_agent.wire.views import Batch

UNSORTED = "unsorted"

_FIELD = re.compile(r"\{([^{}]*)\}")
_FORBIDDEN = re.compile(r'[/\\:*?"<>|]')
"""By Linux or by Windows, since a destination is often a share."""
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_ESCAPES = re.compile("[%#]")
"""A bag's manifest and METS would read these as an escape and as the start of a fragment."""
_NAME_BYTES = 100
"""Two names and a number still fit in the 255 bytes of a file's name."""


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
        if not used & {"number", "document", "barcode"}:
            either = "{document}, {number} or {barcode}" if self._form.by_document else "{number}"
            raise ValueError(f"the template needs {either}, or all files would have one name")
        # The folders that all files of a batch have in common.
        folders = takewhile(lambda one: not re.search("{kind}|{number}", one), self._text.split("/")[:-1])
        self._common = "".join(f"{one}/" for one in folders)

    def require(self, *, kinds: bool, bag: bool) -> None:
        """Raises ValueError unless it suits several kinds of file, or a bag, where those are wanted."""
        if kinds and "{kind}" not in self._text:
            raise ValueError("with access copies or ALTO the template needs {kind}, to keep them apart")
        if bag and "{batch}" not in self._common:
            raise ValueError(
                "for a bag the template must give each batch a folder, as '{batch}/{number}' does"
            )

    def name(self, batch: Batch, planned: PlannedFile) -> str:
        values = {
            "batch": _batch_name(batch),
            "class": planned.folder or UNSORTED,
            "kind": planned.contents.kind,
            "date": f"{scan_time(planned):%Y-%m-%d}",
            "title": safe(planned.contents.title or f"{scan_time(planned):%Y-%m-%d}"),
            "time": f"{scan_time(planned):%H%M%S}",
            "document": f"{planned.document:08}",
            "barcode": safe(planned.barcode or f"{planned.document:08}"),
            "number": f"{planned.contents.number:0{self._form.digits}}",
        }
        if self._form.by_document:
            return _FIELD.sub(lambda field: values[field[1]], self._text)
        # Sidecars list the part of a name that follows their own folder.
        listed = _ESCAPES.sub("_", self._text.removeprefix(self._common))
        folder = self._common.replace("{batch}", values["batch"])
        values["batch"] = _batch_name(batch, listed=True)
        return folder + _FIELD.sub(lambda field: values[field[1]], listed)

    def sidecar_prefix(self, batch: Batch) -> str:
        """What the paths of a batch's sidecars start with: its folder or, if it has none, its name."""
        prefix = self._common if "{batch}" in self._common else self._common + "{batch}_"
        return prefix.replace("{batch}", _batch_name(batch))


def volume_name(batch: Batch, number: int, documents: int) -> str:
    """The name of a library's PDF: that of its batch, with a number if the batch has several."""
    return _batch_name(batch) + (f"_{number:04}" if documents > 1 else "")


def _batch_name(batch: Batch, *, listed: bool = False) -> str:
    """A batch's name in a path. If it had to be altered, it gets its id, so that no two are the same."""
    name = safe(_ESCAPES.sub("_", batch.name) if listed else batch.name)
    return name if name == batch.name else f"{name}~{batch.id}"
