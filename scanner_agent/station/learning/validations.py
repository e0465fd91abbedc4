"""The operator's labels, as lines of the log."""

from collections.abc import Sequence

from scanner_agent.station import classes, names
from scanner_agent.station.pages.changes import changing
from scanner_agent.station.pages.states import is_mistaken
from scanner_agent.store.records import Class, Entry, Page
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.requests import Label
from scanner_agent.wire.words import TASKS, Task


def subject(store: Store, page_id: int, task: Task) -> int:
    """The page that a label is about. A document's class is its lead page's."""
    page = store.pages.get(page_id)
    return (page.lead or page.id) if task == "content" else page.id


def surprises(store: Store, labels: Sequence[Label]) -> list[str]:
    """What the operator may not have meant by these labels. Ask before they are recorded."""
    given = dict.fromkeys(
        pair for label in labels for pair in zip(TASKS, (label.content, label.quality), strict=True)
    )
    found = [classes.typo_warning(store, task, name) for task, name in given if name]
    for page in (store.pages.get(label.page) for label in labels if label.content):
        if page.state in ("separator", "discarded"):
            found.append(f"Page {page.id} is in no document ({page.state}), so its class counts for nothing.")
    return list(filter(None, found))


def validate(store: Store, operator: str, labels: Sequence[Label], every: int | None = None) -> list[Class]:
    """Record the labels, and return their classes."""
    used: dict[int, Class] = {}
    with changing(store) as page:
        for label in labels:
            if not (label.content or label.quality):
                raise AgentError("invalid", "A validation needs a content class, a quality class or both.")
            for task, name in zip(TASKS, (label.content, label.quality), strict=True):
                if name:
                    validated = page(subject(store, label.page, task))
                    found = classes.for_label(store, operator, task, name)
                    _validate(
                        store, operator, validated, found, store.setup.learn_every if every is None else every
                    )
                    used[found.id] = found
    return list(used.values())


def _validate(store: Store, operator: str, page: Page, found: Class, every: int) -> None:
    if page.matching:
        raise AgentError("busy", f"Page {page.id} is still being matched with the re-feed list.")
    if (old := page.validation(found.task)) and classes.current(store, old).id == found.id:
        return
    entry = Entry(operator=operator, kind="validation", task=found.task, page=page.id, label=found.id)
    _restand(store, page, found.task, store.log.insert(entry))
    if found.task == "content":
        entry = store.log.update(entry.id, chance=page.audit or 1.0, failed_audit=is_mistaken(store, page))
    # A failed audit does not wait for a full step: the station must pull back now.
    if entry.failed_audit or 0 < every <= pending(store, found.task):
        step(store, operator, found.task)


def _restand(store: Store, page: Page, task: Task, entry: Entry | None) -> None:
    store.db.execute(
        "UPDATE log SET standing = id IS ? WHERE page = ? AND +task = ?", entry and entry.id, page.id, task
    )
    setattr(page, f"{task}_label", entry and entry.label)


def pending(store: Store, task: Task) -> int:
    last_step = "SELECT coalesce(max(id), 0) FROM log WHERE task = ?1 AND kind = 'step'"
    sql = f"""SELECT count(*) FROM log
              WHERE task = ?1 AND kind = 'validation' AND standing AND id > ({last_step})"""
    return int(store.db.value(sql, task))


def step(store: Store, operator: str, task: Task) -> None:
    """Close a learning step over the validations since the last."""
    if pending(store, task):
        store.log.insert(Entry(operator=operator, kind="step", task=task))


def withdraw(store: Store, operator: str, entries: Sequence[Entry]) -> int:
    """Where a page has an earlier validation that is not withdrawn, that stands again."""
    with changing(store) as page:
        for entry in entries:
            assert entry.page is not None
            store.log.update(entry.id, withdrawn=True)
            note = Entry(
                operator=operator, kind="withdrawal", task=entry.task, page=entry.page, label=entry.label
            )
            note.detail = f"validation {entry.id}"
            store.log.insert(note)
            left = of_page(store, entry.page, entry.task)
            _restand(store, page(entry.page), entry.task, left[-1] if left else None)
    return len(entries)


def of_page(store: Store, page_id: int, task: Task) -> list[Entry]:
    """A page's validations that are not withdrawn, oldest first."""
    entries = store.log.select("page = ? ORDER BY id", page_id)
    return [one for one in entries if one.task == task and one.kind == "validation" and not one.withdrawn]


def withdraw_pages(
    store: Store, operator: str, pages: Sequence[int], tasks: Sequence[Task], last: bool
) -> int:
    subjects = dict.fromkeys((subject(store, page, task), task) for page in pages for task in tasks)
    chosen = [entry for page, task in subjects for entry in of_page(store, page, task)[-1 if last else 0 :]]
    return withdraw(store, operator, chosen)


def withdraw_span(store: Store, operator: str, whose: str, since: float, until: float | None) -> int:
    where = "kind = 'validation' AND NOT withdrawn AND time BETWEEN ? AND ?"
    entries = store.log.select(where, since, until or float("inf"))
    return withdraw(store, operator, [one for one in entries if names.key(one.operator) == names.key(whose)])
