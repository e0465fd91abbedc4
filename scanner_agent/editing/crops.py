"""The operator's crops, and how a batch's openings are parted. Nothing here touches a capture's file."""

from itertools import pairwise
from typing import Literal

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import WHOLE, Box, turn_box
from scanner_agent.domain.page import ManualCrop, Page
from scanner_agent.domain.records import Batch
from scanner_agent.domain.states import Flag
from scanner_agent.editing.changes import Change
from scanner_agent.store import evidence

_NARROWEST = 0.05
"""The least width or height of a crop, as a share of the capture's."""
_SAME_SHAPE = 0.03
"""A crop is copied only to captures whose proportions differ by less than this, and so to no fold-out."""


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


def keep_whole(change: Change, page: Page) -> None:
    """Make a half the whole opening again, and discard the other half."""
    store = change.store
    if not page.observed.half:
        raise AgentError("invalid", f"{store.page_name(page)} is not half of an opening.")
    for other in store.pages.halves_beside(page):
        change.page(other).manual.discarded = True
    page.observed.half = None
    crop(change, page, "off")


def is_to_part(batch: Batch, page: Page) -> bool:
    """Whether this page becomes two if it shows an opening."""
    return bool(batch.spreads and not (page.observed.half or page.manual.crop))


def set_spreads(change: Change, batch: Batch) -> None:
    """Apply a batch's `spreads` to the openings that it holds: clear their flag, and have them parted if it
    is on.
    """
    for page in map(change.page, change.store.pages.openings(batch.id)):
        page.observed.flags = [flag for flag in page.observed.flags if flag != Flag.OPENING]
        page.observed.outdated = page.observed.outdated or is_to_part(batch, page)


def order_halves(change: Change, batch: Batch) -> None:
    """Put the two halves of each opening in the order in which the batch is read."""
    first = "right" if batch.right_to_left else "left"
    for one, following in pairwise(change.store.pages.where(batch=batch.id)):
        if following.observed.half == first and one.id in change.store.pages.halves_beside(following):
            one, following = change.page(one.id), change.page(following.id)
            one.position, following.position = following.position, one.position
            one.starts, following.starts = following.starts, one.starts
            change.regroup(batch.id, following.position)
