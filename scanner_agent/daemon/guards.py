"""Objections to requests that overrule, merge or overwrite more than they say.

Every op with a field `force` has a guard here, which says what would happen, with numbers. A request that can
only have been meant passes.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from msgspec import UNSET

from scanner_agent.domain import names, protocols
from scanner_agent.domain.errors import AgentError, Objection
from scanner_agent.domain.presets import QUALITY_CLASSES
from scanner_agent.domain.records import Class
from scanner_agent.domain.types import TASKS, Task, counted
from scanner_agent.editing import batches, classes, protocol_edits
from scanner_agent.erase import reach
from scanner_agent.learning import answers, validations
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from scanner_agent.wire.ops import Request


@contextmanager
def guarded(store: Store, request: Request[Any]) -> Iterator[None]:
    """Wraps the handling of a request, and refuses it with all its objections unless it has `force`.

    What it does to documents shows only once it is done. The refusal then rolls its transaction back.
    """
    if getattr(request, "force", True):
        yield
        return
    objections = list(GUARDS[type(request)](store, request))
    if regrouped := _batches_regrouped(store, request):
        before = _places(store, regrouped)
        yield
        _refuse([*objections, *_regrouping(store, before, _places(store, regrouped), _joins(request))])
    else:
        _refuse(objections)
        yield


def _joins(request: Request[Any]) -> bool:
    """Whether a request asks for documents to be merged."""
    if isinstance(request, requests.Answer):
        return request.answer == "join"
    return isinstance(request, requests.EditPages) and request.cut in (False, None)


def _refuse(objections: list[Objection]) -> None:
    if objections:
        effects = " ".join(objection.message for objection in objections)
        raise AgentError("unconfirmed", f"{effects} To go ahead, send it with `force`.", objections)


def _validate_many(store: Store, request: requests.ValidateMany) -> Iterator[Objection]:
    return _overruling(store, request.labels)


def _answer(store: Store, request: requests.Answer) -> Iterator[Objection]:
    return _overruling(store, answers.labels_of(store, request))


def _add_class(store: Store, request: requests.AddClass) -> Iterator[Objection]:
    return _overruling(store, validations.labels_for(request.task, request.name, request.examples))


def _deactivate(store: Store, request: requests.DeactivateClass) -> Iterator[Objection]:
    return _losing_examples(store, classes.find(store, request.task, request.name))


def _forget(store: Store, request: requests.ForgetClass) -> Iterator[Objection]:
    if request.keep is not None:
        yield from _losing_examples(store, classes.find(store, request.task, request.name))


def _finish_batch(store: Store, request: requests.FinishBatch) -> Iterator[Objection]:
    batch = batches.named_or_current(store, request.name)
    if batch.state != "scanning":  # which no force overrides
        for sign in batches.signs_of_missing_paper(store, batch):
            yield Objection("incomplete", sign)


def _nothing_beforehand(store: Store, request: Request[Any]) -> Iterator[Objection]:
    return iter(())


def _overruling(store: Store, labels: Sequence[requests.Label]) -> Iterator[Objection]:
    """Object to labels that would overrule earlier answers.

    One page named alone is a correction, and passes. Among many, a validated page may be there by mistake.
    """
    if len({label.page for label in labels}) < 2:
        return
    now, overruled = store.current_classes(), {}
    for label in labels:
        for task, name in zip(TASKS, (label.content, label.quality), strict=True):
            page = store.pages.get(validations.subject(store, label.page, task))
            if name and (old := page.manual.labels.get(task)) and now[old].state == "active":
                new = classes.lookup(store, task, name)
                if not new or now[new.id].id != now[old].id:
                    overruled[page.id] = now[old].name
    if overruled:
        was = ", ".join(f"{count} as {name}" for name, count in Counter(overruled.values()).items())
        yield Objection(
            "overrules", f"This would overrule {counted(len(overruled), 'page')} answered already: {was}."
        )


def _merge(store: Store, request: requests.MergeClasses) -> Iterator[Objection]:
    named = [classes.find(store, request.task, name) for name in request.names]
    target = classes.lookup(store, request.task, request.into)
    yield from _reviving(store, request.task, [request.into])
    joined = {one.id: one for one in [*named, *filter(None, [target])]}.values()
    if target and target.blurred:  # what is merged into it is blurred from then on
        for one in named:
            if not one.blurred:
                yield from _losing_examples(store, one)
    elif len({one.blurred for one in joined}) > 1:
        sides = ([one for one in joined if one.blurred == blurred] for blurred in (True, False))
        blurred, sharp = (" and ".join(_with_count(store, one) for one in side) for side in sides)
        yield Objection(
            "spoils-quality",
            f"This would make one class of {blurred} with {sharp}, so blurred pages would pass as sharp.",
        )
    # With one class named, the target can only be meant as a class that exists.
    if target and len(named) > 1 and target not in named:
        due = protocol_edits.richest(store, [one.protocol for one in joined if one.protocol])
        rescans = target.protocol and due != target.protocol
        if rescans or classes.example_count(store, target):
            calls = f", and its pages would call for {due} instead of {target.protocol}" if rescans else ""
            yield Objection(
                "overwrites",
                f"Class {_with_count(store, target)} exists already. It would be merged with them{calls}.",
            )


def _reviving(store: Store, task: Task, wanted: Sequence[str]) -> Iterator[Objection]:
    """Object if a name that was meant for a new class is that of a retired one."""
    for name in wanted:
        if (old := classes.lookup(store, task, name)) and old.state != "active":
            was = f"Class {_with_count(store, old)} exists already, and is {old.state}."
            yield Objection("overwrites", f"{was} It would be reactivated, with its examples.")


def _with_count(store: Store, one: Class) -> str:
    return f"{one.name} ({counted(classes.example_count(store, one), 'example')})"


def _split(store: Store, request: requests.SplitClass) -> Iterator[Objection]:
    parent = classes.find(store, request.task, request.name)
    yield from _losing_examples(store, parent)
    yield from _reviving(store, request.task, request.into)
    for name, pages in request.sorted.items():
        part = classes.lookup(store, request.task, name)
        if (
            pages
            and part
            and part != parent
            and part.state == "active"
            and classes.example_count(store, part)
        ):
            gets = f"It would get {len(pages)} of the examples of {parent.name}."
            yield Objection("overwrites", f"Class {_with_count(store, part)} exists already. {gets}")


def _losing_examples(store: Store, found: Class) -> Iterator[Objection]:
    """Object if a quality class is the last with sharp examples, or with blurred ones.

    Judging blur needs both.
    """
    if found.task != "quality" or found.state != "active":
        return
    for other in store.classes.where(task="quality", state="active", blurred=found.blurred):
        has_starters = set(classes.members(store, other)) & set(QUALITY_CLASSES.values())
        if other.id != found.id and (has_starters or classes.example_count(store, other)):
            return
    kind, taken_for = ("blurred", "sharp") if found.blurred else ("sharp", "blurred")
    yield Objection(
        "spoils-quality",
        f"Class {_with_count(store, found)} is the only one that teaches what a {kind} page looks like. "
        f"Without all its examples, {kind} pages would be taken for {taken_for}.",
    )


def _set_protocol(store: Store, request: requests.SetProtocol) -> Iterator[Objection]:
    """Object to overwriting a protocol that is in use.

    It may be made richer under its own name. One that is saved for a class must be that class's alone.
    """
    name = protocols.lookup(store.setup, request.name)
    if name is None or (old := store.setup.protocols[name]) == request.protocol:
        return
    owner = classes.find(store, "content", request.for_class) if request.for_class else None
    users = protocol_edits.users(store, name, but=owner)
    is_poorer = not protocols.richness(request.protocol).meets(protocols.richness(old))
    if name.casefold() != request.name.casefold() or (users and (owner or is_poorer)):
        affected = ", ".join(users) or "no other class"
        change = f"from {protocols.describe(old)} to {protocols.describe(request.protocol)}"
        yield Objection(
            "overwrites", f"Protocol {name} exists already. It would change {change}, for {affected}."
        )


def _open_batch(store: Store, request: requests.OpenBatch) -> Iterator[Objection]:
    """Object to changing a batch that may have been taken for a new one: it is finished, or its name is
    spelled otherwise.
    """
    if not (batch := batches.lookup(store, request.name)):
        return
    is_finished = batch.state == "finished"
    if not is_finished and request.name == batch.name:
        return
    pinned = classes.current(store, batch.pinned_class).name if batch.pinned_class else None
    settings = {
        "sheets expected": (batch.expected_sheets, request.expected_sheets),
        "sheets to a document": (batch.document_sheets, request.document_sheets),
        "class": (pinned, request.pinned_class),
        "protocol": (batch.pinned_protocol, request.pinned_protocol),
    }
    lost = [
        f"{what} from {old} to {new or 'none'}"
        for what, (old, new) in settings.items()
        if old and new is not UNSET and names.key(str(old)) != names.key(str(new))
        if is_finished or not new
    ]
    if lost:
        has = f"Batch {batch.name} exists already, with {counted(batch.sheets, 'sheet')}."
        yield Objection("overwrites", f"{has} This would change its {', '.join(lost)}.")


class _Place(NamedTuple):
    document: int
    is_lead: bool
    label: str | None


def _places(store: Store, batch_ids: Sequence[int]) -> dict[int, _Place]:
    now = store.current_classes()
    return {
        page: _Place(document, page == lead, now[label].name if label else None)
        for batch in batch_ids
        for page, document, lead, label, *_ in store.pages.documents(batch)
    }


def _merged(before: dict[int, _Place], after: dict[int, _Place]) -> list[list[int]]:
    """The old documents that have gone whole into one new one, for each new one that took several."""
    goes_to, made_of = defaultdict(set), defaultdict(list)
    for page in (page for page in before if page in after):
        goes_to[before[page].document].add(after[page].document)
    for document, targets in goes_to.items():
        if len(targets) == 1:
            made_of[targets.pop()].append(document)
    return [parts for parts in made_of.values() if len(parts) > 1]


def _overruled(
    store: Store, before: dict[int, _Place], after: dict[int, _Place], merged: list[list[int]]
) -> Counter[str]:
    """By class, the validated documents that are now part of one with another class, or with none."""
    parts = {part for some in merged for part in some}
    return Counter(
        old.label
        for page, old in before.items()
        if old.is_lead and old.label and (new := after.get(page)) and not new.is_lead
        if new.label != old.label and (new.label or old.document in parts)
        if "content" in store.pages.get(page).manual.labels
    )


def _batches_regrouped(store: Store, request: Request[Any]) -> list[int]:
    """The batches whose documents the request may change."""
    if isinstance(request, requests.Answer):
        is_harmless = request.answer in (
            "accept",
            "class",
            "sharpness",
            "withdraw",
            "rotate",
            "waive",
            "master",
        )
        return [] if is_harmless else store.pages.batches_of(request.pages)
    if isinstance(request, requests.MovePage):
        return store.pages.batches_of([request.page])
    if isinstance(request, requests.EditPages):
        harmless = requests.EditPages(request.pages, rotation=request.rotation, waived=request.waived)
        return [] if request == harmless else store.pages.batches_of(request.pages)
    if isinstance(request, requests.OpenBatch) and (batch := batches.lookup(store, request.name)):
        return [] if request.document_sheets is UNSET and request.split is UNSET else [batch.id]
    return []


def _regrouping(
    store: Store, before: dict[int, _Place], after: dict[int, _Place], joins: bool
) -> Iterator[Objection]:
    """Objects to merged documents, unless the request `joins`, and to overruled classes."""
    merged = _merged(before, after)
    if merged and not joins:
        label_of = {old.document: old.label for old in reversed(before.values()) if old.label}
        parts = [part for some in merged for part in some]
        labels = ", ".join(dict.fromkeys(label_of[part] for part in parts if part in label_of))
        documents = f"{len(parts)} documents ({labels})" if labels else f"{len(parts)} documents"
        yield Objection("merges", f"This would merge {documents} into {len(merged)}.")
    if overruled := _overruled(store, before, after, merged):
        lost = f"{counted(overruled.total(), 'answer')} ({', '.join(overruled)})"
        yield Objection("overrules", f"This would overrule {lost}.")


GUARDS: dict[type, Callable[[Store, Any], Iterator[Objection]]] = {
    requests.OpenBatch: _open_batch,
    requests.FinishBatch: _finish_batch,
    requests.Answer: _answer,
    requests.EditPages: _nothing_beforehand,
    requests.MovePage: _nothing_beforehand,
    requests.ValidateMany: _validate_many,
    requests.AddClass: _add_class,
    requests.DeactivateClass: _deactivate,
    requests.MergeClasses: _merge,
    requests.SplitClass: _split,
    requests.ForgetClass: _forget,
    requests.SetProtocol: _set_protocol,
    requests.Erase: reach.objections,
}
"""For each op, the guard that gives its objections before it is carried out."""
