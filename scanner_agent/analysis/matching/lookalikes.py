"""Finding the few pages that a capture may show, cheaply, before any of them gets a close look."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from scanner_agent.domain.page import Page
from scanner_agent.features import matching, sketch
from scanner_agent.features.matching import Plane
from scanner_agent.features.page import PageFeatures
from scanner_agent.store import evidence
from scanner_agent.store.store import Store
from scanner_models.judge import Evidence, Unavailable

_CACHED_BATCHES = 4
_NEAREST = 16
_MOST_FINGERPRINTS = 8
_MOST_CANDIDATES = 5
"""These limits on the pages compared bound the cost of a page in a batch of forms on one template."""
_LEAST_CLOSENESS = 0.5
_LEAST_LIKENESS = 0.3
"""The least similarity of sketches, and of fingerprints, for a candidate.

Both are low, since a page is often scanned again because its capture is poor.
"""


def _vector(page: Evidence, group: str) -> Plane:
    return np.asarray(page[group], np.float32)


def _stored(store: Store, pages: Iterable[int], group: str) -> dict[int, Plane]:
    found = {}
    for page in pages:
        try:
            found[page] = _vector(evidence.Stored(store, page), group)
        except Unavailable:
            continue
    return found


class Sketches:
    """The sketches of some pages, as the rows of one matrix."""

    def __init__(self, store: Store, pages: Iterable[int]) -> None:
        stored = _stored(store, pages, "sketch")
        self._pages = np.array(list(stored), np.int64)
        self._matrix = np.array(list(stored.values()), np.float32).reshape(-1, sketch.SIZE)

    def put(self, page: int, features: PageFeatures) -> None:
        others = self._pages != page
        self._pages = np.append(self._pages[others], page)
        self._matrix = np.vstack([self._matrix[others], _vector(features, "sketch")])

    def nearest(self, features: PageFeatures, least: float = -1) -> list[int]:
        """The pages whose sketch correlates best with the capture's, in any turn, and at least so well."""
        closeness = (sketch.in_every_turn(_vector(features, "sketch")) @ self._matrix.T).max(axis=0)
        best = np.argsort(-closeness, kind="stable")[:_NEAREST]
        return list(self._pages[best[closeness[best] >= least]].tolist())


class BatchSketches:
    """The sketches of the batches that were last searched, kept in memory. It is for one thread."""

    def __init__(self, store: Store) -> None:
        self._store, self._of = store, lru_cache(_CACHED_BATCHES)(self._load)

    def _load(self, batch: int | None) -> Sketches:
        pages = self._store.pages.ids(batch=batch, to_analyse=False, blank=False, separator=False)
        return Sketches(self._store, pages)

    def put(self, page: Page, features: PageFeatures) -> None:
        self._of(page.batch).put(page.id, features)

    def nearest(self, page: Page, features: PageFeatures) -> list[Page]:
        """The other pages of its batch that are laid out most like it, the nearest first."""
        ids = self._of(page.batch).nearest(features, _LEAST_CLOSENESS)
        others = (one for one in self._store.pages.where(id=ids) if one.batch == page.batch)
        return sorted((one for one in others if one.id != page.id), key=lambda one: ids.index(one.id))


def candidates(store: Store, nearest: list[int], features: PageFeatures) -> dict[int, float]:
    """The pages that deserve a close look, each with the likeness of its fingerprint, the greatest first."""
    own, theirs = _vector(features, "matching"), _stored(store, nearest[:_MOST_FINGERPRINTS], "matching")
    scores = {page: matching.likeness(other, own) for page, other in theirs.items()}
    best = sorted(scores, key=lambda page: -scores[page])[:_MOST_CANDIDATES]
    return {page: scores[page] for page in best if scores[page] >= _LEAST_LIKENESS}
