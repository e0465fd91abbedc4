"""Patch 3, the sheet that finishes a batch and starts the next in the middle of a stack."""

import re

from msgspec.structs import replace

from scanner_agent.domain import names
from scanner_agent.domain.book import Book
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Batch
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.store import state_keys
from scanner_agent.store.store import Store

_LONGEST_STEM = 90
"""The most characters of a batch's name that the next batch's name keeps, so that a number still fits behind
it.
"""


def continued(store: Store, batch_id: int) -> Batch:
    """The batch that takes the rest of a stack that was begun in this one."""
    batch = store.batches.get(batch_id)
    while batch.continued_in and batch.state == "finished":
        batch = store.batches.get(batch.continued_in)
    return batch


def begin_batch(store: Store, page_id: int) -> None:
    """Move this page's sheet and all after it to a new batch, which also takes over the running scan.

    It is scanned as the old one was, but is another book.
    """
    with changing(store) as change:
        page = change.page(page_id)
        page.observed.began_batch = True
        assert page.batch is not None
        old = store.batches.get(page.batch)
        first = store.pages.where(batch=old.id, sheet=page.sheet)[0]
        rest = store.pages.from_position(old.id, first.position)
        if not (earlier := set(store.pages.ids(batch=old.id)) - set(rest)):
            return
        if why := _obstacle(store, old, first):
            store.notify(f"Patch 3 ({store.page_name(page)}) starts a document but no batch, since {why}.")
            return
        name = _next_name(store, old)
        new = replace(old, id=0, name=name, key=names.key(name), time=page.time, sheets=0, book=Book())
        if old.expected_sheets:
            staying = {one.sheet for one in store.pages.where(id=list(earlier), discarded=False)}
            staying -= batches.uncounted_sheets(store, old)
            new.expected_sheets = max(old.expected_sheets - len(staying), 1)
        store.batches.insert(new)
        for moved in map(change.page, rest):
            moved.batch = new.id
        change.regroup(new.id)
        cleared = dict.fromkeys(("note", "reload_sheet", "reload_place", "lone_front", "expected_sheets"))
        store.batches.update(old.id, state="finished", mid_stack=False, continued_in=new.id, **cleared)
        if store.get_state(state_keys.CURRENT_BATCH) == old.id:
            store.set_state(state_keys.CURRENT_BATCH, new.id)


def _obstacle(store: Store, batch: Batch, first: Page) -> str | None:
    """Why a batch cannot end before this page."""
    if batch.folder:
        return "all files of a subfolder are one batch"
    if (following := store.pages.following(first)) and following.id < first.id:
        return "it was put among earlier pages"
    return None


def _next_name(store: Store, batch: Batch) -> str:
    stem = re.sub(r" \(\d+\)$", "", batch.name)[:_LONGEST_STEM]
    return batches.free_name(store, stem, first=2)
