"""Joining pages into one PDF, with what PDF/A-2b asks for.

Each page waits in a file. A qpdf job reads a page's picture only as it writes it, whereas
`Pdf.pages.append` would copy them all into memory. The same pages give the same bytes, so that a
consumer can tell a file that it has had before.
"""

import datetime
import functools
import re
import zlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name
from PIL import ImageCms

from scanner_agent.domain import page_labels
from scanner_agent.domain.book import Book
from scanner_agent.export.pdf import font
from scanner_agent.export.pdf.imported import Original, make_plain, suits_pdfa

PICTURE = Name.Scan
"""What a scan's page calls its picture."""
_OPEN_FILES = 50
"""The most files that qpdf keeps open. With more pages, each file is opened only while it is read."""


class PdfPage(NamedTuple):
    """A page of a PDF on disk, and what is to be done to it."""

    path: str
    frame: int = 0
    rotation: int = 0
    layer: bytes = b""
    """The drawing of its text layer, deflated."""
    profile: bytes | None = None
    """The ICC profile of a scan."""
    label: str | None = None
    """Its number in its book."""


class PdfMetadata(NamedTuple):
    title: str
    label: str
    created: float
    modified: float
    """When its first and last pages were scanned."""
    book: Book = Book()


def join(pdf_pages: Sequence[PdfPage], originals: Sequence[Original], about: PdfMetadata, path: str) -> None:
    """Write the file, as PDF/A unless an original has more than pictures.

    Every original belongs to this document alone. The first that has more is the base that the other pages
    are added to, so that its forms, attachments, bookmarks and metadata stay as they are.
    """
    rich = [one for one in originals if not one.bare]
    job: dict[str, Any] = {"inputFile": rich[0].path} if rich else {"empty": ""}
    job |= {
        "pages": [{"file": pdf_page.path, "range": str(pdf_page.frame + 1)} for pdf_page in pdf_pages],
        "copyAttachmentsFrom": [
            {"file": one.path, "prefix": f"{number}-"} for number, one in enumerate(rich[1:], 2)
        ],
        "keepFilesOpenThreshold": str(_OPEN_FILES),
        "noWarn": "",
        "outputFile": path,
    }
    with pikepdf.Job(job).create_pdf() as pdf:
        for page in () if rich else pdf.pages:
            make_plain(page)
        _finish_pages(pdf, pdf_pages)
        if any(pdf_page.label for pdf_page in pdf_pages) and not rich:
            pdf.Root.PageLabels = _page_labels([pdf_page.label for pdf_page in pdf_pages])
        if rich:
            _keep_originals(pdf, rich, mixed=any(pdf_page.path != rich[0].path for pdf_page in pdf_pages))
        else:
            _make_archival(pdf, about)
        pdf.save(
            path,
            min_version="" if rich else "1.7",
            stream_decode_level=None if pdf.is_encrypted else pikepdf.StreamDecodeLevel.none,
            fix_metadata_version=False,
            deterministic_id=not pdf.is_encrypted,
            encryption=pdf.is_encrypted or None,
        )


def _finish_pages(pdf: pikepdf.Pdf, pdf_pages: Sequence[PdfPage]) -> None:
    """Turn the pages, and add their text layers and profiles. They share one copy of the font."""
    hidden = functools.cache(lambda: font.add_to(pdf))
    colours = functools.cache(lambda profile: Array([Name.ICCBased, _profile_stream(pdf, profile)]))
    for page, pdf_page in zip(pdf.pages, pdf_pages, strict=True):
        if pdf_page.rotation:
            page.rotate(pdf_page.rotation, relative=True)
        if pdf_page.layer:
            page.add_resource(hidden(), Name.Font, font.NAME)
            # It goes first, where nothing that the page leaves unbalanced can move it.
            layer = b"q " + zlib.decompress(pdf_page.layer) + b" Q\n"
            page.contents_add(pdf.make_stream(zlib.compress(layer), Filter=Name.FlateDecode), prepend=True)
        if pdf_page.profile and suits_pdfa(pdf_page.profile):
            picture = page.resources.XObject[PICTURE]
            if (picture.ColorSpace == Name.DeviceRGB) == (pdf_page.profile[16:20] == b"RGB "):
                picture.ColorSpace = colours(pdf_page.profile)


def _page_labels(labels: Sequence[str | None]) -> Dictionary:
    """A PDF's page labels, with a range for each run of numbers.

    A page with no label shows its place in brackets, as catalogues do.
    """
    styles = {"arabic": Name.D, "roman": Name.r, "ROMAN": Name.R}
    ranges, last = list[object](), None
    for index, label in enumerate(labels):
        number = page_labels.parse(label or "")
        if number is None:
            ranges.extend([index, Dictionary(P=label or f"[{index + 1}]")])
        elif number.plus(-1) != last:
            ranges.extend([index, Dictionary(S=styles[number.style], St=number.value)])
        last = number
    return Dictionary(Nums=Array(ranges))


def _profile_stream(pdf: pikepdf.Pdf, profile: bytes) -> pikepdf.Stream:
    return pdf.make_stream(profile, N=3 if profile[16:20] == b"RGB " else 1)


def _keep_originals(pdf: pikepdf.Pdf, originals: Sequence[Original], *, mixed: bool) -> None:
    for number, original in enumerate(originals, 1):
        if original.sealed or (original.outlined and number > 1):
            whole = pikepdf.AttachedFileSpec(
                pdf, Path(original.path).read_bytes(), mime_type="application/pdf"
            )
            pdf.attachments[f"original-{number}.pdf"] = whole
            pdf.acroform.disable_digital_signatures()  # here they would show as forged
        if original.needs_appearances and Name.AcroForm in pdf.Root:
            pdf.Root.AcroForm.NeedAppearances = True
    if mixed and pdf.open_metadata().pdfa_status:  # the base cannot vouch for other files' pages
        with pdf.open_metadata(set_pikepdf_as_editor=False, update_docinfo=False) as metadata:
            del metadata["pdfaid:part"], metadata["pdfaid:conformance"]


def _make_archival(pdf: pikepdf.Pdf, about: PdfMetadata) -> None:
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    srgb = srgb[:24] + bytes([7, 208, 0, 1, 0, 1]).ljust(12, b"\0") + srgb[36:]  # dated 2000, not now
    intent = Dictionary(
        Type=Name.OutputIntent,
        S=Name.GTS_PDFA1,
        OutputConditionIdentifier="sRGB",
        DestOutputProfile=_profile_stream(pdf, srgb),
    )
    pdf.Root.OutputIntents = Array([intent])
    created, modified = (
        datetime.datetime.fromtimestamp(time).astimezone().isoformat(timespec="seconds")
        for time in (about.created, about.modified)
    )
    software = f"scanner-agent {version('scanner-agent')}"
    book = about.book
    described: dict[str, Any] = {
        "dc:identifier": book.identifier,
        "dc:creator": book.author and [book.author],
        "dc:date": book.year and re.findall(r"\b[0-9]{4}\b", book.year)[:1],  # XMP takes only a true date
        "dc:language": book.language and {book.language},
        "dc:rights": book.rights,
    }
    with pdf.open_metadata(set_pikepdf_as_editor=False) as metadata:
        metadata.update(
            {
                "pdfaid:part": "2",
                "pdfaid:conformance": "B",
                "dc:title": about.title,
                "dc:description": about.label,
                "pdf:Keywords": about.label,
                "pdf:Producer": software,
                "xmp:CreatorTool": software,
                "xmp:CreateDate": created,
                "xmp:ModifyDate": modified,
            }
            | {key: value for key, value in described.items() if value}
        )
