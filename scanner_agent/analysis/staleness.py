"""Which pages a change makes stale. `reclassify.py` takes them from the queue and judges them again.

| What changed | Which pages are queued |
|---|---|
| The model learnt more, or the allowed error rose | Those that wait, and after an answer the least sure |
| An example was withdrawn, or a class lost examples | Those accepted as that class since |
| The allowed error fell | All that were accepted |
| The operator overruled the station | Those like that page, or the sure boundaries of its batch |

A page that has been delivered is queued only in the last case.
"""

import hashlib

from msgspec.structs import replace

from scanner_agent.analysis import judging
from scanner_agent.domain.page import Page
from scanner_agent.domain.types import counted
from scanner_agent.editing import classes
from scanner_agent.editing.changes import Change
from scanner_agent.learning import boundary_model
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import state_keys
from scanner_agent.store.evidence import Stored
from scanner_agent.store.stale import Cause
from scanner_agent.store.state_keys import JudgedWith
from scanner_agent.store.store import Store
from scanner_models.boundaries import BoundaryJudge

_SECOND_LOOKS = 50
"""How many accepted pages are judged again after each answer. In trials on whole books, the mistakes that a
later model could undo were all among the 50 least sure."""
_COMPARED = 2000
"""How many of the latest accepted pages are compared with one that was accepted wrongly."""


def queue_stale_pages(models: ServingModels) -> int | None:
    """Compare the models and settings with those of the last call, and queue the pages that are affected.

    If the operator has given a class since, the result is that page. Call it in a transaction.
    """
    store, now = models.store, _judged_with(models)
    old = store.get_state(state_keys.JUDGED_WITH) or replace(now, model="", boundaries="")
    if store.pages.next_to_analyse():
        now.boundaries = old.boundaries  # each page of a stack may add an example, so wait for the last
    elif store.pages.one(guess=["doubtful", "sure"]):
        now.boundaries = hashlib.sha256(repr(boundary_model.sources(store)).encode()).hexdigest()
    if now.model == old.model:
        now.answer = old.answer  # a later one has not been learnt yet
    if now == old:
        return None
    store.set_state(state_keys.JUDGED_WITH, now)
    stale, limits_changed = store.stale, (now.max_error, now.max_loss) != (old.max_error, old.max_loss)
    stale.add(Cause.UNSUPPORTED, _unsupported(store, old, now))
    if now.max_error < old.max_error:
        stale.add(Cause.NEW_BOUNDARY_MODEL, stale.undelivered(store.pages.ids(guess="sure", answer=None)))
    if limits_changed or now.boundaries != old.boundaries:
        stale.add(Cause.NEW_BOUNDARY_MODEL, stale.doubtful_boundaries())
    if limits_changed or now.model != old.model:
        stale.add(Cause.NEW_MODEL, store.questions.audits_above(models.audit_rate()))
        stale.add(Cause.NEW_MODEL, store.questions.to_judge_again())
    if now.answer > old.answer:
        answer = store.log.get(now.answer)
        page = store.pages.get(answer.page or 0)
        if not answer.failed_audit:  # which reopens accepted pages by itself
            stale.add(Cause.NEW_MODEL, stale.least_sure(page.batch, _SECOND_LOOKS))
        return page.id
    return None


def in_question(models: ServingModels, batch: int) -> set[int]:
    """The pages of a batch that must not be delivered before they are judged again. Ask in a transaction."""
    store = models.store
    old = store.get_state(state_keys.JUDGED_WITH)
    now = _judged_with(models)
    is_unqueued = old and (now.max_error < old.max_error or _unsupported(store, old, now))
    return store.stale.may_be_wrong(batch, every_verdict=bool(is_unqueued))


def _judged_with(models: ServingModels) -> JudgedWith:
    store, model = models.store, models["content"]
    setup, current = store.setup, store.current_classes()
    latest = store.log.newest(1, task="content", kind="validation")
    return JudgedWith(
        model=f"{model.recipe} {model.signature}",
        max_error=setup.max_error,
        max_loss=setup.max_loss,
        merged_into={one: target.id for one, target in current.items() if one != target.id},
        forgets_before={one.id: one.forgets_before for one in store.classes.where() if one.forgets_before},
        answer=latest[0].id if latest else 0,
    )


def _unsupported(store: Store, old: JudgedWith, now: JudgedWith) -> list[int]:
    """The accepted pages that rest on a larger allowed error, or on examples that their class has lost."""
    if now.max_error < old.max_error:
        return store.stale.accepted_since(store.classes.ids(task="content"), 0)
    pages = []
    for source, target in old.merged_into.items():
        if now.merged_into.get(source, source) != now.merged_into.get(target, target):
            merge = store.log.one(task="content", kind="merge", label=target)
            pages += _accepted_as(store, target, since=merge.id if merge else 0)
    for label, entry in now.forgets_before.items():
        if entry > old.forgets_before.get(label, 0):
            pages += _accepted_as(store, label, since=0)
    return pages


def _accepted_as(store: Store, label: int, since: int) -> list[int]:
    return store.stale.accepted_since(classes.members(store, classes.current(store, label)), since)


def resting_on(store: Store, example: Page) -> list[int]:
    """The pages that were accepted as a class while this page was, or may have been, an example of it."""
    entries = [
        one for one in store.log.where(page=example.id) if (one.kind, one.task) == ("validation", "content")
    ]
    return [page for one in entries if one.label for page in _accepted_as(store, one.label, since=one.id)]


def _has_failed_audit(store: Store, page: Page) -> bool:
    return bool(page.batch and page.derived.mistaken and store.log.one(page=page.id, failed_audit=True))


def lookalikes(models: ServingModels, page: Page) -> list[int]:
    """If this page was accepted wrongly, the pages that look like it and were accepted as the same class."""
    store, judge, verdict = models.store, models["content"].judge, page.observed.content
    if not (verdict and verdict.best and _has_failed_audit(store, page)):
        return []
    labels = classes.members(store, classes.current(store, verdict.best))
    others = [Stored(store, one) for one in store.stale.latest_accepted(labels, _COMPARED)]
    others = [one for one in others if one.has(judge.groups[0])]
    similar = judge.similar(Stored(store, page.id), others)
    return [one.id for one, is_alike in zip(others, similar, strict=True) if is_alike]


def reopen(change: Change, page: Page, alike: list[int]) -> None:
    """Send a corrected page's lookalikes back to the operator, or restore them if the
    correction was undone.
    """
    store = change.store
    earlier = store.pages.reopened_by(page.id)
    store.retract_about(page.id)
    if _has_failed_audit(store, page):
        for other in map(change.page, store.pages.ids(id=alike, state="accepted")):
            other.observed.reopened = page.id
        news = f"was accepted wrongly. Similar pages reopened: {len(earlier) + len(alike)}."
        store.notify(f"{store.page_name(page)} {news}", about=page.id)
    elif earlier:
        for other in map(change.page, earlier):
            other.observed.reopened = None
        # A later correction may put some of the same pages in doubt.
        first = min(store.log.ids(page=page.id, failed_audit=True), default=0)
        store.stale.add(Cause.CLASS_CORRECTED, [one.page or 0 for one in store.log.failed_audits(first)])


def boundaries_in_doubt(store: Store, judge: BoundaryJudge, page: Page) -> list[int]:
    """If the station was wrongly sure of this page's boundary, the others of its batch that it now doubts.

    A mistake makes the model doubt every boundary for a while. That does not take back a delivered document,
    unless the model would now divide it differently.
    """
    if not page.derived.miscut:
        return []
    sure = store.pages.where(batch=page.batch, guess="sure", answer=None)
    undelivered, found = set(store.stale.undelivered([one.id for one in sure])), []
    for one in sure:
        old, new = one.observed.boundary, judging.guess_boundary(store, judge, one)
        if old and new and (new.starts != old.starts or (new.doubt and one.id in undelivered)):
            found.append(one.id)
    return found


def reopen_boundaries(change: Change, page: Page, doubted: list[int]) -> None:
    """Queue the boundaries that a correction has put in doubt, and tell the operator how many they are."""
    store = change.store
    store.stale.add(Cause.NEW_BOUNDARY_MODEL, doubted)
    store.retract_about(page.id)
    if doubted:
        news = f"was divided wrongly. Judged again in its batch: {counted(len(doubted), 'other place')}."
        store.notify(f"The place before {store.page_name(page)} {news}", about=page.id)
