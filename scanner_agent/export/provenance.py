"""A batch's provenance: a row for each delivered page, as JSON and as a spreadsheet."""

import csv
import datetime
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from scanner_agent.domain.findings import WHOLE
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Delivery

_SETTINGS = ("device", "source", "protocol", "dpi", "mode", "depth", "width", "height", "notes")

Row = dict[str, Any]


class DeliveredPage(NamedTuple):
    """A page, with the master in which it was delivered."""

    master: Delivery
    """Its `file` is as seen from the sidecars' folder."""
    page: views.Page
    capture: views.Capture
    place: int
    """Its place in its master, from 0."""


def delivered_pages(deliveries: Sequence[Delivery], pages: Sequence[views.Page]) -> list[DeliveredPage]:
    """The delivered pages of a batch, in the order of the masters' numbers."""
    known = {page.id: page for page in pages}
    captures = {capture.id: capture for page in pages for capture in page.captures}
    masters = [one for one in deliveries if one.contents.kind == "master"]
    found = []
    for master in sorted(masters, key=lambda one: one.contents.number):
        own = [(known[part.page], captures[part.capture]) for part in master.contents.parts]
        frames = sorted({capture.frame for _, capture in own})
        for page, capture in own:
            is_whole = capture.sha256 == master.sha256
            found.append(
                DeliveredPage(
                    master, page, capture, capture.frame if is_whole else frames.index(capture.frame)
                )
            )
    return found


def rows(
    client: Client, batch: str, delivered: Sequence[DeliveredPage], pages: Sequence[views.Page]
) -> list[Row]:
    edits = defaultdict(list)
    for entry in _log(client, batch):
        edit = {
            "edit": entry.kind,
            "value": entry.detail,
            "operator": entry.operator,
            "time": utc(entry.time),
        }
        edits[entry.page].append({"page": entry.page} | edit)

    # A page that was taken out has no row, so its edits are listed with the delivered page before it.
    left_out, sent = defaultdict[int | None, list[Row]](list), {sent_page.page.id for sent_page in delivered}
    listed_with = next((page.id for page in pages if page.id in sent), None)
    for page in pages:
        if page.id in sent:
            listed_with = page.id
        elif page.document is None:
            left_out[listed_with] += edits[page.id]

    later = [
        _optional_fields(sent_page, edits[sent_page.page.id], left_out[sent_page.page.id])
        for sent_page in delivered
    ]
    used = {name for fields in later for name, value in fields.items() if value}
    return [
        {"file": sent_page.master.file, "sha256": sent_page.master.sha256, "batch": batch}
        | {"page_in_file": sent_page.place + 1}
        | _row(sent_page.page, sent_page.capture)
        | {name: value for name, value in fields.items() if name in used}
        for sent_page, fields in zip(delivered, later, strict=True)
    ]


def _optional_fields(sent_page: DeliveredPage, edits: list[Row], left_out: list[Row]) -> Row:
    """The optional fields. Each is written only if some page has a value, so old files stay the same."""
    found_on_page: Row = {"barcodes": sent_page.page.barcodes, "marks": sent_page.capture.marks}
    found_on_page |= {
        "crop": None if sent_page.capture.crop == WHOLE else list(sent_page.capture.crop),
        "half": sent_page.page.half,
    }
    return {"edits": edits, "left_out": left_out, **msgspec.to_builtins(found_on_page)}


def _log(client: Client, batch: str) -> Iterator[views.LogEntry]:
    part = client.call(requests.Log(batch=batch))
    yield from part.entries
    while part.next:
        part = client.call(requests.Log(part.next, batch=batch))
        yield from part.entries


def utc(time: float) -> str:
    return datetime.datetime.fromtimestamp(time, datetime.UTC).isoformat(timespec="seconds")


def _row(page: views.Page, capture: views.Capture) -> Row:
    decision, quality = page.decision, page.quality
    return {
        "page": page.id,
        "position": page.position,
        "document": page.document,
        "sheet": page.sheet,
        "side": page.side,
        "rotation": capture.rotation,
        "blank": page.blank,
        "scanned": utc(capture.made_at or capture.time),
        "imported_from": capture.file if capture.source == "folder" else None,
        **{name: getattr(capture, name) for name in _SETTINGS},
        "device": capture.made_by or capture.device,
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


def as_json(rows: list[Row]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(rows)) + b"\n"


def as_spreadsheet(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(rows[0] if rows else ())
    writer.writerows(map(_cell, row.values()) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _cell(value: Any) -> Any:
    """A value as a spreadsheet cell. Text that would be taken for a formula gets an apostrophe before it."""
    if isinstance(value, list):
        value = " | ".join(_in_words(one) if isinstance(one, dict) else str(one) for one in value)
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@＝＋－＠")):
        return f"'{value}"
    return value


def _in_words(fields: Row) -> str:
    return ", ".join(f"{name} {value}" for name, value in fields.items())
