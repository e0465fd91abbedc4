"""Recording what an operation did to the classes, and taking that back."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict, replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Class, ClassChange
from scanner_agent.domain.types import TASKS
from scanner_agent.editing import classes, protocol_edits
from scanner_agent.editing.changes import changing
from scanner_agent.learning import validations
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Label


@contextmanager
def recording(store: Store, operator: str, kind: str) -> Iterator[ClassChange]:
    """The record is stored, and gets its id, only if something changed. Use it within a transaction."""
    before, settings = {one.id: one for one in store.classes.where()}, store.setup.protocols
    last_entry = store.log.last_id()
    change = ClassChange(operator=operator, kind=kind)
    yield change
    change.after = [one for one in store.classes.where() if one != before.get(one.id)]
    change.before = [before[one.id] for one in change.after if one.id in before]
    change.protocols = {
        name: (settings.get(name), now)
        for name, now in store.setup.protocols.items()
        if now != settings.get(name)
    }
    change.validations = store.log.validations_after(last_entry)
    if change.after or change.protocols:
        store.class_changes.insert(change)


def summary(change: ClassChange) -> str:
    return f"{change.kind} ({', '.join([*(one.name for one in change.after), *change.protocols])})"


def undo(store: Store, operator: str, change: ClassChange) -> list[str]:
    """Take back an operation, unless one of its classes has been merged or split since. Returns warnings."""
    if change.undone:
        raise AgentError("conflict", f"That {change.kind} was undone already.")
    for then in change.after:
        now = store.classes.get(then.id)
        if now.state in ("merged", "split") and (now.state, now.merged_into) != (
            then.state,
            then.merged_into,
        ):
            raise AgentError("conflict", f"Class {now.name} has been {now.state} since. Reactivate it first.")
    return _put_back(store, operator, change)


def _put_back(store: Store, operator: str, change: ClassChange) -> list[str]:
    """Put back what an operation changed, except what has been changed again since."""
    old = {one.id: one for one in change.before}
    validations.withdraw(store, operator, store.log.where(id=change.validations, withdrawn=False))
    changed = [(old[one.id], one) for one in change.after if one.id in old]
    parent = next((was.id for was, then in changed if (was.state, then.state) == ("active", "split")), None)
    made = [store.classes.get(one.id) for one in change.after if one.id not in old]
    for was, then in changed:
        if not was.merged_into and store.classes.get(was.id).merged_into == then.merged_into:
            store.classes.update(was.id, merged_into=None)  # or its examples would count as the target's own
    warnings = [warning for one in made if (warning := _remove(store, one, parent))]
    for was, then in changed:
        _restore(store, was, then)
    for name, (previous, became) in change.protocols.items():
        if store.setup.protocols.get(name) == became:
            if previous is None:
                _settle_listed(store, name)
            protocol_edits.put_back(store, name, previous)
    store.class_changes.update(change.id, undone=True)
    if change.undid:
        _redo(store, operator, store.class_changes.get(change.undid))
    task = change.after[0].task if change.after else TASKS[0]
    store.log.insert(Entry(operator=operator, kind="undo", task=task, detail=summary(change)))
    return warnings


def _settle_listed(store: Store, protocol: str) -> None:
    """Take off the re-feed list the pages that no longer need this protocol, so that it can be removed."""
    with changing(store) as change:
        for page in store.pages.ids(refeed=protocol):
            change.page(page)


def _redo(store: Store, operator: str, change: ClassChange) -> None:
    """A reactivation is undone, so the operation that it took back holds again, with its examples."""
    last_entry = store.log.last_id()
    labels = [
        Label(entry.page, **{entry.task: store.classes.get(entry.label).name})
        for entry in store.log.where(id=change.validations)
        if entry.page and entry.label
    ]
    validations.validate_in_one_step(store, operator, labels)
    store.class_changes.update(change.id, undone=False, validations=store.log.validations_after(last_entry))


def _restore(store: Store, was: Class, became: Class) -> None:
    now = store.classes.get(was.id)
    fields = {
        name: value for name, value in asdict(was).items() if getattr(now, name) == getattr(became, name)
    }
    restored = replace(now, **fields)
    classes.refuse_taken(store, was.task, restored.name, but=was.id)
    if restored.digit != now.digit and store.classes.one(task=was.task, digit=restored.digit):
        restored.digit = now.digit
    if restored.protocol and restored.protocol not in store.setup.protocols:
        restored.protocol = now.protocol
    store.classes.save(restored)


def _remove(store: Store, made: Class, parent: int | None) -> str | None:
    """Take away a class that an operation made. What was said of a split's part then holds for the parent."""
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


def _retirement(store: Store, found: Class) -> ClassChange | None:
    """The operation that merged or split a class. Format 1 kept no record of those."""
    for change in reversed(store.class_changes.where(kind=["merge", "split"], undone=False)):
        was_active = any(one.id == found.id and one.state == "active" for one in change.before)
        if was_active and any((one.id, one.state) == (found.id, found.state) for one in change.after):
            return change
    return None


def reactivate(store: Store, record: ClassChange, found: Class) -> list[str]:
    """Undo a class's deactivation or split, or take it out of a merge. Returns warnings."""
    target = found.merged_into
    change = _retirement(store, found) if found.state in ("merged", "split") else None
    if found.state == "split" and not change:
        for part in store.classes.where(id=found.parts, state="active"):
            _remove(store, part, found.id)
    if change and (found.state == "split" or _classes_joined(store, change) <= 2):
        warnings, record.undid = _put_back(store, record.operator, change), change.id
    else:
        classes.reactivate(store, record.operator, found)
        warnings = []
    if target:
        warnings += _weigh_protocol(store, store.classes.get(target), found, change)
    return warnings


def _classes_joined(store: Store, merge: ClassChange) -> int:
    """How many of the classes that a merge took are still together."""
    sources = store.classes.where(id=[one.id for one in merge.after if one.merged_into], state="merged")
    target_is_new = len(merge.after) > len(merge.before)
    return len(sources) + (not target_is_new)


def _weigh_protocol(store: Store, target: Class, leaving: Class, merge: ClassChange | None) -> list[str]:
    """A merged class calls for the richest protocol of those that remain in it."""
    if target.state != "active":
        return []
    if not merge:
        kept = target.protocol and target.protocol == leaving.protocol
        return [f"Class {target.name} keeps the protocol {target.protocol}."] if kept else []
    was, became = (
        next((one for one in some if one.id == target.id), None) for some in (merge.before, merge.after)
    )
    if became and target.protocol in (became.protocol, leaving.protocol, was and was.protocol):
        remaining = [*filter(None, [was]), *store.classes.where(merged_into=target.id)]
        richest = protocol_edits.richest(store, [one.protocol for one in remaining if one.protocol])
        store.classes.update(target.id, protocol=richest)
    return []
