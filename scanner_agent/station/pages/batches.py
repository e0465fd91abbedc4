"""Batches: opening, pausing and finishing them."""

import datetime
from itertools import count

from msgspec import UNSET

from scanner_agent.station import classes, names, protocols
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.pages.documents import regroup
from scanner_agent.store.records import Batch, Page
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.requests import OpenBatch


def lookup(store: Store, name: str) -> Batch | None:
    return store.batches.first("key = ?", names.key(name))


def find(store: Store, name: str) -> Batch:
    if batch := lookup(store, name):
        return batch
    raise AgentError("not-found", f"There is no batch {name!r}.")


def current(store: Store) -> Batch | None:
    return store.batches.first("id = ? AND state != 'finished'", store.recall("batch", int))


def select(store: Store, name: str, *, daily: bool = False) -> Batch:
    """Make or reopen a batch, as the one that new pages go to."""
    batch = lookup(store, name) or store.batches.insert(
        Batch(name=names.tidy(name), key=names.key(name), daily=daily)
    )
    store.remember("batch", batch.id)
    store.db.changed("batch", batch.id)
    return store.batches.update(batch.id, state="open") if batch.state == "finished" else batch


def for_new_pages(store: Store) -> Batch:
    """The current batch. With none, each day has its own."""
    batch, today = current(store), datetime.date.today()
    if batch and not (
        batch.daily and batch.state == "open" and datetime.date.fromtimestamp(batch.time) < today
    ):
        return batch
    candidates = (f"{today} ({number})" if number > 1 else str(today) for number in count(1))
    return select(store, next(name for name in candidates if not lookup(store, name)), daily=True)


def open_batch(store: Store, operator: str, request: OpenBatch) -> Batch:
    batch = select(store, request.name)
    if request.expected_sheets is not UNSET:
        batch.expected_sheets = request.expected_sheets or None
    if request.document_sheets is not UNSET:
        batch.document_sheets = request.document_sheets
    if (label := request.pinned_class) is not UNSET:
        batch.pinned_class = classes.for_label(store, operator, "content", label).id if label else None
    if (protocol := request.pinned_protocol) is not UNSET:
        batch.pinned_protocol = protocols.find(store.setup, protocol) if protocol else None
    store.batches.save(batch)
    regroup(store, batch.id)
    return store.batches.get(batch.id)


def first_protocol(store: Store, batch: Batch) -> str:
    """What a batch's sheets are first scanned with."""
    pinned = classes.current(store, batch.pinned_class).protocol if batch.pinned_class else None
    return batch.pinned_protocol or pinned or store.setup.default_protocol


def new_page(store: Store, batch: Batch, *, first: bool) -> Page:
    """In a mailroom, the first page of a stack or file starts a document, unless the batch counts sheets."""
    cut = first and store.setup.by_document and batch.document_sheets is None
    return Page(
        batch=batch.id,
        cut=cut or None,
        pinned_class=batch.pinned_class,
        pinned_protocol=batch.pinned_protocol,
    )


def expect_back(store: Store, batch_id: int, front: int | None) -> None:
    """Note the front whose back comes next, or with None that it came. A back that never did is flagged."""
    lone = store.batches.get(batch_id).lone_front
    if lone and front not in (None, lone):
        _flag_lone(store, lone)
    store.batches.update(batch_id, lone_front=front)


def _flag_lone(store: Store, front: int) -> None:
    with changing_page(store, front) as page:
        page.flag("back-missing")


def pause(store: Store, batch_id: int, why: str, reload_sheet: int | None = None) -> None:
    store.batches.update(batch_id, state="paused", note=why, reload_sheet=reload_sheet)


def miscount(batch: Batch) -> str | None:
    if batch.expected_sheets in (None, batch.sheets):
        return None
    return f"Batch {batch.name} has {batch.sheets} sheets, and {batch.expected_sheets} are expected."


def finish(store: Store, batch: Batch, force: bool) -> Batch:
    if batch.state == "scanning":
        raise AgentError("conflict", f"Batch {batch.name} is being scanned. Let the run end, or cancel it.")
    unpaired = store.pages.select("batch = ? AND unpaired AND NOT discarded", batch.id)
    objection = batch.note or miscount(batch) or (unpaired and "Some pages still wait for their other sides.")
    if objection and not force:
        raise AgentError("conflict", f"{objection} To finish the batch as it is, use --force.")
    if batch.lone_front:
        _flag_lone(store, batch.lone_front)
    for one in unpaired:
        with changing_page(store, one.id) as page:
            page.unpaired = False
            page.flag("unpaired")
    return store.batches.update(
        batch.id, state="finished", note=None, reload_sheet=None, lone_front=None, mid_stack=False
    )
