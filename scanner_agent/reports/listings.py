"""Listings of pages, questions, batches, documents and the log."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, TypeVar

from scanner_agent.domain.types import Record
from scanner_agent.editing import batches, classes
from scanner_agent.learning.serving import ServingModels
from scanner_agent.reports.serializers import Presenter
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store
from scanner_agent.wire import requests, views

T = TypeVar("T", bound=Record | views.Document)


def _cut(found: Sequence[T], limit: int) -> tuple[list[T], int | None]:
    """Split up to `limit` + 1 records into those to show, and the `after` that lists the rest, if any."""
    return list(found[:limit]), found[limit - 1].id if len(found) > limit else None


def pages(store: Store, request: requests.Pages) -> views.Pages:
    columns: dict[str, Any] = {}
    if request.batch:
        columns["batch"] = batches.find(store, request.batch).id
    if request.states:
        columns["state"] = request.states
    if request.ids is not None:
        columns["id"] = request.ids
    if request.examples:
        found_class = classes.find(store, request.task, request.examples)
        columns[f"teaches_{request.task}"] = classes.members(store, found_class)
    found = store.pages.listing(
        columns,
        job=request.job,
        refeed=request.refeed,
        after=request.after,
        reverse=request.reverse,
        limit=request.limit + 1,
        waiting=request.waiting,
    )
    shown, after = _cut(found, request.limit)
    return views.Pages(list(map(Presenter(store).page, shown)), after)


def batch_list(store: Store, request: requests.Batches) -> views.Batches:
    if request.name:
        found = [batches.find(store, request.name)]
    else:
        found = store.batches.newest(request.limit + 1, request.after)
    shown, after = _cut(found, request.limit)
    return views.Batches(list(map(Presenter(store).batch, shown)), after)


def documents(store: Store, request: requests.Documents) -> views.Documents:
    batch, current = batches.find(store, request.batch), store.current_classes()
    groups = [list(rows) for _, rows in groupby(store.pages.documents(batch.id), lambda row: row.document)]
    # In a mailroom the next stack starts a new document, so the end of a run closes the last one.
    ended = batch.state == "finished" or (
        batch.state == "open" and store.setup.by_document and batch.stacks_are_whole
    )
    doubted = {row.previous for rows in groups for row in rows if row.doubtful}
    found = [
        views.Document(
            id=rows[0].id,
            batch=batch.id,
            number=number,
            pages=[row.id for row in rows],
            lead=rows[0].lead,
            label=current[rows[0].label].name if rows[0].label and rows[0].lead else None,
            closed=(ended or number < len(groups)) and all(row.settled for row in rows),
            sure=not any(row.doubtful or row.id in doubted for row in rows),
        )
        for number, rows in enumerate(groups, 1)
    ]
    start = next((one.number for one in found if one.id == request.after), 0)
    return views.Documents(*_cut(found[start : start + request.limit + 1], request.limit))


def log(store: Store, request: requests.Log) -> views.Log:
    columns = {"page": request.page, "batch": request.batch and batches.find(store, request.batch).id}
    found = store.log.oldest(
        request.limit + 1, request.after, **{name: one for name, one in columns.items() if one}
    )
    shown, after = _cut(found, request.limit)
    return views.Log(list(map(Presenter(store).entry, shown)), after)


def most_useful(models: ServingModels, request: requests.Questions) -> views.Pages:
    """The waiting pages, in the order of the paper or by how much their answers will settle.

    By usefulness, doubtful starts come first, since a class is given to a whole document, and so do missing
    leaves, while the book is at hand. Then come the pages in doubt of their class, then those whose answers
    teach nothing, and last the spot checks. These keep the order of the batch, which owes nothing to their
    verdicts, so that the measured error stays fair.
    """
    store, judge = models.store, models["content"].judge
    waiting = store.questions.waiting(batches.find(store, request.batch).id if request.batch else None)
    by_paper = request.order == "paper"
    may_clear = store.setup.max_error > 0 and not by_paper
    doubts = [
        (evidence, 1 - one.confidence)
        for one in waiting
        if may_clear
        and one.confidence is not None
        and (evidence := Stored(store, one.page)).has(judge.likeness_group)
    ]
    ranks = {doubts[index][0].id: rank for rank, index in enumerate(judge.by_usefulness(doubts))}
    if not by_paper:
        waiting.sort(
            key=lambda one: (
                one.is_audit,
                not (one.is_boundary or one.is_break),
                ranks.get(one.page, len(ranks)),
            )
        )
    ids = [one.page for one in waiting[: request.limit]]
    with store.transaction():
        present = Presenter(store).page
        found = {page.id: present(page) for page in store.pages.where(id=ids)}
        return views.Pages([found[page] for page in ids if page in found and found[page].questions])
