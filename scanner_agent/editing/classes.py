"""Classes and the operations on them.

Validations keep the class id that they were given, so an operation changes no example.
`editing/acts.py` records an operation, and `learning/undo.py` takes it back.
"""

from collections.abc import Sequence
from difflib import get_close_matches

from scanner_agent.domain import names, protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Class
from scanner_agent.domain.types import Task
from scanner_agent.editing import protocol_edits
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store

MAX_CLASSES = 500
_DIGITS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 0)


def lineage(store: Store, class_id: int) -> list[Class]:
    """A class, and those that it was merged into in turn."""
    found = store.classes.get(class_id)
    return [found, *lineage(store, found.merged_into)] if found.merged_into else [found]


def current(store: Store, class_id: int) -> Class:
    return lineage(store, class_id)[-1]


def members(store: Store, found: Class) -> list[int]:
    """The ids of a class and of all that were merged into it."""
    merged = store.classes.where(merged_into=found.id)
    return [found.id, *(member for one in merged for member in members(store, one))]


def example_count(store: Store, found: Class) -> int:
    counts = store.tallies.counts("examples")
    return sum(counts[str(member)] for member in members(store, found))


def forgotten_count(store: Store, found: Class, before: int = 0) -> int:
    """How many of a class's examples it has been told to forget. `before` is what its own target forgets."""
    before = max(before, found.forgets_before)
    own = store.log.examples_before(found.id, found.task, before) if before else 0
    return own + sum(forgotten_count(store, one, before) for one in store.classes.where(merged_into=found.id))


def lookup(store: Store, task: Task, name: str) -> Class | None:
    return store.classes.one(task=task, key=names.key(name))


def find(store: Store, task: Task, name: str) -> Class:
    if found := lookup(store, task, name):
        return found
    known = ", ".join(one.name for one in store.classes.where(task=task, state="active"))
    raise AgentError("not-found", f"There is no {task} class {name!r}. Valid: {known or 'none yet'}.")


def _active(found: Class) -> Class:
    if found.state != "active":
        advice = "Use one of its parts, or reactivate it" if found.state == "split" else "Reactivate it first"
        raise AgentError("conflict", f"Class {found.name} is {found.state}. {advice}.")
    return found


def for_label(store: Store, operator: str, task: Task, name: str) -> Class:
    """The class that an operator's label means. An unknown label creates one."""
    found = lookup(store, task, name)
    return _active(current(store, found.id)) if found else add(store, operator, task, name)


def _record(store: Store, operator: str, kind: str, subject: Class, detail: str | None = None) -> None:
    store.classes.save(subject)
    store.log.insert(Entry(operator=operator, kind=kind, task=subject.task, label=subject.id, detail=detail))


def _free_digit(store: Store, task: Task) -> int | None:
    """A digit for a new class: an unused one, or if all ten are taken, that of a retired class."""
    holders = {one.digit: one for one in store.classes.where(task=task)}
    if unused := [digit for digit in _DIGITS if digit not in holders]:
        return unused[0]
    for digit in _DIGITS:
        if holders[digit].state != "active":
            store.classes.update(holders[digit].id, digit=None)
            return digit
    return None


def refuse_taken(store: Store, task: Task, name: str, but: int = 0) -> None:
    if (other := lookup(store, task, name)) and other.id != but:
        advice = " To make one of two classes, merge them." if but else ""
        if other.state != "active":
            advice = f" It is {other.state}, and can be reactivated or renamed."
        raise AgentError("conflict", f"There is already a {task} class {other.name}.{advice}")


def _protocol_for(store: Store, task: Task, protocol: str | None) -> str | None:
    if protocol and task != "content":
        raise AgentError("invalid", "Only content classes have protocols.")
    return protocol and protocols.find(store.setup, protocol)


def add(store: Store, operator: str, task: Task, name: str, protocol: str | None = None) -> Class:
    refuse_taken(store, task, name)
    if len(store.classes.ids(task=task)) - len(store.classes.ids(task=task, state="removed")) >= MAX_CLASSES:
        raise AgentError("limit", f"A task may have {MAX_CLASSES} classes at most.")
    new = Class(task=task, name=names.tidy(name), key=names.key(name), digit=_free_digit(store, task))
    new.protocol = _protocol_for(store, task, protocol)
    _record(store, operator, "add", store.classes.insert(new), new.name)
    return new


def rename(store: Store, operator: str, found: Class, name: str) -> None:
    refuse_taken(store, found.task, name, but=found.id)
    detail = f"{found.name} to {name}"
    found.name, found.key = names.tidy(name), names.key(name)
    _record(store, operator, "rename", found, detail)


def assign_protocol(store: Store, operator: str, found: Class, protocol: str | None) -> None:
    found.protocol = _protocol_for(store, found.task, protocol)
    _record(store, operator, "protocol", found, found.protocol)


def deactivate(store: Store, operator: str, found: Class) -> None:
    if found.state != "inactive":
        _active(found).state = "inactive"
        _record(store, operator, "deactivate", found)


def reactivate(store: Store, operator: str, found: Class) -> None:
    if found.state != "active":
        if found.digit is None:
            found.digit = _free_digit(store, found.task)
        found.state, found.merged_into, found.parts = "active", None, []
        _record(store, operator, "reactivate", found)


def _revived(store: Store, operator: str, task: Task, name: str) -> Class:
    """The active class of this name, which is added or reactivated if need be."""
    found = lookup(store, task, name) or add(store, operator, task, name)
    reactivate(store, operator, found)
    return found


def merge(store: Store, operator: str, task: Task, sources: Sequence[str], into: str) -> Class:
    merging = {one.id: _active(one) for one in (find(store, task, name) for name in sources)}
    if old := lookup(store, task, into):
        merging[old.id] = old
    if len(merging) < 2:
        raise AgentError("invalid", "A merge needs two different classes.")
    target = _revived(store, operator, task, into)
    target.protocol = protocol_edits.richest(
        store, [one.protocol for one in merging.values() if one.protocol]
    )
    target.blurred = old.blurred if old else all(one.blurred for one in merging.values())
    for class_id in merging.keys() - {target.id}:
        store.classes.update(class_id, state="merged", merged_into=target.id)
    _record(store, operator, "merge", target, ", ".join(one.name for one in merging.values()))
    return target


def split(store: Store, operator: str, parent: Class, into: Sequence[str]) -> list[Class]:
    """Retire a class in favour of its parts. A part that keeps its name keeps its digit too.

    The parent's examples stop teaching, since in either part they would confuse it with the other.
    """
    keys = {names.key(name) for name in into}
    if len(keys) < 2 or len(keys) < len(into):
        raise AgentError("invalid", "A split needs two or more different names.")
    _active(parent).state = "split"
    _record(store, operator, "split", parent, ", ".join(into))
    if parent.key in keys:
        name, digit, parent.digit = parent.name, parent.digit, None
        rename(store, operator, parent, f"{name} (before split {parent.id})")
        heir = add(
            store, operator, parent.task, next(one for one in into if names.key(one) == names.key(name))
        )
        store.classes.update(heir.id, digit=heir.digit if digit is None else digit)
    parts = [_revived(store, operator, parent.task, name) for name in into]
    store.classes.update(parent.id, parts=[part.id for part in parts])
    return [
        store.classes.update(part.id, protocol=part.protocol or parent.protocol, blurred=parent.blurred)
        for part in parts
    ]


def forget(store: Store, operator: str, found: Class, keep: int | None) -> None:
    found.forgets_before = 0
    if keep is not None:
        found.forgets_before = (store.log.newest_but(members(store, found), found.task, keep) or 0) + 1
    _record(store, operator, "forget", found, "nothing" if keep is None else f"all but {keep}")


def typo_warning(store: Store, task: Task, name: str) -> str | None:
    """A warning if this label would create a class that was probably not meant."""
    if lookup(store, task, name):
        return None
    known = {one.key: one.name for one in store.classes.where(task=task, state="active")}
    if near := get_close_matches(names.key(name), known, 1, 0.8):
        return f"The {task} class {name} is new. If you meant {known[near[0]]}, merge it into that."
    return f"The quality class {name} is new, and its pages count as sharp." if task == "quality" else None


def protocols_differ(store: Store) -> bool:
    """Whether any class calls for another protocol than that of the first scan."""
    return any(one.protocol not in (None, store.setup.default_protocol) for one in store.classes.where())


def protocol_warnings(store: Store, subjects: Sequence[Class]) -> list[str]:
    """A warning for each class with no protocol, unless the station scans all its classes alike."""
    if not protocols_differ(store):
        return []
    return [
        f"Class {one.name} has no protocol, so its pages are never rescanned."
        for one in subjects
        if one.task == "content" and one.state == "active" and not one.protocol
    ]
