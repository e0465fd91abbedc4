"""Whether another capture of a page becomes its master."""

import numpy as np
from numpy.typing import NDArray

from scanner_agent.features import matching, quality
from scanner_agent.features.page import PageFeatures
from scanner_agent.station import classes
from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages import evidence
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.pages.states import is_blurred
from scanner_agent.station.protocols import Richness, describe, richness
from scanner_agent.store.records import Capture, Page
from scanner_agent.store.store import Store
from scanner_models.judge import Evidence, Unavailable, Value


def fingerprint(page: Evidence) -> NDArray[np.float32]:
    value: Value = page["matching"]
    assert not isinstance(value, str)
    return value


def shows(store: Store, page_id: int, new: PageFeatures) -> bool:
    """Whether a capture shows this page, whole."""
    old = evidence.Stored(store, page_id)
    return old.has("matching") and matching.same_page(fingerprint(old), fingerprint(new))


def _objection(store: Store, page: Page, capture: Capture, new: PageFeatures) -> str | None:
    assert page.master is not None
    master = store.captures.get(page.master)
    floor = Richness(*map(min, richness(master), richness(capture.asked or master)))  # type: ignore[arg-type]
    if not richness(capture).meets(floor if master.dpi else floor._replace(dpi=0)):
        return f"{describe(capture)} is poorer than {describe(master)}"
    try:
        old = evidence.capture_features(store, master, page.rotation).digest
    except Unavailable:
        return None
    if not richness(master).meets(richness(capture)):
        return "it is more blurred" if not page.blank and quality.more_blurred(new.digest, old) else None
    return None if quality.sharpness(new.digest) > quality.sharpness(old) else "it is no better"


def weigh(teacher: Teacher, page_id: int, capture: Capture, new: PageFeatures, *, same: bool) -> str | None:
    """Give a capture to a page, as its master if it deserves that. If not, say why."""
    store = teacher.store
    page = store.pages.get(page_id)
    objection = _objection(store, page, capture, new) if same else "it does not show the same page, whole"
    blurred, sharp = is_blurred(store, page), False
    if blurred and objection is None:
        best = teacher.judge("quality", new).best
        sharp = best is not None and not classes.current(store, best).blurred

    with changing_page(store, page_id) as page:
        notes = [*capture.notes, f"Not the master: {objection}."] if objection else capture.notes
        store.captures.update(capture.id, page=page_id, notes=notes)
        store.db.changed("page", page_id)
        page.retried = page.retried or blurred
        if objection:
            return f"The new capture of page {page_id} is kept, but not as its master: {objection}."
        page.master, page.cured = capture.id, page.cured or sharp
        assert page.basis is not None
        same_protocol = richness(capture) == richness(store.captures.get(page.basis))
        if blurred and same_protocol and not (page.content_label or page.quality_label):
            # Nothing was learnt from the blurred capture, so the page is judged anew by the sharper one.
            evidence.outdate(store, page)
            page.basis, page.width, page.height = capture.id, capture.width, capture.height
            page.inspected, page.cured, page.content, page.audit = False, False, None, 0.0
    return None
