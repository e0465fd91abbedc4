"""A judge that looks at one feature group."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from scanner_models.judge import Arrays, Evidence, Example, Neighbours, Policy, Suggestion, Verdict
from scanner_models.mocisvm.base import NOVEL, UNFAMILIAR, Learner, nest, unnest
from scanner_models.mocisvm.default import MOCISVM
from scanner_models.mocisvm.solver import Floats
from scanner_models.paper import PaperMOCISVM
from scanner_models.review import usefulness
from scanner_models.review.audits import Audits
from scanner_models.review.policy import ReviewPolicy
from scanner_models.review.verdicts import Guess, decide, untrained
from scanner_models.suggest import Sample, confused_classes, new_classes, two_sided_classes

LEARNERS: dict[str, Callable[[], Learner[Any]]] = {"default": MOCISVM, "paper": PaperMOCISVM}

_ODDS_PER_LEAD = 7.0
"""The log odds of being right at a lead of 1, until the records say otherwise: one mistake in 1,000."""
_LEAST_CHANCE = 0.1
"""A floor on an example's chance.

An audited page then stands for ten at most in a class's reach, which a handful of them would otherwise
decide.
"""
_FEWEST_TO_MEASURE = 4
"""A learner measures what is near by its examples, and usual pages alone would make all others look novel.
So after one usual page it asks about the strangest, until it has this many."""
_SUGGEST_FROM = 1000
"""Suggestions rest on this many of the latest examples, and of the latest rejected pages."""


class SingleJudge:
    """A Judge made of a learner, chosen by its name in LEARNERS, and a review policy."""

    def __init__(self, group: str, learner: str = "default") -> None:
        if learner not in LEARNERS:
            raise ValueError(f"there is no learner {learner!r}; choose from {', '.join(LEARNERS)}")
        self._group = group
        self.learner = LEARNERS[learner]()
        self._review = ReviewPolicy(log_odds=True)
        self._audits = Audits()

    @property
    def groups(self) -> tuple[str, ...]:
        return (self._group,)

    def learn(self, steps: Sequence[Sequence[Example]]) -> None:
        for step in filter(None, steps):
            vectors = self._vectors([example.evidence for example in step])
            labels = np.array([example.label for example in step])
            self._record_held_out(step, vectors)
            self.learner.partial_fit(vectors, labels, [max(one.chance, _LEAST_CHANCE) for one in step])

    def judge(self, evidence: Evidence, policy: Policy, neighbours: Neighbours = ()) -> Verdict:
        if not len(self.learner.classes_):
            return untrained(self._group)
        [guess] = self._guesses(self.learner, self._vectors([evidence]))
        near = list(neighbours)
        guess = self._allow_for_neighbours(near, evidence, guess)
        return decide(guess, self._review, policy, starts_run=all(label != guess.best for label, _ in near))

    @property
    def audit_rate(self) -> float:
        return self._audits.rate

    @property
    def held(self) -> Mapping[int, int]:
        return {int(label): count for label, count in self.learner.held_.items()}

    @property
    def likeness_group(self) -> str:
        return self._group

    def by_usefulness(self, doubts: Sequence[tuple[Evidence, float]]) -> list[int]:
        if not doubts:
            return []
        vectors, learner = self._vectors([page for page, _ in doubts]), self.learner
        sample = vectors[:: 1 + len(vectors) // usefulness.AMONG]
        if not len(learner.classes_):
            learner = MOCISVM().partial_fit(sample, [0] * len(sample))
        elif learner.examples_seen_ < _FEWEST_TO_MEASURE:
            strangeness = learner.assess(vectors).strangeness
            return sorted(range(len(vectors)), key=lambda place: -strangeness[place])
        risks = np.array([risk for _, risk in doubts])
        return usefulness.by_usefulness(learner.distances(vectors, sample), risks)

    def check_novelty(self, evidence: Evidence, guess: Guess, neighbours: Neighbours) -> Guess:
        """Give another classifier's guess its strangeness, if this judge is trained."""
        if not len(self.learner.classes_):
            return guess
        [strangeness] = self.learner.assess(self._vectors([evidence])).strangeness.tolist()
        return self._allow_for_neighbours(neighbours, evidence, replace(guess, strangeness=strangeness))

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
        return arrays | {"audits_passed": np.array(self._audits.passed)}

    def load(self, arrays: Arrays) -> None:
        self.learner.load(unnest("learner", arrays))
        self._review.load(unnest("review", arrays))
        self._audits = Audits(int(arrays.get("audits_passed", 0)))

    def _vectors(self, pages: Sequence[Evidence]) -> Floats:
        return np.array([page[self._group] for page in pages], np.float64)

    def _allow_for_neighbours(self, neighbours: Neighbours, evidence: Evidence, guess: Guess) -> Guess:
        """Lower a guess's strangeness if the page is like its neighbours.

        Only an example makes a novel page known.
        """
        if guess.stranger_than(UNFAMILIAR) and not guess.stranger_than(NOVEL):
            alike = self._vectors([page for label, page in neighbours if label == guess.best])
            if len(alike) and self.learner.distances(self._vectors([evidence]), alike).min() <= UNFAMILIAR:
                return replace(guess, strangeness=UNFAMILIAR)
        return guess

    def _record_held_out(self, step: Sequence[Example], vectors: Floats) -> None:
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
            self._audits = Audits()

    def _record(self, learner: Learner[Any], examples: list[Example], vectors: Floats) -> None:
        if not len(learner.classes_):
            return
        for example, guess in zip(examples, self._guesses(learner, vectors), strict=True):
            if not guess.alien:
                self._review.record(guess.raw, guess.best == example.label, example.chance, best=guess.best)
            self._audits = self._audits.after(audited=example.chance < 1, alien=guess.alien)

    def _guesses(self, learner: Learner[Any], vectors: Floats) -> Iterator[Guess]:
        """A guess for each vector.

        The learner picks the class and judges novelty, and the lesser of two leads gives the confidence.

        The votes notice a page that is partly of another class, such as print with one stave. The margin
        notices a page whose class is hardly nearer than another, as in a new book.
        """
        assessed, labels = learner.assess(vectors), learner.classes_.tolist()
        for scores, votes, margin, strangeness in zip(
            assessed.scores,
            assessed.votes,
            assessed.margin.tolist(),
            assessed.strangeness.tolist(),
            strict=True,
        ):
            top = scores.argmax()
            lead = float(votes[top] - np.delete(votes, top).max(initial=0))
            yield Guess(
                stage=self._group,
                scores=dict(zip(labels, scores.tolist(), strict=True)),
                chances=dict(zip(labels, votes.clip(0).tolist(), strict=True)),
                log_odds=_ODDS_PER_LEAD * min(lead, margin),
                strangeness=strangeness,
            )
