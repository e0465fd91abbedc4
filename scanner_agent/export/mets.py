"""A batch's METS file: its files in groups, its pages in order, and their classes."""

import mimetypes
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from scanner_agent.export.markup import SCHEMA_INSTANCE, document, tag
from scanner_agent.export.provenance import DeliveredPage, utc
from scanner_agent.wire import views
from scanner_agent.wire.exports import Delivery

_GROUPS = {"master": "MASTER", "access": "DEFAULT", "alto": "FULLTEXT"}
"""The usual names of these groups, as in OCR-D."""


def write(batch: views.Batch, leaves: Sequence[DeliveredPage], deliveries: Sequence[Delivery]) -> bytes:
    """The METS file of a batch. The deliveries' names must be relative to it."""
    files = sorted(
        (one for one in deliveries if one.contents.kind in _GROUPS),
        key=lambda one: (one.contents.number, list(_GROUPS).index(one.contents.kind), one.file),
    )
    pointers: dict[int, list[Element]] = {leaf.page.id: [] for leaf in leaves}
    for file in files:
        for part in file.contents.parts:
            pointers.get(part.page, []).append(tag("mets:fptr", FILEID=_file_id(file)))
    groups = [
        tag("mets:fileGrp", *(_file(one) for one in files if one.contents.kind == kind), USE=use)
        for kind, use in _GROUPS.items()
    ]

    # The pages of an imported file may have been put in another order than the file has.
    pages = [
        one.page for one in sorted(leaves, key=lambda one: (one.master.contents.number, one.page.position))
    ]
    physical, logical, links = [], [], [_link("LOG_0", "PHYS_0")]
    for order, page in enumerate(pages, 1):
        label = page.decision.label if page.decision else "blank" if page.blank else None
        ids = f"LOG_{page.id}", f"PHYS_{page.id}"
        physical.append(tag("mets:div", *pointers[page.id], ID=ids[1], TYPE="page", ORDER=order, LABEL=label))
        logical.append(tag("mets:div", ID=ids[0], TYPE="page", ORDER=order, LABEL=label))
        links.append(_link(*ids))

    agent = tag(
        "mets:agent", tag("mets:name", "scanner-agent"), ROLE="CREATOR", TYPE="OTHER", OTHERTYPE="SOFTWARE"
    )
    title = tag("mods:titleInfo", tag("mods:title", batch.name))
    mods = tag("mods:mods", title, tag("mods:identifier", batch.name, type="local"))
    volume = tag("mets:div", *logical, ID="LOG_0", TYPE="volume", LABEL=batch.name, DMDID="DMD_0")
    root = tag(
        "mets:mets",
        tag("mets:metsHdr", agent, CREATEDATE=utc(batch.time)),
        tag("mets:dmdSec", tag("mets:mdWrap", tag("mets:xmlData", mods), MDTYPE="MODS"), ID="DMD_0"),
        tag("mets:fileSec", groups[0], *filter(len, groups[1:])),
        tag("mets:structMap", tag("mets:div", *physical, ID="PHYS_0", TYPE="physSequence"), TYPE="PHYSICAL"),
        tag("mets:structMap", volume, TYPE="LOGICAL"),
        tag("mets:structLink", *links),
        xmlns__mets="http://www.loc.gov/METS/",
        xmlns__mods="http://www.loc.gov/mods/v3",
        xmlns__xlink="http://www.w3.org/1999/xlink",
        xmlns__xsi=SCHEMA_INSTANCE,
        xsi__schemaLocation="http://www.loc.gov/METS/ http://www.loc.gov/standards/mets/mets.xsd",
        LABEL=batch.name,
    )
    return document(root)


def _file_id(file: Delivery) -> str:
    return f"{_GROUPS[file.contents.kind]}_{file.contents.number:08}_{file.contents.parts[0].page}"


def _file(file: Delivery) -> Element:
    kind = "application/alto+xml" if file.contents.kind == "alto" else mimetypes.guess_type(file.file)[0]
    return tag(
        "mets:file",
        tag("mets:FLocat", LOCTYPE="OTHER", OTHERLOCTYPE="FILE", xlink__href=file.file),
        ID=_file_id(file),
        MIMETYPE=kind or f"image/{file.file.rpartition('.')[2]}",
        SIZE=file.size,
        CHECKSUM=file.sha256,
        CHECKSUMTYPE="SHA-256",
    )


def _link(logical: str, physical: str) -> Element:
    return tag("mets:smLink", xlink__from=logical, xlink__to=physical)
