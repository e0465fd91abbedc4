"""The model of where documents start, and its examples.

The examples are read from the state of the batches, so an edit that is undone teaches no more. The model is
fitted when it is asked for, and so never on a station that splits no batch by itself.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial

from scanner_agent.features import page_pairs
from scanner_agent.store import evidence, state_keys
from scanner_agent.store.boundaries import KnownPlace, TaughtPlace
from scanner_agent.store.store import Store
from scanner_models.boundaries import MOST_EXAMPLES, BoundaryExample, BoundaryJudge, PagePair
from scanner_models.judge import Unavailable

_LOST = "Some examples of where documents start teach no more, since their pages cannot be looked at again."

Source = KnownPlace | tuple[float, int]
"""A place in a batch, or the time and id of a taught one."""


def place_between(store: Store, previous: int, page: int, *, read: bool = True) -> PagePair:
    """The features of the place between two stored pages. Raises Unavailable."""
    looks = (page_pairs.look(evidence.Stored(store, one), read=read) for one in (previous, page))
    return page_pairs.place(*looks)


def sources(store: Store) -> list[Source]:
    """Where the latest examples come from, oldest first."""
    with store.transaction():
        found: list[Source] = [
            *store.boundaries.known(MOST_EXAMPLES),
            *store.boundaries.taught(MOST_EXAMPLES),
        ]
    return sorted(found, key=lambda source: source[:2])[-MOST_EXAMPLES:]


def _example(store: Store, source: Source, *, read: bool = True) -> BoundaryExample | None:
    if isinstance(source, KnownPlace):
        with suppress(Unavailable):
            place = place_between(store, source.previous, source.page, read=read)
            return BoundaryExample(place, bool(source.starts), source.chance, bool(source.failed_audit))
    elif (taught := store.boundaries.get(source[1])).version == page_pairs.VERSION:
        place = page_pairs.from_numbers(taught.numbers)
        if not read:
            place = place._replace(numbers_before=(0, 0), numbers_after=(0, 0))
        return BoundaryExample(place, taught.starts, taught.chance, taught.failed_audit)
    return None


class BoundaryModel:
    def __init__(self, store: Store, *, read: bool = True) -> None:
        """Make an unfitted model.

        Unless it may `read`, it knows no printed numbers, and so never waits for OCR.
        """
        self._store, self._lock = store, threading.Lock()
        self._example = lru_cache(2 * MOST_EXAMPLES)(partial(_example, store, read=read))
        self._sources: list[Source] = []
        self._judge = BoundaryJudge()
        self._told = not read

    def current(self, heartbeat: Callable[[], object]) -> BoundaryJudge:
        """The judge, fitted again if its examples have changed. Do not call it in a transaction."""
        with self._lock:
            if (now := sources(self._store)) != self._sources:
                examples = []
                for source in now:
                    heartbeat()
                    if example := self._example(source):
                        examples.append(example)
                self._sources, self._judge = now, BoundaryJudge(examples)
                if len(examples) < len(now) and not self._told:
                    self._told = True
                    self._store.notify(_LOST)
            return self._judge


def teach_document(store: Store, sha256: str, example: int, pages: dict[int, page_pairs.Look]) -> None:
    """Learn boundaries from a file's pages, given by index.

    The file follows the last one taught, as in a stack.
    """
    version, last = store.get_state(state_keys.LAST_TAUGHT_PAGE) or ("", {})
    previous = page_pairs.look(last) if version == page_pairs.VERSION else None
    for index, page in pages.items():
        key, starts = f"{sha256}:{index}", index == min(pages)
        if previous and not store.boundaries.one(key=key):
            numbers = page_pairs.to_numbers(page_pairs.place(previous, page))
            place = TaughtPlace(
                key=key, example=example, version=page_pairs.VERSION, numbers=numbers, starts=starts
            )
            store.boundaries.insert(place)
        previous = page
    assert previous is not None
    store.set_state(
        state_keys.LAST_TAUGHT_PAGE,
        (page_pairs.VERSION, {group: one.tolist() for group, one in previous.items()}),
    )


def key_of(store: Store, source: Source) -> str:
    """A name by which any station knows a place again."""
    if not isinstance(source, KnownPlace):
        return store.boundaries.get(source[1]).key
    capture = evidence.basis(store, store.pages.get(source.page))
    return f"{capture.sha256}:{capture.frame}"


def to_pack(store: Store) -> Iterator[tuple[str, BoundaryExample]]:
    for source in sources(store):
        if example := _example(store, source):
            yield key_of(store, source), example
