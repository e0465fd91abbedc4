"""Finding the page that a re-fed sheet belongs to."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from scanner_agent.analysis.matching import duplicates, lookalikes, masters
from scanner_agent.analysis.matching.comparison import Comparison
from scanner_agent.analysis.matching.sameness import InspectedCapture
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.states import Flag
from scanner_agent.editing import edits
from scanner_agent.editing.changes import Change, changing
from scanner_agent.features import matching
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_agent.workers import warn
from scanner_models.judge import Unavailable

MAX_RUN = 1000
"""The most pages in one re-feed run. A sheet's sketch is compared with that of every one."""

_NEXT_IN_THE_RUN = 15
_MOST_GUESSES = 2


class Match(NamedTuple):
    page: int
    comparison: Comparison


def match(
    models: ServingModels, sketches: lookalikes.BatchSketches, page: Page, new: InspectedCapture
) -> None:
    """Hand a re-fed sheet's capture to the page of its run that it surely shows.

    If there is none, the newcomer becomes a page of its own, which names the page that it may show.
    """
    store, capture = models.store, evidence.basis(models.store, page)
    found = _best(store, _comparisons(store, page, capture, new))
    if found and found.comparison.same is Answer.YES:
        wanted = store.pages.get(found.page).derived.refeed
        objection = masters.choose_master(models, found.page, capture, turn=found.comparison.turn, same=True)
        store.pages.delete(page.id)
        if objection and wanted and capture.job:
            warn(store, capture.job, objection)
        return
    twin = None if found else duplicates.twin_of(store, sketches, page, new)
    with changing(store) as change:
        keep_as_new_page(change, change.page(page.id), found.page if found else None)
        duplicates.flag(change.page(page.id), twin)
    if new.found.has_content:
        sketches.put(page, new.page)


def _best(store: Store, looks: Iterator[Match]) -> Match | None:
    """The first sure match, or else the first doubtful one."""
    doubtful = None
    for found in looks:
        if found.comparison.same is Answer.YES:
            # A flaw may hide all that tells two pages apart, so the sheet must then fit no other.
            rivals = (one for one in looks if one.page != found.page and one.comparison.same is Answer.YES)
            if store.pages.get(found.page).derived.flaws and any(rivals):
                return Match(found.page, Comparison(Answer.ASK))
            return found
        if found.comparison.same is Answer.ASK:
            doubtful = doubtful or found
    return doubtful


def _comparisons(store: Store, page: Page, capture: Capture, new: InspectedCapture) -> Iterator[Match]:
    """Compare a capture closely with each page that its run asked for, the likeliest first."""
    if capture.job is None:
        return
    taken = store.captures.pages_before(capture)
    # A back goes to the sheet of its front if it can. All blank backs look alike, so they go nowhere else.
    its_sheet = store.pages.with_other_sides(taken[-1:]) if page.side == "back" else []
    for other in (store.pages.get(one) for one in its_sheet if one not in taken):
        blanks = evidence.basis(store, other).findings.blank, new.found.blank
        if Answer.YES in blanks and Answer.NO not in blanks:  # one of the two scans has picked up dirt
            yield Match(other.id, Comparison(Answer.YES))
        yield from _comparisons_among(store, [other.id], new)
    if not (its_sheet and page.derived.blank):
        wanted, passed = store.jobs.get(capture.job).args["pages"], {*taken, *its_sheet}
        sides = [one for one in store.pages.with_other_sides(wanted) if one not in passed]
        yield from _comparisons_among(store, sides, new)


def _comparisons_among(store: Store, pages: list[int], new: InspectedCapture) -> Iterator[Match]:
    """Compare a capture closely with the likely ones among `pages`, which are in the order in which they are
    expected.
    """
    # A page that is blank only by the operator's word may bear writing, which no empty sheet can replace.
    blanks = {
        page.id
        for page in map(store.pages.get, store.pages.ids(id=pages, blank=True))
        if evidence.basis(store, page).findings.blank is not Answer.NO
    }
    if new.found.blank is Answer.YES:
        yield from (Match(one, Comparison(Answer.YES)) for one in pages if one in blanks)
        return
    pages = [one for one in pages if one not in blanks]
    nearest = lookalikes.Sketches(store, pages).nearest(new.page)
    scores = lookalikes.candidates(store, nearest, new.page)
    # A capture that is cut off has another fingerprint than its page, so some pages are tried regardless.
    cut_off = [one for one in pages[:_NEXT_IN_THE_RUN] if Flag.CUT_OFF in store.pages.get(one).derived.flags]
    for one in dict.fromkeys([*scores, *pages[:1], *nearest[:1], *cut_off[:_MOST_GUESSES]]):
        try:
            yield Match(one, masters.compared(store, store.pages.get(one), new))
        except Unavailable:  # its captures were pruned, and a fingerprint alone is never sure
            yield Match(one, Comparison(Answer.ASK if scores.get(one, 0) >= matching.ALIKE else Answer.NO))


def keep_as_new_page(change: Change, page: Page, twin: int | None = None) -> None:
    """Make a newcomer a page of its own. A back joins the sheet of its front, unless that has a back."""
    store, capture = change.store, evidence.basis(change.store, page)
    assert page.batch is not None
    page.observed.matching, page.sheet = False, store.pages.next_sheet(page.batch)
    before = store.captures.pages_before(capture)[-1:] if page.side == "back" else []
    if before and store.pages.with_other_sides(before) == before:
        front = change.page(before[0])
        if front.batch == page.batch and front.sheet:
            page.sheet = front.sheet
            change.put(page, change.position_behind(front))
    if twin:
        page.observed.twin = twin
        page.observed.flag(Flag.MAYBE_SAME)
    elif capture.job:
        page.observed.flag(Flag.UNMATCHED)
    if capture.job and not page.derived.blank:
        other = store.page_name(store.pages.get(twin)) if twin else None
        verdict = f"may be {other} again" if other else "matches no page of the list"
        warn(store, capture.job, f"{store.page_name(page)} {verdict}. It is kept, and flagged.")


def _same_pair(store: Store, page_id: int, other_id: int | None) -> tuple[Page, Page, Capture]:
    """Check a `same_page` request, and return the page, the one that it is said to be, and the capture to
    hand over.
    """
    page = store.pages.get(page_id)
    if not (other_id := other_id or page.observed.twin):
        raise AgentError("invalid", f"{store.page_name(page)} has no twin. Say which page it is.")
    other = store.pages.get(other_id)
    edits.batch_of(page)
    edits.batch_of(other)
    if other.id == page.id or other.manual.discarded:
        raise AgentError("invalid", "It must be another page, and one that is not discarded.")
    capture = evidence.master(store, page)
    if capture.pruned or Flag.UNREADABLE in page.derived.flags:
        raise AgentError("invalid", f"The capture of {store.page_name(page)} is gone, or cannot be read.")
    return page, other, capture


def prepare_same(
    models: ServingModels, operator: str, page_id: int, other_id: int | None
) -> Callable[[], Page]:
    """Compare two pages that the operator says are one, and return the function that makes them so.

    That function gives the first page's master to the other as a capture, discards the first, and returns the
    other. Call it in a transaction. The first keeps its own record of the capture, so it can be brought back.
    """
    store = models.store
    _, other, capture = _same_pair(store, page_id, other_id)
    try:
        turn = masters.compared(store, other, masters.inspected_capture(store, capture)).turn
    except Unavailable:
        turn = 0
    found = replace(capture.findings, rotation=capture.rotation)
    copy = replace(capture, id=0, page=other.id, job=None, findings=found, manual_rotation=None)
    weighed = masters.weigh(models, other, copy, turn=turn, same=True)

    def take_as_same() -> Page:
        _same_pair(store, page_id, other.id)  # either may have been discarded or pruned meanwhile
        if not store.captures.one(page=other.id, path=capture.path, frame=capture.frame):
            with changing(store) as change:
                masters.give(change, store.captures.insert(copy).id, weighed)
        with changing(store, operator) as change:
            if not (page := change.page(page_id)).manual.discarded:
                change.log(page, "same", f"as {store.page_name(other)}")
                page.manual.discarded = True
        return store.pages.get(other.id)

    return take_as_same
