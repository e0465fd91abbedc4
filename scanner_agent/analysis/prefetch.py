"""Looking at the next page in a second thread, so that analysis that has fallen behind uses two cores."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait

from scanner_agent.domain.page import Page
from scanner_agent.features.page import PageFeatures
from scanner_agent.store import evidence
from scanner_agent.store.store import Store


class Prefetcher:
    """Computes the next page's features early. It decides and stores nothing, so it can change no verdict."""

    def __init__(self, store: Store, look: Callable[[Page, PageFeatures], object]) -> None:
        self._store, self._look = store, look
        self._thread = ThreadPoolExecutor(1, "looking ahead")
        self._begun: tuple[object, PageFeatures, Future[object]] | None = None

    def features(self, page: Page) -> PageFeatures:
        """A page's features, with any that were computed early. One that failed then is tried again."""
        if not self._begun or self._begun[0] != self._state(page):
            return evidence.page_features(self._store, page)
        (_, features, looking), self._begun = self._begun, None
        wait([looking])
        return features

    def begin(self, page: Page | None) -> None:
        if page and not (self._begun and self._begun[0] == self._state(page)):
            state, features = self._state(page), evidence.page_features(self._store, page)
            self._begun = state, features, self._thread.submit(self._look, page, features)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _state(self, page: Page) -> object:
        """All that a page's features depend on."""
        return page.id, page.observed.basis, page.observed.revision, self._store.setup
