"""The operator's changes to pages. None touches a capture, so each can be undone."""

from msgspec import UNSET

from scanner_agent.station.pages import evidence
from scanner_agent.station.pages.changes import changing
from scanner_agent.station.pages.documents import regroup
from scanner_agent.station.paper import intake
from scanner_agent.store.records import Page
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.requests import EditPages, MovePage


def batch_of(page: Page) -> int:
    if page.batch is None:
        raise AgentError("invalid", f"Page {page.id} is an example from a file, and belongs to no batch.")
    if page.matching:
        raise AgentError("busy", f"Page {page.id} is still being matched with the re-feed list.")
    return page.batch


def edit(store: Store, request: EditPages) -> None:
    with changing(store) as page:
        for page_id in request.pages:
            _edit(store, page(page_id), request)


def _edit(store: Store, page: Page, request: EditPages) -> None:
    batch_of(page)
    for field in ("cut", "discarded", "blank", "separator", "checked"):
        if (value := getattr(request, field)) is not UNSET:
            setattr(page, field, value)
    if request.rotation is not UNSET and request.rotation != page.rotation:
        page.rotation = request.rotation
        evidence.outdate(store, page)
    if request.waived is not UNSET:
        page.waived = (page.refeed or page.waived or store.setup.default_protocol) if request.waived else None
    if request.master is not UNSET:
        if store.captures.get(request.master).page != page.id:
            raise AgentError("invalid", f"Capture {request.master} is not of page {page.id}.")
        page.master = request.master


def move(store: Store, request: MovePage) -> None:
    """The page joins the document of the one that it is put beside, and leaves its own whole."""
    if request.before and request.after:
        raise AgentError("invalid", "A page goes before another or after one, not both.")
    batch, beside = batch_of(store.pages.get(request.page)), request.before or request.after
    anchor = store.pages.get(beside) if beside else None
    if anchor and anchor.batch != batch:
        raise AgentError("invalid", "A page moves only within its batch.")
    if beside == request.page:
        return
    position = intake.make_room(store, batch, anchor.position + bool(request.after) if anchor else None)
    with changing(store) as page:
        moved = page(request.page)
        heir = store.pages.first(
            "batch = ? AND position > ? AND NOT matching ORDER BY position", batch, moved.position
        )
        if heir and heir.cut is None:
            page(heir.id).cut, moved.cut = moved.cut, None
        if request.before:
            moved.cut, page(request.before).cut = page(request.before).cut, None
        elif request.after:
            moved.cut = None
        moved.position = position


def pair_sides(store: Store, batch: int) -> None:
    """Put each back of a manual duplex behind its front. Turned over, the stack gave them last first."""
    waiting = store.pages.select("batch = ? AND unpaired AND NOT discarded ORDER BY position", batch)
    fronts, backs = ([page.id for page in waiting if page.side == side] for side in ("front", "back"))
    if len(fronts) != len(backs):
        raise AgentError(
            "conflict",
            f"There are {len(fronts)} fronts and {len(backs)} backs, so none were paired. "
            "Scan the missing backs or discard the extra pages, then scan the backs again.",
        )
    for front_id, back_id in zip(fronts, reversed(backs), strict=True):
        front = store.pages.update(front_id, unpaired=False)
        position = intake.make_room(store, batch, front.position + 1)
        store.pages.update(back_id, unpaired=False, sheet=front.sheet, position=position)
    regroup(store, batch)
    with changing(store) as page:
        for one in waiting:
            page(one.id)
