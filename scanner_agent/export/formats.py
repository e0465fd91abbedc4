"""The table of export formats, and of the kinds of file that they deliver."""

from dataclasses import dataclass

from scanner_agent.domain.book import Book
from scanner_agent.wire import exports


@dataclass(frozen=True)
class Kind:
    module: str
    """The module of this package whose `render(task)` gives a file's bytes. It is imported when needed."""
    suffix: str | None
    """The file's suffix. None keeps the capture's."""
    of_blanks: bool = True
    """Whether a blank page has one."""


@dataclass(frozen=True)
class Format:
    kinds: tuple[exports.Kind, ...]
    """The kinds of file.

    The first holds the pages, and each other one is sent if the option of its name is on.
    """
    options: tuple[str, ...]
    """The switches of a destination that go with it."""
    by_document: bool
    """Whether a file is a document, which a consumer may take and whose name may vary.

    If not, it is a master: it has a number for a name, stays where it is, and is described by sidecars.
    """
    template: str
    fields: tuple[str, ...]
    digits: int
    """How many digits the field `number` has."""
    quality: int
    """The default quality of its JPEGs.

    Mail is read and not looked at, and Tesseract reads as much of it at 60 as at 75.
    """


KINDS: dict[exports.Kind, Kind] = {
    "master": Kind("masters", None),
    "access": Kind("pictures", ".jpg"),
    "alto": Kind("alto", ".xml", of_blanks=False),
    "pdf": Kind("pdf.documents", ".pdf"),
}

FORMATS: dict[exports.Format, Format] = {
    "tiff": Format(
        kinds=("master", "access", "alto"),
        options=("access", "alto", "mets", "bag", "iiif", "base_url"),
        by_document=False,
        template="{batch}/{kind}/{number}",
        fields=("batch", "kind", "number", *Book.__struct_fields__),
        digits=8,
        quality=75,
    ),
    "pdf": Format(
        kinds=("pdf",),
        options=("text", "bilevel"),
        by_document=True,
        template="{class}/{title}_{document}",
        fields=("batch", "class", "date", "time", "document", "number", "barcode", *Book.__struct_fields__),
        digits=4,
        quality=60,
    ),
}


def format_of(kind: exports.Kind) -> Format:
    """The format that a kind of file belongs to. Sidecars go with masters."""
    return next((form for form in FORMATS.values() if kind in form.kinds), FORMATS["tiff"])
