"""Reactivating a class, which undoes its split or merge where it can."""

from scanner_agent.domain.acts import Act
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Class
from scanner_agent.editing import classes, protocol_edits
from scanner_agent.learning import undo
from scanner_agent.store.store import Store


def refuse_if_retired_since(store: Store, act: Act) -> None:
    """Refuse to undo an operation while one of its classes is in a later merge or split."""
    for then in act.after:
        now = store.classes.get(then.id)
        is_as_left = (now.state, now.merged_into) == (then.state, then.merged_into)
        if now.state in ("merged", "split") and not is_as_left and not act.undone:
            raise AgentError("conflict", f"Class {now.name} has been {now.state} since. Reactivate it first.")


def _retirement(store: Store, found: Class) -> Act | None:
    """The operation that merged or split a class. Format 1 kept no record of those."""
    for change in reversed(store.acts.where(kind=["merge", "split"], undone=False)):
        was_active = any(one.id == found.id and one.state == "active" for one in change.before)
        if was_active and any((one.id, one.state) == (found.id, found.state) for one in change.after):
            return change
    return None


def reactivate(store: Store, operator: str, found: Class) -> list[str]:
    """Undo a class's deactivation or split, or take it out of a merge. Returns warnings."""
    target = found.merged_into
    change = _retirement(store, found) if found.state in ("merged", "split") else None
    if found.state == "split" and not change:
        for part in store.classes.where(id=found.parts, state="active"):
            undo.remove_class(store, part, found.id)
    if change and (found.state == "split" or _classes_joined(store, change) <= 2):
        warnings = undo.take_back(store, operator, change)
    else:
        classes.reactivate(store, operator, found)
        warnings = []
    if target:
        warnings += _reset_merged_protocol(store, store.classes.get(target), found, change)
    return warnings


def _classes_joined(store: Store, merge: Act) -> int:
    """How many of the classes that a merge took are still together."""
    sources = store.classes.where(id=[one.id for one in merge.after if one.merged_into], state="merged")
    target_is_new = len(merge.after) > len(merge.before)
    return len(sources) + (not target_is_new)


def _reset_merged_protocol(store: Store, target: Class, leaving: Class, merge: Act | None) -> list[str]:
    """Give a merged class the richest protocol of the classes that remain in it, now that one has left."""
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
