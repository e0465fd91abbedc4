"""What follows from all that is known of a page: its class, its state and its place on the re-feed list."""

from scanner_agent.station import classes, protocols
from scanner_agent.store.records import Page
from scanner_agent.store.store import Store

UNJUDGED = ("captured", "matching")

_HARMLESS = {"touches-edge"}
"""Flags that are shown but ask for no review: most operators lay every sheet in the corner of the glass."""
_HARMLESS_ON_BLANKS = _HARMLESS | {"repeated", "unmatched"}


def settle(store: Store, page: Page) -> None:
    """Bring a page's derived fields up to date, and save it."""
    follows = page.lead not in (None, page.id)
    aside = page.discarded or page.matching or (page.batch is not None and page.document is None)
    page.label = None if aside else _label(store, page, follows)
    page.learnable = page.batch is None or not (aside or follows or page.blank or page.pinned_class)
    page.mistaken = is_mistaken(store, page)
    page.state, page.reasons = _state(store, page, follows)
    page.refeed, page.refeed_reason = (None, None) if aside else _refeed(store, page)
    store.pages.save(page)


def _label(store: Store, page: Page, follows: bool) -> int | None:
    if page.lead and follows:
        return store.pages.get(page.lead).label
    accepted = page.content.best if page.content and page.content.accepted and not page.reopened else None
    return page.content_label or page.pinned_class or (None if page.blank else accepted)


def is_mistaken(store: Store, page: Page) -> bool:
    if not (page.content and page.content.accepted and page.content.best and page.content_label):
        return False
    said = classes.current(store, page.content.best)
    return said.state != "split" and said.id != classes.current(store, page.content_label).id


def is_blurred(store: Store, page: Page) -> bool:
    """Whether the master is, by the operator's word or else the model's."""
    quality = page.quality_label or (page.quality and page.quality.best)
    return bool(quality and not page.cured and classes.current(store, quality).blurred)


def _state(store: Store, page: Page, follows: bool) -> tuple[str, list[str]]:
    if page.batch is None:
        return "example", []
    if page.discarded:
        return "discarded", []
    if page.matching:
        return "matching", []
    if not page.inspected:
        return "captured", []
    if page.unpaired:
        return "unpaired", []
    if page.document is None:
        return "separator", []

    state, reasons = _content_state(page, follows)
    if is_blurred(store, page) and not page.quality_label and not page.waived:
        reasons.append("blurred")
    if not page.checked:
        harmless = _HARMLESS_ON_BLANKS if page.blank else _HARMLESS
        reasons += [flag for flag in page.flags if flag not in harmless]
    return ("review" if reasons and state != "captured" else state), reasons


def _content_state(page: Page, follows: bool) -> tuple[str, list[str]]:
    if page.content_label and not follows:
        return "validated", []
    if page.blank:
        return "blank", ["blank-document"] if page.lead == page.id and not page.checked else []
    if follows:
        return "follows", []
    if page.pinned_class:
        return "pinned", []
    if "unreadable" in page.flags:
        return "review", []
    if page.content is None:
        return "captured", []
    if page.reopened or not page.content.accepted:
        return "review", ["reopened" if page.reopened else page.content.doubt or "unsure"]
    return "audit" if page.audit else "accepted", []


def protocol_due(store: Store, page: Page) -> str | None:
    return page.pinned_protocol or (classes.current(store, page.label).protocol if page.label else None)


def _refeed(store: Store, page: Page) -> tuple[str | None, str | None]:
    if page.master is None or "unreadable" in page.flags:
        return None, None
    setup, master, due = store.setup, store.captures.get(page.master), protocol_due(store, page)
    if due and due != page.waived and protocols.falls_short(master, setup.protocols[due]):
        return due, f"{protocols.describe(master)} falls short of {protocols.describe(setup.protocols[due])}"
    if is_blurred(store, page) and not page.waived and (page.quality_label or not page.retried):
        return due or setup.default_protocol, "blurred"
    return None, None
