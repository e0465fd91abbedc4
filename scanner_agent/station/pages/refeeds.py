"""The re-feed list, and finding the page that a re-fed sheet belongs to."""

from collections.abc import Sequence

from scanner_agent.features import matching
from scanner_agent.features.page import PageFeatures
from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages import evidence, masters
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.paper import intake
from scanner_agent.station.worker import warn
from scanner_agent.store.records import Capture, Page
from scanner_agent.store.store import Store
from scanner_agent.store.tables import listed

MAX_RUN = 1000
"""A sheet is compared with every page of its run."""


def groups(store: Store, batch: int | None) -> dict[str, list[int]]:
    """The pages on the list by protocol, in the order of their batches."""
    sql = """SELECT refeed, id FROM pages WHERE refeed IS NOT NULL AND (?1 IS NULL OR batch = ?1)
             ORDER BY batch, position"""
    found: dict[str, list[int]] = {}
    for protocol, page in store.db.execute(sql, batch):
        found.setdefault(protocol, []).append(page)
    return found


def _sheets_of(store: Store, pages: Sequence[int]) -> list[int]:
    """Both sides: a duplex run brings the other one too."""
    sql = """SELECT DISTINCT side.id FROM json_each(?) JOIN pages ON pages.id = value
             JOIN pages AS side ON side.batch = pages.batch AND side.sheet IS pages.sheet
             WHERE NOT side.discarded AND NOT side.matching ORDER BY side.batch, side.position"""
    return store.db.column(sql, listed(pages))


def _candidates(store: Store, page: Page, capture: Capture) -> list[list[int]]:
    """Pages that the capture may show, the likelier lists first."""
    if capture.job is None:  # a new file in the watched folder
        return [[] if page.blank else [one for group in groups(store, page.batch).values() for one in group]]
    taken = store.db.column(
        "SELECT page FROM captures WHERE job = ? AND id < ? ORDER BY id", capture.job, capture.id
    )
    wanted = _sheets_of(store, store.jobs.get(capture.job).args["pages"])
    # A back goes to the sheet of its front if it can. All blank backs look alike, so they go nowhere else.
    its_sheet = _sheets_of(store, taken[-1:]) if page.side == "back" else []
    others = [] if its_sheet and page.blank else wanted
    return [[one for one in some if one not in taken] for some in (its_sheet, others)]


def _best(store: Store, candidates: list[int], new: PageFeatures) -> int | None:
    prints = {
        page: masters.fingerprint(stored)
        for page in candidates[-2 * MAX_RUN :]
        if (stored := evidence.Stored(store, page)).has("matching")
    }
    best = max(
        prints, key=lambda page: matching.likeness(prints[page], masters.fingerprint(new)), default=None
    )
    return best if best and masters.shows(store, best, new) else None


def _sheet_for(store: Store, page: Page, capture: Capture) -> int:
    """A back that matches nothing joins the sheet of its front, unless that has a back."""
    assert page.batch is not None
    before = store.captures.first("job = ? AND id < ? ORDER BY id DESC", capture.job, capture.id)
    if before and page.side == "back":
        sheet = _sheets_of(store, [before.page])
        front = store.pages.get(before.page)
        if sheet == [front.id] and front.batch == page.batch and front.sheet:
            page.position = intake.make_room(store, page.batch, front.position + 1)
            return front.sheet
    return intake.next_sheet(store, page.batch)


def match(teacher: Teacher, page: Page, features: PageFeatures) -> None:
    """Hand a newcomer's capture to the page that it shows. If it shows none, it is a page of its own."""
    store = teacher.store
    assert page.basis is not None
    capture = store.captures.get(page.basis)
    found = (_best(store, candidates, features) for candidates in _candidates(store, page, capture))
    if target := next(filter(None, found), None):
        wanted = store.pages.get(target).refeed
        objection = masters.weigh(teacher, target, capture, features, same=True)
        store.pages.delete(page.id)
        if objection and wanted and capture.job:
            warn(store, capture.job, objection)
        return
    with changing_page(store, page.id) as page:
        page.matching = False
        page.sheet = _sheet_for(store, page, capture)
        if capture.job:
            page.flag("unmatched")
            if not page.blank:
                warn(
                    store,
                    capture.job,
                    f"Page {page.id} matches no page of the list. It is kept, and flagged.",
                )
