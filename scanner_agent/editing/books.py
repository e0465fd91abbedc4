"""Changing a batch's name, its catalogue data, its declared resolution, and how its openings are parted."""

from msgspec import UNSET
from msgspec.structs import asdict

from scanner_agent.domain import book, names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Batch
from scanner_agent.editing import batches, crops
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import EditBatch

DECLARED_DPI = "The resolution is the one that the operator declared."
"""The note that a capture gets when its resolution is declared."""


def edit(store: Store, operator: str, request: EditBatch) -> Batch:
    given = {name: value for name, value in asdict(request).items() if value is not UNSET}
    with changing(store) as change:
        batch = batches.find(store, given.pop("name"))
        if request.new_name is not UNSET:
            batch.name, batch.key = names.tidy(request.new_name), names.key(request.new_name)
        described = {name: given[name] for name in book.Book.__struct_fields__ if name in given}
        batch.book = book.edited(batch.book, described)
        if given.keys() & {"identifier", "new_name"} and (why := batches.clash(store, batch)):
            raise AgentError("conflict", why)
        if request.dpi is not UNSET:
            batch.dpi = request.dpi
            if request.dpi:
                _declare_dpi(change, batch.id, request.dpi)
        if request.spreads is not UNSET:
            batch.spreads = request.spreads
            crops.set_spreads(change, batch)
        if request.right_to_left is not UNSET and request.right_to_left != batch.right_to_left:
            batch.right_to_left = request.right_to_left
            crops.order_halves(change, batch)
        if batch != store.batches.get(batch.id):
            store.batches.save(batch)
            detail = ", ".join(f"{name} {value!r}" for name, value in given.items())
            store.log.insert(Entry(operator=operator, kind="edited", batch=batch.id, detail=detail))
    return batch


def _declare_dpi(change: Change, batch: int, dpi: int) -> None:
    """Give this resolution to the watched files that a batch has already, and have them judged again."""
    store = change.store
    for old in store.captures.where(page=store.pages.ids(batch=batch), source="folder", pruned=False):
        if old.width and old.dpi != dpi:
            set_dpi(change, old.id, dpi, list(dict.fromkeys([*old.notes, DECLARED_DPI])))


def set_dpi(change: Change, capture_id: int, dpi: int | None, notes: list[str]) -> None:
    capture = change.capture(capture_id)
    capture.dpi, capture.notes = dpi, notes
    if (page := change.page(capture.page)).observed.basis == capture.id:
        page.dpi, page.observed.outdated = dpi, True
        change.outdate(page)
