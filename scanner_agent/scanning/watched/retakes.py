"""A library's watched file that was written over. It is a retake, unless it plainly shows another page."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from scanner_agent.analysis.matching.comparison import Comparison
from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.page import Capture
from scanner_agent.domain.types import Rotation
from scanner_agent.features.page import PageFeatures, add_turns
from scanner_agent.store import evidence
from scanner_agent.store.captures import Retake
from scanner_agent.store.store import Store
from scanner_drivers.files import ImageError, PageImage, isolated
from scanner_drivers.watched import WatchedFile
from scanner_models.judge import Unavailable

_RIM = 0.2
"""The share of a picture, at each side, that a thumb may reach into."""


def of(store: Store, earlier: list[Capture], arrival: WatchedFile, check: Callable[[], None]) -> list[Retake]:
    """What the file does to each page of the one that it overwrote. Empty if it is not their retake.

    Some programs save every page under one name, so the name alone must not put a page out of sight.
    """
    if {one.frame for one in earlier} != {page.frame for page in arrival.pages}:
        return []
    found = []
    for old in earlier:
        check()
        seen = _compared(store, old, arrival) if old.width else Comparison(Answer.YES)
        if seen.same is Answer.NO:
            return []
        turned = None if old.manual_rotation is None else add_turns(old.rotation, seen.turn)
        found.append(Retake(old.id, turned))
    return found


def _compared(store: Store, old: Capture, arrival: WatchedFile) -> Comparison:
    try:
        before, after = evidence.read_capture(store, old), isolated.read_frame(arrival.path, old.frame)
    except (ImageError, Unavailable):
        return Comparison(Answer.NO)
    return compare(before, after, old.rotation)


def compare(before: PageImage, after: PageImage, rotation: Rotation) -> Comparison:
    """A thumb or a weight is the usual reason for a retake, so it is enough that the middles agree."""

    def inspected(image: PageImage) -> InspectedCapture:
        return InspectedCapture.inspected(PageFeatures(lambda: image, rotation=rotation))

    whole = same_page(inspected(before), inspected(after), expected=True)
    if whole.same is not Answer.NO:
        return whole
    return same_page(inspected(_middle(before)), inspected(_middle(after)), expected=False)


def _middle(image: PageImage) -> PageImage:
    rows, columns = (round(_RIM * side) for side in image.pixels.shape[:2])
    middle = image.pixels[rows : -rows or None, columns : -columns or None]
    return replace(image, pixels=np.ascontiguousarray(middle))
