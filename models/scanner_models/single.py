"""A judge that looks at one feature group."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from scanner_models.judge import Arrays, Evidence, Example, Policy, Suggestion, Verdict
from scanner_models.learner import NOVEL, UNFAMILIAR, Learner, nest, unnest
from scanner_models.mocisvm import MOCISVM
from scanner_models.paper import PaperMOCISVM
from scanner_models.review import ReviewPolicy
from scanner_models.solver import Floats

LEARNERS: dict[str, Callable[[], Learner[Any]]] = {"default": MOCISVM, "paper": PaperMOCISVM}


class SingleJudge:
    """A Judge made of a learner, chosen by its name in LEARNERS, and a review policy."""

    def __init__(self, group: str, learner: str = "default") -> None:
        if learner not in LEARNERS:
            raise ValueError(f"there is no learner {learner!r}; choose from {', '.join(LEARNERS)}")
        self._group = group
        self.learner = LEARNERS[learner]()
        self._review = ReviewPolicy()

    @property
    def groups(self) -> tuple[str, ...]:
        return (self._group,)

    def learn(self, steps: Sequence[Sequence[Example]]) -> None:
        for step in filter(None, steps):
            vectors = self._vectors([example.evidence for example in step])
            labels = np.array([example.label for example in step])
            self._rehearse(step, vectors)
            self.learner.partial_fit(vectors, labels)

    def judge(self, evidence: Evidence, policy: Policy) -> Verdict:
        labels = self.learner.classes_.tolist()
        if not labels:
            return Verdict(None, 0.0, accepted=False, novel=False, stage=self._group, doubt="untrained")
        seen = self.learner.assess(self._vectors([evidence]))
        raw, strangeness = float(seen.margin[0]), float(seen.strangeness[0])
        doubt = self._review.doubt(raw, policy.max_error)
        if strangeness > UNFAMILIAR:
            doubt = "novel" if strangeness > NOVEL else "unfamiliar"
        return Verdict(
            best=labels[seen.scores[0].argmax()],
            confidence=self._review.confidence(raw),
            accepted=doubt is None,
            novel=strangeness > NOVEL,
            stage=self._group,
            scores=dict(zip(labels, seen.scores[0].tolist(), strict=True)),
            doubt=doubt,
        )

    def similar(self, evidence: Evidence, others: Sequence[Evidence]) -> list[bool]:
        if not others:
            return []
        distances = self.learner.distances(self._vectors([evidence]), self._vectors(others))[0]
        return [bool(distance <= UNFAMILIAR) for distance in distances]

    def suggest(self, examples: Sequence[Example], rejected: Mapping[int, Evidence]) -> list[Suggestion]:
        return []

    def to_arrays(self) -> Arrays:
        return nest("learner", self.learner.to_arrays()) | nest("review", self._review.to_arrays())

    def load(self, arrays: Arrays) -> None:
        self.learner.load(unnest("learner", arrays))
        self._review.load(unnest("review", arrays))

    def _vectors(self, pages: Sequence[Evidence]) -> Floats:
        return np.array([page[self._group] for page in pages], np.float64)

    def _rehearse(self, step: Sequence[Example], vectors: Floats) -> None:
        """Record what would be said of a step's examples without their labels.

        A step that is large beside what came before says little of the model that will come of it, so a copy
        of the learner takes it piece by piece, in a shuffled order in case it is sorted by class.
        """
        learner = self.learner
        waiting = np.random.default_rng(0).permutation(len(step))
        while True:
            piece, waiting = np.split(waiting, [1 + learner.examples_seen_ // 5])
            if len(learner.classes_):
                seen = learner.assess(vectors[piece])
                guesses = learner.classes_[seen.scores.argmax(axis=1)]
                for index, guess, raw in zip(piece, guesses, seen.margin, strict=True):
                    example = step[index]
                    self._review.record(raw, guess == example.label, example.chance, example.failed_audit)
            if not len(waiting):
                return
            if learner is self.learner:
                learner = copy.deepcopy(learner)
            learner.partial_fit(vectors[piece], [step[index].label for index in piece])
