"""After a page was accepted wrongly, the accepted pages that look like it go back to the operator."""

from scanner_agent.domain.page import Page
from scanner_agent.domain.states import State
from scanner_agent.editing import classes
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store import state_keys
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store
from scanner_models.judge import Judge

_AMONG_LATEST = 2000
"""Comparing with more pages than this would hold up the learning."""


def _alike(store: Store, judge: Judge, mistaken: Page) -> list[int]:
    verdict = mistaken.observed.content
    said = classes.members(store, classes.current(store, verdict.best)) if verdict and verdict.best else []
    latest = store.pages.ids(state=State.ACCEPTED, label=said)[-_AMONG_LATEST:]
    accepted = [page for page in latest if Stored(store, page).has(judge.groups[0])]
    similar = judge.similar(Stored(store, mistaken.id), [Stored(store, page) for page in accepted])
    return [page for page, alike in zip(accepted, similar, strict=True) if alike]


def reopen(store: Store, judge: Judge) -> None:
    """Deal with the corrections that were logged since the last call."""
    for entry in store.log.failed_audits(store.get_state(state_keys.REOPENED_UP_TO) or 0):
        assert entry.page is not None
        mistaken = store.pages.get(entry.page)
        alike = _alike(store, judge, mistaken)
        with changing(store) as change:
            store.set_state(state_keys.REOPENED_UP_TO, entry.id)
            if not store.log.get(entry.id).standing:  # it was taken back meanwhile
                continue
            reopened = len(store.pages.reopened_by(mistaken.id)) + len(alike)
            for page in map(change.page, alike):
                page.observed.reopened, page.observed.reopened_by = True, mistaken.id
            store.retract_about(mistaken.id)
            news = f"{store.page_name(mistaken)} was accepted wrongly. Similar pages reopened: {reopened}."
            store.notify(news, about=mistaken.id)


def close(change: Change, page: Page) -> None:
    """A page's correction was taken back, so what it reopened stands again."""
    store = change.store
    for other in map(change.page, store.pages.reopened_by(page.id)):
        other.observed.reopened, other.observed.reopened_by = False, None
    store.retract_about(page.id)
    # A later correction may call some of the same pages into doubt, so those are gone through again.
    corrections = store.log.ids(page=page.id, failed_audit=True)
    store.set_state(
        state_keys.REOPENED_UP_TO, min([store.get_state(state_keys.REOPENED_UP_TO) or 0, *corrections])
    )
