"""Finding the earlier page that a capture shows again, though nobody asked for that sheet.

It may be a jam that was reloaded one sheet too early, or a better file of a poor page. Likeness proves
nothing, so either way the capture stays a page of its own, and is only flagged.
"""

from typing import NamedTuple

from scanner_agent.analysis.matching import lookalikes, masters
from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.protocols import richness
from scanner_agent.domain.states import Flag
from scanner_agent.features import matching
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable

_MOST_LOOKS = 2
_LATEST_FLAWED = 15


class Twin(NamedTuple):
    page: int
    flag: Flag


def twin_of(
    store: Store, sketches: lookalikes.BatchSketches, page: Page, new: InspectedCapture
) -> Twin | None:
    """The earlier page that a new capture duplicates or may replace, with the flag for that."""
    if new.found.blank is not Answer.NO or not new.found.has_content:
        return None
    nearest = [one for one in sketches.nearest(page, new.page) if one.id < page.id]
    return _poorer_page(store, page, new, nearest) or _original(store, page, new, nearest)


def flag(page: Page, twin: Twin | None) -> None:
    if twin:
        page.observed.twin = twin.page
        page.observed.flag(twin.flag)


def _poorer_page(store: Store, page: Page, new: InspectedCapture, nearest: list[Page]) -> Twin | None:
    """The page on the re-feed list that a watched file may have been shot for."""
    capture = evidence.basis(store, page)
    if capture.job:
        return None
    listed = [one.id for one in nearest if _could_improve(store, capture, one)]
    # A capture that is cut off has another sketch than its page, so such pages are tried regardless.
    flawed = store.pages.newest(_LATEST_FLAWED, page.id, batch=page.batch, flawed=True)
    cut = [
        one.id for one in flawed if Flag.CUT_OFF in one.derived.flaws and _could_improve(store, capture, one)
    ]
    doubtful = None
    for other in dict.fromkeys([*lookalikes.candidates(store, listed, new.page), *cut[:_MOST_LOOKS]]):
        same = _compared(store, evidence.master(store, store.pages.get(other)), new)
        if same is Answer.YES:
            return Twin(other, Flag.MAYBE_SAME)
        if same is Answer.ASK:
            doubtful = doubtful or Twin(other, Flag.MAYBE_SAME)
    return doubtful


def _could_improve(store: Store, capture: Capture, other: Page) -> bool:
    master = evidence.master(store, other)
    if not other.derived.refeed or master.path == capture.path:
        return False
    return not richness(master).meets(richness(capture)) or other.derived.blurred or bool(other.derived.flaws)


def _original(store: Store, page: Page, new: InspectedCapture, nearest: list[Page]) -> Twin | None:
    """The page that this one surely shows again, unless the operator wants its copies."""
    before = store.pages.before(page, 1)
    # The sheets of a stack may all have the same terms printed on their backs, so the front decides.
    fronts = [one for one in before if one.sheet == page.sheet]
    if page.side == "back" and not any(front.derived.blank or front.observed.twin for front in fronts):
        return None
    after_a_copy = bool(before and before[0].observed.twin)
    possible = [one.id for one in nearest if _could_be_original(one, page, after_a_copy)]
    scores = lookalikes.candidates(store, possible[: 2 * _MOST_LOOKS], new.page)
    alike = [one for one in scores if scores[one] >= matching.ALIKE]
    own = evidence.basis(store, page)
    for other in map(store.pages.get, alike[:_MOST_LOOKS]):
        theirs = evidence.basis(store, other)
        is_identical = (own.sha256, own.frame, own.half) == (theirs.sha256, theirs.frame, theirs.half)
        if is_identical or _compared(store, theirs, new) is Answer.YES:
            is_copy = Flag.DUPLICATE in other.derived.flags
            first = other.observed.twin if is_copy and other.observed.twin else other.id
            return None if store.pages.copy_was_kept(first) else Twin(first, Flag.DUPLICATE)
    return None


def _could_be_original(other: Page, page: Page, after_a_copy: bool) -> bool:
    if other.manual.discarded or other.derived.blank or other.derived.separator:
        return False
    # Documents that begin differently may go on with the same pages of standard terms.
    return after_a_copy or other.file == page.file or 1 in (other.number, page.number)


def _compared(store: Store, old: Capture, new: InspectedCapture) -> Answer:
    try:
        return same_page(masters.inspected_capture(store, old), new, expected=False).same
    except Unavailable:
        return Answer.NO
