"""Making two pages of an opening. Each has its own record of the capture, and they share its file."""

from contextlib import suppress

from msgspec.structs import replace

from scanner_agent.domain.findings import Findings, Halves
from scanner_agent.domain.page import Capture, Derived, Observed, OperatorInput, Page
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Half
from scanner_agent.editing import crops
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable

_OF_THE_PICTURE = Flag.OPENING, Flag.DUPLICATE, Flag.MAYBE_SAME
"""Flags that were given to the opening as a whole. Each half is matched anew."""


def is_due(store: Store, page: Page, basis: Capture) -> bool:
    """Whether to look for a gutter: in a batch of openings, or in the retake of a half."""
    if page.observed.half:
        return not (basis.half or basis.inspected)
    return bool(page.batch and crops.is_to_part(store.batches.get(page.batch), page))


def part(store: Store, page: Page, basis: Capture, found: Findings, halves: Halves) -> list[Page]:
    """Make a page its first half, and add the second after it. Returns both, to be analysed.

    The retake of a half is only given its outline.
    """
    outlines = {basis.id: halves}
    for other in [] if page.observed.half else store.captures.where(page=page.id):
        turn = found.rotation - other.rotation
        outlines.setdefault(other.id, {side: outline.turned(turn) for side, outline in halves.items()})
        if other.id != basis.id:
            with suppress(Unavailable):
                outlines[other.id] = evidence.capture_features(store, other).halves or outlines[other.id]
    with changing(store) as change:
        now = change.page(page.id)
        if (now.observed.basis, now.observed.revision) != (basis.id, page.observed.revision):
            return []  # it was turned, cropped or replaced meanwhile
        change.capture(basis.id).findings = Findings(rotation=found.rotation)
        change.capture(basis.id).inspected = False
        captures = [change.capture(one) for one in outlines]
        pages = [now] if now.observed.half else [now, _add_second_half(change, now, captures, outlines)]
        for capture in captures:
            capture.half = outlines[capture.id][now.observed.half or "left"]
    return [store.pages.get(one.id) for one in pages]


def _add_second_half(
    change: Change, page: Page, captures: list[Capture], outlines: dict[int, Halves]
) -> Page:
    store, observed, manual = change.store, page.observed, page.manual
    sides: list[Half] = ["left", "right"]
    observed.half, side = sides[::-1] if store.batches.get(page.batch or 0).right_to_left else sides
    observed.twin, observed.flags = None, [flag for flag in observed.flags if flag not in _OF_THE_PICTURE]
    observed.reopened = "edit" if "content" in manual.labels else None
    other = replace(
        page,
        id=0,
        starts=False,
        observed=Observed(
            half=side, matching=observed.matching, unpaired=observed.unpaired, adrift=observed.adrift
        ),
        manual=OperatorInput(pinned_class=manual.pinned_class, pinned_protocol=manual.pinned_protocol),
        derived=Derived(),
    )
    other = change.add(other, page.position + 1)
    for capture in captures:
        copy = store.captures.insert(replace(capture, id=0, page=other.id, half=outlines[capture.id][side]))
        if capture.id == observed.basis:
            other.observed.basis = copy.id
        if capture.id == page.derived.master:
            other.observed.master = copy.id
    return other


def note(change: Change, page: Page) -> None:
    """Handle an opening that was not parted.

    At the second in a row, the batch asks once whether they should be.
    """
    store = change.store
    batch = store.batches.get(page.batch or 0)
    if crops.is_to_part(batch, page):  # the batch was set to part openings while the page was analysed
        page.observed.outdated = True
    elif batch.spreads is None and any(
        evidence.basis(store, one).findings.is_opening for one in store.pages.before(page, 1)
    ):
        page.observed.flag(Flag.OPENING)
        store.batches.update(batch.id, spreads=False)


def share_rescan(store: Store, page: Page, capture: Capture) -> list[Capture]:
    """Give the rescan of a half to both pages of its opening. Returns the record of each."""
    side = page.observed.half
    if not (side and (halves := evidence.capture_features(store, capture).halves)):
        return [capture]
    with store.transaction():
        shared = [store.captures.update(capture.id, half=halves[side])]
        for other in map(store.pages.get, store.pages.halves_beside(page)):
            outline = halves[other.observed.half or side]
            shared.append(store.captures.insert(replace(capture, id=0, page=other.id, half=outline)))
    return shared
