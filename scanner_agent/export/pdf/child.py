"""The process in which imported PDFs are examined and copied. It runs as a script."""

from typing import Any

import msgspec

from scanner_agent.export.pdf import assembly, imported
from scanner_drivers.supervised import Parent


class Pdfs:
    count = staticmethod(imported.count)
    examine = staticmethod(imported.examine)
    holds_unseen = staticmethod(imported.holds_unseen)
    unread = staticmethod(imported.unread)

    def join(self, *arguments: Any) -> None:
        form = tuple[list[assembly.PdfPage], list[imported.Original], assembly.PdfMetadata, str]
        assembly.join(*msgspec.convert(arguments, form))


if __name__ == "__main__":
    Parent().serve(Pdfs())
