"""A library's watched file that was written over. It is a retake, unless it plainly shows another page."""

from collections.abc import Callable
from functools import partial

from scanner_agent.analysis.matching.comparison import Comparison
from scanner_agent.analysis.matching.sameness import InspectedCapture, same_page
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.page import Capture
from scanner_agent.features.page import PageFeatures, add_turns
from scanner_agent.store import evidence
from scanner_agent.store.captures import Retake
from scanner_agent.store.store import Store
from scanner_drivers.files import ImageError, isolated
from scanner_drivers.watched import WatchedFile
from scanner_models.judge import Unavailable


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
        image = isolated.read_frame(arrival.path, old.frame)
        before = PageFeatures(partial(evidence.read_capture, store, old), rotation=old.rotation)
        after = PageFeatures(lambda: image, rotation=old.rotation)
        return same_page(InspectedCapture.inspected(before), InspectedCapture.inspected(after), expected=True)
    except (ImageError, Unavailable):
        return Comparison(Answer.NO)
