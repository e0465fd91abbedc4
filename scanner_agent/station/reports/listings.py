"""Paged listings. Each costs the same however much is stored before or after it."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypeVar

from scanner_agent.station import classes
from scanner_agent.station.pages import batches
from scanner_agent.station.reports.present import Presenter, class_names
from scanner_agent.store.records import Record
from scanner_agent.store.store import Store
from scanner_agent.store.tables import listed
from scanner_agent.wire import requests, views

T = TypeVar("T", bound=Record | views.Document)

_AMONG = "IN (SELECT value FROM json_each(?))"


def _cut(found: Sequence[T], limit: int) -> tuple[list[T], int | None]:
    """From up to `limit` + 1 records: those to show, and the `after` for the rest."""
    return list(found[:limit]), found[limit - 1].id if len(found) > limit else None


def pages(store: Store, request: requests.Pages) -> views.Pages:
    filters: dict[str, list[Any]] = {}
    if request.batch:
        filters["batch = ?"] = [batches.find(store, request.batch).id]
    if request.states:
        filters[f"state {_AMONG}"] = [listed(request.states)]
    if request.refeed:
        filters["refeed IS NOT NULL"] = []
    if request.job is not None:
        filters["id IN (SELECT page FROM captures WHERE job = ?)"] = [request.job]
    if request.ids is not None:
        filters[f"id {_AMONG}"] = [listed(request.ids)]
    if request.examples:
        members = classes.members(store, classes.find(store, request.task, request.examples))
        filters[f"learnable AND {request.task}_label {_AMONG}"] = [listed(members)]

    order = ["id"] if request.examples or request.ids is not None else ["batch", "position"]
    if "batch" in order and request.job is None:
        filters["batch IS NOT NULL"] = []
    if request.after:
        last = store.pages.get(request.after)
        beyond = f"({', '.join(order)}) {'<' if request.reverse else '>'} ({', '.join('?' * len(order))})"
        filters[beyond] = [getattr(last, column) for column in order]
    sorting = ", ".join(f"{column} DESC" if request.reverse else column for column in order)
    params = [param for some in filters.values() for param in some]
    found = store.pages.select(
        f"{' AND '.join(filters)} ORDER BY {sorting} LIMIT ?", *params, request.limit + 1
    )
    shown, after = _cut(found, request.limit)
    return views.Pages(list(map(Presenter(store).page, shown)), after)


def batch_list(store: Store, request: requests.Batches) -> views.Batches:
    if request.name:
        found = [batches.find(store, request.name)]
    else:
        found = store.batches.select(
            "id < ? ORDER BY id DESC LIMIT ?", request.after or 2**62, request.limit + 1
        )
    shown, after = _cut(found, request.limit)
    return views.Batches(list(map(Presenter(store).batch, shown)), after)


def documents(store: Store, request: requests.Documents) -> views.Documents:
    batch, names = batches.find(store, request.batch), class_names(store)
    sql = """SELECT id, document, lead, label, unpaired OR NOT inspected AS unsettled FROM pages
             WHERE batch = ? AND document IS NOT NULL ORDER BY position"""
    groups = [list(rows) for _, rows in groupby(store.db.execute(sql, batch.id), lambda row: row["document"])]
    # In a mailroom the next stack starts a new document, so the end of a run closes the last one.
    ended = batch.state == "finished" or (
        batch.state == "open" and store.setup.by_document and batch.document_sheets is None
    )
    found = [
        views.Document(
            id=rows[0]["id"],
            batch=batch.id,
            number=number,
            pages=[row["id"] for row in rows],
            lead=rows[0]["lead"],
            label=names.get(rows[0]["label"]) if rows[0]["lead"] else None,
            closed=(ended or number < len(groups)) and not any(row["unsettled"] for row in rows),
        )
        for number, rows in enumerate(groups, 1)
    ]
    start = next((one.number for one in found if one.id == request.after), 0)
    return views.Documents(*_cut(found[start : start + request.limit + 1], request.limit))


def log(store: Store, request: requests.Log) -> views.Log:
    found = store.log.select("id > ? ORDER BY id LIMIT ?", request.after or 0, request.limit + 1)
    shown, after = _cut(found, request.limit)
    return views.Log(list(map(Presenter(store).entry, shown)), after)
