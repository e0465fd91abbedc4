"""A batch's METS file: its catalogue data as MODS, its files in groups, and its pages in order."""

import mimetypes
from xml.etree.ElementTree import Element

from scanner_agent.export.markup import SCHEMA_INSTANCE, document, tag
from scanner_agent.export.provenance import utc
from scanner_agent.export.volume import Volume
from scanner_agent.wire.exports import Delivery

NAME = "mets.xml"

_GROUPS = {"master": "MASTER", "access": "DEFAULT", "alto": "FULLTEXT"}
"""The usual names of these groups, as in OCR-D and the DFG Viewer."""
_BIBLIOGRAPHIC = dict(
    pair.split(":")
    for pair in [
        "bod:tib",
        "ces:cze",
        "cym:wel",
        "deu:ger",
        "ell:gre",
        "eus:baq",
        "fas:per",
        "fra:fre",
        "hye:arm",
        "isl:ice",
        "kat:geo",
        "mkd:mac",
        "mri:mao",
        "msa:may",
        "mya:bur",
        "nld:dut",
        "ron:rum",
        "slk:slo",
        "sqi:alb",
        "zho:chi",
    ]
)
"""The languages that have two codes in ISO 639-2. MODS takes the second."""


def write(volume: Volume) -> bytes:
    files = sorted(
        (one for one in volume.files if one.contents.kind in _GROUPS),
        key=lambda one: (one.contents.number, list(_GROUPS).index(one.contents.kind), one.file),
    )
    pointers: dict[int, list[Element]] = {page.id: [] for page in volume.pages}
    for file in files:
        for part in file.contents.parts:
            pointers.get(part.page, []).append(tag("mets:fptr", FILEID=_file_id(file)))
    groups = [
        tag("mets:fileGrp", *(_file(volume, one) for one in files if one.contents.kind == kind), USE=use)
        for kind, use in _GROUPS.items()
    ]
    physical = [
        tag(
            "mets:div",
            *pointers[page.id],
            ID=f"PHYS_{page.id}",
            TYPE="page",
            ORDER=order,
            ORDERLABEL=page.page_label,
        )
        for order, page in enumerate(volume.pages, 1)
    ]
    links = [_link("LOG_0", one) for one in ("PHYS_0", *(f"PHYS_{page.id}" for page in volume.pages))]

    agent = tag(
        "mets:agent", tag("mets:name", "scanner-agent"), ROLE="CREATOR", TYPE="OTHER", OTHERTYPE="SOFTWARE"
    )
    status, for_viewer = "incomplete" if volume.lacks else None, [_for_viewer(volume)] if volume.url else []
    logical = tag(
        "mets:div",
        ID="LOG_0",
        TYPE="volume",
        LABEL=volume.label,
        DMDID="DMD_0",
        ADMID="AMD_0" if for_viewer else None,
    )
    root = tag(
        "mets:mets",
        tag("mets:metsHdr", agent, CREATEDATE=utc(volume.batch.time), RECORDSTATUS=status),
        tag("mets:dmdSec", _wrapped(_mods(volume), MDTYPE="MODS"), ID="DMD_0"),
        *for_viewer,
        tag("mets:fileSec", groups[0], *filter(len, groups[1:])),
        tag("mets:structMap", tag("mets:div", *physical, ID="PHYS_0", TYPE="physSequence"), TYPE="PHYSICAL"),
        tag("mets:structMap", logical, TYPE="LOGICAL"),
        tag("mets:structLink", *links),
        xmlns__mets="http://www.loc.gov/METS/",
        xmlns__mods="http://www.loc.gov/mods/v3",
        xmlns__xlink="http://www.w3.org/1999/xlink",
        xmlns__xsi=SCHEMA_INSTANCE,
        xsi__schemaLocation="http://www.loc.gov/METS/ http://www.loc.gov/standards/mets/mets.xsd",
        OBJID=volume.batch.book.identifier,
        LABEL=volume.label,
    )
    return document(root)


def _wrapped(content: Element, **kind: str) -> Element:
    return tag("mets:mdWrap", tag("mets:xmlData", content), **kind)


def _mods(volume: Volume) -> Element:
    book, name = volume.batch.book, volume.batch.name
    parts = [tag("mods:titleInfo", tag("mods:title", book.title or name))]
    if book.author:
        role = tag("mods:role", tag("mods:roleTerm", "aut", type="code", authority="marcrelator"))
        names = tag("mods:namePart", book.author), tag("mods:displayForm", book.author)
        parts.append(tag("mods:name", *names, role))
    if book.year:
        parts.append(tag("mods:originInfo", tag("mods:dateIssued", book.year), eventType="publication"))
    if book.language:
        authority = "iso639-2b" if len(book.language) == 3 else "rfc5646"
        code = _BIBLIOGRAPHIC.get(book.language, book.language)
        parts.append(tag("mods:language", tag("mods:languageTerm", code, type="code", authority=authority)))
    if book.rights:
        parts.append(tag("mods:accessCondition", book.rights, type="use and reproduction"))
    if volume.lacks:
        parts.append(tag("mods:note", f"This book is incomplete: {volume.lacks}."))
    parts.append(tag("mods:identifier", book.identifier or name, type="local"))
    parts.append(tag("mods:recordInfo", tag("mods:recordIdentifier", book.identifier or name)))
    return tag("mods:mods", *parts)


def _for_viewer(volume: Volume) -> Element:
    """The DFG Viewer's own two sections. The station knows no owner and no catalogue to name in them."""
    rights, namespace = volume.batch.book.rights, "http://dfg-viewer.de/"
    licence = tag("dv:rights", *([tag("dv:license", rights)] if rights else []), xmlns__dv=namespace)
    links = tag("dv:links", xmlns__dv=namespace)
    return tag(
        "mets:amdSec",
        tag("mets:rightsMD", _wrapped(licence, MDTYPE="OTHER", OTHERMDTYPE="DVRIGHTS"), ID="RIGHTS_0"),
        tag("mets:digiprovMD", _wrapped(links, MDTYPE="OTHER", OTHERMDTYPE="DVLINKS"), ID="LINKS_0"),
        ID="AMD_0",
    )


def _file_id(file: Delivery) -> str:
    return f"{_GROUPS[file.contents.kind]}_{file.contents.number:08}_{file.contents.parts[0].page}"


def _file(volume: Volume, file: Delivery) -> Element:
    kind = "application/alto+xml" if file.contents.kind == "alto" else mimetypes.guess_type(file.file)[0]
    place = {"LOCTYPE": "URL"} if volume.url else {"LOCTYPE": "OTHER", "OTHERLOCTYPE": "FILE"}
    return tag(
        "mets:file",
        tag("mets:FLocat", **place, xlink__href=volume.address(file.file)),
        ID=_file_id(file),
        MIMETYPE=kind or f"image/{file.file.rpartition('.')[2]}",
        SIZE=file.size,
        CHECKSUM=file.sha256,
        CHECKSUMTYPE="SHA-256",
    )


def _link(logical: str, physical: str) -> Element:
    return tag("mets:smLink", xlink__from=logical, xlink__to=physical)
