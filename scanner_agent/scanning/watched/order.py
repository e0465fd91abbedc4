"""Keeps the files of a batch in name order, in whatever order they are finished."""

from collections.abc import Iterator
from pathlib import Path

from scanner_agent.domain.page import Page
from scanner_agent.scanning.watched.two_passes import SUBFOLDER
from scanner_agent.store.ledger import Ledger
from scanner_agent.store.store import Store
from scanner_drivers.files.detection import natural_key

_PAGES_AT_A_TIME = 16
"""Nearly every file belongs at the end, or a few pages before it."""


def next_by_name(store: Store, batch: int, root: Path, name: Path) -> Page | None:
    """The first page of the file that this one should come before. None if it belongs at the end."""
    key, later = natural_key(name), None
    for page in _from_the_end(store, batch):
        file = Path(page.file or "")
        if file.is_relative_to(root) and not file.is_relative_to(root / SUBFOLDER):
            if natural_key(file) <= key:
                break
            later = page
    return later


def may_precede(store: Store, later: Page) -> bool:
    """Whether a file may be put ahead of this page: not once its batch is delivered in part, or arranged."""
    assert later.batch is not None
    arranged = store.log.ids(batch=later.batch, kind="moved") or later.manual.cut is False
    return not (arranged or Ledger(store).standing(later.batch, None))


def _from_the_end(store: Store, batch: int) -> Iterator[Page]:
    after = None
    while pages := store.pages.listing(
        {"batch": batch}, job=None, refeed=False, after=after, reverse=True, limit=_PAGES_AT_A_TIME
    ):
        yield from pages
        after = pages[-1].id
