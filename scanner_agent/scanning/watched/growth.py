"""Watched files that grow, as when a program saves again after each page. Only the new pages are added."""

from collections.abc import Callable

import numpy as np

from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Batch
from scanner_agent.editing import batches
from scanner_agent.editing.changes import changing
from scanner_agent.store import evidence, state_keys
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.store import Store
from scanner_drivers.files import ImageError, isolated
from scanner_drivers.watched import WatchedFile


def continuation(
    store: Store, batch: Batch, earlier: list[Capture], arrival: WatchedFile, check: Callable[[], None]
) -> CaptureTarget | None:
    """Where the file goes if it begins with all the pages that it had before, pixel for pixel."""
    earlier = _one_for_each_picture(earlier)
    if not (earlier and len(earlier) <= len(arrival.pages)):
        return None
    ends = [one.page for one in (earlier[-1], *evidence.other_halves(store, earlier[-1]))]
    last = max(map(store.pages.get, ends), key=lambda page: page.position)
    if last.batch != batch.id or last.file != earlier[-1].file:
        return None
    if last.sheet and set(store.pages.with_other_sides([last.id])) - set(ends):
        return None  # its pages have their other sides between them by now
    for old, new in zip(earlier, arrival.pages, strict=False):
        check()
        if not _same_pixels(store, old, arrival, new.frame):
            return None
    page, following = batches.new_page(store, batch, first=False), store.pages.following(last)
    page.side, page.observed.unpaired = last.side, last.observed.unpaired
    return CaptureTarget(
        page=page, supersedes=[old.id for old in earlier], ahead_of=following.id if following else None
    )


def _one_for_each_picture(captures: list[Capture]) -> list[Capture]:
    """A file's captures in its order, with each parted opening only once."""
    openings = {one.frame: one for one in captures if one.half}
    return sorted([*openings.values(), *(one for one in captures if not one.half)], key=lambda one: one.frame)


def release(store: Store, earlier: list[Capture], later: list[Capture]) -> None:
    """Give up the copy of a grown file's earlier state, if the later one contains it byte for byte."""
    path = earlier[0].path
    try:
        if not isolated.contains(store.folder / later[0].path, store.folder / path):
            return
    except ImageError:
        return
    with changing(store) as change:
        held = store.captures.where(origin=earlier[0].origin, path=path)
        if any(change.page(old.page).derived.master == old.id for old in held):
            return
        newer = {new.page: new.id for new in later}
        for old in held:
            if (seen := change.page(old.page).observed).basis == old.id:
                seen.basis = newer.get(old.page, old.id)
        store.captures.mark_pruned([old.page for old in held], path)
        store.set_state(
            state_keys.RELEASED_FILES, [*(store.get_state(state_keys.RELEASED_FILES) or []), path]
        )


def delete_released(store: Store) -> None:
    """Delete the copies that were given up, once no job can still be reading them."""
    if (paths := store.get_state(state_keys.RELEASED_FILES)) and not store.jobs.ids(state="running"):
        for path in paths:
            (store.folder / path).unlink(missing_ok=True)
        store.set_state(state_keys.RELEASED_FILES, None)


def may_repeat(store: Store, earlier: list[Capture], arrival: WatchedFile) -> bool:
    """Whether a name that comes again may bring its old pages again. Some copiers give all mail one name."""
    if not (earlier and earlier[0].width and arrival.pages):
        return False
    if earlier[0].pruned:
        return len(arrival.pages) > len(earlier)
    return _same_pixels(store, earlier[0], arrival, arrival.pages[0].frame)


def _same_pixels(store: Store, old: Capture, arrival: WatchedFile, frame: int) -> bool:
    try:
        before = isolated.read_frame(store.folder / old.path, old.frame)
        return np.array_equal(before.pixels, isolated.read_frame(arrival.path, frame).pixels)
    except ImageError:
        return False
