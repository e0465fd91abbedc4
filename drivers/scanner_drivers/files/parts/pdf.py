"""A PDF of some pages of another: what they draw, their annotations, and the fields that they show."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pikepdf
from pikepdf import Array, Dictionary, Name, Stream

_PAGE = "MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox", "Rotate", "UserUnit", "Group", "Contents"
_INHERITED = "FT", "Ff", "V", "DV", "DA", "Q", "MaxLen"
"""The entries that a field takes from its ancestors."""
_OF_THE_WHOLE = {"/Metadata", "/PieceInfo", "/StructParent", "/StructParents", "/Alternates", "/OPI", "/AF"}
_LEADING_AWAY = {"/A", "/AA", "/PA", "/Dest", "/Lock", "/SV"}
"""The entries of an annotation or field that name other pages or fields, or hold scripts."""
_RESOURCE_KINDS = {
    "Do": "/XObject",
    "Tf": "/Font",
    "gs": "/ExtGState",
    "cs": "/ColorSpace",
    "CS": "/ColorSpace",
    "scn": "/Pattern",
    "SCN": "/Pattern",
    "sh": "/Shading",
    "BDC": "/Properties",
    "DP": "/Properties",
}
"""The operators that name a resource."""
_DEFAULT_COLOURS = "/DefaultGray", "/DefaultRGB", "/DefaultCMYK"

_Id = tuple[int, int]


def is_sealed(pdf: pikepdf.Pdf) -> bool:
    """Whether it is signed, or is an XFA form. Neither survives being written again."""
    # An invisible signature may be on no page, and the library lists only the fields that are on one.
    entries = (one.get(Name.V) for one in pdf.objects if isinstance(one, Dictionary))
    signed = any(isinstance(entry, Dictionary) and Name.ByteRange in entry for entry in entries)
    return signed or Name.Perms in pdf.Root or Name.XFA in _entry(pdf.Root, "/AcroForm")


def has_loose_values(pdf: pikepdf.Pdf) -> bool:
    """Whether a field has a value that no widget on a page shows."""
    shown = {
        next((field.objgen for field in _lineage(widget) if Name.V in field), None)
        for page in pdf.pages
        for widget in _listed(page.obj, "/Annots")
    }
    return any(field.get(Name.V) not in (None, "") and field.objgen not in shown for field in _fields(pdf))


def is_bound(path: Path) -> bool:
    try:
        with pikepdf.open(path) as pdf:
            return _is_bound(pdf)
    except pikepdf.PdfError:  # its pages may still be shown, but nobody can tell what else it holds
        return True


def _is_bound(pdf: pikepdf.Pdf) -> bool:
    holders = pdf.Root, *(page.obj for page in pdf.pages)
    attached = len(pdf.attachments) > 0 or any(_listed(holder, "/AF") for holder in holders)
    return attached or is_sealed(pdf) or has_loose_values(pdf)


def _entry(holder: Any, key: str) -> Any:
    """A dictionary's entry, or an empty dictionary if that is none."""
    value = holder.get(key)
    return value if isinstance(value, Dictionary) else Dictionary()


def _listed(holder: Any, key: str) -> list[Any]:
    """The dictionaries in an entry that should be an array of them."""
    value = holder.get(key)
    return [one for one in value.as_list() if isinstance(one, Dictionary)] if isinstance(value, Array) else []


def _fields(pdf: pikepdf.Pdf) -> Iterator[Any]:
    waiting, seen = _listed(_entry(pdf.Root, "/AcroForm"), "/Fields"), set()
    while waiting:
        field = waiting.pop()
        if not (field.is_indirect and field.objgen in seen):
            seen.add(field.objgen)
            yield field
            waiting += _listed(field, "/Kids")


def _lineage(widget: Any) -> list[Any]:
    """A widget and the fields above it. Any other annotation is alone."""
    line = [widget]
    while widget.get(Name.Subtype) == Name.Widget and isinstance(up := line[-1].get(Name.Parent), Dictionary):
        if up.objgen in (one.objgen for one in line):
            break
        line.append(up)
    return line


class _Whole:
    """An open PDF, with the facts that take a pass over all its pages."""

    def __init__(self, path: Path) -> None:
        self.status = path.stat()
        self.pdf = pdf = pikepdf.open(path)
        self.pages = [page.obj for page in pdf.pages]
        annotations = (one for page in self.pages for one in _listed(page, "/Annots"))
        self.placed = {one.objgen for one in (pdf.Root, *self.pages, *annotations, *_fields(pdf))}
        """The objects that have a fixed place, and so are not copied merely because something
        refers to them.
        """
        names = _entry(pdf.Root, "/Names")
        self.destinations = dict(_entry(pdf.Root, "/Dests").items())
        if Name.Dests in names:
            self.destinations |= dict(pikepdf.NameTree(names.Dests).items())
        bookmarked = Name.First in _entry(pdf.Root, "/Outlines")
        tagged = Name.K in _entry(pdf.Root, "/StructTreeRoot")
        self.has_more_than_pages = bookmarked or tagged or Name.JavaScript in names or _is_bound(pdf)


_latest: list[_Whole] = []


def _opened(path: Path) -> _Whole:
    """Open a PDF. The latest stays open, also when reached by a link, so that its next part costs only its
    own pages.
    """
    now, then = path.stat(), _latest[0].status if _latest else None
    if not (then and os.path.samestat(now, then) and now.st_mtime_ns == then.st_mtime_ns):
        while _latest:
            _latest.pop().pdf.close()
        _latest.append(_Whole(path))
    return _latest[0]


def write(path: Path, frames: Sequence[int], target: Path) -> bool:
    """Write these pages as a new PDF. Returns whether the file has bookmarks, tags, scripts or content on no
    page.
    """
    whole = _opened(path)
    locked = whole.pdf.is_encrypted
    with pikepdf.new() as pdf:
        _Part(whole, pdf).build([whole.pages[frame] for frame in frames])
        pdf.save(
            target,
            min_version=whole.pdf.pdf_version,
            deterministic_id=not locked,
            encryption=locked and pikepdf.Encryption(owner=os.urandom(16).hex(), allow=whole.pdf.allow),
        )
    return whole.has_more_than_pages


class _Part:
    """Builds a part, object by object.

    The library's own copy follows every reference, into other pages too.
    """

    def __init__(self, whole: _Whole, pdf: pikepdf.Pdf) -> None:
        self._whole, self._pdf = whole, pdf
        self._copies: dict[_Id, Any] = {}
        self._form: Any = _entry(whole.pdf.Root, "/AcroForm")
        self._top_fields: list[Any] = []

    def build(self, pages: Sequence[Any]) -> None:
        """Copy these pages.

        Pages and annotations all get empty copies first, since they refer to one another.
        """
        for page in pages:
            self._copies[page.objgen] = self._pdf.add_blank_page().obj
        annotations = [[(one, self._begin(one)) for one in _listed(page, "/Annots")] for page in pages]
        for page, own in zip(pages, annotations, strict=True):
            copy, resources = self._copies[page.objgen], _entry(page, "/Resources")
            self._fill(copy, page, (f"/{key}" for key in _PAGE), resources)
            copy.Resources = self._used([pikepdf.Page(page)], resources)
            for annotation, its_copy in own:
                self._annotate(annotation, its_copy)
            if own:
                copy.Annots = Array([its_copy for _, its_copy in own])
        self._finish()

    def _finish(self) -> None:
        """Add what decides how the pages look: the form's defaults, hidden layers and the colour profile."""
        root, old = self._pdf.Root, self._whole.pdf.Root
        if self._top_fields:
            root.AcroForm = Dictionary(Fields=self._top_fields)
            self._fill(root.AcroForm, self._form, ("/NeedAppearances", "/DA", "/Q"), Dictionary())
            fonts = self._copy(_entry(_entry(self._form, "/DR"), "/Font"), Dictionary())
            root.AcroForm.DR = Dictionary(Font=fonts)
        layers = _entry(old, "/OCProperties")
        if own := self._copied(layers, "/OCGs"):
            usual = _entry(layers, "/D")
            shown = Dictionary(ON=self._copied(usual, "/ON"), OFF=self._copied(usual, "/OFF"), Order=own)
            self._fill(shown, usual, ["/BaseState"], Dictionary())
            root.OCProperties = Dictionary(OCGs=own, D=shown)
        self._fill(root, old, ["/OutputIntents"], Dictionary())

    def _copied(self, holder: Any, key: str) -> list[Any]:
        return [self._copies[one.objgen] for one in _listed(holder, key) if one.objgen in self._copies]

    def _begin(self, old: Any, new: Any = None) -> Any:
        """An object's copy, as yet empty."""
        new = self._pdf.make_indirect(Dictionary() if new is None else new)
        if old.is_indirect:
            self._copies[old.objgen] = new
        return new

    def _fill(self, new: Any, old: Any, keys: Iterable[str], resources: Any) -> None:
        for key in map(_name, keys):
            if (value := self._copy(old.get(key), resources)) is not None:
                new[key] = value

    def _copy(self, old: Any, resources: Any) -> Any:
        """Copy an object, or return None if it is another page's.

        `resources` serve a drawing that has none of its own.
        """
        if not isinstance(old, pikepdf.Object):
            return old
        if old.is_indirect and old.objgen in self._copies:
            return self._copies[old.objgen]
        if isinstance(old, Array):
            return Array([self._copy(one, resources) for one in old.as_list()])
        if not isinstance(old, Dictionary | Stream):
            return pikepdf.Object.parse(old.unparse(resolved=True))
        is_placed = old.is_indirect and old.objgen in self._whole.placed
        if is_placed or old.get(Name.Type) in (Name.Page, Name.Pages, Name.StructElem, Name.Sig):
            return None
        new: Any = Stream(self._pdf, old.read_raw_bytes()) if isinstance(old, Stream) else Dictionary()
        if old.is_indirect:
            new = self._begin(old, new)
        if drawings := _drawings(old):
            resources = _entry(old, "/Resources") if Name.Resources in old else resources
            new.Resources = self._used(drawings, resources)
        skipped = _OF_THE_WHOLE | {"/Resources", "/Length"} if isinstance(old, Stream) else {"/Resources"}
        self._fill(new, old, sorted(old.keys() - skipped), resources)
        return new

    def _used(self, drawings: Iterable[Any], resources: Any) -> Dictionary:
        """The resources that these drawings name. Many files give every page those of all."""
        names = defaultdict[str, set[str]](set, {"/ColorSpace": set(_DEFAULT_COLOURS)})
        for drawing in drawings:
            for step in pikepdf.parse_content_stream(drawing):
                if isinstance(step, pikepdf.ContentStreamInlineImage):
                    colours = step.iimage.obj.get(Name.ColorSpace, Array()).wrap_in_array().as_list()
                    names["/ColorSpace"] |= {_key(one) for one in colours if isinstance(one, Name)}
                elif kind := _RESOURCE_KINDS.get(str(step.operator)):
                    operands = list(step.operands)[-1:] if kind == "/Properties" else step.operands
                    names[kind] |= {_key(one) for one in operands if isinstance(one, Name)}
        used = Dictionary()
        for kind, keys in names.items():
            self._fill(own := Dictionary(), _entry(resources, kind), sorted(keys), resources)
            if own.keys():
                used[kind] = own
        return used

    def _annotate(self, old: Any, new: Any) -> None:
        is_widget = old.get(Name.Subtype) == Name.Widget
        self._fill_annotation(new, old, but={"/Parent"} if is_widget else set())
        action = _entry(old, "/A")
        if action.get(Name.S) == Name.URI:
            new.A = Dictionary(S=Name.URI, URI=self._copy(action.get(Name.URI, ""), Dictionary()))
        target = action.get(Name.D) if action.get(Name.S) == Name.GoTo else old.get(Name.Dest)
        if isinstance(target, Name | pikepdf.String):
            target = self._whole.destinations.get(_key(target) if isinstance(target, Name) else str(target))
        target = self._copy(target.get(Name.D) if isinstance(target, Dictionary) else target, Dictionary())
        if isinstance(target, Array) and len(target) and isinstance(target[0], Dictionary):
            new.Dest = target
        if is_widget:
            self._add_field(_lineage(old), new)

    def _fill_annotation(self, new: Any, old: Any, but: set[str]) -> None:
        keys = old.keys() - _OF_THE_WHOLE - _LEADING_AWAY - {"/Kids"} - but
        self._fill(new, old, sorted(keys), _entry(self._form, "/DR"))

    def _add_field(self, line: list[Any], child: Any) -> None:
        """Give a widget its field. The ancestors of that keep only their names, and their kids here."""
        field = line[0] if Name.T in line[0] or len(line) == 1 else line[1]
        own = child
        for old in line[1:]:
            known = self._copies.get(old.objgen)
            new = self._begin(old, Dictionary(Kids=[])) if known is None else known
            new.Kids.append(child)
            child.Parent, child = new, new
            if old is field:
                own = new
                self._fill_annotation(new, old, but={"/Parent"})
            self._fill(new, old, ["/T"], Dictionary())
            if known is not None:
                break
        else:
            self._top_fields.append(child)
        for old in line:
            self._fill(own, old, [f"/{key}" for key in _INHERITED if f"/{key}" not in own], Dictionary())
        if own.get(Name.FT) == Name.Sig and Name.V in own:  # here it would show as forged
            del own.V


def _key(name: Any) -> str:
    """A name as a dictionary's key. Its bytes need not be UTF-8."""
    return bytes(name).decode(errors="surrogateescape")


def _name(key: str) -> Any:
    """The reverse of `_key`."""
    return pikepdf.Object.parse(
        b"/" + b"".join(b"#%02x" % byte for byte in key.encode(errors="surrogateescape")[1:])
    )


def _drawings(holder: Any) -> list[Any]:
    """The content streams of a form, a pattern or a font of drawn glyphs."""
    if isinstance(holder, Stream):
        return [holder] if holder.get(Name.Subtype) == Name.Form or Name.BBox in holder else []
    return [glyph for _, glyph in _entry(holder, "/CharProcs").items() if isinstance(glyph, Stream)]
