"""Guessing where documents start, in the batches that the station splits by itself."""

import random
from contextlib import suppress

from scanner_agent.domain.page import BoundaryGuess, Page
from scanner_agent.domain.states import Reason
from scanner_agent.editing.changes import changing
from scanner_agent.features import page_pairs
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning.boundary_model import BoundaryModel, place_between
from scanner_agent.store import evidence
from scanner_agent.store.boundaries import KnownPlace
from scanner_agent.workers import Worker
from scanner_models.boundaries import PLACES_PER_DOCUMENT, STARTS, BoundaryJudge
from scanner_models.judge import Unavailable
from scanner_models.review.policy import PULL_BACK


class Splitter:
    """It works in the analyst's thread."""

    def __init__(self, analyser: Worker) -> None:
        self._analyser, self._store = analyser, analyser.store
        self._model = BoundaryModel(self._store, analyser.heartbeat)
        self._reconsidered: object = None

    def guess(self, page: Page, features: PageFeatures) -> None:
        """Give a page the guess that its place calls for, which may be none."""
        if page.derived.to_guess:
            with suppress(Unavailable):  # while the pixels are at hand
                page_pairs.look(features)
            evidence.keep(self._store, page, features)
        guess = self._guess(page, self._model.current()) if page.derived.to_guess else None
        self._record(page, guess)

    def reconsider(self) -> None:
        """Judge the doubtful places again with what was learnt since, and after a mistake the others too."""
        store = self._store
        if not store.pages.one(guess=["doubtful", "sure"]):
            return
        judge = self._model.current()
        if (state := (judge, store.setup.max_error)) == self._reconsidered:
            return
        pages = store.pages.where(guess="doubtful", answer=None)
        for source in self._model.sources[-PULL_BACK:]:
            if isinstance(source, KnownPlace) and source.failed_audit:
                pages += store.pages.where(
                    batch=store.pages.get(source.page).batch, guess="sure", answer=None
                )
        for page in pages:
            if self._analyser.stopping.is_set():
                return
            self._analyser.heartbeat()
            old = page.observed.boundary
            if old and page.derived.to_guess == old.previous:
                new = self._guess(page, judge)
                if (new.starts, new.doubt) != (old.starts, old.doubt):
                    self._record(page, new)
        self._reconsidered = state

    def _guess(self, page: Page, judge: BoundaryJudge) -> BoundaryGuess:
        setup, previous = self._store.setup, page.derived.to_guess
        assert previous is not None
        old = page.observed.boundary
        new_neighbour = bool(old and (old.new_neighbour or old.previous != previous))
        try:
            verdict = judge.judge(place_between(self._store, previous, page.id), setup.max_error)
        except Unavailable:
            return BoundaryGuess(
                previous=previous,
                starts=True,
                confidence=0.5,
                doubt=Reason.UNSURE,
                new_neighbour=new_neighbour,
            )
        starts = verdict.best == STARTS
        doubt = verdict.doubt or (Reason.UNSURE if new_neighbour and not starts else None)
        # So that the share of documents with an audit at some place is the station's audit rate.
        rate = (setup.audit_rate or judge.audits.rate) / PLACES_PER_DOCUMENT
        return BoundaryGuess(
            previous=previous,
            starts=starts,
            confidence=verdict.confidence,
            doubt=doubt,
            audit=rate if not doubt and random.random() < rate else 0.0,
            new_neighbour=new_neighbour,
        )

    def _record(self, judged: Page, guess: BoundaryGuess | None) -> None:
        with changing(self._store) as change:
            page = change.page(judged.id)
            # An answer that came meanwhile is scored against the guess that the operator saw.
            if (page.derived.to_guess, page.manual.cut) == (judged.derived.to_guess, judged.manual.cut):
                page.observed.boundary = guess
