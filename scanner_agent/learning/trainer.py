"""The worker that learns from the log in the background, and swaps each new model in."""

import logging

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.learning.model_updater import ModelUpdater
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import events, evidence
from scanner_agent.store.store import Store
from scanner_agent.workers import EXPECTED, Worker
from scanner_models.judge import Unavailable

log = logging.getLogger(__name__)


class Trainer(Worker):
    """Updates the models when the examples change.

    Work that must read an example's pixels waits for a quiet moment.
    """

    name = "learning"
    niceness = 5

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.models = ServingModels(store)
        self._updaters = {task: ModelUpdater(self.models, task, self.heartbeat) for task in TASKS}
        self._changes = 0
        """How often the examples or classes have changed."""
        self._unreduced: set[int] = set()
        """The examples that have no reduced page yet."""
        self._changed_from: int | None = 0
        """The first log entry that has changed since those examples were listed."""
        self._put_off = False

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.ExamplesChanged):
            entry = event.from_entry or 0
            self._changed_from = entry if self._changed_from is None else min(entry, self._changed_from)
            for updater in self._updaters.values():
                updater.training_steps.touch(entry)
        if isinstance(event, events.ExamplesChanged | events.ClassesChanged):
            self._changes += 1
            self.models.is_behind = True
            self.wake()
        pages_moved = isinstance(event, events.BatchChanged | events.PageChanged)
        if pages_moved and self._put_off and not self._pages_come_first():
            self.wake()

    def work(self) -> None:
        models, changes = self.models, self._changes
        try:
            for task in TASKS:
                self._update(task)
            if not models.ready.is_set():
                models.upright.catch_up(may_measure=lambda: False)
        finally:
            models.ready.set()
        with self.store.transaction():
            if models.is_behind and changes == self._changes:
                models.is_behind = False
                self.store.db.changed(events.ModelChanged())
        self._reduce_examples()
        if self._has_time():
            models.upright.catch_up(self._has_time)
        if models.failures:
            raise AgentError("failed", " ".join(models.failures.values()))

    def on_idle(self) -> None:
        self.store.db.changed(events.StatusChanged())

    def _update(self, task: Task) -> None:
        failures = self.models.failures
        try:
            self._updaters[task].catch_up()
            failures.pop(task, None)
        except Exception as error:
            if isinstance(error, Unavailable) and self._woken.is_set():
                return  # an example was erased while it was being learnt, and the next round goes without it
            if task not in failures and not isinstance(error, EXPECTED) and not self.stopping.is_set():
                log.exception("The %s model could not learn", task)
            failures[task] = f"The {task} model could not learn ({error!r}), so the previous one serves."

    def _pages_come_first(self) -> bool:
        return bool(self.store.batches.one(state="scanning") or self.store.pages.next_to_analyse())

    def _has_time(self) -> bool:
        """Whether no feeder runs, no page awaits its verdict, and nothing new is to be learnt."""
        self.heartbeat()
        with self.store.transaction():  # so that `on_event` cannot miss the end of a run
            self._put_off = self._pages_come_first()
        return not (self._put_off or self._woken.is_set())

    def _reduce_examples(self) -> None:
        """Store each new example's reduced page, from which it can be learnt once its captures are gone."""
        with self.store.transaction():
            if self._changed_from is not None:
                self._unreduced.update(self.store.extracts.examples_without_reduced_page(self._changed_from))
            self._changed_from = None
        for page_id in sorted(self._unreduced):
            if not self._has_time():
                return
            if page := self.store.pages.one(id=page_id):
                try:
                    evidence.ensure_reduced_page(self.store, page)
                except Unavailable as error:
                    log.warning("Example %d keeps only its present features. %s", page_id, error)
            self._unreduced.remove(page_id)
