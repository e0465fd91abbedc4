"""Undoes an act, by putting back what `editing/acts.py` recorded of it."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict, replace

from scanner_agent.domain import names
from scanner_agent.domain.acts import Act, FieldEdit
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Batch, Class
from scanner_agent.domain.states import State
from scanner_agent.domain.types import TASKS
from scanner_agent.editing import acts, batches, books, classes, edits, protocol_edits
from scanner_agent.editing.changes import Change, changing
from scanner_agent.features.page import add_turns
from scanner_agent.learning import validations
from scanner_agent.store import events
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store

_PLACE = {"starts", "sheet", "side", "manual.cut", "manual.joined", "observed.adrift", "observed.unpaired"}
"""The fields that together say where a page belongs."""


def obstacle(store: Store, act: Act) -> str | None:
    """Why undoing an act would overwrite something that came after it, if it would."""
    if store.pages.one(id=act.changes.pages(), state=State.ERASED):
        return "An erased page cannot be brought back."
    touched = set(_touches(act))
    # A class that was given since was given to the document as this act left it.
    touched |= {(page, "content") for page, what in touched if what == "place"}
    for later in store.acts.standing_after(act.id):
        if not touched.isdisjoint(_touches(later)):
            return f"{later.operator} has changed it since ({later.summary})."
        if not touched.isdisjoint(later.changes.agreed):
            return f"{later.operator} has said the same since."
    pages = {page.id: page for page in store.pages.where(id=act.changes.pages())}
    if len(pages) < len(act.changes.pages()) or len({pages[page].batch for page, _ in act.changes.moved}) > 1:
        return "One of its pages has gone, or is in another batch now."
    if store.captures.one(id=act.changes.copies, pruned=True):
        return "Its scan has been pruned."
    now = {page.id: acts.fields(page) for page in pages.values()}
    for edit in act.changes.edits:
        is_the_operators = not edit.field.startswith("observed.")
        if is_the_operators and now[edit.page].get(edit.field, edit.after) != edit.after:
            return f"{store.page_name(pages[edit.page])} has changed since."
    return _obstacle_in_batch(store, act) if act.changes.of_batch or act.changes.resolutions else None


def _obstacle_in_batch(store: Store, act: Act) -> str | None:
    batch = store.batches.get(act.batch or 0)
    now = acts.batch_fields(batch)
    if any(now[name] != after for name, (_, after) in act.changes.of_batch.items()):
        return f"Batch {batch.name} has changed since."
    if "dpi" in act.changes.of_batch or act.changes.resolutions:
        files = store.captures.where(page=store.pages.ids(batch=batch.id), source="folder")
        if any(one.time > act.time or one.pruned for one in files):
            return "Files have come or were pruned since. Declare the right resolution instead."
    is_renamed = act.changes.of_batch.keys() & {"name", "book.identifier"}
    return batches.clash(store, _batch_before(batch, act)) if is_renamed else None


def _batch_before(batch: Batch, act: Act) -> Batch:
    """A batch with the fields that an act changed put back."""
    fields = msgspec.to_builtins(batch)
    for path, (before, _) in act.changes.of_batch.items():
        part, _, name = path.rpartition(".")
        (fields[part] if part else fields)[name] = before
    return msgspec.convert(fields, Batch)


def record_agreement(store: Store, act: Act, named: set[tuple[int, str]]) -> None:
    """Record where an act only agreed with a colleague's earlier one, so that the colleague's undo leaves
    that alone.
    """
    repeated = named - set(_touches(act))
    batches = store.pages.batches_of(page for page, _ in repeated)
    for earlier in store.acts.shared_with(act.operator, batches):
        shared = repeated & set(_touches(earlier))
        repeated -= shared
        if shared and names.key(earlier.operator) != names.key(act.operator):
            act.changes.agreed += sorted(shared)
            if not act.summary:
                act.summary = f"{earlier.summary}, as {earlier.operator} had said"
                act.page, act.batch = min(shared)[0], earlier.batch
    if act.changes.agreed:
        (store.acts.save if act.id else store.acts.insert)(act)


def _touches(act: Act) -> Iterator[tuple[object, str]]:
    """What an act changed, each as a page, batch, class or protocol and an aspect of it."""
    changes = act.changes
    for edit in changes.edits:
        if edit.field in _PLACE:
            yield edit.page, "place"
        elif edit.field in ("manual.master", "observed.master"):
            yield edit.page, "master"
        elif not edit.field.startswith("observed."):
            yield edit.page, edit.field
    for page in [*changes.added, *(page for page, _ in changes.moved)]:
        yield page, "place"
        yield act.batch, "order"
    old = {one.id: asdict(one) for one in act.before}
    for one in act.after:
        for name, value in asdict(one).items():
            if name != "digit" and (one.id not in old or old[one.id][name] != value):
                yield one.id, f"class {name}"
    yield from ((name, "protocol") for name in act.protocols)


def take_back(store: Store, operator: str, act: Act) -> list[str]:
    """Put back what an act changed, except what has been changed again since. Returns warnings."""
    if act.undone:
        raise AgentError("conflict", f"That {act.kind} was undone already.")
    validations.withdraw(store, operator, store.log.where(id=act.validations, withdrawn=False))
    if act.changes.of_batch:
        store.batches.save(_batch_before(store.batches.get(act.batch or 0), act))
    _restore_pages(store, operator, act)
    warnings = _restore_classes(store, act)
    validations.reinstate(store, operator, store.log.where(id=act.changes.withdrawn, withdrawn=True))
    store.acts.update(act.id, undone=True)
    if act.undid:
        store.acts.update(act.undid, undone=False)
    task = act.after[0].task if act.after else TASKS[0]
    store.log.insert(Entry(operator=operator, kind="undo", task=task, page=act.page, detail=act.summary))
    return warnings


def _restore_pages(store: Store, operator: str, act: Act) -> None:
    with changing(store, operator) as change:
        for page, previous in act.changes.moved:
            _put(change, change.page(page), change.page(previous).position + 1 if previous else 0)
        for edit in act.changes.edits:
            if edit.field not in TASKS and store.pages.one(id=edit.page):  # classes follow from the log
                _restore_field(change, change.page(edit.page), edit)
        for capture, dpi, notes in act.changes.resolutions:
            books.set_dpi(change, capture, dpi, notes)
        for added in map(change.page, act.changes.added):
            # Its paper has passed, so it is kept. At the end of the batch it bears on no document.
            added.manual.discarded, added.manual.cut, added.manual.joined = True, None, None
            added.starts, added.observed.adrift = False, True
            _put(change, added, None)
    for entry in act.changes.moves:
        store.log.update(entry, withdrawn=True)  # so that the page follows its file's name again
    for copy in store.captures.where(id=act.changes.copies):
        owner = store.pages.get(copy.page)
        if copy.id not in (owner.observed.basis, owner.observed.master, owner.derived.master):
            store.captures.delete(copy.id)  # only the record: the page that it came from has the file
            store.db.changed(events.PageChanged(owner.id))


def _put(change: Change, page: Page, position: int | None) -> None:
    batch = edits.batch_of(page)
    change.regroup_run(batch, page.position)
    change.put(page, position)
    change.regroup_run(batch, page.position)
    change.store.pages.save(page)  # so that the end of the batch is known for the next one


def _restore_field(change: Change, page: Page, edit: FieldEdit) -> None:
    if edit.field == "rotation":
        edits.turn(change, page, add_turns(page.derived.rotation, edit.before - edit.after))
        for capture in map(change.capture, change.store.captures.ids(page=page.id)):
            if capture.manual_rotation == capture.findings.rotation:
                capture.manual_rotation = None
    elif acts.fields(page)[edit.field] == edit.after:
        part_name, _, name = edit.field.rpartition(".")
        part = getattr(page, part_name) if part_name else page
        setattr(part, name, getattr(msgspec.convert({name: edit.before}, type(part)), name))


def _restore_classes(store: Store, act: Act) -> list[str]:
    old = {one.id: one for one in act.before}
    changed = [(old[one.id], one) for one in act.after if one.id in old]
    parent = next((was.id for was, then in changed if (was.state, then.state) == ("active", "split")), None)
    made = [store.classes.get(one.id) for one in act.after if one.id not in old]
    # A protocol must exist before a class calls for it again, and can go only once none does.
    protocols = {
        name: was for name, (was, then) in act.protocols.items() if store.setup.protocols.get(name) == then
    }
    for name, previous in protocols.items():
        if previous:
            protocol_edits.put(store, name, previous)
    for was, then in changed:
        if not was.merged_into and store.classes.get(was.id).merged_into == then.merged_into:
            store.classes.update(was.id, merged_into=None)  # or its examples would count as the target's own
    warnings = [warning for one in made if (warning := remove_class(store, one, parent))]
    # A split's parent gives up its name and digit before a part that was removed takes them back.
    for was, then in sorted(changed, key=lambda pair: pair[1].state == "removed"):
        _restore_class(store, was, then)
    for name, previous in protocols.items():
        if not previous:
            with changing(store) as change:  # takes the pages that needed it off the re-feed list
                for page in store.pages.ids(refeed=name):
                    change.page(page)
            protocol_edits.remove_if_unused(store, name)
    return warnings


def _restore_class(store: Store, was: Class, became: Class) -> None:
    now = store.classes.get(was.id)
    untouched = {
        name: value for name, value in asdict(was).items() if getattr(now, name) == getattr(became, name)
    }
    restored = replace(now, **untouched)
    classes.refuse_taken(store, was.task, restored.name, but=was.id)
    if restored.digit not in (None, now.digit) and store.classes.one(task=was.task, digit=restored.digit):
        restored.digit = now.digit
    if restored.protocol and restored.protocol not in store.setup.protocols:
        restored.protocol = now.protocol
    store.classes.save(restored)


def remove_class(store: Store, made: Class, parent: int | None) -> str | None:
    """Remove a class that an act made, or say why it stays. A split's part leaves its pages to the parent."""
    if made.state in ("merged", "split"):
        return f"Class {made.name} stays as it is, since it has been {made.state}."
    examples = classes.example_count(store, made)
    if not parent and (examples or store.batches.one(pinned_class=made.id)):
        return f"Class {made.name} stays, since pages have been given to it: {examples}."
    # The log and old verdicts still refer to it. No name has this key, so its name is free again.
    store.classes.update(
        made.id, state="removed", key=f"_{made.id}", digit=None, protocol=None, merged_into=parent
    )
    return None
