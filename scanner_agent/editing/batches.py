"""Batches: opening, pausing and finishing them."""

import datetime
from itertools import count

from msgspec import UNSET
from msgspec.structs import asdict, replace

from scanner_agent.domain import names, protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import OperatorInput, Page
from scanner_agent.domain.records import Awaited, Batch
from scanner_agent.domain.states import Flag, State
from scanner_agent.editing import classes, numbering
from scanner_agent.editing.changes import Change, changing
from scanner_agent.imaging.ocr import engine
from scanner_agent.store import events, state_keys
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import OpenBatch


def lookup(store: Store, name: str) -> Batch | None:
    return store.batches.one(key=names.key(name))


def find(store: Store, name: str) -> Batch:
    if batch := lookup(store, name):
        return batch
    raise AgentError("not-found", f"There is no batch {name!r}.")


def current(store: Store) -> Batch | None:
    return store.batches.one(
        id=store.get_state(state_keys.CURRENT_BATCH), state=["open", "scanning", "paused"]
    )


def in_hand(store: Store) -> Batch | None:
    """The batch that is being worked on: that of the subfolder with the latest file, or the current one."""
    chosen = current(store)
    if chosen and chosen.state != "open":
        return chosen
    return store.batches.one(id=store.get_state(state_keys.FOLDER_BATCH), state="open") or chosen


def named_or_current(store: Store, name: str | None) -> Batch:
    if batch := find(store, name) if name else in_hand(store):
        return batch
    raise AgentError("not-found", "No batch is open.")


def clash(store: Store, batch: Batch) -> str | None:
    """A sentence if another batch has this one's name or identifier.

    An identifier may name a folder, so the two would be delivered into each other. A name stands in for one.
    """
    if (other := lookup(store, batch.name)) and other.id != batch.id:
        return f"There is a batch {other.name} already."
    wanted = (batch.book.identifier or batch.name).casefold()
    for other in store.batches.where():
        if other.id != batch.id and (other.book.identifier or other.name).casefold() == wanted:
            return f"Batch {other.name} goes by that identifier already."
    return None


def _named(name: str) -> Batch:
    return Batch(name=names.tidy(name), key=names.key(name))


def free_name(store: Store, stem: str, first: int = 1) -> str:
    """The first of "stem", "stem (2)" and so on that a new batch may have, from the number `first`."""
    candidates = (f"{stem} ({number})" if number > 1 else stem for number in count(first))
    return next(name for name in candidates if not clash(store, _named(name)))


def find_or_add(store: Store, name: str, *, daily: bool = False) -> Batch:
    if batch := lookup(store, name):
        return batch
    batch = replace(_named(name), daily=daily, split=store.setup.split)
    if why := clash(store, batch):
        raise AgentError("conflict", why)
    return store.batches.insert(batch)


def select(store: Store, name: str, *, daily: bool = False) -> Batch:
    """Make or reopen a batch, as the one that new pages go to."""
    batch = find_or_add(store, name, daily=daily)
    store.set_state(state_keys.CURRENT_BATCH, batch.id)
    store.set_state(state_keys.FOLDER_BATCH, None)
    store.db.changed(events.BatchChanged(batch.id))
    return (
        store.batches.update(batch.id, state="open", continued_in=None)
        if batch.state == "finished"
        else batch
    )


def for_new_pages(store: Store) -> Batch:
    """The batch that new pages go to: the current one, or else a new one named for today."""
    batch, today = current(store), datetime.date.today()
    store.set_state(state_keys.FOLDER_BATCH, None)
    if batch and not batch.is_over:
        return batch
    return select(store, free_name(store, str(today)), daily=True)


def open_batch(store: Store, operator: str, request: OpenBatch) -> Batch:
    batch = select(store, request.name)
    if request.expected_sheets is not UNSET:
        batch.expected_sheets = request.expected_sheets or None
    if request.split not in (UNSET, "manual") and request.document_sheets not in (UNSET, None):
        raise AgentError("invalid", "A batch is split by the station or by a count of sheets, not both.")
    if request.document_sheets is not UNSET:
        batch.document_sheets = request.document_sheets
        batch.split = batch.split if request.document_sheets is None else "manual"
    if request.split is not UNSET:
        batch.split = request.split
        batch.document_sheets = batch.document_sheets if request.split == "manual" else None
    if request.languages is not UNSET:
        if request.languages and (why := engine.problem(engine.OcrOptions(request.languages))):
            raise AgentError("invalid", why)
        batch.languages = request.languages
    if request.skip_blanks is not UNSET:
        batch.skip_blanks = request.skip_blanks
    if (label := request.pinned_class) is not UNSET:
        batch.pinned_class = classes.for_label(store, operator, "content", label).id if label else None
    if (protocol := request.pinned_protocol) is not UNSET:
        batch.pinned_protocol = protocols.find(store.setup, protocol) if protocol else None
    store.batches.save(batch)
    given = [f"{name} {value}" for name, value in asdict(request).items() if value is not UNSET]
    store.log.insert(Entry(operator=operator, kind="opened", batch=batch.id, detail=", ".join(given)))
    with changing(store, operator) as change:
        for page in (
            store.pages.ids(batch=batch.id, skips_blanks=True) if request.skip_blanks is False else ()
        ):
            change.page(page).manual.skips_blanks = False
        change.regroup(batch.id)
    return batch


def first_protocol(store: Store, batch: Batch) -> str:
    """The name of the protocol that a batch's sheets are first scanned with."""
    pinned = classes.current(store, batch.pinned_class).protocol if batch.pinned_class else None
    return batch.pinned_protocol or pinned or store.setup.default_protocol


def new_page(store: Store, batch: Batch, *, first: bool) -> Page:
    """A page for a batch, with the class and protocol that the batch pins.

    In a mailroom, the `first` of a stack or file starts a document, unless the batch counts sheets.
    """
    return Page(
        batch=batch.id,
        starts=first and store.setup.by_document and batch.document_sheets is None,
        manual=OperatorInput(pinned_class=batch.pinned_class, pinned_protocol=batch.pinned_protocol),
    )


def expect_back(change: Change, batch_id: int, front: int | None) -> None:
    """Note the front whose back comes next, or with None that it came. A back that never did is flagged."""
    lone = change.store.batches.get(batch_id).lone_front
    if lone and front not in (None, lone):
        change.page(lone).observed.flag(Flag.BACK_MISSING)
    change.store.batches.update(batch_id, lone_front=front)


def pause(
    store: Store,
    batch_id: int,
    why: str,
    sheet: int | None = None,
    place: int | None = None,
    awaits: Awaited = "reload",
) -> None:
    """Pause a batch. `sheet` is the one to reload, and `place` its number in the stack that was being fed."""
    store.batches.update(
        batch_id, state="paused", note=why, reload_sheet=sheet, reload_place=place, awaits=awaits
    )


def uncounted_sheets(store: Store, batch: Batch) -> set[int]:
    """The sheets that do not count towards those that a batch expects.

    Once it has used the feeder, these are its watched files, since one could make up for a double feed.
    """
    return store.pages.watched_sheets(batch.id) if batch.expected_sheets and batch.source else set()


def counted_sheets(store: Store, batch: Batch) -> int:
    return batch.sheets - len(uncounted_sheets(store, batch))


def miscount(store: Store, batch: Batch) -> str | None:
    """A sentence if a batch has another number of sheets than was expected."""
    sheets = counted_sheets(store, batch)
    if batch.expected_sheets in (None, sheets):
        return None
    besides = "" if sheets == batch.sheets else " besides its watched files"
    return f"Batch {batch.name} has {sheets} sheets{besides}, and {batch.expected_sheets} are expected."


def signs_of_missing_paper(store: Store, batch: Batch) -> list[str]:
    """A sentence for each reason to think that more is to be scanned for a batch."""
    unpaired = store.pages.ids(batch=batch.id, unpaired=True, discarded=False)
    signs = (
        batch.note,
        miscount(store, batch),
        "Some pages still wait for their other sides." if unpaired else None,
    )
    return list(dict.fromkeys(filter(None, signs)))


def finish(store: Store, operator: str, batch: Batch) -> Batch:
    if batch.state == "scanning":
        raise AgentError("conflict", f"Batch {batch.name} is being scanned. Let the run end, or cancel it.")
    unpaired = store.pages.ids(batch=batch.id, unpaired=True, discarded=False)
    signs = " ".join(signs_of_missing_paper(store, batch))
    with changing(store) as change:
        if batch.lone_front:
            change.page(batch.lone_front).observed.flag(Flag.BACK_MISSING)
        for page in map(change.page, unpaired):
            page.observed.unpaired = False
            page.observed.flag(Flag.UNPAIRED)
    store.log.insert(Entry(operator=operator, kind="finished", batch=batch.id, detail=signs or None))
    return store.batches.update(
        batch.id, state="finished", note=None, reload_sheet=None, lone_front=None, mid_stack=False
    )


def what_waits(store: Store, batch: Batch) -> list[str]:
    """A sentence for each kind of work that is left in a batch."""
    states = store.tallies.counts(f"states {batch.id}")
    counts = {
        "wait for review, and are not delivered until then": states[State.REVIEW],
        "wait for a spot check": states[State.AUDIT],
        "are on the re-feed list": store.tallies.counts("refeed")[str(batch.id)],
        "are not judged yet": states[State.CAPTURED] + states[State.MATCHING],
    }
    left = [f"Pages of batch {batch.name} that {what}: {count}." for what, count in counts.items() if count]
    return numbering.open_breaks(store, batch.id) + left
