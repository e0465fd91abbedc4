"""Takes each stored page along its road: it inspects the capture, and then has the page judged or matched."""

import logging
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from scanner_agent.analysis import judging
from scanner_agent.analysis.matching import duplicates, lookalikes, refeeds
from scanner_agent.analysis.matching.sameness import InspectedCapture
from scanner_agent.analysis.prefetch import Prefetcher
from scanner_agent.analysis.splitting import Splitter
from scanner_agent.checks.inspection import inspect
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import Tones
from scanner_agent.domain.flaws import PAGES_BEFORE, have_one_size
from scanner_agent.domain.page import Page
from scanner_agent.domain.states import Flag, State
from scanner_agent.editing import patch_sheets
from scanner_agent.editing.changes import changing
from scanner_agent.features import page_pairs
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning import models
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store import events, evidence, previews, state_keys
from scanner_agent.store.extracts import TEXT, THUMBNAIL
from scanner_agent.workers import Worker
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable

log = logging.getLogger(__name__)

_MAX_DEATHS = 8
"""How often the daemon may die over one page. It is high, since a power cut looks the same."""
_RETRY_SECONDS = 2.0, 3600.0
"""The wait before failed pages are tried again, which doubles from the first of these to the second."""


class Analyser(Worker):
    name = "analysis"
    niceness = 5
    is_repeatable = True

    def __init__(self, trainer: Trainer) -> None:
        super().__init__(trainer.store)
        self._trainer = trainer
        self._splitter = Splitter(self)
        self._sketches = lookalikes.BatchSketches(self.store)
        self._has_survived = False
        self.retry_soon()

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.PageChanged | events.ExamplesChanged | events.BoundaryTaught):
            self.wake()

    def retry_soon(self) -> None:
        """Have the pages whose analysis failed tried again."""
        self._retry_at, self._retry_wait = 0.0, _RETRY_SECONDS[0]
        self.wake()

    def work(self) -> None:
        pages = self.store.pages
        with closing(Prefetcher(self.store, self._look_ahead)) as ahead:
            if time.monotonic() >= self._retry_at:
                for failed in pages.in_trouble():
                    self._attempt(failed, ahead, suspect=True)
                self._retry_at = time.monotonic() + self._retry_wait
                self._retry_wait = min(2 * self._retry_wait, _RETRY_SECONDS[1])
            while not self.stopping.is_set() and (page := pages.next_to_analyse()):
                self._attempt(page, ahead, suspect=not self._has_survived)
        self._splitter.reconsider()
        self.interval = _RETRY_SECONDS[0] if pages.in_trouble() else None

    def stop(self) -> None:
        super().stop()
        with self.store.transaction():
            self._count_death(None)  # whatever it is working on is not to blame for this stop

    def _attempt(self, page: Page, ahead: Prefetcher, *, suspect: bool) -> None:
        """A page that takes the daemon down comes first after the restart, or among those tried again.

        So only those suspects pay for a note that outlasts a crash, and no page is looked at beside them.
        """
        while not (self._trainer.ready.wait(0.2) or self.stopping.is_set()):
            self.heartbeat()
        self.heartbeat()
        with self.store.transaction():
            if self.stopping.is_set():
                return
            deaths = self._count_death(page.id) if suspect else 0
        try:
            if not self.store.captures.one(page=page.id):
                self.store.pages.delete(page.id)  # its capture went to another page just before a stop
            elif deaths < _MAX_DEATHS:
                features = ahead.features(page)
                if not suspect and self._looks_for_starts(page):  # other pages are too quick to gain by it
                    ahead.begin(self.store.pages.next_to_inspect(after=page.id))
                self._analyse(page, features)
            else:
                self._fail(page, "the daemon died each time that it tried", for_good=True)
        except (sqlite3.OperationalError, AgentError):
            self._count_death(None)
            raise  # the store has failed, and not the page
        except Exception as error:
            if not (isinstance(error, Unavailable) or page.observed.trouble):
                log.exception("Page %d could not be analysed", page.id)
            self._fail(page, str(error) or repr(error))
        if suspect:
            self._count_death(None)
        self._has_survived = self._has_survived or not page.observed.trouble

    def _count_death(self, page: int | None) -> int:
        """Note in advance that the daemon died over this page, and count its deaths. None takes it back."""
        deaths = self.store.get_state(state_keys.CRASHES) or {}
        if page is None:
            deaths.pop(self.store.get_state(state_keys.ANALYSING) or 0, None)
        else:
            deaths[page] = deaths.get(page, -1) + 1
        self.store.set_state(state_keys.CRASHES, deaths)
        self.store.set_state(state_keys.ANALYSING, page)
        return deaths.get(page or 0, 0)

    def _fail(self, failed: Page, why: str, *, for_good: bool = False) -> None:
        with changing(self.store) as change:
            page = change.page(failed.id)
            if page.observed.matching:
                refeeds.keep_as_new_page(change, page)
            if for_good:
                page.observed.flag(Flag.UNREADABLE)
            if for_good or not page.observed.trouble:
                name = self.store.page_name(page)
                self.store.notify(f"{name} is kept but could not be judged: {why.rstrip('.')}.")
                self._retry_at, self._retry_wait = time.monotonic() + _RETRY_SECONDS[0], _RETRY_SECONDS[0]
            page.observed.trouble, page.observed.outdated = None if for_good else why, False

    def _analyse(self, page: Page, features: PageFeatures) -> None:
        store = self.store
        if page.observed.outdated or page.observed.trouble or not evidence.basis(store, page).inspected:
            page = self._inspect(page, features)
        if page.observed.outdated:
            return
        if page.derived.begins_batch:
            patch_sheets.begin_batch(store, page.id)
        if (page.observed.boundary and page.observed.boundary.previous) != page.derived.to_guess:
            self._splitter.guess(page, features)
        page = store.pages.get(page.id)
        if page.observed.matching:
            shot = InspectedCapture(features, evidence.basis(store, page).findings)
            refeeds.match(self._trainer, self._sketches, page, shot)
        elif page.observed.content is None and page.derived.state in (State.CAPTURED, State.VALIDATED):
            verdict = judging.judge(self._trainer, page, features)
            with changing(store) as change:
                if change.page(page.id).observed.revision == page.observed.revision:
                    evidence.keep(store, page, features)
                    judging.give(self._trainer, change.page(page.id), verdict)

    def _look_ahead(self, page: Page, features: PageFeatures) -> None:
        if not features.digest.is_sparse:
            self._prepare_to_split(page, features)

    def _looks_for_starts(self, page: Page) -> bool:
        """Every mailroom does, so that its documents can still teach once they are pruned."""
        return self.store.setup.by_document or self.store.batches.get(page.batch or 0).split == "auto"

    def _prepare_to_split(self, page: Page, features: PageFeatures) -> None:
        if self._looks_for_starts(page):
            page_pairs.look(features, read=TEXT in models.stages(self.store.setup, "content"))

    def _inspect(self, before: Page, features: PageFeatures) -> Page:
        """What every page needs, whether or not it leads a document. One that was turned is judged again."""
        store, basis = self.store, evidence.basis(self.store, before)
        may_turn = basis.manual_rotation is None and not basis.inspected
        known = self._trainer.knowledge(may_turn=may_turn)
        known = replace(
            known, page_before=partial(self._image_before, before), tones_before=self._tones_before(before)
        )
        findings = inspect(features, known)
        shot, is_new = InspectedCapture(features, findings), not (basis.inspected or before.observed.matching)
        twin = duplicates.twin_of(store, self._sketches, before, shot) if is_new else None
        if findings.has_content:
            features["sketch"]  # kept now, with its fingerprint, for the day that the sheet comes again
            self._prepare_to_split(before, features)
        thumbnail = previews.make_thumbnail(features.pyramid, features.rotation)
        verdict = judging.judge(self._trainer, before, features) if before.observed.content else None
        with store.transaction():
            with changing(store) as change:
                page, capture = change.page(before.id), change.capture(basis.id)
                # If the operator turned it meanwhile, all this was of the wrong way up.
                page.observed.outdated = (page.observed.basis, capture.manual_rotation) != (
                    basis.id,
                    basis.manual_rotation,
                )
                if page.observed.outdated:
                    return page
                capture.findings, capture.inspected, page.observed.trouble = findings, True, None
                duplicates.flag(page, twin)
                if findings.sharpness:
                    page.observed.first.setdefault("quality", findings.sharpness)
                if verdict and "content" not in page.manual.labels:
                    judging.give(self._trainer, page, verdict)
            evidence.keep(store, page, features)
            store.extracts.keep(page.id, THUMBNAIL, thumbnail)
        if findings.has_content and not page.observed.matching:
            self._sketches.put(page, features)
        return page

    def _tones_before(self, page: Page) -> list[Tones]:
        others = [
            other
            for other in self.store.pages.before(page, 4 * PAGES_BEFORE)
            if not other.derived.flawed
            and have_one_size((other.width, other.height), (page.width, page.height))
        ]
        tones = (evidence.basis(self.store, other).findings.tones for other in others)
        return list(islice(filter(None, tones), PAGES_BEFORE))

    def _image_before(self, page: Page) -> PageImage | None:
        for other in self.store.pages.before(page, 1):
            with suppress(Unavailable):
                return evidence.read_capture(self.store, evidence.basis(self.store, other))
        return None
