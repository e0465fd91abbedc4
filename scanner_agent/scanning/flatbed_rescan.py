"""Rescanning the page that still lies on the glass."""

import time
from contextlib import closing
from dataclasses import replace
from functools import partial

from scanner_agent.analysis import openings
from scanner_agent.analysis.matching import masters
from scanner_agent.domain import protocols
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.flaws import PASSING
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Job
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning.serving import ServingModels
from scanner_agent.scanning.scanner_session import ScannerSession
from scanner_agent.store import evidence, state_keys
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.store import Store
from scanner_agent.workers import warn
from scanner_drivers.scanner import Area, Offer, Run

_MARGIN_MM = 10.0


def on_glass(store: Store) -> int | None:
    """The last page scanned, if it came from the flatbed."""
    return store.get_state(state_keys.PAGE_ON_GLASS)


def is_spoilt(page: Page) -> bool:
    """Whether a page is blurred, or has a flaw that calls for a rescan."""
    return page.derived.blurred or bool(page.derived.flaws)


def _needs_retry(page: Page) -> bool:
    may_pass = page.derived.blurred or any(flag in PASSING for flag in page.derived.flaws)
    return bool(page.derived.refeed and may_pass and not page.observed.retried)


def _richer_protocol(store: Store, page: Page) -> str | None:
    """The protocol that a page's master falls short of, if it is time to scan the page with it."""
    name = page.derived.refeed
    # More dpi cures neither blur nor a flaw, so a page that still has one waits for the operator.
    if not name or (is_spoilt(page) and "content" not in page.manual.labels):
        return None
    return name if protocols.falls_short(evidence.master(store, page), store.setup.protocols[name]) else None


def rescan_is_due(store: Store, page: Page, offer: Offer) -> bool:
    """Whether `improve` would scan this page again, on a glass that has this to offer."""
    name, master = _richer_protocol(store, page), evidence.master(store, page)
    return _needs_retry(page) or bool(
        name and protocols.can_do_better(offer, master, store.setup.protocols[name])
    )


def improve(
    session: ScannerSession, models: ServingModels, job: Job, page_id: int, asked: bool = False
) -> None:
    """Rescan a page once if it is blurred or badly exposed, and again if its class needs a better scan.

    If the operator `asked`, having put the paper or the scanner right, any spoilt page gets a retry.
    """
    store = session.store
    page = _judged(session, page_id)
    if page and (_needs_retry(page) or (asked and is_spoilt(page))):
        same_again = evidence.master(store, page).protocol
        name = same_again if same_again in store.setup.protocols else page.derived.refeed
        _rescan(session, models, job, page, name or store.setup.default_protocol)
        page = _judged(session, page_id)
    if not (page and (richer := _richer_protocol(store, page))):
        return
    master = evidence.master(store, page)
    if protocols.can_do_better(session.offer("flatbed"), master, store.setup.protocols[richer]):
        _rescan(session, models, job, page, richer)
    else:
        limit = f"This scanner can do no better than {protocols.describe(master)}"
        warn(store, job.id, f"{limit}, so {store.page_name(page)} is on the re-feed list for {richer}.")


def _judged(session: ScannerSession, page_id: int) -> Page | None:
    """Wait for the page's verdicts, and return it. None if it leaves the glass or the run is stopped."""
    session.show("judging")
    while on_glass(session.store) == page_id and not (session.cancelled.is_set() or session.pausing.is_set()):
        page = session.store.pages.get(page_id)
        if not page.derived.to_analyse:
            return page
        session.heartbeat()
        time.sleep(0.01)
    return None


def _sheet_area(store: Store, capture: Capture) -> Area | None:
    if not capture.dpi or capture.pruned:
        return None
    left, top, right, bottom = PageFeatures(partial(evidence.read_capture, store, capture)).digest.box
    width, height = (pixels / capture.dpi * 25.4 for pixels in (capture.width, capture.height))
    left, top = max(0.0, left * width - _MARGIN_MM), max(0.0, top * height - _MARGIN_MM)
    right, bottom = min(width, right * width + _MARGIN_MM), min(height, bottom * height + _MARGIN_MM)
    return Area(capture.corner[0] + left, capture.corner[1] + top, right - left, bottom - top)


def _rescan(session: ScannerSession, models: ServingModels, job: Job, page: Page, name: str) -> None:
    store = session.store
    master, protocol = evidence.master(store, page), store.setup.protocols[name]
    settings = protocols.settings(protocol)
    if protocol.area == "sheet" and name != master.protocol:
        settings = replace(settings, area=_sheet_area(store, master))
    run = Run(settings, "flatbed", again=(master.origin,) if master.origin else ())
    with closing(session.frames(run, "rescanning")) as frames:
        captures = [
            session.keep(frame, run, job, name, CaptureTarget(page=Page(), onto=page.id), master.rotation)
            for frame in frames
        ]
    session.show("judging")
    for capture in (shared for one in captures for shared in openings.share_rescan(store, page, one)):
        comparison = masters.as_asked_for(store, capture.page, evidence.capture_features(store, capture))
        same = comparison.same is Answer.YES
        objection = masters.choose_master(models, capture.page, capture, turn=comparison.turn, same=same)
        if objection and capture.page == page.id:
            warn(store, job.id, objection)
