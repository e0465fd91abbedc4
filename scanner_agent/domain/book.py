"""What a catalogue says of a book. It goes into METS, IIIF, the bag, the PDF and the names of files."""

import re
import unicodedata

from msgspec import Struct
from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError


class Book(Struct, frozen=True):
    identifier: str | None = None
    title: str | None = None
    author: str | None = None
    year: str | None = None
    """As the catalogue has it, such as `1784` or `[ca. 1780]`."""
    language: str | None = None
    """A code of ISO 639, such as `de` or `ger`."""
    rights: str | None = None
    """A statement, or the address of a licence."""


def marked_title(title: str, lacks: str | None) -> str:
    """The title under which a book is delivered. It is marked as incomplete if anything is lacking."""
    return f"{title} [incomplete]" if lacks else title


def edited(book: Book, changes: dict[str, str | None]) -> Book:
    """The book with these fields changed, each as one line of text. An empty one is removed."""
    lines = {
        name: " ".join(unicodedata.normalize("NFC", text or "").split()) for name, text in changes.items()
    }
    for name, line in lines.items():
        if any(unicodedata.category(letter) == "Cc" or letter in "\ufffe\uffff" for letter in line):
            raise AgentError("invalid", f"The {name} holds a control character.")
    if language := lines.get("language"):
        if not (code := re.fullmatch(r"([A-Za-z]{2,3})((?:[-_][A-Za-z0-9]{2,8})*)", language)):
            raise AgentError("invalid", f"The language must be a code such as de or ger, not {language!r}.")
        lines["language"] = code[1].lower() + code[2].replace("_", "-")
    return replace(book, **{name: line or None for name, line in lines.items()})
