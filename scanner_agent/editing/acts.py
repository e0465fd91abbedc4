"""Records what an act changes, by watching the writes of the thread that carries it out.

No edit has to say how it is undone: `learning/undo.py` puts back whatever was recorded here.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import msgspec
from msgspec.structs import asdict

from scanner_agent.domain.acts import Act, FieldEdit
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch, Class
from scanner_agent.domain.types import TASKS, Record, counted
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store

_OF_THE_PAGE = "starts", "sheet", "side", "width", "height"
_OBSERVED = "unpaired", "adrift", "flags", "reopened", "master", "basis", "retried", "half"
"""The fields of `Observed` that an act may change.

Verdicts are not among them: they are simply made again.
"""
_ON_A_BATCH = "edit_batch", "finish_batch"
"""The kinds of act that speak of a batch. What others write to one only follows from their pages."""


def fields(page: Page) -> dict[str, Any]:
    """The fields of a page that an act can change, by their paths, as JSON values."""
    manual = asdict(page.manual)
    labels = manual.pop("labels")
    found = {task: labels.get(task) for task in TASKS} | {name: getattr(page, name) for name in _OF_THE_PAGE}
    found |= {f"manual.{name}": value for name, value in manual.items()}
    found |= {f"observed.{name}": getattr(page.observed, name) for name in _OBSERVED}
    return dict(msgspec.json.decode(msgspec.json.encode(found)))


def batch_fields(batch: Batch) -> dict[str, Any]:
    """The fields of a batch as JSON values, with each of its book's details as one."""
    found = asdict(batch)
    found |= {f"book.{name}": value for name, value in asdict(found.pop("book")).items()}
    return dict(msgspec.json.decode(msgspec.json.encode(found)))


class _Recorder:
    """Adds each write to an act."""

    def __init__(self, store: Store, act: Act) -> None:
        self._store, self._act = store, act
        self._edits = {(edit.page, edit.field): edit for edit in act.changes.edits}
        self._classes: dict[int, Class | None] = {}
        """Each class that was written, as it was before."""
        self._protocols = store.setup.protocols
        self._predecessors: dict[int, int | None] = {}
        """For each batch in which a page was moved, every page's predecessor before the move, in the old
        order.
        """
        self._moved: set[int] = set()
        self._moves: list[int] = []

    def note(self, old: Record | None, new: Record) -> None:
        """Add one write to the act.

        It is called just after a record is inserted, or just before it is saved.
        """
        act = self._act
        match old, new:
            case None, Page():
                act.changes.added.append(new.id)
            case Page(), Page() if new.id not in act.changes.added:
                self._note_page(old, new)
            case None, Capture(job=None) if new.page not in act.changes.added:
                act.changes.copies.append(new.id)
            case Capture(), Capture() if new.id not in act.changes.copies and old.rotation != new.rotation:
                self._edits[new.page, "rotation"] = FieldEdit(
                    new.page, "rotation", old.rotation, new.rotation
                )
            case Capture(), Capture() if old.dpi != new.dpi:
                act.changes.resolutions.append((new.id, old.dpi, old.notes))
                act.batch = self._store.pages.get(new.page).batch
            case Batch(), Batch() if act.kind in _ON_A_BATCH:
                self._note_batch(old, new)
            case None, Entry(kind="validation"):
                act.validations.append(new.id)
            case None, Entry(kind="moved"):
                self._moves.append(new.id)
            case Entry(withdrawn=False), Entry(withdrawn=True):
                act.changes.withdrawn.append(new.id)
            case Class() | None, Class():
                self._classes.setdefault(new.id, old)
            case Act(undone=False), Act(undone=True):
                act.undid = new.id

    def _note_batch(self, old: Batch, new: Batch) -> None:
        before, self._act.batch = batch_fields(old), new.id
        changed = {name: value for name, value in batch_fields(new).items() if value != before[name]}
        self._act.changes.of_batch |= {name: (before[name], value) for name, value in changed.items()}

    def _note_page(self, old: Page, new: Page) -> None:
        before = fields(old)
        for name, value in fields(new).items():
            if value != before[name]:
                self._edits.setdefault(
                    (new.id, name), FieldEdit(new.id, name, before[name], None)
                ).after = value
        if old.position != new.position:
            if new.id not in self._predecessors:
                order = self._store.pages.ids(batch=new.batch)
                self._predecessors |= {order[0]: None} | {page: last for last, page in pairwise(order)}
            self._moved.add(new.id)

    def finish(self) -> None:
        store, act = self._store, self._act
        act.changes.edits = [edit for edit in self._edits.values() if edit.before != edit.after]
        if self._moved:
            order = store.pages.ids(id=list(self._predecessors))
            if order != list(self._predecessors):
                act.changes.moved = [pair for pair in self._predecessors.items() if pair[0] in self._moved]
                act.changes.moves += self._moves
        act.after = [now for now in map(store.classes.get, self._classes) if now != self._classes[now.id]]
        act.before = [old for now in act.after if (old := self._classes[now.id])]
        if act.of_classes:
            were, are = self._protocols, store.setup.protocols
            changed = (name for name in were | are if were.get(name) != are.get(name))
            act.protocols = {name: (were.get(name), are.get(name)) for name in changed}


@contextmanager
def recording(store: Store, act: Act) -> Iterator[Act]:
    """Record all that this thread changes meanwhile. The act is stored, and gets its id, unless it is empty.

    An act on pages gets its summary here. An act that is stored already is extended.
    """
    recorder = _Recorder(store, act)
    with store.db.journal(recorder.note):
        yield act
    recorder.finish()
    if act.is_empty:
        return
    if act.kind in _ON_A_BATCH:
        _describe_for_batch(store, act)
    elif not act.of_classes:
        _describe(store, act)
    (store.acts.save if act.id else store.acts.insert)(act)


@contextmanager
def inserting(store: Store, job: int) -> Iterator[None]:
    """Record a side that a run puts before a page or in its place. All sides of the run are one act."""
    act = store.acts.one(job=job) or Act(operator=store.jobs.get(job).operator, kind="insert", job=job)
    with recording(store, act):
        yield


_WORDS_OF_KINDS = {
    "insert": "inserted",
    "move": "moved",
    "move_page": "moved",
    "same_page": "taken as a second scan of another page",
    "pair_files": "paired",
    "keep_apart": "kept apart",
    "unpair_file": "unpaired",
}
_WORDS_OF_SWITCHES = {
    "manual.cut": ("starts a document", "joined"),
    "manual.discarded": ("discarded", "restored"),
    "manual.blank": ("blank", "not blank"),
    "manual.separator": ("separator", "no separator"),
    "manual.kept_break": ("its page number is as in the original", "its page number is asked about again"),
    "manual.skips_blanks": ("blank pages are skipped", "blank pages are captured"),
    "manual.waived": ("kept as it is", "to be scanned again"),
}


def _describe_for_batch(store: Store, act: Act) -> None:
    names = [name.removeprefix("book.") for name in act.changes.of_batch if name != "key"]
    what = "finished" if act.kind == "finish_batch" else f"{', '.join(names) or 'dpi'} changed"
    act.summary = f"Batch {store.batches.get(act.batch or 0).name}: {what}"


def _describe(store: Store, act: Act) -> None:
    """Give an act its summary, as in "Sheet 3: starts a document, invoice (was letter)", and its page."""
    described = [(edit.page, words) for edit in act.changes.edits if (words := _in_words(store, edit))]
    pages, what = [page for page, _ in described], ", ".join(dict.fromkeys(words for _, words in described))
    if act.kind in _WORDS_OF_KINDS:
        pages, what = (
            act.changes.added or [page for page, _ in act.changes.moved] or pages,
            _WORDS_OF_KINDS[act.kind],
        )
    pages = list(dict.fromkeys(pages or act.changes.pages()))
    if not pages:
        act.summary = f"{counted(len(act.changes.withdrawn), 'earlier answer')} withdrawn"
        return
    first = store.pages.get(pages[0])
    name = store.name_in_batch(first, capital=True) if first.batch else store.page_name(first)
    act.summary = f"{counted(len(pages), 'page') if pages[1:] else name}: {what or 'changed'}"
    act.page, act.batch = first.id, first.batch


def _in_words(store: Store, edit: FieldEdit) -> str | None:
    """An edit in words, for the act's summary. None for one that only followed from another."""
    if edit.field in TASKS:
        old, new = (store.classes.get(one).name if one else None for one in (edit.before, edit.after))
        return f"{old} withdrawn" if not new else f"{new} (was {old})" if old else new
    if words := _WORDS_OF_SWITCHES.get(edit.field):
        return words[not edit.after]
    if edit.field == "manual.checked":
        kept = " and ".join(flag for flag in edit.after if flag not in edit.before)
        return f"kept, though flagged {kept}" if kept else "flagged again"
    if edit.field == "manual.page_label":
        return "label withdrawn" if edit.after is None else "labelled"
    if edit.field == "rotation":
        return "rotated"
    part, _, name = edit.field.partition(".")
    return f"{name} changed" if part == "manual" and name != "joined" else None
