"""A judge that looks at one feature group."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from scanner_models.judge import Arrays, Evidence, Example, Policy, Suggestion, Verdict
from scanner_models.learner import NOVEL, UNFAMILIAR, Learner, lead, nest, unnest
from scanner_models.mocisvm import MOCISVM
from scanner_models.paper import PaperMOCISVM
from scanner_models.review import ReviewPolicy
from scanner_models.solver import Floats
from scanner_models.suggest import Sample, confused_classes, new_classes, two_sided_classes

LEARNERS: dict[str, Callable[[], Learner[Any]]] = {"default": MOCISVM, "paper": PaperMOCISVM}

_AMBIGUOUS = 0.8
"""A familiar page with less confidence than this is as like a second class as the first."""
_SUGGEST_FROM = 1000
"""Suggestions rest on this many of the latest examples, and of the latest rejected pages."""


class SingleJudge:
    """A Judge made of a learner, chosen by its name in LEARNERS, and a review policy."""

    def __init__(self, group: str, learner: str = "default") -> None:
        if learner not in LEARNERS:
            raise ValueError(f"there is no learner {learner!r}; choose from {', '.join(LEARNERS)}")
        self._group = group
        self.learner = LEARNERS[learner]()
        self._review = ReviewPolicy()
        self._outliers = ReviewPolicy()  # never accepts: it gives novel pages their confidence

    @property
    def groups(self) -> tuple[str, ...]:
        return (self._group,)

    def learn(self, steps: Sequence[Sequence[Example]]) -> None:
        for step in filter(None, steps):
            vectors = self._vectors([example.evidence for example in step])
            labels = np.array([example.label for example in step])
            self._rehearse(step, vectors)
            self.learner.partial_fit(vectors, labels, [example.chance for example in step])

    def judge(self, evidence: Evidence, policy: Policy) -> Verdict:
        labels = self.learner.classes_.tolist()
        if not labels:
            return Verdict(None, 0.0, accepted=False, novel=False, stage=self._group, doubt="untrained")
        [(best, raw, second, strangeness, scores)] = _guesses(self.learner, self._vectors([evidence]))
        if strangeness > UNFAMILIAR:
            doubt: str | None = "novel" if strangeness > NOVEL else "unfamiliar"
        else:
            doubt = self._review.doubt(raw, policy.max_error, best=best, second=second)
        confidence = self._review_for(strangeness).confidence(raw, best=best, second=second)
        if doubt == "unsure" and len(labels) > 1 and confidence < _AMBIGUOUS:
            doubt = "ambiguous"
        return Verdict(
            best=best,
            confidence=confidence,
            accepted=doubt is None,
            novel=doubt == "novel",
            stage=self._group,
            scores=dict(zip(labels, scores, strict=True)),
            doubt=doubt,
        )

    def similar(self, evidence: Evidence, others: Sequence[Evidence]) -> list[bool]:
        if not others:
            return []
        distances = self.learner.distances(self._vectors([evidence]), self._vectors(others))[0]
        return [bool(distance <= NOVEL) for distance in distances]

    def suggest(self, examples: Sequence[Example], rejected: Mapping[int, Evidence]) -> list[Suggestion]:
        if not len(self.learner.classes_):
            return []
        found = []
        if rejected:
            ids = list(rejected)[-_SUGGEST_FROM:]
            vectors = self._vectors([rejected[page] for page in ids])
            novel = self.learner.assess(vectors).strangeness > UNFAMILIAR
            found += new_classes(np.array(ids)[novel], vectors[novel], self.learner)
        if latest := examples[-_SUGGEST_FROM:]:
            vectors = self._vectors([example.evidence for example in latest])
            ids, labels = [example.id for example in latest], [example.label for example in latest]
            sample = Sample(np.array(ids), np.array(labels), vectors)
            found += confused_classes(sample) + two_sided_classes(sample, self.learner)
        return found

    def to_arrays(self) -> Arrays:
        arrays = nest("learner", self.learner.to_arrays()) | nest("review", self._review.to_arrays())
        return arrays | nest("outliers", self._outliers.to_arrays())

    def load(self, arrays: Arrays) -> None:
        self.learner.load(unnest("learner", arrays))
        self._review.load(unnest("review", arrays))
        self._outliers.load(unnest("outliers", arrays))

    def _vectors(self, pages: Sequence[Evidence]) -> Floats:
        return np.array([page[self._group] for page in pages], np.float64)

    def _review_for(self, strangeness: float) -> ReviewPolicy:
        return self._outliers if strangeness > NOVEL else self._review

    def _rehearse(self, step: Sequence[Example], vectors: Floats) -> None:
        """Record what would be said of a step's examples without their labels.

        A step that is large beside what came before says little of the model that will come of it, so a copy
        of the learner takes it piece by piece, in a shuffled order in case it is sorted by class.
        """
        learner = self.learner
        waiting = np.random.default_rng(0).permutation(len(step))
        while True:
            piece, waiting = np.split(waiting, [1 + learner.examples_seen_ // 8])
            self._record(learner, [step[index] for index in piece], vectors[piece])
            if not len(waiting):
                break
            if learner is self.learner:
                learner = copy.deepcopy(learner)
            learner.partial_fit(vectors[piece], [step[index].label for index in piece])
        if any(example.failed_audit for example in step):
            self._review.pull_back()

    def _record(self, learner: Learner[Any], examples: list[Example], vectors: Floats) -> None:
        if not len(learner.classes_):
            return
        for example, guess in zip(examples, _guesses(learner, vectors), strict=True):
            right, review = guess.best == example.label, self._review_for(guess.strangeness)
            review.record(guess.margin, right, example.chance, best=guess.best, second=guess.lead)


class _Guess(NamedTuple):
    best: int
    margin: float
    lead: float
    """In score. It foretells errors where classes overlap, as the margin does where books differ."""
    strangeness: float
    scores: list[float]


def _guesses(learner: Learner[Any], vectors: Floats) -> list[_Guess]:
    seen = learner.assess(vectors)
    bests = learner.classes_[seen.scores.argmax(axis=1)]
    columns = (bests, seen.margin, lead(seen.scores, 0.0), seen.strangeness, seen.scores)
    return [_Guess(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]
