"""Brings one task's model up to date with the log, at a cost that does not grow with the log."""

import copy
import logging
import time
from collections import deque
from collections.abc import Callable

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Task
from scanner_agent.learning import models, training_log
from scanner_agent.learning.models import Model
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import events, state_keys

log = logging.getLogger(__name__)

_EARLIER_MODELS = 8
"""How many earlier models are kept.

That many validations can be withdrawn in a row before the whole log is learnt again.
"""
_SAVE_EVERY = 32
"""How many examples are learnt between saves.

A start learns the unsaved ones again, which is quicker than saving after each.
"""


class ModelUpdater:
    def __init__(self, serving: ServingModels, task: Task, heartbeat: Callable[[], object]) -> None:
        self._serving, self._store, self._task, self._heartbeat = serving, serving.store, task, heartbeat
        self._path = self._store.folder / "models" / f"{task}.npz"
        self.training_steps = training_log.TrainingSteps(self._store, task)
        self._earlier: deque[Model] = deque(maxlen=_EARLIER_MODELS)
        self._saved: Model | None = None

    def catch_up(self) -> None:
        """Learn the new steps, starting from the latest model that has learnt nothing that was taken back."""
        setup, current = self._store.setup, self._serving[self._task]
        starting = not current.recipe
        if starting:
            self._saved = self._load()
        self.training_steps.refresh()
        recipe, count = models.recipe(setup, self._task), len(self.training_steps.steps)
        if self._is_valid(current, recipe) and current.steps == count:
            return
        self._store.db.changed(events.StatusChanged())
        earlier = (one for one in self._earlier if self._is_valid(one, recipe))
        self._earlier = deque(earlier, _EARLIER_MODELS)  # the others may have learnt a page that is erased
        valid = [one for one in (current, *self._earlier, self._saved) if one and self._is_valid(one, recipe)]
        model = max(valid, key=lambda one: one.steps, default=None)
        model = model or Model(models.fresh_judge(setup, self._task), recipe)
        # The last step is learnt apart, so that there is a model to go back to if it is withdrawn.
        previous = self._trained_to(model, count - 1)
        model = self._trained_to(previous, count)
        self._save(previous, model)
        if previous is not model:
            self._earlier.append(previous)
        self._serving[self._task] = model
        with self._store.transaction():
            self._notify_of_dropped_examples()
            if model.steps and self.training_steps.steps[-1][0].page > 0 and not starting:
                self._store.set_state(state_keys.last_learnt(self._task), time.time())
            self._store.db.changed(events.ModelChanged())

    def _is_valid(self, model: Model, recipe: str) -> bool:
        """Whether a model was made to this recipe, and from steps that the log still has."""
        signatures = self.training_steps.signatures[model.steps : model.steps + 1]
        return model.recipe == recipe and signatures == [model.signature]

    def _trained_to(self, model: Model, count: int) -> Model:
        """A model that has learnt the first `count` steps. The given one stays as it is."""
        if count <= model.steps:
            return model
        judge, examples = copy.deepcopy(model.judge), []
        for step in self.training_steps.steps[model.steps : count]:
            self._heartbeat()
            examples.append(training_log.examples(self._store, step, judge.groups[0]))
        judge.learn([step for step in examples if step])
        return Model(judge, model.recipe, count, self.training_steps.signatures[count])

    def _load(self) -> Model | None:
        try:
            return models.load(self._store.setup, self._task, self._path)
        except (MemoryError, AgentError):
            raise  # the file is not at fault
        except Exception as error:  # zipfile and NumPy raise errors of many kinds for a damaged file
            log.warning("%s cannot be loaded: %r", self._path, error)
            self._path.replace(self._path.with_suffix(".damaged"))
            self._store.notify(
                f"The {self._task} model was damaged. It is set aside, and rebuilt from the examples."
            )
            return None

    def _save(self, previous: Model, latest: Model) -> None:
        """Save a model once enough examples have come since the last was saved.

        The file stays one step behind, for a quick withdrawal after a restart, unless that step is large.
        """
        saved, steps = self._saved if self._path.exists() else None, self.training_steps.steps
        if (
            saved
            and self._is_valid(saved, latest.recipe)
            and sum(map(len, steps[saved.steps :])) < _SAVE_EVERY
        ):
            return
        chosen = latest if steps and len(steps[-1]) >= _SAVE_EVERY else previous
        models.save(chosen, self._path)
        self._saved = chosen

    def _notify_of_dropped_examples(self) -> None:
        store, held, taught = self._store, self._serving[self._task].judge.held, self.training_steps.taught
        dropped = {label: count - held.get(label, 0) for label, count in taught.items()}
        dropped = {label: count for label, count in dropped.items() if count}
        told = store.get_state(state_keys.dropped_examples(self._task)) or {}
        for label, count in dropped.items():
            if count > told.get(label, 0):
                store.notify(
                    f"The model has dropped {count} of the {taught[label]} examples of "
                    f"{store.classes.get(label).name}. It drops those that later ones repeat or contradict, "
                    "and those whose pages cannot be read any more. The answers stay in the log."
                )
        if dropped != told:
            store.set_state(state_keys.dropped_examples(self._task), dropped)
