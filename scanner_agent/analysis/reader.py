"""The worker that reads pages with OCR: at once for an export, and otherwise when the station has time."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Capture
from scanner_agent.domain.reading import Reading
from scanner_agent.imaging.ocr import engine
from scanner_agent.imaging.ocr.languages import advice
from scanner_agent.store import events, evidence, state_keys
from scanner_agent.store.store import Store
from scanner_agent.workers import EXPECTED, STOPPED, Worker
from scanner_models.judge import Unavailable

log = logging.getLogger(__name__)

_SECONDS = 180.0
"""The least time limit for OCR of a page, which is long since no verdict waits for it.

A newspaper page takes a minute.
"""
_RETRY_SECONDS = 5.0, 86_400.0
"""The wait before a page that failed is read again, which doubles from the first of these to the second."""
_THREADS = min(len(os.sched_getaffinity(0)), 4)


class _Failure(NamedTuple):
    why: str
    wait: float
    retry_at: float


class Reader(Worker):
    """Reads pages with OCR, and keeps the search index current. It finds what is left to do in the store."""

    name = "reading"
    niceness = 10
    is_repeatable = True

    def __init__(self, store: Store, gives_way_to: list[Worker]) -> None:
        super().__init__(store)
        self._gives_way_to = gives_way_to
        self._text_is_wanted: bool | None = None
        self._changed_pages: set[int] = set()
        self._unread: set[int] = set()
        self._failures: dict[int, _Failure] = {}
        self._surveyed: object = None
        self._has_news = False
        self._requests: dict[int, Future[Reading]] = {}
        self._threads = ThreadPoolExecutor(_THREADS, "reading on request")

    def read_when_idle(self, *, text_is_wanted: bool) -> None:
        """Start reading in idle time; until then it reads only on request.

        `text_is_wanted` if a destination needs text.
        """
        self._text_is_wanted = text_is_wanted
        self.wake()

    def note_search(self) -> None:
        """Record that the station was searched.

        From then on it reads every page in idle time, unless that is turned off.
        """
        if not self.store.get_state(state_keys.SEARCHED):
            self.store.set_state(state_keys.SEARCHED, True)
        self.read_when_idle(text_is_wanted=bool(self._text_is_wanted))

    def request(self, capture: Capture) -> Reading | None:
        """A capture's current reading, or None while it is made: ask again. A failure raises Unavailable."""
        if request := self._requests.get(capture.id):
            if not request.done():
                return None
            self._requests.pop(capture.id).result()
        languages = evidence.languages(self.store, self.store.pages.get(capture.page))
        reading = self.store.readings.current(capture.id, capture.rotation, languages)
        if reading is None:
            self._requests[capture.id] = self._threads.submit(self._read, capture)
        return reading

    def warning(self) -> str | None:
        """A warning for the status about the pages that OCR failed on, and the languages that it lacks."""
        return " ".join(self._problems()) or None

    def _problems(self) -> Iterator[str]:
        if failures := self._failures.copy():
            page, failure = next(iter(failures.items()))
            yield f"Pages that OCR failed on, and tries again: {len(failures)}. Page {page}: {failure.why}"
        for language, count in self.store.readings.missing_languages(self.store.setup.ocr_languages).items():
            yield f"Recent pages in a language that OCR lacks: {count}. To read them, {advice(language)}."

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.PageChanged):
            self._changed_pages.add(event.page)
        if isinstance(event, events.PageChanged | events.BatchChanged):
            self.wake()

    def on_idle(self) -> None:
        if self._has_news:
            self._has_news = False
            self.store.db.changed(events.StatusChanged())

    def stop(self) -> None:
        super().stop()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def work(self) -> None:
        while self._text_is_wanted is not None and self._wait_for_quiet():
            self.store.search.catch_up(self._check)
            self._find_unread()
            waiting = {page for page, one in self._failures.items() if one.retry_at > time.monotonic()}
            # The newest come first: today's mail must not wait for years of it to be read in a new language.
            if not (page := max(self._unread - waiting, default=None)):
                self.interval = _RETRY_SECONDS[0] if waiting else None
                return
            self._attempt(page)

    def _wait_for_quiet(self) -> bool:
        """Wait until the workers that it gives way to are idle. False once it is told to stop."""
        while not all(worker.idle for worker in self._gives_way_to) and not self.stopping.wait(0.1):
            self.heartbeat()
        self.heartbeat()
        return not self.stopping.is_set()

    def _find_unread(self) -> None:
        """Update the set of unread pages: from those that changed, or from all if the languages or the need
        for text did.
        """
        setup = self.store.setup
        heard = {self._changed_pages.pop() for _ in range(len(self._changed_pages))}
        if setup.ocr_background is False or engine.problem(evidence.ocr_options(setup)):
            self._unread, self._failures, self._surveyed = set(), {}, None
            return
        is_wanted = self._text_is_wanted or self.store.get_state(state_keys.SEARCHED)
        every = bool(setup.ocr_background or setup.by_document or is_wanted)
        state = every, setup.ocr_languages, self.store.readings.batch_languages()
        if state != self._surveyed:
            self._unread, self._failures = (
                set(self.store.readings.unread(setup.ocr_languages, every=every)),
                {},
            )
            self._surveyed = state
        elif heard:
            self._unread -= heard
            self._unread.update(self.store.readings.unread(setup.ocr_languages, every=every, among=heard))
        self._failures = {page: one for page, one in self._failures.items() if page in self._unread}

    def _attempt(self, page: int) -> None:
        try:
            self._read(evidence.master(self.store, self.store.pages.get(page)))
        except Exception as error:  # one page must not keep the others from being read
            if not isinstance(error, (Unavailable, *EXPECTED)):
                log.exception("Page %d could not be read", page)
            last = self._failures.get(page)
            wait = min(2 * last.wait, _RETRY_SECONDS[1]) if last else _RETRY_SECONDS[0]
            self._failures[page] = _Failure(str(error), wait, time.monotonic() + wait)
        self._changed_pages.add(page)
        self._has_news = True

    def _read(self, capture: Capture) -> Reading:
        """Read a capture.

        In a mailroom its printed number is stored too, so that it still teaches boundaries after a prune.
        """
        page = self.store.pages.get(capture.page)
        seconds = max(_SECONDS, self.store.setup.ocr_seconds)
        options = engine.OcrOptions(evidence.languages(self.store, page), seconds, self._check)
        reading = evidence.reading_of(self.store, capture, options)
        if self.store.setup.by_document and capture.id == page.derived.master:
            evidence.Stored(self.store, page.id).has("numbering")
        self._changed_pages.add(page.id)
        self.wake()
        return reading

    def _check(self) -> None:
        if self.stopping.is_set():
            raise AgentError("failed", STOPPED)
        if threading.current_thread() is self._thread:
            self.heartbeat()
