"""The paper's scenarios of changing classes, on the content pages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scanner_models import MOCISVM
from scanner_models.mocisvm.base import Learner
from scanner_models.single import LEARNERS
from tools.benchmarks.learner.contenders import teach
from tools.benchmarks.learner.corpus import SEEDS, Corpus, Pages
from tools.benchmarks.learner.report import grade, plot, table

_BEFORE, _AFTER = 14, 10
"""Examples of each of the six kinds before the change, and of each class after it."""
_STEPS = (1, 2, 5, 10)

Naming = Callable[[str], str]
"""The label of a kind of page; empty for a kind that does not occur."""


def _material(kind: str) -> str:
    return kind.split("-")[0]


def _without(age: str) -> Naming:
    return lambda kind: "" if kind.endswith(age) else _material(kind)


@dataclass(frozen=True)
class Scenario:
    before: Naming
    after: Naming
    operation: Literal["merge", "split"] | None = None

    def still_holds(self, kind: str) -> bool:
        """Whether an example from before the change has a label that is true after it."""
        return self.operation == "merge" or self.before(kind) == self.after(kind)


SCENARIOS = {
    "Fixed classes": Scenario(str, str),
    "Addition": Scenario(lambda kind: "" if kind in ("map", "print-modern") else kind, str),
    "Extension": Scenario(_without("historical"), _material),
    "Drift": Scenario(_without("modern"), _without("historical")),
    "Swap": Scenario(_material, lambda kind: {"map": "music", "music": "map"}.get(kind, _material(kind))),
    "Split": Scenario(_material, str, "split"),
    "Merge": Scenario(str, _material, "merge"),
}


def scenarios(corpus: Corpus) -> str:
    rows, panels = [], {}
    for title, scenario in SCENARIOS.items():
        trials = [_Trial(corpus.content, scenario, seed) for seed in SEEDS]
        fresh = "{:.1f} / {:.1f}".format(*np.mean([trial.fresh() for trial in trials], axis=0))
        panels[title] = {}
        for name, make in LEARNERS.items():
            curves = [np.mean([trial.run(make, step) for trial in trials], axis=0) for step in _STEPS]
            ends = [f"{curve[-1, 1]:.1f} / {curve[-1, 2]:.1f}" for curve in curves]
            rows.append([title, name, *ends, fresh if name == "default" else "", f"{curves[0][-1, 3]:.0f}"])
            panels[title][name] = curves[0][:, 0], curves[0][:, 2]
    head = ["Scenario", "Learner", *(f"Steps of {step}" for step in _STEPS), "Fresh fit", "Support vectors"]
    return table(head, rows) + "\n\n" + plot("scenarios", panels, 0)


class _Trial:
    def __init__(self, pages: Pages, scenario: Scenario, seed: int) -> None:
        self._pages, self._scenario = pages, scenario
        self._old, self._new = (
            np.array([name(kind) for kind in pages.labels]) for name in (scenario.before, scenario.after)
        )
        order = np.random.default_rng(seed).permutation(len(pages.labels))
        early, rest = _first(order, pages.labels, _BEFORE)
        self._late, self._tests = _first(rest, self._new, _AFTER)
        self._early = early[self._old[early] != ""]
        self._valid = self._early[[scenario.still_holds(kind) for kind in pages.labels[self._early]]]

    def run(self, make: Callable[[], Learner], step: int) -> list[list[float]]:
        """Examples seen, GBA, share right and support vectors: every ten examples, and at the change.

        After a merge or a split, a fresh learner takes the examples that still hold, as at a station.
        """
        vectors, learner, curve, seen = self._pages.vectors, make(), [], 0
        for examples, labels in ((self._early, self._old), (self._late, self._new)):
            if curve:
                if self._scenario.operation:
                    learner = teach(make(), vectors[self._valid], self._new[self._valid], step)
                curve.append([seen, *self._measure(learner, labels)])
            for start in range(0, len(examples), 10):
                taught = examples[start : start + 10]
                teach(learner, vectors[taught], labels[taught], step)
                seen += len(taught)
                curve.append([seen, *self._measure(learner, labels)])
        return curve

    def fresh(self) -> list[float]:
        examples = np.concatenate([self._valid, self._late])
        learner = MOCISVM().partial_fit(self._pages.vectors[examples], self._new[examples])
        return self._measure(learner, self._new)[:2]

    def _measure(self, learner: Learner, labels: np.ndarray) -> list[float]:
        tests = self._tests[labels[self._tests] != ""]
        scores = grade(labels[tests], learner.predict(self._pages.vectors[tests]))
        return [*scores, learner.n_support_.sum()]


def _first(order: np.ndarray, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` pages of each label, and the other pages."""
    taken = np.zeros(len(order), bool)
    for label in set(labels) - {""}:
        taken[np.flatnonzero(labels[order] == label)[:count]] = True
    return order[taken], order[~taken]
