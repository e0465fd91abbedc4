"""The models that judge pages at this moment. The trainer swaps new ones in, and any thread may use them."""

import threading
from dataclasses import replace
from functools import partial

from scanner_agent.checks.context import InspectionContext
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.editing import classes
from scanner_agent.learning import models
from scanner_agent.learning.boundary_model import BoundaryModel
from scanner_agent.learning.models import Model
from scanner_agent.learning.upright import Upright
from scanner_agent.store.store import Store
from scanner_models.cascade.agreement import RecentPages
from scanner_models.judge import Evidence, Neighbours, Policy, Verdict
from scanner_models.review import audits


class ServingModels:
    """Each task's model, by the task's name, together with the settings that turn a score into a verdict."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._by_task = {task: Model(models.fresh_judge(store.setup, task), recipe="") for task in TASKS}
        self.upright = Upright(store)
        self.boundaries = BoundaryModel(store)
        self.boundaries_by_looks = BoundaryModel(store, read=False)
        self._recent = RecentPages()
        self.ready = threading.Event()
        """Set once the models have been loaded after a start. Wait for it, or a restart changes verdicts."""
        self.is_behind = True
        """The examples or classes have changed since the trainer last brought the models up to date."""
        self.failures: dict[Task, str] = {}
        """Why a task's model could not be brought up to date."""

    def __getitem__(self, task: Task) -> Model:
        return self._by_task[task]

    def __setitem__(self, task: Task, model: Model) -> None:
        self._by_task[task] = model

    def policy(self) -> Policy:
        with self.store.transaction():
            policy = models.policy(self.store.setup, classes=self.store.classes.where(task="content"))
        return replace(policy, supervised=True, recent=self._recent)

    def forget_pages(self) -> None:
        """Drop the features of pages that are kept in memory, after an erasure."""
        self._recent = RecentPages()
        self.boundaries = BoundaryModel(self.store)
        self.boundaries_by_looks = BoundaryModel(self.store, read=False)

    def audit_rate(self, verdict: Verdict | None = None) -> float:
        """The share of accepted pages to audit. Unless the user fixed it, it follows a verdict's risk."""
        rate = self["content"].judge.audit_rate
        return self.store.setup.audit_rate or (audits.rate_for(verdict.confidence, rate) if verdict else rate)

    def judge(
        self, task: Task, page: Evidence, neighbours: Neighbours = (), policy: Policy | None = None
    ) -> Verdict:
        verdict = self[task].judge.judge(page, policy or self.policy(), neighbours)
        if verdict.best and classes.current(self.store, verdict.best).state != "active":
            return replace(verdict, accepted=False, doubt="unsure")  # its class was retired a moment ago
        return verdict

    def inspection_context(self, *, may_turn: bool = True) -> InspectionContext:
        """What the checks need to know of the settings and the models."""
        setup = self.store.setup
        return InspectionContext(
            separators=setup.separators,
            label_pattern=setup.label_pattern,
            judge_sharpness=partial(self.judge, "quality"),
            may_turn=may_turn,
            upright=self.upright.weights,
        )
