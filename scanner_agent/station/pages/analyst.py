"""Looks at each stored page in turn, and gives it its verdicts."""

import logging
import random
import sqlite3

from scanner_agent.features import quality
from scanner_agent.features.blank import is_blank
from scanner_agent.features.page import PageFeatures
from scanner_agent.features.separator import is_separator
from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages import evidence, pictures, refeeds
from scanner_agent.station.pages.changes import changing_page
from scanner_agent.station.worker import Worker
from scanner_agent.store.records import Page
from scanner_agent.store.store import Store
from scanner_models.judge import Unavailable, Verdict

log = logging.getLogger(__name__)

_MAX_ATTEMPTS = 8


def give_verdict(store: Store, page: Page, verdict: Verdict) -> None:
    """Record a content verdict, and draw the audit."""
    rate = store.setup.audit_rate
    page.content = verdict
    page.first.setdefault("content", verdict)
    page.audit = rate if verdict.accepted and random.random() < rate else 0.0


class Analyst(Worker):
    name = "analysis"
    niceness = 5

    def __init__(self, teacher: Teacher) -> None:
        super().__init__(teacher.store)
        self._teacher = teacher
        self._pass_over_a_fatal_page()

    def hear(self, kind: str, subject: int | None) -> None:
        if kind == "page":
            self.wake()

    def _next(self) -> Page | None:
        return self.store.pages.first(
            "id = (SELECT min(id) FROM pages WHERE state IN ('captured', 'matching'))"
        )

    def _pass_over_a_fatal_page(self) -> None:
        """A page that takes the daemon down with it must not do so at every start."""
        if page := self._next():
            last, attempts = self.store.recall("attempts", tuple[int, int]) or (0, 0)
            attempts = attempts + 1 if last == page.id else 1
            self.store.remember("attempts", (page.id, attempts))
            if attempts >= _MAX_ATTEMPTS:
                self._give_up(page, "the daemon stopped each time that it tried")

    def work(self) -> None:
        while not self.stopping.is_set() and (page := self._next()):
            self.beat()
            if not self._teacher.ready.wait(1):
                continue
            try:
                self._analyse(page)
            except sqlite3.OperationalError:
                raise
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("Page %d could not be analysed", page.id)
                self._give_up(page, str(error))

    def _give_up(self, page: Page, why: str) -> None:
        with changing_page(self.store, page.id) as page:
            page.inspected, page.matching = True, False
            page.flag("unreadable")
            self.store.notify(f"Page {page.id} is kept but could not be judged: {why.rstrip('.')}.")

    def _analyse(self, page: Page) -> None:
        store = self.store
        if page.matching and not store.captures.first("page = ?", page.id):
            store.pages.delete(page.id)  # it was matched just before the daemon stopped
            return
        features = evidence.page_features(store, page)
        if not page.inspected:
            page = self._inspect(page, features)
        if page.matching:
            refeeds.match(self._teacher, page, features)
        elif page.state == "captured" or (page.state == "validated" and page.content is None):
            verdict = self._teacher.judge("content", features)
            with changing_page(store, page.id) as now:
                evidence.keep(store, page, features)
                give_verdict(store, now, verdict)

    def _inspect(self, page: Page, features: PageFeatures) -> Page:
        """What every page needs, whether or not it leads a document."""
        store, digest = self.store, features.digest
        blank, separator = is_blank(digest), is_separator(features)
        sharpness = None
        if not (blank or separator) and quality.applies(digest):
            sharpness = self._teacher.judge("quality", features)
        features["matching"]  # kept now, for the day that the sheet comes again
        thumbnail = pictures.make_thumbnail(features.image.pixels, page.rotation)
        with changing_page(store, page.id) as now:
            evidence.keep(store, page, features)
            store.keep_extract(page.id, evidence.THUMBNAIL, thumbnail)
            now.inspected, now.blank, now.separator, now.quality = True, blank, separator, sharpness
            if sharpness:
                now.first.setdefault("quality", sharpness)
            if digest.touches_edge:
                now.flag("touches-edge")
        return store.pages.get(page.id)
