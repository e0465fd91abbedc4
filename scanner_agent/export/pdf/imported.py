"""What an imported PDF holds besides pictures, which decides what may be done to it."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Name

from scanner_drivers.files.parts.pdf import has_loose_values, is_sealed

_STRAY = 10
"""How many characters a page may have and still be blank. A copier's OCR may make a few of the dust on it."""

# All that a bare scan uses. PDF/A allows each of these, or `make_plain` takes it out unseen.
_CATALOG = "Type Pages Version Metadata PageLayout PageMode ViewerPreferences OutputIntents OpenAction Lang"
_PAGE = "Type Parent Resources Contents MediaBox CropBox TrimBox BleedBox ArtBox Rotate Thumb Tabs"
_RESOURCES = "XObject ProcSet ExtGState Font ColorSpace"
_STATE = "Type OPM OP op SA SM CA ca LW LC LJ ML"
_IMAGE = "Type Subtype Name Width Height BitsPerComponent ColorSpace Decode Filter DecodeParms Length"
_IMAGE += " ImageMask Mask SMask Interpolate Intent"
_FILTERS = {"/DCTDecode", "/FlateDecode", "/CCITTFaxDecode", "/JBIG2Decode", "/RunLengthDecode"}
_OPERATORS = {"q", "Q", "cm", "Do", "re", "W", "W*", "n", "f", "g", "G", "rg", "RG", "gs", "ri", "w", "i"}
_INTENTS = Name.RelativeColorimetric, Name.AbsoluteColorimetric, Name.Perceptual, Name.Saturation
_BOXES = Name.MediaBox, Name.CropBox, Name.TrimBox, Name.BleedBox, Name.ArtBox
SHORTEST, LONGEST = 3, 14_400
"""The sides that PDF/A allows a page, in its units."""
_DEEPEST = 28
"""How deep PDF/A lets a page nest its graphics states."""
_LARGEST_INTEGER = 2**31 - 1


class Original(NamedTuple):
    path: str
    pages: int
    sealed: bool
    """It has a signature, an XFA form or a value on no page, which would not survive a copy of its pages."""
    bare: bool
    """It holds nothing but pictures."""
    needs_appearances: bool
    """It leaves it to the reader to draw the entries of its form."""
    outlined: bool
    """It has bookmarks or tags."""
    scanned: bool
    """It is bare and unsealed, and pictures fill its pages, as in a copier's file."""


def count(path: str) -> int:
    """The number of pages in a PDF, which pdfium gives without loading any."""
    with closing(pdfium.PdfDocument(path)) as document:
        return len(document)


def examine(path: str) -> Original:
    with pikepdf.open(path) as pdf:
        bare = not pdf.is_encrypted and _has_only(pdf.Root, _CATALOG) and all(map(_is_bare, pdf.pages))
        sealed = is_sealed(pdf) or has_loose_values(pdf)
        outlined = Name.First in pdf.Root.get(Name.Outlines, {}) or Name.StructTreeRoot in pdf.Root
        with closing(pdfium.PdfDocument(path)) as document:
            scanned = bare and not sealed and all(map(_is_scan, document))
        return Original(path, len(pdf.pages), sealed, bare, pdf.acroform.needs_appearances, outlined, scanned)


def _is_scan(page: pdfium.PdfPage) -> bool:
    """Whether pictures cover at least half of a page."""
    left, bottom, right, top = page.get_bbox()
    boxes = [one.get_bounds() for one in page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])]
    return bool(
        sum((box[2] - box[0]) * (box[3] - box[1]) for box in boxes) >= (right - left) * (top - bottom) / 2
    )


def holds_unseen(path: str, frame: int) -> bool:
    """Whether a page that looks blank has text or annotations, such as a field, a note or an attachment."""
    with closing(pdfium.PdfDocument(path)) as document:
        page = document[frame]
        return bool(pdfium.raw.FPDFPage_GetAnnotCount(page)) or _characters(page.get_textpage()) > _STRAY


def _characters(text: pdfium.PdfTextPage) -> int:
    return len("".join(text.get_text_range().split()))


def _has_only(dictionary: pikepdf.Object, keys: str) -> bool:
    """Whether a dictionary has no keys but these. Empty lists, as of annotations, do not count."""
    empty = pikepdf.Array(), pikepdf.Dictionary()
    return all(
        key[1:] in keys.split() or value in empty or (key == "/Outlines" and Name.First not in value)
        for key, value in dictionary.items()
    )


def _is_bare(page: pikepdf.Page) -> bool:
    resources = page.resources
    return (
        _has_only(page.obj, _PAGE)
        and _has_only(resources, _RESOURCES)
        and all(_has_only(state, _STATE) for _, state in resources.get(Name.ExtGState, {}).items())
        and all(map(_is_bare_image, _images(page)))
        and all(_suits_as_box(page.obj[box]) for box in _BOXES if box in page.obj)
        and _is_bare_drawing(page)
    )


def _suits_as_box(box: pikepdf.Object) -> bool:
    left, bottom, right, top = map(float, box.as_list())
    return all(SHORTEST <= abs(side) <= LONGEST for side in (right - left, top - bottom))


def _is_bare_drawing(page: pikepdf.Page) -> bool:
    depth = 0
    for step in pikepdf.parse_content_stream(page):
        operator = str(step.operator)
        depth += (operator == "q") - (operator == "Q")
        if operator not in _OPERATORS or depth > _DEEPEST:
            return False
        if operator == "ri" and any(one not in _INTENTS for one in step.operands):
            return False
        if any(isinstance(one, int) and abs(one) > _LARGEST_INTEGER for one in step.operands):
            return False
    return True


def _images(page: pikepdf.Page) -> Iterator[pikepdf.Object]:
    for _, image in page.resources.get(Name.XObject, {}).items():
        yield image
        masks = image.get(Name.Mask), image.get(Name.SMask)
        yield from (mask for mask in masks if isinstance(mask, pikepdf.Stream))


def _is_bare_image(image: pikepdf.Object) -> bool:
    filters = image.get(Name.Filter, pikepdf.Array()).wrap_in_array()
    return (
        _has_only(image, _IMAGE)
        and image.get(Name.Subtype) == Name.Image
        and image.get(Name.Intent, Name.Perceptual) in _INTENTS
        and image.get(Name.BitsPerComponent, 1) in (1, 2, 4, 8, 16)
        and _is_grey_or_rgb(image.get(Name.ColorSpace, Name.DeviceGray))
        and {str(one) for one in filters.as_list()} <= _FILTERS
    )


def _is_grey_or_rgb(colours: pikepdf.Object) -> bool:
    family, *details = colours.wrap_in_array().as_list()
    if family == Name.Indexed:
        return _is_grey_or_rgb(details[0])
    if family == Name.ICCBased:
        return suits_pdfa(details[0].read_bytes())
    return family in (Name.DeviceGray, Name.DeviceRGB, Name.CalGray, Name.CalRGB)


def suits_pdfa(profile: bytes) -> bool:
    """Whether PDF/A allows an ICC profile: up to version 4, of a device or colour space, grey or RGB."""
    kinds = b"scnr", b"mntr", b"prtr", b"spac"
    return profile[12:16] in kinds and profile[16:20] in (b"GRAY", b"RGB ") and profile[8] < 5


def make_plain(page: pikepdf.Page) -> None:
    """Take from a bare page what PDF/A forbids: hints to a viewer, and resources that it does not use."""
    unwanted = [(page.obj, Name.Thumb), (page.resources, Name.Font), (page.resources, Name.ColorSpace)]
    for holder, key in unwanted + [(image, Name.Interpolate) for image in _images(page)]:
        if key in holder:
            del holder[key]


class Unread(NamedTuple):
    """A page whose words may be only in its picture."""

    placing: tuple[float, ...]
    """The matrix from the upright page, with its origin at the bottom left, to the page's own coordinates."""
    width: float
    """The width of the upright page."""
    written: list[tuple[float, float, float, float]]
    """The left, bottom, right and top of each piece of its own text."""


def unread(path: str, frame: int, rotation: int) -> Unread | None:
    """Where a text layer would lie on a page, and what text it has already. None if the page is typeset."""
    with closing(pdfium.PdfDocument(path)) as document:
        page = document[frame]
        text, (left, bottom, right, top) = page.get_textpage(), page.get_bbox()
        if _characters(text) and not _is_scan(page):
            return None
        written = [text.get_rect(index) for index in range(text.count_rects())]
        turn = (page.get_rotation() + rotation) % 360
    placings = {
        0: (1, 0, 0, 1, left, bottom),
        90: (0, 1, -1, 0, right, bottom),
        180: (-1, 0, 0, -1, right, top),
        270: (0, -1, 1, 0, left, top),
    }
    return Unread(placings[turn], top - bottom if turn % 180 else right - left, written)
