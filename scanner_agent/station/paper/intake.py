"""Storing a capture: on disk, synced and recorded, before anything looks at it."""

from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from scanner_agent.station.pages import batches
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.pages.documents import regroup
from scanner_agent.station.pages.states import settle
from scanner_agent.store.files import checksum, partial_of, write_with_checksum
from scanner_agent.store.records import Arrival, Capture, Page, Place
from scanner_agent.store.store import Store


def _path(arrival: Arrival) -> Path:
    return Path("captures", f"{arrival.id // 1000:05}", f"{arrival.id:08}{arrival.suffix}")


def receive(
    store: Store, write: Callable[[BinaryIO], object], suffix: str, captures: list[Capture], place: Place
) -> list[Capture]:
    """Write a file, and record its captures: one, or one for each page of an imported file."""
    arrival = store.arrivals.insert(Arrival(suffix=suffix, captures=captures, place=place))
    return _record(store, arrival, write_with_checksum(store.folder / _path(arrival), write))


def recover(store: Store) -> None:
    """Record the files that were whole when the daemon stopped. That paper may not come again."""
    for arrival in store.arrivals.select("TRUE ORDER BY id"):
        path = store.folder / _path(arrival)
        if path.exists():
            _record(store, arrival, checksum(path))
        else:
            partial_of(path).unlink(missing_ok=True)
            store.arrivals.delete(arrival.id)


def _record(store: Store, arrival: Arrival, sha256: str) -> list[Capture]:
    path, place = store.folder / _path(arrival), arrival.place
    file = {"path": str(_path(arrival)), "sha256": sha256, "size": path.stat().st_size}
    recorded = []
    with store.transaction():
        store.arrivals.delete(arrival.id)
        for capture in arrival.captures:
            page = store.pages.get(place.onto) if place.onto else _new_page(store, place, capture)
            capture = store.captures.insert(replace(capture, page=page.id, **file))
            if not place.onto:
                page.basis = page.master = capture.id
                settle(store, page)
            store.db.changed("page", page.id)
            recorded.append(capture)
        assert page.batch is not None
        if not place.onto and capture.source != "folder":
            store.remember("glass", page.id if capture.source == "flatbed" and not page.matching else None)
        if not (place.onto or page.matching):
            if capture.source in ("feeder", "duplex"):
                store.batches.update(page.batch, mid_stack=True)
            regroup(store, page.batch)
        if place.awaits_back or place.front:
            batches.expect_back(store, page.batch, page.id if place.awaits_back else None)
    return recorded


def seen(store: Store, origin: str) -> bool:
    """Whether a sheet or file is stored, whole."""
    sql = """SELECT 1 FROM captures WHERE origin = ?1 AND NOT EXISTS
             (SELECT 1 FROM batches JOIN captures ON page = lone_front WHERE origin = ?1)"""
    return bool(store.db.value(sql, origin))


def next_sheet(store: Store, batch: int) -> int:
    return int(store.db.value("SELECT max(sheet) FROM pages WHERE batch = ?", batch) or 0) + 1


def make_room(store: Store, batch: int, position: int | None) -> int:
    """Free a position in a batch; with None, the one after the last."""
    if position is None:
        return int(store.db.value("SELECT max(position) FROM pages WHERE batch = ?", batch) or 0) + 1
    store.db.execute(
        "UPDATE pages SET position = position + 1 WHERE batch = ? AND position >= ?", batch, position
    )
    store.db.changed("batch", batch)
    return position


def _new_page(store: Store, place: Place, capture: Capture) -> Page:
    page = replace(place.page, width=capture.width, height=capture.height, dpi=capture.dpi, time=capture.time)
    if capture.frame:
        page.number, page.cut = capture.frame + 1, None
    assert page.batch is not None
    position = store.pages.get(place.before).position if place.before else None
    if place.replace:
        with changing_page(store, place.replace) as old:
            old.discarded = True
        position, page.sheet, page.side, page.cut = old.position + 1, old.sheet, old.side, old.cut
        page.reopened = old.content_label is not None
    elif place.front:
        front = store.pages.get(place.front)
        position, page.sheet = front.position + 1, front.sheet
    elif not (page.matching or (page.unpaired and page.side == "back")):
        page.sheet = next_sheet(store, page.batch)
    if place.before and (cut := store.pages.get(place.before).cut) is not None:
        page.cut = cut  # it joins that page's document, as the new first page
        store.pages.update(place.before, cut=None)
    page.position = make_room(store, page.batch, position)
    return store.pages.insert(page)
