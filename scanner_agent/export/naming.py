"""Name templates, and users' names as parts of a path."""

import datetime
import re
import unicodedata
from itertools import takewhile

from scanner_agent.wire.exports import Format, Parcel
from scanner_agent.wire.views import Batch

UNSORTED = "unsorted"

_DEFAULTS = {"tiff": "{batch}/{kind}/{number}", "pdf": "{class}/{date}_{document}"}
_FIELDS = {
    "tiff": ("batch", "kind", "number"),
    "pdf": ("batch", "class", "date", "time", "document", "number"),
}
_FIELD = re.compile(r"\{([^{}]*)\}")
_FORBIDDEN = re.compile(r'[/\\:*?"<>|]')
"""By Linux or by Windows, since a destination is often a share."""
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_NAME_BYTES = 100
"""Two names and a number still fit in the 255 bytes of a file's name."""


def safe(name: str) -> str:
    """One visible part of a path, whatever the name holds."""
    printable = "".join(
        letter if letter.isprintable() else "_" for letter in unicodedata.normalize("NFC", name)
    )
    cut = _FORBIDDEN.sub("_", printable).encode()[:_NAME_BYTES].decode(errors="ignore")
    cut = re.sub(r"^[. ~-]|[. ]$", "_", cut)
    return f"_{cut}" if _DEVICE.match(cut) or not cut else cut


class Template:
    """A path under the destination, with fields in braces and no extension."""

    def __init__(self, text: str | None, form: Format, *, access: bool = False) -> None:
        self._text = re.sub(r"\.(tiff?|pdf)$", "", text or _DEFAULTS[form], flags=re.IGNORECASE)
        self._form = form
        used = set(_FIELD.findall(self._text))
        if unknown := used - set(_FIELDS[form]):
            valid = "; ".join(f"{name} has {', '.join(fields)}" for name, fields in _FIELDS.items())
            raise ValueError(f"the template's format has no field {{{min(unknown)}}} ({valid})")
        for part in _FIELD.sub("x", self._text).split("/"):
            if safe(part) != part or "{" in part or "}" in part:
                raise ValueError(f"the template must be a plain path inside the destination, unlike {text!r}")
        if not used & {"number", "document"}:
            either = "{number}" if form == "tiff" else "{document} or {number}"
            raise ValueError(f"the template needs {either}, or all files would have one name")
        if access and form == "tiff" and "kind" not in used:
            raise ValueError("with access copies the template needs {kind}, to keep them from the masters")

    def name(self, batch: Batch, parcel: Parcel) -> str:
        scanned = datetime.datetime.fromtimestamp(parcel.time)
        values = {
            "batch": _batch_name(batch),
            "class": safe(parcel.label or UNSORTED),
            "kind": parcel.contents.kind,
            "date": f"{scanned:%Y-%m-%d}",
            "time": f"{scanned:%H%M%S}",
            "document": f"{parcel.document:08}",
            "number": f"{parcel.contents.number:0{8 if self._form == 'tiff' else 4}}",
        }
        return _FIELD.sub(lambda field: values[field[1]], self._text)

    def sidecar_prefix(self, batch: Batch) -> str:
        """Sidecars lie in the batch's own folder, or, if it has none, carry its name."""
        folders = self._text.split("/")[:-1]
        common = "".join(
            f"{one}/" for one in takewhile(lambda one: not re.search("{kind}|{number}", one), folders)
        )
        return (common if "{batch}" in common else common + "{batch}_").replace("{batch}", _batch_name(batch))


def _batch_name(batch: Batch) -> str:
    """Two batches never share a folder, though their names may be the same once made safe."""
    name = safe(batch.name)
    return name if name == batch.name else f"{name}~{batch.id}"
