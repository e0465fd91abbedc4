"""The log, read as the learning steps that stand today.

Withdrawn and corrected validations are left out, merged classes go by their new id, and the examples of
retired classes teach nothing. A model is a function of these steps, so replaying them undoes anything.
"""

import hashlib
from bisect import bisect_left
from collections import Counter
from functools import cache
from typing import NamedTuple

import msgspec

from scanner_agent.domain.presets import QUALITY_CLASSES
from scanner_agent.domain.types import Task
from scanner_agent.editing import classes
from scanner_agent.features.quality import starter_examples
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store
from scanner_models.judge import Example

_starter = cache(starter_examples)


class TrainingExample(NamedTuple):
    page: int
    """Negative for a starter example."""
    label: int
    revision: int = 0
    chance: float = 1.0
    failed_audit: bool = False


Step = list[TrainingExample]


class _ClassMapping(NamedTuple):
    """What has become of a class's validations."""

    label: int | None
    """The class that they teach today, if any."""
    forgotten_before: int


class TrainingSteps:
    """The steps of one task. When the log changes, only the steps from that entry on are read again."""

    def __init__(self, store: Store, task: Task) -> None:
        self._store, self._task = store, task
        self.steps: list[Step] = []
        self.signatures = [""]
        """Checksums of the steps. Signature N stands for the first N of them."""
        self.taught: Counter[int] = Counter()
        """How many examples each class has."""
        self._ends: list[int] = []
        """The log entry that ends each step."""
        self._mappings: dict[int, _ClassMapping] = {}
        self._changed_from: int | None = 0

    def touch(self, entry: int) -> None:
        """Note that this entry, or the page that it is about, has changed. Call it under the store's lock."""
        self._changed_from = entry if self._changed_from is None else min(entry, self._changed_from)

    def refresh(self) -> None:
        """Read the log again, from the first entry that has changed."""
        with self._store.transaction():
            mappings = {one.id: self._mapping(one.id) for one in self._store.classes.where(task=self._task)}
            if not self._mappings.items() <= mappings.items():
                self.touch(0)
            self._mappings = mappings
            if self._changed_from is None:
                return
            kept = bisect_left(self._ends, self._changed_from)
            rows = self._store.log.lessons(self._task, after=self._ends[kept - 1] if kept else 0)
            self._changed_from = None
        self.taught -= Counter(one.label for step in self.steps[kept:] for one in step)
        del self.steps[kept:], self._ends[kept:], self.signatures[kept + 1 :]
        if self._task == "quality" and not kept:
            for index, (name, _) in enumerate(_starter()):
                if label := self._label(QUALITY_CLASSES[name], 0):
                    self._add([TrainingExample(-1 - index, label)], 0)
        step: Step = []
        for entry, page, class_id, revision, chance, failed_audit in rows:
            if page is None:
                self._add(step, entry)
                step = []
            elif label := self._label(class_id, entry):
                step.append(TrainingExample(page, label, revision, chance, bool(failed_audit)))

    def _mapping(self, class_id: int) -> _ClassMapping:
        lineage = classes.lineage(self._store, class_id)
        label = lineage[-1].id if lineage[-1].state == "active" else None
        return _ClassMapping(label, max(one.forgets_before for one in lineage))

    def _label(self, class_id: int, entry: int) -> int | None:
        mapping = self._mappings[class_id]
        return mapping.label if entry >= mapping.forgotten_before else None

    def _add(self, step: Step, end: int) -> None:
        if step:
            self.steps.append(step)
            self._ends.append(end)
            self.signatures.append(
                hashlib.sha256(msgspec.json.encode([self.signatures[-1], step])).hexdigest()
            )
            self.taught.update(one.label for one in step)


def steps(store: Store, task: Task) -> list[Step]:
    training_steps = TrainingSteps(store, task)
    training_steps.refresh()
    return training_steps.steps


def examples(store: Store, step: Step, first_group: str) -> list[Example]:
    """A step's examples with their features. Those whose features cannot be had any more are left out."""
    found = []
    for page, label, _, chance, failed_audit in step:
        if page < 0:
            found.append(Example(page, label, {"quality": _starter()[-1 - page][1]}))
        elif (evidence := Stored(store, page)).has(first_group):
            found.append(Example(page, label, evidence, chance, failed_audit))
    return found
