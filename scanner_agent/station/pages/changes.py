"""The one way to change pages, so that what follows from them is never out of date."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scanner_agent.station.pages.documents import regroup
from scanner_agent.station.pages.states import settle
from scanner_agent.store.records import Page
from scanner_agent.store.store import Store


def _grouping(page: Page, by_document: bool) -> tuple[object, ...]:
    """What a batch's documents depend on."""
    leading = (page.blank, page.label) if by_document else ()
    return page.position, page.sheet, page.cut, page.separator, page.discarded, page.matching, *leading


@contextmanager
def changing(store: Store) -> Iterator[Callable[[int], Page]]:
    """A transaction, and a function that gives pages to change. They are settled and saved at its end."""
    pages: dict[int, Page] = {}
    before: dict[int, tuple[object, ...]] = {}

    def page(page_id: int) -> Page:
        if page_id not in pages:
            pages[page_id] = store.pages.get(page_id)
            before[page_id] = _grouping(pages[page_id], by_document)
        return pages[page_id]

    with store.transaction():
        by_document = store.setup.by_document
        yield page
        for one in pages.values():
            settle(store, one)
        for batch in {one.batch for one in pages.values() if _grouping(one, by_document) != before[one.id]}:
            if batch is not None:
                regroup(store, batch)


@contextmanager
def changing_page(store: Store, page_id: int) -> Iterator[Page]:
    with changing(store) as page:
        yield page(page_id)
