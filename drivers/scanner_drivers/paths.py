"""File names as text. To the system a name is bytes, which old shares and archives write in any encoding."""

import os


def path_text(path: str | os.PathLike[str]) -> str:
    r"""The name read as UTF-8, whatever the locale. Other bytes show as `\xe9`, so that names stay apart."""
    return str(path).encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """The text as one line with its control characters escaped, so that no name drives a terminal or log."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def text_path(text: str) -> str:
    """The name that this text has on the disk: UTF-8, whatever the locale."""
    return os.fsdecode(text.encode())
