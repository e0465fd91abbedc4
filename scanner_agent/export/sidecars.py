"""A batch's provenance and manifest. They describe the files that were delivered, and nothing else."""

import csv
import datetime
import hashlib
import io
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from scanner_agent.export.folder import FileError, Folder, foreign
from scanner_agent.export.report import Item
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery

MANIFEST = "manifest-sha256.txt"

_SETTINGS = ("device", "source", "protocol", "dpi", "mode", "depth", "width", "height", "notes")

Row = dict[str, Any]


def deliver(
    client: Client, folder: Folder, batch: views.Batch, prefix: str, thorough: bool, afresh: bool
) -> Iterator[Item]:
    """The manifest goes last and lists the provenance, so if it is current, the last export was complete."""

    def standing() -> dict[str, Delivery]:
        return {
            one.file: one for one in client.deliveries(batch.name, folder.id) if one.contents.kind != "pdf"
        }

    sent, last = standing(), prefix + MANIFEST
    if not sent or (not thorough and _is_current(sent.get(last), _manifest(prefix, sent.values()))):
        return
    pages = client.all_pages(requests.Pages(batch.name))
    for name, data in _provenance(prefix, batch, sent.values(), pages).items():
        if afresh or not _is_current(sent.get(name), data):
            yield _put(folder, batch, name, data, sent.get(name))
    data = _manifest(prefix, standing().values())
    if afresh or not _is_current(sent.get(last), data):
        yield _put(folder, batch, last, data, sent.get(last))


def _is_current(delivery: Delivery | None, data: bytes) -> bool:
    return delivery is not None and delivery.sha256 == hashlib.sha256(data).hexdigest()


def _put(folder: Folder, batch: views.Batch, name: str, data: bytes, old: Delivery | None) -> Item:
    try:
        staged = folder.stage(iter([data]))
        if old:
            if folder.exists(name) and not folder.is_spare(old):
                raise FileError(foreign(name))
            folder.take_back(old)
        folder.publish(staged, batch.name, name, Contents("sidecar"))
    except FileError as error:
        return Item("failed", "sidecar", batch.name, None, [], str(error))
    return Item("delivered", "sidecar", batch.name, name, [], sha256=staged.sha256)


def _within(prefix: str, file: str) -> str:
    """A file as seen from the sidecars' folder. It lies outside only if the template was changed."""
    folder = prefix[: prefix.rfind("/") + 1]
    return file.removeprefix(folder) if file.startswith(folder) else "../" * folder.count("/") + file


def _manifest(prefix: str, deliveries: Iterable[Delivery]) -> bytes:
    """As `sha256sum --check` reads it."""
    files = sorted((one.file, one.sha256) for one in deliveries if one.file != prefix + MANIFEST)
    return "".join(f"{sha256}  {_within(prefix, file)}\n" for file, sha256 in files).encode()


def _provenance(
    prefix: str, batch: views.Batch, deliveries: Iterable[Delivery], pages: Iterable[views.Page]
) -> dict[str, bytes]:
    """Its two forms, by their names."""
    known = {page.id: page for page in pages}
    masters = sorted((one for one in deliveries if one.contents.kind == "master"), key=_number)
    rows = [
        {"file": _within(prefix, one.file), "sha256": one.sha256, "batch": batch.name}
        | _row(known[part.page], part.capture)
        for one in masters
        for part in one.contents.parts
    ]
    as_json = msgspec.json.format(msgspec.json.encode(rows)) + b"\n"
    return {f"{prefix}provenance.json": as_json, f"{prefix}provenance.csv": _spreadsheet(rows)}


def _number(delivery: Delivery) -> int:
    return delivery.contents.number


def _row(page: views.Page, capture_id: int) -> Row:
    capture = next(one for one in page.captures if one.id == capture_id)
    scanned = datetime.datetime.fromtimestamp(capture.time, datetime.UTC)
    decision, quality = page.decision, page.quality
    return {
        "page_in_file": capture.frame + 1,
        "page": page.id,
        "position": page.position,
        "document": page.document,
        "sheet": page.sheet,
        "side": page.side,
        "rotation": page.rotation,
        "blank": page.blank,
        "scanned": scanned.isoformat(timespec="seconds"),
        "imported_from": page.file if capture.source == "folder" else None,
        **{name: getattr(capture, name) for name in _SETTINGS},
        "captures": len(page.captures),
        "state": page.state,
        "flags": page.flags,
        "refeed": page.refeed,
        "class": decision and decision.label,
        "decided_by": decision and decision.by,
        "operator": decision and decision.operator,
        "content_verdict": page.content.best,
        "content_confidence": page.content.confidence,
        "content_novel": page.content.novel,
        "content_stage": page.content.stage,
        "quality_verdict": quality and quality.best,
        "quality_confidence": quality and quality.confidence,
        "quality_validated": page.validated.quality,
    }


def _spreadsheet(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(rows[0] if rows else ())
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would take for a formula gets an apostrophe before it."""
    if isinstance(value, list):
        value = " | ".join(value)
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return f"'{value}"
    return value
