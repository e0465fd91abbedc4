"""After each learning step, judges the waiting pages again, so that one answer settles many.

The least sure of the accepted pages get a second look too. Each was accepted by the first model that would
have it, and a later one may know better.
"""

import time
from collections import deque
from collections.abc import Callable, Container, Sequence
from contextlib import suppress
from itertools import islice

from scanner_agent.analysis import judging
from scanner_agent.domain.states import State
from scanner_agent.editing.changes import changing
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import events, state_keys
from scanner_agent.store.evidence import Stored
from scanner_agent.wire import views
from scanner_agent.workers import Worker
from scanner_models.judge import Unavailable
from scanner_models.review.verdicts import AMBIGUOUS

PAGES_AT_ONCE = 20
"""In one transaction, which holds up the scanner and the wire for a few hundredths of a second."""
_SECOND_LOOKS = 50
"""After each answer. In trials on whole books, the mistakes that a later model undid were among so many."""
_ANSWERS_TOLD = 10


def judge_again(
    models: ServingModels, ids: Sequence[int], open_pages: Container[int], heartbeat: Callable[[], object]
) -> tuple[int, int]:
    """How many of these waiting pages are accepted now, and how many of those wait for nothing else."""
    store, policy, verdicts = models.store, models.policy(), []
    for page in store.pages.where(id=list(ids), state=State.REVIEW, label=None, learnable=True):
        heartbeat()
        with suppress(Unavailable):
            verdicts.append((page, judging.judge(models, page, Stored(store, page.id), policy)))
    accepted = []
    with changing(store) as change:
        for before, judged in verdicts:
            page = change.page(before.id)
            if page.id in open_pages or (page.observed, page.manual) != (before.observed, before.manual):
                store.db.changed(events.VerdictStale(page.id))  # it gets another turn
            elif judged.accepted:
                judging.give(models, page, judged, models["content"])
                page.observed.reopened, page.observed.reopened_by = False, None
                accepted.append(page)
            elif not page.observed.reopened:  # or taking back the correction could not restore its verdict
                judging.give(models, page, judged, models["content"])
    return len(accepted), sum(page.derived.state == State.ACCEPTED for page in accepted)


def look_again(models: ServingModels, ids: Sequence[int], open_pages: Container[int]) -> None:
    """An accepted verdict stands, unless the model now names another class or is plainly in doubt."""
    store, policy = models.store, models.policy()
    for before in store.pages.where(id=list(ids), state=State.ACCEPTED):
        with suppress(Unavailable):
            judged = judging.judge(models, before, Stored(store, before.id), policy)
            old, new = before.observed.content, judged
            if old and new.best == old.best and (new.accepted or new.confidence >= AMBIGUOUS):
                continue
            with changing(store) as change:
                page = change.page(before.id)
                if page.id not in open_pages and (page.observed, page.manual) == (
                    before.observed,
                    before.manual,
                ):
                    judging.give(models, page, judged, models["content"])


class Holds:
    """The pages that some console shows. A hold runs out, since a console may close without a word."""

    def __init__(self) -> None:
        self._until: dict[int, float] = {}

    def hold(self, page: int, seconds: float) -> None:
        now = time.monotonic()
        self._until = {one: end for one, end in self._until.items() if end > now} | {page: now + seconds}

    def seconds_left(self, page: int) -> float:
        return max(self._until.get(page, 0) - time.monotonic(), 0)

    def __contains__(self, page: object) -> bool:
        return isinstance(page, int) and self.seconds_left(page) > 0


class ReclassifyWorker(Worker):
    """A page that the operator has open, in a console or on the glass, keeps its turn until it is left."""

    name = "clearing"
    niceness = 10
    is_repeatable = True

    def __init__(self, models: ServingModels) -> None:
        super().__init__(models.store)
        self._models, self.holds = models, Holds()
        self.answers: deque[views.Cleared] = deque(maxlen=_ANSWERS_TOLD)
        """How many pages each of the latest answers cleared."""
        self._due: dict[int, None] = {}
        """The pages to go through, longest unjudged first. Use it under the store's lock."""
        self._signature = self.store.get_state(state_keys.JUDGED_WITH)
        self._latest = self._latest_validation()
        self._answer: views.Cleared | None = None

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.VerdictStale):
            self._due[event.page] = None
        if isinstance(event, events.ModelChanged | events.VerdictStale) or (
            isinstance(event, events.PageChanged) and self._due
        ):
            self.wake()

    def hold(self, page: int, seconds: float) -> None:
        self.holds.hold(page, seconds)
        if page in self._due:
            self.wake()

    def on_idle(self) -> None:
        self.store.db.changed(events.StatusChanged())

    def work(self) -> None:
        while not self.stopping.is_set() and (some := self._next_pages()):
            self.heartbeat()
            cleared = self._clear(some)
            if self._answer:
                self._answer.pages += cleared
            time.sleep(0.001)  # lets other threads at the store
        with self.store.transaction():
            self._close_answer()
            self.interval = min(filter(None, map(self.holds.seconds_left, self._due)), default=None)

    def _next_pages(self) -> list[int]:
        store = self.store
        with store.transaction():
            self._follow_model()
            glass = store.get_state(state_keys.PAGE_ON_GLASS)
            free = (page for page in self._due if page != glass and page not in self.holds)
            some = list(islice(free, PAGES_AT_ONCE))
            if not some and self._signature != store.get_state(state_keys.JUDGED_WITH):
                store.set_state(state_keys.JUDGED_WITH, self._signature)
            for page in some:
                del self._due[page]
        return some

    def _follow_model(self) -> None:
        """With a new model all waiting pages are due, behind those that the last one never reached."""
        models, questions = self._models, self.store.questions
        model = models["content"]
        if not model.recipe:
            return
        if self._signature not in (None, model.signature):
            self._close_answer()
            due = questions.audits_above(models.audit_rate()) + questions.to_judge_again()
            if (latest := self._latest_validation()) > self._latest:
                self._latest, self._answer = latest, views.Cleared(latest[1], 0)
                if not self.store.log.get(latest[0]).failed_audit:  # that one reopens accepted pages itself
                    due += questions.least_sure_beside(latest[1], _SECOND_LOOKS)
            self._due |= dict.fromkeys(due)
        self._signature = model.signature

    def _latest_validation(self) -> tuple[int, int]:
        """Its entry in the log, and its page."""
        found = self.store.log.newest(1, task="content", kind="validation")
        return (found[0].id, found[0].page or 0) if found else (0, 0)

    def _close_answer(self) -> None:
        if self._answer:
            self.answers.append(self._answer)
        self._answer = None

    def _clear(self, some: list[int]) -> int:
        try:
            look_again(self._models, some, self.holds)
            with changing(self.store) as change:
                rate, audits = self._models.audit_rate(), self.store.pages.where(id=some)
                drawn = [change.page(page.id) for page in audits if page.observed.audit > rate]
                for page in drawn:
                    judging.thin_audit(page, rate)
            released = sum(page.derived.state == State.ACCEPTED for page in drawn)
            return released + judge_again(self._models, some, self.holds, self.heartbeat)[1]
        except Exception:
            with self.store.transaction():
                self._due |= dict.fromkeys(some)
            raise
