"""Names as operators type and read them."""

import re
import unicodedata

from scanner_agent.domain.errors import AgentError


def key(name: str) -> str:
    """Fold a name, so that names that differ only in case, spacing or Unicode form compare equal."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"[\s_-]+", " ", folded).strip()


def tidy(name: str) -> str:
    """The name as it is stored and shown."""
    tidied = " ".join(unicodedata.normalize("NFC", name).split())
    if not key(tidied) or any(unicodedata.category(letter) == "Cc" for letter in tidied):
        raise AgentError("invalid", f"{name!r} cannot be a name: it is empty, or holds a control character.")
    return tidied


def in_batch(sheet: int | None, side: str, half: str | None = None) -> str:
    """A page's name within its batch, as in "sheet 3, back"."""
    name = f"sheet {sheet}" if sheet else "a sheet with no place yet"
    return name + (", back" if side == "back" else "") + (f", {half}" if half else "")
