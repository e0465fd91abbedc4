"""The operator's crops, and how a batch's openings are parted. Nothing here touches a capture's file."""

from itertools import pairwise
from typing import Literal

from msgspec.structs import replace

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import WHOLE, Box, Findings, Halves, Outline, turn_box
from scanner_agent.domain.page import Derived, ManualCrop, Observed, OperatorInput, Page
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Half
from scanner_agent.editing.changes import Change
from scanner_agent.store import evidence

_NARROWEST = 0.05
"""The least width or height of a crop, as a share of the capture's."""
_SAME_SHAPE = 0.03
"""A crop is copied only to captures whose proportions differ by less than this, and so to no fold-out."""
_OF_THE_PICTURE = Flag.OPENING, Flag.DUPLICATE, Flag.MAYBE_SAME
"""Flags that were given to the opening as a whole. Each half is matched anew."""
_OVERLAP = 0.02
"""The share of an opening's width that each half takes beyond a middle that may not be quite the gutter."""
_OPPOSITE: dict[Half, Half] = {"left": "right", "right": "left"}


def crop(change: Change, page: Page, box: Box | Literal["off", "auto"], onward: int = 0) -> None:
    """Crop a page's master to a box of the upright capture, and every `onward`th page after it too."""
    if evidence.master(change.store, page).pruned:
        raise AgentError("invalid", f"The capture of {change.store.page_name(page)} was pruned.")
    if not isinstance(box, str) and min(box[2] - box[0], box[3] - box[1]) < _NARROWEST:
        advice = f"left, top, right and bottom, and keeps at least {_NARROWEST} of each side"
        raise AgentError("invalid", f"A crop is given as {advice}.")
    for one in [page, *(_followers(change, page, onward) if onward else [])]:
        master = evidence.master(change.store, one)
        if box == "auto":
            one.manual.crop = None
            continue
        upright = _uncropped(change, one) if box == "off" else box
        one.manual.crop = ManualCrop(master.id, turn_box(upright, -master.rotation))


def _followers(change: Change, page: Page, step: int) -> list[Page]:
    """The later pages that a crop is copied to: those that lie as this one does, or after a half, those on
    its side.
    """
    later = [
        one
        for one in change.store.pages.where(batch=page.batch, discarded=False, matching=False)
        if one.position > page.position
    ]

    def shape(one: Page) -> float:
        master = evidence.master(change.store, one)
        width, height = (
            (master.height, master.width) if master.rotation % 180 else (master.width, master.height)
        )
        return 0 if master.pruned or not height else width / height

    own = shape(page)
    return [
        change.page(one.id)
        for one in (later if page.observed.half else later[step - 1 :: step])
        if one.observed.half == page.observed.half and abs(shape(one) - own) < _SAME_SHAPE * own
    ]


def _uncropped(change: Change, page: Page) -> Box:
    """All of the capture, or for a half all that lies on its side of the gutter."""
    master = evidence.master(change.store, page)
    if not (page.observed.half and master.half):
        return WHOLE
    left, top, right, bottom = master.half.crop(master.rotation)
    if abs(left + right - 1) >= abs(top + bottom - 1):  # unless the half was turned by itself
        return (0, 0, right, 1) if left + right < 1 else (left, 0, 1, 1)
    return (0, 0, 1, bottom) if top + bottom < 1 else (0, top, 1, 1)


def add_second_half(change: Change, page: Page, outlines: dict[int, Halves]) -> Page:
    """Make a page its first half, and return the second, which gets a record of each of these captures."""
    store, observed, manual = change.store, page.observed, page.manual
    observed.half = first = _first_side(store.batches.get(page.batch or 0))
    side = _OPPOSITE[first]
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
    for capture in map(change.capture, outlines):
        capture.half = outlines[capture.id][first]
        copy = replace(capture, id=0, page=other.id, half=outlines[capture.id][side])
        if capture.id == observed.basis:
            copy.findings, copy.inspected = Findings(rotation=capture.findings.rotation), False
        copy = store.captures.insert(copy)
        if capture.id == observed.basis:
            other.observed.basis = copy.id
        if capture.id == page.derived.master:
            other.observed.master = copy.id
    return other


def part_in_the_middle(change: Change, page: Page) -> None:
    """Part a page at the operator's word. One that was parted before gets its other half back."""
    store, master = change.store, change.capture(evidence.master(change.store, page).id)
    if page.observed.half:
        raise AgentError("invalid", f"{store.page_name(page)} is half of an opening already.")
    if master.pruned or not master.width:
        raise AgentError("invalid", f"The capture of {store.page_name(page)} is gone, or cannot be read.")
    outline, page.manual.crop, page.manual.whole = page.outline(master), None, False
    for other in (change.page(one.page) for one in evidence.other_halves(store, master)):
        if other.observed.half and other.batch == page.batch:
            page.observed.half, other.manual.discarded = _OPPOSITE[other.observed.half], False
            is_first = page.observed.half == _first_side(store.batches.get(page.batch or 0))
            change.put(other, page.position + is_first)
            return
    left, top, right, bottom = outline.crop(master.rotation) if outline else WHOLE
    middle, overlap = (left + right) / 2, _OVERLAP * (right - left)
    upright: Halves = {
        "left": Outline((left, top, middle + overlap, bottom)),
        "right": Outline((middle - overlap, top, right, bottom)),
    }
    outlines = {
        one.id: {side: half.turned(-one.rotation) for side, half in upright.items()}
        for one in (master, change.capture(evidence.basis(store, page).id))
    }
    add_second_half(change, page, outlines)


def keep_whole(change: Change, page: Page) -> None:
    """Make a half the whole opening again, and discard the other half."""
    store = change.store
    if not page.observed.half:
        raise AgentError("invalid", f"{store.page_name(page)} is not half of an opening.")
    for other in store.pages.halves_beside(page):
        change.page(other).manual.discarded = True
    page.observed.half, page.manual.whole = None, True
    crop(change, page, "off")


def is_to_part(batch: Batch, page: Page) -> bool:
    """Whether this page becomes two if it shows an opening."""
    return bool(batch.spreads and not (page.observed.half or page.manual.crop or page.manual.whole))


def set_spreads(change: Change, batch: Batch) -> None:
    """Apply a batch's `spreads` to the openings that it holds: clear their flag, and have them parted if it
    is on.
    """
    for page in map(change.page, change.store.pages.openings(batch.id)):
        page.observed.flags = [flag for flag in page.observed.flags if flag != Flag.OPENING]
        page.observed.outdated = page.observed.outdated or is_to_part(batch, page)


def order_halves(change: Change, batch: Batch) -> None:
    """Put the two halves of each opening in the order in which the batch is read."""
    first = _first_side(batch)
    for one, following in pairwise(change.store.pages.where(batch=batch.id)):
        if following.observed.half == first and one.id in change.store.pages.halves_beside(following):
            _swap_places(change, change.page(one.id), change.page(following.id))


def follow_turn(change: Change, page: Page) -> None:
    """If both halves have been turned over, the opening was parted upside down, so they change sides."""
    store = change.store
    for other in map(change.page, store.pages.halves_beside(page)):
        bases = {one.observed.half: change.capture(evidence.basis(store, one).id) for one in (page, other)}
        left, right = bases.get("left"), bases.get("right")
        if not (left and right and left.half and right.half and left.rotation == right.rotation):
            continue
        start, _, end, _ = right.half.crop(right.rotation)
        if left.half.crop(left.rotation)[0] > (start + end) / 2:
            page.observed.half, other.observed.half = other.observed.half, page.observed.half
            is_first = page.observed.half == _first_side(store.batches.get(page.batch or 0))
            if is_first != (page.position < other.position):
                _swap_places(change, page, other)


def _first_side(batch: Batch) -> Half:
    return "right" if batch.right_to_left else "left"


def _swap_places(change: Change, one: Page, other: Page) -> None:
    one.position, other.position = other.position, one.position
    one.starts, other.starts = other.starts, one.starts
    change.regroup(one.batch or 0, min(one.position, other.position))
