"""The worker that takes stale pages from the queue and judges them again, so that one answer settles many.

`staleness.py` says which pages are queued. A page is judged outside any transaction, and the result is stored
only if the page is still as it was. Otherwise it stays in the queue.
"""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from scanner_agent.analysis import judging, staleness
from scanner_agent.domain.page import BoundaryGuess, Page
from scanner_agent.domain.records import Job
from scanner_agent.domain.states import State
from scanner_agent.editing.changes import Change, changing
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import events, state_keys
from scanner_agent.store.evidence import Stored
from scanner_agent.store.stale import Cause
from scanner_agent.wire import views
from scanner_agent.workers import JobWorker, is_store_failure
from scanner_models.judge import Unavailable, Verdict
from scanner_models.review.verdicts import AMBIGUOUS

log = logging.getLogger(__name__)

_PAGES_AT_ONCE = 20
"""Pages to a transaction. That many hold up the scanner and the wire for a few hundredths of a second."""
_ANSWERS_TOLD = 10
_OF_BOUNDARIES = Cause.BOUNDARY_CORRECTED, Cause.NEW_BOUNDARY_MODEL, Cause.PROVISIONAL_BOUNDARY

Update = Callable[[Change, Page], object]
"""Stores what was found out about a page."""


class ReclassifyWorker(JobWorker):
    """Judges stale pages again.

    Its jobs let a client wait for that: `resettle` after a change of classes, and `rejudge`.
    """

    name = "reclassifying"
    niceness = 10
    is_repeatable = True

    def __init__(self, models: ServingModels) -> None:
        super().__init__(models.store, {"rejudge": self._rejudge, "resettle": self._resettle})
        self._models = models
        self.answers: deque[views.Cleared] = deque(maxlen=_ANSWERS_TOLD)
        """How many pages each of the latest answers cleared."""
        self._answer: views.Cleared | None = None

    def on_event(self, event: events.Event) -> None:
        if isinstance(
            event,
            events.ModelChanged
            | events.PagesStale
            | events.SettingsChanged
            | events.PageChanged
            | events.BoundaryTaught
            | events.JobChanged,
        ):
            self.wake()

    def on_idle(self) -> None:
        self.store.db.changed(events.StatusChanged())

    def hold(self, page: int, seconds: float) -> None:
        """Leave a page as it is while a console shows it. The hold runs out, in case the console closes."""
        with self.store.transaction():
            self.store.open_until[page] = time.monotonic() + seconds
        self.wake()

    def work(self) -> None:
        super().work()
        while not self.stopping.is_set() and self._process_next():
            super().work()
        with self.store.transaction():
            if not self._models.is_behind:
                self._close_answer()
            ends = self.store.open_until.values()
            self.interval = max(min(ends) - time.monotonic(), 0.001) if ends else None

    def _resettle(self, job: Job) -> None:
        while self.store.stale.next(Cause.RULES_CHANGED, 1):
            self._process_next()
            self.pause_for_others(0)

    def _rejudge(self, job: Job) -> None:
        """Queue the waiting pages, work the queue off, and count those that were accepted."""
        store = self.store
        waiting = store.questions.to_judge_again(job.args["batch"])
        store.stale.add(Cause.NEW_MODEL, waiting)
        while self._process_next() or self._models.is_behind:
            self.pause_for_others(0.05 if self._models.is_behind else 0)
        accepted = set(waiting) - set(store.questions.to_judge_again(job.args["batch"]))
        store.jobs.update(job.id, done=len(waiting), result={"accepted": len(accepted)})

    def _process_next(self) -> bool:
        """Deal with the next few pages of the queue. False if there are none that can be dealt with now."""
        cause, ids = self._next_pages()
        if not ids:
            return False
        store = self.store
        updates = [(page, self._examine(cause, page)) for page in store.pages.where(id=ids)]
        changed = []
        with changing(store) as change:
            free = set(store.stale.next(cause, _PAGES_AT_ONCE, self._open_pages()))
            for before, update in updates:
                if before.id in free and store.pages.one(id=before.id) == before:
                    store.stale.remove(cause, [before.id])
                    if update:
                        update(change, change.page(before.id))
                        changed.append((before.derived.state, change.page(before.id)))
        if self._answer and cause == Cause.NEW_MODEL:
            self._answer.pages += sum(was != page.derived.state == State.ACCEPTED for was, page in changed)
        time.sleep(0.001)  # lets other threads at the store
        return True

    def _next_pages(self) -> tuple[Cause, list[int]]:
        """The next pages to take from the queue, and their cause.

        Pages that only need settling go at once. The others wait until the models have learnt every answer.
        """
        stale, models = self.store.stale, self._models
        with self.store.transaction():
            open_pages, cause = self._open_pages(), Cause.RULES_CHANGED
            ids = stale.next(cause, _PAGES_AT_ONCE)
            if ids or models.is_behind:
                return cause, ids
            if "content" in models.failures:  # mail must still go out
                return Cause.PROVISIONAL_BOUNDARY, stale.next(Cause.PROVISIONAL_BOUNDARY, 1)
            if answered := staleness.queue_stale_pages(models):
                self._close_answer()
                self._answer = views.Cleared(answered, 0)
            # A boundary teaches only once its pages are analysed, so boundaries wait until all pages are.
            skipped = _OF_BOUNDARIES if self.store.pages.next_to_analyse() else ()
            for cause in (one for one in Cause if one not in skipped):
                count = 1 if cause == Cause.PROVISIONAL_BOUNDARY else _PAGES_AT_ONCE  # each waits for OCR
                if ids := stale.next(cause, count, open_pages):
                    break
            return cause, ids

    def _open_pages(self) -> list[int]:
        """The pages that a console shows, and the one on the glass. Call it in a transaction."""
        now = time.monotonic()
        self.store.open_until = {page: end for page, end in self.store.open_until.items() if end > now}
        return [*self.store.open_until, self.store.get_state(state_keys.PAGE_ON_GLASS) or 0]

    def _close_answer(self) -> None:
        if self._answer:
            self.answers.append(self._answer)
        self._answer = None

    def _examine(self, cause: Cause, page: Page) -> Update | None:
        """Do the slow part of a page's turn. A page that fails loses its turn, and blocks no other."""
        self.heartbeat()
        try:
            return self._update_for(cause, page)
        except Exception as error:
            if is_store_failure(error):
                raise
            is_bug = not isinstance(error, Unavailable)
            log.warning("Page %d could not be judged again: %s", page.id, error, exc_info=is_bug)
            if cause == Cause.PROVISIONAL_BOUNDARY:
                return partial(_replace_guess, new=None)
            return _withdraw_verdict if cause == Cause.UNSUPPORTED else None

    def _update_for(self, cause: Cause, page: Page) -> Update | None:
        store, models = self.store, self._models
        match cause:
            case Cause.RULES_CHANGED:
                return None if page.observed.matching else lambda *_: None  # any change settles its page
            case Cause.CLASS_CORRECTED:
                return partial(staleness.reopen, alike=staleness.lookalikes(models, page))
            case Cause.BOUNDARY_CORRECTED:
                doubted = staleness.boundaries_in_doubt(
                    store, models.boundaries.current(self.heartbeat), page
                )
                return partial(staleness.reopen_boundaries, doubted=doubted)
            case Cause.EXAMPLE_LOST:
                return lambda *_: store.stale.add(Cause.UNSUPPORTED, staleness.resting_on(store, page))
            case Cause.NEW_BOUNDARY_MODEL | Cause.PROVISIONAL_BOUNDARY:
                guess = judging.guess_boundary(store, models.boundaries.current(self.heartbeat), page)
                return partial(_replace_guess, new=guess)
            case Cause.UNSUPPORTED | Cause.NEW_MODEL:
                if "content" in page.manual.labels or not (page.observed.content and page.derived.learnable):
                    return None
                verdict = judging.judge(models, page, Stored(store, page.id))
                return partial(self._replace_verdict, new=verdict, cause=cause)

    def _replace_verdict(self, change: Change, page: Page, new: Verdict, cause: Cause) -> None:
        observed = page.observed
        if observed.reopened:
            # Its old verdict stays while it waits, so that taking back the correction can restore it.
            if new.accepted and observed.reopened != "edit":
                observed.reopened = None
                judging.give(self._models, page, new)
            elif cause == Cause.UNSUPPORTED:
                judging.give(self._models, page, new)
        elif not _still_stands(page, new, cause):
            judging.give(self._models, page, new)
        judging.thin_audit(page, self._models.audit_rate(observed.content))


def _still_stands(page: Page, new: Verdict, cause: Cause) -> bool:
    """Whether a page keeps the class that it was accepted as, and the outcome of its draw for an audit.

    A model that has only learnt more must name another class, or be plainly in doubt, to take a class back.
    """
    old = page.observed.content
    if not (old and old.accepted and page.derived.label):
        return False
    if cause == Cause.NEW_MODEL and page.derived.state != State.ACCEPTED:
        return True  # the operator is about to see it anyway
    return new.best == old.best and (
        new.accepted or (cause == Cause.NEW_MODEL and new.confidence >= AMBIGUOUS)
    )


def _withdraw_verdict(change: Change, page: Page) -> None:
    if page.observed.content:
        page.observed.content = replace(page.observed.content, accepted=False, doubt="unsure")


def _replace_guess(change: Change, page: Page, new: BoundaryGuess | None) -> None:
    """Store a new boundary guess.

    An unchanged one keeps its draw for an audit, and an answered one stays as it was shown.
    """
    if old := page.observed.boundary:
        old.provisional = False
    if not (old and new) or old.previous != new.previous or page.derived.answer is not None:
        return
    if (new.starts, new.doubt) != (old.starts, old.doubt):
        page.observed.boundary = new
