"""Keeps the models in step with the log, while the previous ones serve."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from functools import partial

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.editing import classes
from scanner_agent.learning import models, reopening
from scanner_agent.learning.model_updater import ModelUpdater
from scanner_agent.learning.models import Model
from scanner_agent.learning.upright import Upright
from scanner_agent.store import events, evidence
from scanner_agent.store.store import Store
from scanner_agent.workers import EXPECTED, Worker
from scanner_models.judge import Evidence, Neighbours, Policy, Unavailable, Verdict

log = logging.getLogger(__name__)


class Trainer(Worker):
    name = "learning"
    niceness = 5

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._updaters = {task: ModelUpdater(store, task, self.heartbeat) for task in TASKS}
        self.upright = Upright(store)
        self.failures: dict[Task, str] = {}
        self.ready = threading.Event()
        """Set once the models are those of the log, so that a restart changes no verdict."""
        self._lacking_digest: set[int] = set()
        self._changed_from: int | None = 0
        """The first log entry that has changed since the examples without a digest were last listed."""
        self._put_off = False

    @property
    def models(self) -> dict[Task, Model]:
        return {task: updater.model for task, updater in self._updaters.items()}

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.ExamplesChanged):
            entry = event.from_entry or 0
            self._changed_from = entry if self._changed_from is None else min(entry, self._changed_from)
            for updater in self._updaters.values():
                updater.training_steps.touch(entry)
        pages_moved = isinstance(event, events.BatchChanged | events.PageChanged)
        may_go_on = pages_moved and self._put_off and not self._pages_come_first()
        if may_go_on or isinstance(
            event, events.ExamplesChanged | events.BoundaryTaught | events.ClassesChanged
        ):
            self.wake()

    def policy(self) -> Policy:
        with self.store.transaction():
            return models.policy(self.store.setup, classes=self.store.classes.where(task="content"))

    def audit_rate(self) -> float:
        return self.store.setup.audit_rate or self.models["content"].judge.audit_rate

    def judge(
        self, task: Task, page: Evidence, neighbours: Neighbours = (), policy: Policy | None = None
    ) -> Verdict:
        verdict = self.models[task].judge.judge(page, policy or self.policy(), neighbours)
        if verdict.best and classes.current(self.store, verdict.best).state != "active":
            return replace(verdict, accepted=False, doubt="unsure")  # its class was retired a moment ago
        return verdict

    def knowledge(self, *, may_turn: bool = True) -> InspectionContext:
        """What the checks of an inspection need of the models."""
        setup = self.store.setup
        return InspectionContext(
            separators=setup.separators,
            label_pattern=setup.label_pattern,
            judge_sharpness=partial(self.judge, "quality"),
            may_turn=may_turn,
            upright=self.upright.weights,
        )

    def work(self) -> None:
        try:
            for task in TASKS:
                self._update(task)
            if not self.ready.is_set():
                self.upright.catch_up(may_measure=lambda: False)
        finally:
            self.ready.set()
        if "content" not in self.failures:
            reopening.reopen(self.store, self.models["content"].judge)
        self._keep_digests()
        if self._has_time():
            self.upright.catch_up(self._has_time)
        if self.failures:
            raise AgentError("failed", " ".join(self.failures.values()))

    def on_idle(self) -> None:
        self.store.db.changed(events.StatusChanged())

    def _pages_come_first(self) -> bool:
        return bool(self.store.batches.one(state="scanning") or self.store.pages.next_to_analyse())

    def _has_time(self) -> bool:
        """For work that gives way to a running feeder, to pages that await verdicts, and to new lessons."""
        self.heartbeat()
        with self.store.transaction():  # or the run could end unheard
            self._put_off = self._pages_come_first()
        return not (self._put_off or self._woken.is_set())

    def _keep_digests(self) -> None:
        """An example keeps what new features would need after its captures are gone."""
        with self.store.transaction():
            if self._changed_from is not None:
                self._lacking_digest.update(self.store.extracts.examples_without_digest(self._changed_from))
            self._changed_from = None
        for page_id in sorted(self._lacking_digest):
            if not self._has_time():
                return
            if page := self.store.pages.one(id=page_id):
                with suppress(Unavailable):
                    features = evidence.page_features(self.store, page)
                    evidence.keep(self.store, page, features, features.digest.to_bytes())
            self._lacking_digest.remove(page_id)

    def _update(self, task: Task) -> None:
        try:
            self._updaters[task].catch_up()
            self.failures.pop(task, None)
        except Exception as error:
            if task not in self.failures and not isinstance(error, EXPECTED) and not self.stopping.is_set():
                log.exception("The %s model could not learn", task)
            self.failures[task] = f"The {task} model could not learn ({error!r}), so the previous one serves."
