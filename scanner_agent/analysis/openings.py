"""Making two pages of an opening. Each has its own record of the capture, and they share its file."""

from contextlib import suppress

from msgspec.structs import replace

from scanner_agent.domain.findings import Findings, Halves, Outline
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.states import Flag
from scanner_agent.editing import acts, crops
from scanner_agent.editing.changes import Change, changing
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable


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
    with store.transaction():
        pages = _record_halves(store, page, basis, found, outlines)
        if pages[1:]:
            _extend_insertion(store, basis, *pages)
    return [store.pages.get(one.id) for one in pages]


def _record_halves(
    store: Store, page: Page, basis: Capture, found: Findings, outlines: dict[int, Halves]
) -> list[Page]:
    with changing(store) as change:
        now = change.page(page.id)
        if (now.observed.basis, now.observed.revision) != (basis.id, page.observed.revision):
            return []  # it was turned, cropped or replaced meanwhile
        change.capture(basis.id).findings = Findings(rotation=found.rotation)
        change.capture(basis.id).inspected = False
        if now.observed.half:
            change.capture(basis.id).half = _own_half(store, now, outlines[basis.id], found)
            return [now]
        if Flag.MAYBE_SAME in now.observed.flags and not basis.inspected:
            now.observed.flag(Flag.CHANGED_FILE)  # it overwrote a file, which matching would not find
        return [now, crops.add_second_half(change, now, outlines)]


def _own_half(store: Store, page: Page, halves: Halves, found: Findings) -> Outline:
    """The half of a retake that lies where the page did. Its side says nothing if it alone is turned over."""
    for earlier in store.captures.where(page=page.id)[::-1]:
        if earlier.half:
            left = earlier.half.crop(earlier.rotation)[0]
            return min(halves.values(), key=lambda half: abs(half.crop(found.rotation)[0] - left))
    return halves[page.observed.half or "left"]


def _extend_insertion(store: Store, basis: Capture, first: Page, second: Page) -> None:
    """If the opening was inserted, undoing that takes both halves out.

    If it replaced one half of its side, it replaces the other too.
    """
    if not (basis.job and (act := store.acts.one(job=basis.job)) and first.id in act.changes.added):
        return
    act.changes.added.append(second.id)
    with acts.recording(store, act), changing(store, act.operator) as change:
        for other in map(change.page, store.pages.with_other_sides([first.id]) if first.sheet else []):
            if other.observed.half and other.side == first.side and other.id not in act.changes.added:
                other.manual.discarded = True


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
