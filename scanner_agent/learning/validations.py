"""The operator's labels, as lines of the log."""

import dataclasses
from collections.abc import Sequence

from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Class
from scanner_agent.domain.settle import is_mistaken
from scanner_agent.domain.states import Reason, State
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.editing import classes
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store.log import Entry
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Label


def subject(store: Store, page_id: int, task: Task) -> int:
    """The page that a label is about. A document's class is its lead page's."""
    page = store.pages.get(page_id)
    return (page.derived.lead or page.id) if task == "content" else page.id


def surprises(store: Store, labels: Sequence[Label]) -> list[str]:
    """Warnings about what the operator may not have meant by these labels.

    Call it before they are recorded.
    """
    given = dict.fromkeys(
        pair for label in labels for pair in zip(TASKS, (label.content, label.quality), strict=True)
    )
    found = [classes.typo_warning(store, task, name) for task, name in given if name]
    named = [label.page for label in labels if label.content]
    for page in map(store.pages.get, named):
        if (state := page.derived.state) in (State.SEPARATOR, State.DISCARDED):
            found.append(
                f"{store.page_name(page)} is in no document ({state}), so its class counts for nothing."
            )
        elif (lead := _lead_across_a_doubt(store, page)) and lead.id not in named:
            found.append(
                f"The class of {store.page_name(page)} went to the document that starts at "
                f"{store.page_name(lead)}, though it is not sure to belong there. If it does not, "
                "withdraw that class and cut the document."
            )
    return list(filter(None, found))


def _lead_across_a_doubt(store: Store, page: Page) -> Page | None:
    """The page that leads this one's document, if the operator has yet to say that they belong together."""
    if not page.derived.lead or page.derived.lead == page.id:
        return None
    lead = store.pages.get(page.derived.lead)
    between = (
        one for one in store.pages.where(lead=lead.id) if lead.position < one.position <= page.position
    )
    return lead if any(Reason.BOUNDARY in one.derived.reasons for one in between) else None


def validate(store: Store, operator: str, labels: Sequence[Label], every: int | None = None) -> list[Class]:
    """Record the labels, and return their classes."""
    used: dict[int, Class] = {}
    with changing(store, operator) as change:
        for label in labels:
            if not (label.content or label.quality):
                raise AgentError("invalid", "An answer needs a content class, a quality class or both.")
            for task, name in zip(TASKS, (label.content, label.quality), strict=True):
                if name:
                    validated = change.page(subject(store, label.page, task))
                    found = classes.for_label(store, operator, task, name)
                    _validate(change, validated, found, store.setup.learn_every if every is None else every)
                    used[found.id] = found
    return list(used.values())


def leave_out(store: Store, operator: str, pages: Sequence[int]) -> None:
    """Keep these pages waiting for the operator, who has said that they are not of a class that is taught."""
    with changing(store, operator) as change:
        for page in store.pages.where(id=list(pages), learnable=True):
            if "content" not in page.manual.labels:
                change.page(page.id).observed.reopened = "edit"


def labels_for(task: Task, name: str, pages: Sequence[int]) -> list[Label]:
    return [Label(page, **{task: name}) for page in pages]


def validate_in_one_step(store: Store, operator: str, labels: Sequence[Label]) -> None:
    for task in {found.task for found in validate(store, operator, labels, every=0)}:
        step(store, operator, task)


def _validate(change: Change, page: Page, found: Class, every: int) -> None:
    store, operator, task = change.store, change.operator, found.task
    assert operator is not None
    if page.observed.matching:
        raise AgentError("busy", f"{store.page_name(page)} is still being matched with the re-feed list.")
    if task == "content" and page.derived.lead:
        _overrule_followers(change, page)
    if (old := page.manual.labels.get(task)) and classes.current(store, old).id == found.id:
        return
    entry = Entry(operator=operator, kind="validation", task=task, page=page.id, label=found.id)
    page.manual.labels[task] = found.id
    if task == "content":
        if Reason.RETIRED in page.derived.reasons and page.observed.content:
            # The verdict no longer stood when the operator was asked, so another class corrects no error.
            page.observed.content = dataclasses.replace(
                page.observed.content, accepted=False, doubt=Reason.RETIRED
            )
            page.observed.audit = 0.0
        entry.chance, entry.failed_audit = (
            page.observed.audit or 1.0,
            is_mistaken(page, store.current_classes()),
        )
    record(store, page, entry)
    # A failed audit does not wait for a full step: the station must pull back now.
    if entry.failed_audit or 0 < every <= store.log.pending(task):
        step(store, operator, task)


def _overrule_followers(change: Change, lead: Page) -> None:
    """Mark a document's other validated pages as overruled, once the whole document is given its class."""
    lead.manual.checked = [one for one in lead.manual.checked if one != Reason.OVERRULED]
    for page in change.store.pages.where(lead=lead.id):
        if (
            page.id != lead.id
            and "content" in page.manual.labels
            and Reason.OVERRULED not in page.manual.checked
        ):
            change.page(page.id).manual.checked.append(Reason.OVERRULED)


def record(store: Store, page: Page, validation: Entry) -> None:
    """Log a validation, as the one that stands for its page and task."""
    store.log.insert(validation)
    _let_latest_stand(store, page, validation.task)


def _let_latest_stand(store: Store, page: Page, task: Task) -> None:
    """Make a page's latest validation that is not withdrawn the one that stands."""
    entries = store.log.validations_of(page.id, task)
    page.manual.labels.pop(task, None)
    for entry in entries:
        store.log.update(entry.id, standing=entry is entries[-1])
        if entry.label:
            page.manual.labels[task] = entry.label


def step(store: Store, operator: str, task: Task) -> None:
    """Close a learning step over the validations since the last."""
    if store.log.pending(task):
        store.log.insert(Entry(operator=operator, kind="step", task=task))


def withdraw(store: Store, operator: str, entries: Sequence[Entry]) -> int:
    """Withdraw validations, and count them.

    A page's latest earlier one that is not withdrawn stands again.
    """
    _set_withdrawn(store, operator, entries, withdrawn=True)
    return len(entries)


def reinstate(store: Store, operator: str, entries: Sequence[Entry]) -> None:
    """Take back the withdrawal of validations. They keep their operator and their place in the log."""
    _set_withdrawn(store, operator, entries, withdrawn=False)


def _set_withdrawn(store: Store, operator: str, entries: Sequence[Entry], *, withdrawn: bool) -> None:
    kind = "withdrawal" if withdrawn else "reinstated"
    with changing(store, operator) as change:
        for entry in entries:
            assert entry.page is not None
            store.log.update(entry.id, withdrawn=withdrawn, standing=False)
            note = Entry(operator=operator, kind=kind, task=entry.task, page=entry.page, label=entry.label)
            note.detail = f"validation {entry.id}"
            store.log.insert(note)
            _let_latest_stand(store, change.page(entry.page), entry.task)


def withdraw_pages(
    store: Store, operator: str, pages: Sequence[int], tasks: Sequence[Task], last: bool
) -> int:
    subjects = dict.fromkeys((subject(store, page, task), task) for page in pages for task in tasks)
    each = (store.log.validations_of(page, task) for page, task in subjects)
    chosen = [entry for entries in each for entry in entries[-1 if last else 0 :]]
    return withdraw(store, operator, chosen)


def withdraw_span(store: Store, operator: str, whose: str, since: float, until: float | None) -> int:
    entries = store.log.validations_between(since, float("inf") if until is None else until)
    return withdraw(store, operator, [one for one in entries if names.key(one.operator) == names.key(whose)])
