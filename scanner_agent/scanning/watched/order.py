"""Keeps the pages of a batch in the order of their files' names."""

from collections.abc import Collection, Iterator
from pathlib import Path

from scanner_agent.domain.page import Page
from scanner_agent.editing.changes import changing
from scanner_agent.scanning.watched import two_passes
from scanner_agent.store import events, state_keys, watched
from scanner_agent.store.store import Store
from scanner_drivers.files.detection import natural_key
from scanner_drivers.paths import path_text

_PAGES_AT_A_TIME = 16
"""A batch is searched from its end in such steps. Nearly every file belongs at the end, or just before it."""


def next_by_name(store: Store, batch: int, root: Path, name: Path) -> Page | None:
    """The first page of the file that this one should come before. None if it belongs at the end."""
    key, later = natural_key(name), None
    by_hand = set() if store.setup.by_document else watched.moved_by_hand(store.db, batch)
    for page in _from_the_end(store, batch):
        file = Path(page.file or "")
        is_in_turn = file.is_relative_to(root) and not file.is_relative_to(root / two_passes.SUBFOLDER)
        if is_in_turn and page.id not in by_hand:
            if natural_key(file) <= key:
                break
            later = page
    return later


def _from_the_end(store: Store, batch: int) -> Iterator[Page]:
    after = None
    while pages := store.pages.listing(
        {"batch": batch}, job=None, refeed=False, after=after, reverse=True, limit=_PAGES_AT_A_TIME
    ):
        yield from pages
        after = pages[-1].id


def mark_for_sorting(store: Store, batch: int, folder: str) -> None:
    """Note that a file of the batch was renamed in this folder. A whole run of them is then sorted once."""
    store.set_state(state_keys.UNSORTED, (store.get_state(state_keys.UNSORTED) or {}) | {batch: folder})


def sort_marked(store: Store, files: Collection[str]) -> None:
    """Sort the batches in which files were renamed. `files` are those that the watched folder has now."""
    if not (marked := store.get_state(state_keys.UNSORTED)):
        return
    with store.transaction():
        for batch, folder in marked.items():
            _sort(store, batch, {name for name in map(path_text, files) if name.rpartition("/")[0] == folder})
        store.set_state(state_keys.UNSORTED, None)


def _sort(store: Store, batch: int, files: set[str]) -> None:
    """A page that was scanned or moved by hand, or whose file has gone, stays behind the page before it."""
    rows, by_hand = watched.places(store.db, batch), watched.moved_by_hand(store.db, batch)
    runs: list[list[watched.Place]] = [[]]
    for row in rows:
        if row.file in files and row.page not in by_hand:
            runs.append([])
        runs[-1].append(row)
    runs[1:] = sorted(runs[1:], key=lambda run: natural_key(Path(run[0].file or "")))
    with changing(store) as change:
        for old, new in zip(rows, (row for run in runs for row in run), strict=True):
            if new != old:
                change.page(new.page).position = old.position
                change.regroup(batch, old.position)
                store.db.changed(events.BatchChanged(batch))
