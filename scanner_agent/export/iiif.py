"""A book's IIIF Presentation 3 manifest. It shows the access copies, so it needs no image server."""

import html
import re
from collections.abc import Mapping
from typing import Any

import msgspec

from scanner_agent.export.volume import Volume
from scanner_agent.wire import views
from scanner_agent.wire.exports import Delivery

NAME = "manifest.json"

_KNOWN_RIGHTS = re.compile(r"https?://((?:creativecommons|rightsstatements)\.org/\S+)")
"""The only statements that `rights` may hold, and only with http."""

Json = dict[str, Any]


def write(volume: Volume, own_name: str, sizes: Mapping[int, tuple[int, int]]) -> bytes:
    """The manifest as JSON. `sizes` has the width and height of each access copy, by the id of
    its delivery.
    """
    book, own = volume.batch.book, volume.address(own_name)
    files = {(one.contents.kind, page): one for one in volume.files for page in one.contents.pages}
    canvases = [
        _canvas(volume, page, order, copy, sizes[copy.id], files.get(("alto", page.id)))
        for order, page in enumerate(volume.pages, 1)
        if (copy := files.get(("access", page.id)))
    ]
    licence = _KNOWN_RIGHTS.fullmatch(book.rights or "")
    described = msgspec.structs.asdict(book).items()
    manifest = {
        "@context": "http://iiif.io/api/presentation/3/context.json",
        "id": own,
        "type": "Manifest",
        "label": {"none": [volume.label]},
        "summary": volume.lacks and {"en": [f"This book is incomplete: {volume.lacks}."]},
        "metadata": [_pair(name.capitalize(), value) for name, value in described if value],
        "rights": licence and f"http://{licence[1]}",
        "requiredStatement": book.rights and not licence and _pair("Rights", book.rights),
        "behavior": ["paged"],
        "viewingDirection": volume.batch.right_to_left and "right-to-left",
        "items": canvases,
    }
    given = {key: value for key, value in manifest.items() if value}
    return msgspec.json.format(msgspec.json.encode(given)) + b"\n"


def _pair(label: str, text: str) -> Json:
    """A label and its value.

    Viewers take a value for HTML, so text that could be mistaken for it is written as HTML.
    """
    value = f"<span>{html.escape(text)}</span>" if re.search(r"<|&\S+;", text) else text
    return {"label": {"en": [label]}, "value": {"none": [value]}}


def _canvas(
    volume: Volume, page: views.Page, order: int, copy: Delivery, size: tuple[int, int], alto: Delivery | None
) -> Json:
    """A page's canvas. One with no page number is labelled with its place, in brackets."""
    own, extent = volume.address(f"canvas/{page.id}"), {"width": size[0], "height": size[1]}
    image = {"id": volume.address(copy.file), "type": "Image", "format": "image/jpeg", **extent}
    painting = {"id": f"{own}/image", "type": "Annotation", "motivation": "painting", "target": own}
    canvas = {
        "id": own,
        "type": "Canvas",
        "label": {"none": [page.page_label or f"[{order}]"]},
        **extent,
        "items": [{"id": f"{own}/page", "type": "AnnotationPage", "items": [painting | {"body": image}]}],
    }
    if alto:
        text = {"id": volume.address(alto.file), "type": "Dataset", "format": "application/xml+alto"}
        canvas["seeAlso"] = [text | {"profile": "http://www.loc.gov/standards/alto/ns-v4#"}]
    return canvas
