"""The operator's edits of pages: cuts, turns, moves and pairing. None touches a capture's file."""

from itertools import pairwise

from msgspec import UNSET

from scanner_agent.domain import names, page_labels
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.settle import DISMISSIBLE
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Rotation
from scanner_agent.editing import crops
from scanner_agent.editing.changes import Change, changing
from scanner_agent.features.page import add_turns
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import EditPages, MovePage


def batch_of(page: Page) -> int:
    """The id of a page's batch. Refuses a page that cannot be edited."""
    if page.batch is None:
        raise AgentError("invalid", "That is an example from a file, and belongs to no batch.")
    if page.observed.matching:
        raise AgentError("busy", "That page is still being matched with the re-feed list.")
    return page.batch


def edit(store: Store, operator: str, request: EditPages) -> None:
    with changing(store, operator) as change:
        for page_id in dict.fromkeys(request.pages):
            _edit(change, change.page(page_id), request)
        if request.page_label is not UNSET:
            _label(change, request.pages, request.page_label and " ".join(request.page_label.split()))


def _label(change: Change, ids: list[int], first: str | None) -> None:
    """Label pages in the order of their batch, counting on from `first`. None leaves it to the station."""
    if change.store.setup.by_document:
        raise AgentError("invalid", "A mailroom's pages have no labels.")
    if first and not first.isprintable():
        raise AgentError("invalid", "A page label cannot hold control characters.")
    if len(change.store.pages.batches_of(ids)) > 1:
        raise AgentError("invalid", "Label the pages of one batch at a time.")
    pages = map(change.page, change.store.pages.ids(id=ids))
    for step, page in enumerate(one for one in pages if one.derived.document or first is None):
        page.manual.page_label = first and page_labels.counted_on(first, step)


def accept_break(page: Page) -> None:
    """Accept the jump in the page numbers before a page, as one that the original has too."""
    if jump := page.sequence_break:
        page.manual.kept_break = jump.before, jump.after


def _edit(change: Change, page: Page, request: EditPages) -> None:
    batch_of(page)
    store, manual = change.store, page.manual
    for field in ("discarded", "blank", "separator"):
        if (value := getattr(request, field)) is not UNSET:
            setattr(manual, field, value)
    if request.cut is not UNSET:
        cut(change, page, request.cut)
    if request.checked is not UNSET:
        asked = [one for one in (*page.derived.reasons, *page.derived.flags) if one in DISMISSIBLE]
        asked = [one for one in asked if one != Flag.OUT_OF_SEQUENCE]
        manual.checked = list(dict.fromkeys(manual.checked + asked)) if request.checked else []
        if request.checked:
            accept_break(page)
        else:
            manual.kept_break, manual.skips_blanks = None, False
    if request.waived is not UNSET:
        protocol = page.derived.refeed or manual.waived or store.setup.default_protocol
        manual.waived = protocol if request.waived else None
    if request.master is not UNSET:
        if store.captures.get(request.master).page != page.id:
            raise AgentError("invalid", f"Capture {request.master} is not of {store.page_name(page)}.")
        manual.master = request.master, max(store.captures.ids(page=page.id))
    if request.rotation is not UNSET:
        turn(change, page, request.rotation)
        crops.follow_turn(change, page)
    if request.whole:
        crops.keep_whole(change, page)
    if request.crop is not UNSET:
        crops.crop(change, page, request.crop, request.onward)
    if request.part:
        crops.part_in_the_middle(change, page)
    if request.title is not UNSET:
        _set_title(change, page, request.title and names.tidy(request.title))


def _set_title(change: Change, page: Page, title: str | None) -> None:
    """Give a page's document a title, or take it away. Its first page with content keeps it."""
    if page.derived.document is None:
        raise AgentError("invalid", f"{change.store.page_name(page)} is in no document.")
    for other in change.store.pages.where(batch=page.batch, document=page.derived.document):
        if other.manual.title:
            change.page(other.id).manual.title = None
    change.page(page.derived.lead or page.derived.document).manual.title = title


def cut(change: Change, page: Page, starts: bool | None) -> None:
    """Start a document at a page, join it to the document before, or with None leave that to the station."""
    if starts is not False:
        page.manual.cut, page.manual.joined = starts, None
        return
    now, pages = page.derived, change.store.pages
    if now.lead == page.id and now.document and now.document != page.id and not now.to_guess:
        # Its document begins with a blank side, so that is where the two documents meet.
        head = change.page(now.document)
        if pages.end_before(head):
            _join(head, pages.end_before(head))
    page.manual.cut, page.manual.joined = False, now.to_guess or pages.end_before(page)


def turn(change: Change, page: Page, rotation: Rotation) -> None:
    """Give a page's master this rotation, and turn its other captures by as much."""
    for capture in map(change.capture, change.store.captures.ids(page=page.id)):
        capture.manual_rotation = add_turns(capture.rotation, rotation - page.derived.rotation)
    if rotation != page.derived.rotation:
        change.log(page, "rotation", str(rotation))


def _join(page: Page, to: int | None) -> None:
    page.manual.cut, page.manual.joined = False if to else None, to


def lead_in(change: Change, page: Page, anchor: Page) -> None:
    """Put a page that now lies just before `anchor` into its document, as its first page if `anchor` was."""
    page.starts, page.observed.adrift = anchor.starts, anchor.observed.adrift
    page.manual.cut, page.manual.joined = anchor.manual.cut, anchor.manual.joined
    sides = map(change.page, change.store.pages.ids(batch=anchor.batch, sheet=anchor.sheet))
    is_marked = any(side.derived.coded or side.observed.boundary for side in sides) or anchor.observed.adrift
    if is_marked and anchor.derived.document == anchor.id and not page.starts:
        page.manual.cut, page.manual.joined = True, None
    anchor.starts = False
    _join(anchor, page.id if is_marked else None)


def hand_on_joins(change: Change, old: int, new: int | None) -> None:
    """Join to the page `new` all that the operator had joined to the page `old`, whose place it takes."""
    for follower in map(change.page, change.store.pages.ids(joined=old, answer=False)):
        if follower.id != new and follower.manual.joined == old:
            _join(follower, new)


def _take_out(change: Change, page: Page) -> None:
    """Prepare a page to move away, so that its neighbours stay together or apart as they are now."""
    pages = change.store.pages
    left, right, heir = pages.kept_before(page), pages.kept_after(page), pages.following(page)
    if page.starts and heir:
        change.page(heir.id).starts = True
    if left and right and left.derived.document != right.derived.document:
        right = change.page(right.id)
        stands = right.derived.document == right.id and (right.starts or right.observed.boundary)
        if not stands or right.manual.cut is False:
            right.manual.cut, right.manual.joined = True, None
    elif left:
        hand_on_joins(change, page.id, pages.end_before(page))
        if right and page.derived.answer is False:
            _join(change.page(right.id), page.manual.joined)
    is_marked = page.derived.coded or page.guessed_start
    if is_marked and left and (left.sheet, left.derived.document) == (page.sheet, left.id):
        change.page(left.id).manual.cut = True  # the sheet's other side stays the first of its document
    page.starts, page.observed.adrift = False, False
    _join(page, None)


def move(store: Store, operator: str, request: MovePage) -> None:
    """Move pages before or after another page, into its document unless they are to stay `apart`.

    With no such page they go to the end of the batch. In a mailroom they are a document of their own there.
    """
    if request.before and request.after:
        raise AgentError("invalid", "A page goes before another or after one, not both.")
    first, *rest = dict.fromkeys([request.page, *request.others])
    if (beside := request.before or request.after) in (first, *rest):
        return
    heads = {page.id for page in map(store.pages.get, rest) if page.derived.document == page.id}
    with store.transaction():
        apart = request.apart or (store.setup.by_document and not beside)
        _move(store, operator, first, beside, before=bool(request.before), apart=apart)
        for last, page in pairwise([first, *rest]):
            _move(store, operator, page, last, before=False, apart=False)
        with changing(store, operator) as change:
            starts = heads if apart else set()
            if apart and (following := store.pages.kept_after(store.pages.get([first, *rest][-1]))):
                starts.add(following.id)
            for start in map(change.page, starts):
                if start.derived.document != start.id:
                    start.manual.cut, start.manual.joined = True, None


def _move(store: Store, operator: str, page: int, beside: int | None, *, before: bool, apart: bool) -> None:
    with changing(store, operator) as change:
        moved, anchor = change.page(page), change.page(beside) if beside else None
        batch = batch_of(moved)
        if anchor and anchor.batch != batch:
            raise AgentError("invalid", "A page moves only within its batch.")
        if not (anchor or store.pages.following(moved)):
            return
        _take_out(change, moved)
        change.regroup_run(batch, moved.position)
        change.put(moved, anchor.position + (not before) if anchor else None)
        change.regroup_run(batch, moved.position)
        if store.setup.by_document and not anchor:
            moved.observed.adrift = True
        elif apart:
            moved.manual.cut = True
        elif anchor and before:
            lead_in(change, moved, anchor)
        elif anchor:
            end, moved.observed.adrift = store.pages.end_before(moved), anchor.observed.adrift
            if end and not moved.derived.blank:
                hand_on_joins(change, end, moved.id)
            is_judged = store.batches.get(batch).split != "manual"
            if anchor.derived.document and (anchor.observed.adrift or is_judged) and not moved.derived.coded:
                _join(moved, end)
        side = "before" if before else "after"
        change.log(moved, "moved", f"{side} {store.page_name(anchor)}" if anchor else "to the end")


def waiting_sides(store: Store, batch: int) -> tuple[list[Page], list[Page]]:
    """The fronts and the backs of a manual duplex that are not paired yet, each in the order scanned.

    An opening is one side, for which one of its halves stands.
    """
    pages = store.pages.where(batch=batch, unpaired=True, discarded=False)
    waiting = [
        one
        for one in pages
        if evidence.basis(store, one).source != "folder"
        and not any(other < one.id for other in store.pages.halves_beside(one))
    ]
    return [one for one in waiting if one.side == "front"], [one for one in waiting if one.side == "back"]


def pair_sides(store: Store, batch: int) -> None:
    """Put each back of a manual duplex behind its front. Turned over, the stack gave them last first.

    The backs are flagged if their order proves nothing: the counts have differed, or sides were moved.
    """
    with changing(store) as change:
        fronts, backs = waiting_sides(store, batch)
        were_moved = any(one.id > later.id for sides in (fronts, backs) for one, later in pairwise(sides))
        were_miscounted = any(Flag.MAYBE_MISPAIRED in back.observed.flags for back in backs)
        if were_moved or were_miscounted or len(fronts) != len(backs):
            for back in backs:
                change.page(back.id).observed.flag(Flag.MAYBE_MISPAIRED)
        if len(fronts) == len(backs):
            pair(change, fronts, backs)
            return
    raise AgentError(
        "conflict",
        f"There are {len(fronts)} fronts and {len(backs)} backs, so none were paired. "
        "Discard these backs and scan them all again, or make the counts agree and check each pair.",
    )


def pair(change: Change, fronts: list[Page], backs: list[Page]) -> None:
    """Put each back behind its front. The backs come last first."""
    for sides in zip(fronts, reversed(backs), strict=True):
        front, back = map(change.side_of, sides)
        for page in front:
            page.observed.unpaired = False
        for last, page in pairwise([front[-1], *back]):
            page.observed.unpaired = page.observed.adrift = page.starts = False
            page.sheet = last.sheet
            change.put(page, last.position + 1)
