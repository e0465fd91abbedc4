"""Some pages of a file, as a file of their own.

A part is built from its pages and takes nothing else from the whole, since the rest may be another person's.
Every export makes its parts here.
"""

from collections.abc import Sequence
from pathlib import Path

from scanner_drivers.files.detection import decoding, suffix_of


def is_bound(path: Path) -> bool:
    """Whether a file holds content that belongs to no page, such as a signature, so that no part has it."""
    if suffix_of(path) != ".pdf":
        return False
    from scanner_drivers.files.parts import pdf

    with decoding():
        return pdf.is_bound(path)


def write_part(path: Path, frames: Sequence[int], target: Path) -> bool:
    """Write these frames, as a PDF if the file is one and else as a TIFF.

    Returns whether something that may matter to them stays behind, so that the file is still worth keeping.
    """
    from scanner_drivers.files.parts import pdf, tiff

    write = pdf.write if suffix_of(path) == ".pdf" else tiff.write
    with decoding():
        return write(path, frames, target)
