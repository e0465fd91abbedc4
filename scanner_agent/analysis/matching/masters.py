"""Whether another capture shows a page, and whether it becomes the page's master."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from scanner_agent.analysis import page_numbers
from scanner_agent.analysis.matching.comparison import Comparison
from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.checks.inspection import inspect
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.flaws import FLAWS
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.protocols import Richness, describe, richness
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Rotation
from scanner_agent.editing.changes import Change, changing
from scanner_agent.features import quality
from scanner_agent.features.page import PageFeatures, add_turns
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable


def inspected_capture(store: Store, capture: Capture) -> InspectedCapture:
    """A stored capture, upright and inspected.

    Its pixels are read when they are first needed, which raises Unavailable if they are gone.
    """
    features = evidence.capture_features(store, capture)
    return (
        InspectedCapture(features, capture.findings)
        if capture.inspected
        else InspectedCapture.inspected(features)
    )


def compared(store: Store, page: Page, new: InspectedCapture) -> Comparison:
    """How a capture compares with the master of a page whose very sheet was asked for.

    Only a yes from here lets a capture take another's place without the operator: likeness alone proves
    nothing. Raises Unavailable if the master is gone.
    """
    return same_page(inspected_capture(store, evidence.master(store, page)), new, expected=True)


def as_asked_for(store: Store, page_id: int, new: PageFeatures) -> Comparison:
    """How a capture compares with the page whose sheet was asked for."""
    try:
        return compared(store, store.pages.get(page_id), InspectedCapture.inspected(new))
    except Unavailable:
        return Comparison(Answer.ASK)


def shows(store: Store, page_id: int, new: PageFeatures) -> bool:
    """Whether a capture surely shows, whole, the side whose sheet was asked for.

    A half or a crop may be the bare part of its side, so its entire picture is compared.
    """
    page = store.pages.get(page_id)
    master = evidence.master(store, page)
    try:
        if page.given_outline(master):
            entire = PageFeatures(partial(evidence.read_capture, store, master), rotation=master.rotation)
            old = InspectedCapture.inspected(entire)
        else:
            old = inspected_capture(store, master)
        return same_page(old, InspectedCapture.inspected(new), expected=True).same is Answer.YES
    except Unavailable:
        return False


def _flaws(page: Page, found: Findings) -> list[Flag]:
    return [flag for flag in FLAWS if flag in found.flags and flag not in page.manual.checked]


def _objection(store: Store, page: Page, capture: Capture, new: InspectedCapture) -> str | None:
    """Why a capture must not become a page's master. None if it may."""
    master = evidence.master(store, page)
    if capture.file and capture.file == master.file and capture.path != master.path:
        return None  # somebody saved it over the master's file
    floor = Richness(*map(min, richness(master), richness(capture.asked or master)))  # type: ignore[arg-type]
    if not richness(capture).meets(floor if master.dpi else floor._replace(dpi=0)):
        return f"{describe(capture)} is poorer than {describe(master)}"
    had, has = _flaws(page, master.findings), _flaws(page, new.found)
    if added := [flag for flag in has if flag not in had]:
        return FLAWS[added[0]]
    cures = len(has) < len(had)
    verdict = new.found.sharpness
    # Washing out makes edges look crisp, so a cure that is sharp in itself is not measured against them.
    if cures and not (verdict and verdict.best and store.current_classes()[verdict.best].blurred):
        return None
    try:
        old = evidence.capture_features(store, master).digest
    except Unavailable:
        return None
    if cures or not richness(master).meets(richness(capture)):
        is_softer = not page.derived.blank and quality.more_blurred(new.page.digest, old)
        return "it is more blurred" if is_softer else None
    return None if quality.sharpness(new.page.digest) > quality.sharpness(old) else "it is no better"


class Weighed(NamedTuple):
    """What a close look at a page's new capture has shown."""

    page: Page
    """The page as it was when the capture was weighed."""
    found: Findings
    rotation: Rotation
    same: bool
    objection: str | None


def weigh(models: ServingModels, page: Page, capture: Capture, *, turn: Rotation, same: bool) -> Weighed:
    """Find out whether a capture deserves to be a page's master. This is slow, and writes nothing.

    `turn` is what a comparison found that the capture needs, beyond its rotation, to lie as the page is read.
    It is inspected that way up, so that the sharpness of both is measured at the same places.
    """
    store = models.store
    upright = replace(capture, manual_rotation=add_turns(capture.rotation, turn))
    features = evidence.capture_features(store, upright)
    new = InspectedCapture(features, inspect(features, models.inspection_context(may_turn=False)))
    new.found.printed = page_numbers.read(store, page.batch, features)
    objection = _objection(store, page, capture, new) if same else "it does not show the same page, whole"
    return Weighed(page, new.found, upright.rotation, same, objection)


def give(change: Change, capture_id: int, weighed: Weighed) -> str | None:
    """Give a capture to the page that it was weighed for. If it does not become the master, say why."""
    store, page, capture = change.store, change.page(weighed.page.id), change.capture(capture_id)
    capture.page, capture.findings, capture.inspected = page.id, weighed.found, True
    capture.doubtful = not weighed.same
    if turned_meanwhile := page.derived.rotation - weighed.page.derived.rotation:
        capture.manual_rotation = add_turns(weighed.rotation, turned_meanwhile)
    was_spoilt = page.derived.blurred or bool(_flaws(page, evidence.master(store, page).findings))
    page.observed.retried = page.observed.retried or was_spoilt
    if objection := weighed.objection:
        capture.notes.append(f"The station did not choose it: {objection}.")
        return f"The new capture of {store.page_name(page)} is kept, but not as its master: {objection}."
    page.observed.master = capture.id
    same_protocol = richness(capture) == richness(evidence.basis(store, page))
    if was_spoilt and same_protocol and "quality" not in page.manual.labels:
        # The operator has not rated the spoilt capture's quality, so the better one replaces it as the basis
        # too.
        page.observed.basis, page.observed.outdated = capture.id, True
        page.width, page.height = capture.width, capture.height
    return None


def choose_master(
    models: ServingModels, page_id: int, capture: Capture, *, turn: Rotation, same: bool
) -> str | None:
    """Give a capture to a page, as its master if it deserves that. If not, say why."""
    weighed = weigh(models, models.store.pages.get(page_id), capture, turn=turn, same=same)
    with changing(models.store) as change:
        return give(change, capture.id, weighed)
