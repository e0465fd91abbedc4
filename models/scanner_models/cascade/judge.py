"""The cascade as a Judge."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from scanner_models.cascade import examples as kept_examples
from scanner_models.cascade.agreement import CHECK_EVERY, Agreement, RecentPages, fingerprint
from scanner_models.cascade.classifier import Classifier
from scanner_models.cascade.examples import StoredExample, read_group, read_groups, thinned
from scanner_models.cascade.held_out import FEW, HeldOut
from scanner_models.cascade.stage import Stage
from scanner_models.cascade.tuning import StoppingPlan, ThresholdGrid
from scanner_models.judge import (
    Arrays,
    Evidence,
    Example,
    Neighbours,
    Policy,
    Suggestion,
    Unavailable,
    Value,
    Verdict,
)
from scanner_models.mocisvm.base import nest, unnest
from scanner_models.mocisvm.solver import Floats
from scanner_models.review.verdicts import Guess, decide, untrained
from scanner_models.single import SingleJudge
from scanner_models.suggest import merges

FEWEST_TO_STOP = 50
"""With fewer examples the cost loss sets no threshold, since it would be fitted to luck."""


class CascadeJudge:
    """Asks for one feature group after another, until a stage is sure enough.

    `costs` names the groups in order, with their relative times; the first is a vector. mOC-iSVM judges
    novelty on the group `guard`, so no page stops before that one. The stages are fitted again when the
    examples have grown by the share `growth`, and at once for a young class or a failed audit.

    A `decisive` group is the first that makes many verdicts sure enough to be accepted, and no page stops
    short of it. Thresholds come from the paper's cost loss once there are examples enough (`tuning.py`), and
    from the first few pages on by agreement with the last stage (`agreement.py`).
    """

    def __init__(
        self,
        costs: Mapping[str, float],
        classifier: Callable[[], Classifier],
        guard: str,
        learner: str = "default",
        growth: float = 0.1,
        decisive: str | None = None,
    ) -> None:
        self._groups, self._costs = tuple(costs), np.array(list(costs.values()), np.float64)
        self._classifier, self._growth = classifier, growth
        self._guard, self._guard_stage = SingleJudge(guard, learner), self._groups.index(guard)
        self._first_stop = max(self._guard_stage, self._groups.index(decisive or guard))
        self._examples: list[StoredExample] = []
        self._fitted = 0
        """How many of the examples the stages have learnt. The later ones wait for the next fit."""
        self._stages: list[Stage] = []
        self._scores: list[Floats] = []
        """What each stage says of each example without its label. NaN where the example cannot reach it."""
        self._agreement: Agreement | None
        self._reset_caches()

    def __deepcopy__(self, memo: object) -> "CascadeJudge":
        """Copy the judge, sharing its examples, stages and plans: these are replaced but never changed."""
        twin = copy.copy(self)
        twin._guard, twin._examples = copy.deepcopy(self._guard), list(self._examples)
        twin._scores = list(self._scores)
        return twin

    @property
    def groups(self) -> tuple[str, ...]:
        return self._groups

    def learn(self, steps: Sequence[Sequence[Example]]) -> None:
        read = [[self._keep(example) for example in step] for step in steps]
        read = [[example for example in step if example.values] for step in read]
        self._check_widths([example.values for step in read for example in step])
        self._guard.learn([self._for_guard(step) for step in read])
        refit = False
        for step in filter(None, read):
            # The review heeds the latest examples most. A step may be sorted by class, and the rest of it
            # must not pay off its own failed audit.
            shuffled = [step[index] for index in np.random.default_rng(0).permutation(len(step))]
            self._examples += sorted(shuffled, key=lambda example: example.failed_audit)
            if self._fit_is_due(step):
                self._examples = thinned(self._examples)
                self._fitted, refit = len(self._examples), True
        if refit:  # Each fit starts afresh, so only the last one that fell due is made.
            self._fit(self._examples[: self._fitted])
        self._score_unfitted()
        self._reset_caches()

    def judge(self, evidence: Evidence, policy: Policy, neighbours: Neighbours = ()) -> Verdict:
        if not self._stages:
            return untrained(self._groups[0])
        verdict = self._run(evidence, policy, neighbours, 0.0 if policy.all_stages else policy.max_loss)
        if (
            policy.supervised
            and not verdict.accepted
            and verdict.stage != self._groups[len(self._stages) - 1]
        ):
            further = self._run(evidence, policy, neighbours, 0.0)
            return verdict if further.stage == verdict.stage else further
        return verdict

    def _run(self, evidence: Evidence, policy: Policy, neighbours: Neighbours, max_loss: float) -> Verdict:
        """Run stage after stage, until one is sure enough, stands in for the last, or has none after it."""
        plan, last = self._plan(len(self._stages), max_loss), len(self._stages) - 1
        values = [read_group(evidence, self._groups[0])]
        while True:
            index = len(values) - 1
            self._check_widths([values])
            scores = self._stages[index].scores([values])
            (best,), (margin,) = self._stages[index].decide(scores)
            if index == last or (margin >= plan.thresholds[index] and best not in plan.wary[index]):
                break
            if (
                max_loss
                and (expected := self._expected_last_margin(values, scores, policy.recent)) is not None
            ):
                guess = self._guess(values, scores, plan.log_odds(last, expected), neighbours)
                if (verdict := decide(guess, plan.review, policy)).accepted:
                    return verdict
            if (following := self._next_value(evidence, index + 1, best)) is None:
                # The plan knows this stage only by the pages that it was sure of.
                plan = self._plan(len(values), 0.0)
                break
            values.append(following)
        if policy.recent and index == last:
            policy.recent.add(self._groups[: last + 1], values)
        return decide(
            self._guess(values, scores, plan.log_odds(index, margin), neighbours), plan.review, policy
        )

    def _guess(
        self, values: Sequence[Value], scores: Floats, log_odds: float, neighbours: Neighbours
    ) -> Guess:
        """The guess of the stage that sees these groups, with its novelty if the guard can judge that."""
        index = len(values) - 1
        stage = self._stages[index]
        labels = stage.labels.tolist()
        guess = Guess(
            stage=self._groups[index],
            scores=dict(zip(labels, scores[0].tolist(), strict=True)),
            chances=dict(zip(labels, stage.probabilities(scores)[0].tolist(), strict=True)),
            log_odds=log_odds,
        )
        is_guarded = index >= self._guard_stage
        return self._guard.check_novelty(self._named(values), guess, neighbours) if is_guarded else guess

    def _expected_last_margin(
        self, values: Sequence[Value], scores: Floats, recent: RecentPages | None
    ) -> float | None:
        """The margin to expect of the last stage, if it is the next one and need not run."""
        if not (recent and self._first_stop + 1 <= len(values) == len(self._stages) - 1):
            return None
        if fingerprint(values) % CHECK_EVERY == 0:
            return None
        if self._agreement is None:
            self._agreement = Agreement(self._stages[-2], self._stages[-1], self._examples, self._scores[-2])
        return self._agreement.stand_in(scores, recent.of(self._groups[: len(self._stages)]))

    @property
    def audit_rate(self) -> float:
        return self._guard.audit_rate

    @property
    def held(self) -> Mapping[int, int]:
        return Counter(example.label for example in self._examples)

    @property
    def likeness_group(self) -> str:
        return self._guard.likeness_group

    def by_usefulness(self, doubts: Sequence[tuple[Evidence, float]]) -> list[int]:
        return self._guard.by_usefulness(doubts)

    def similar(self, evidence: Evidence, others: Sequence[Evidence]) -> list[bool]:
        return self._guard.similar(evidence, others)

    def suggest(self, examples: Sequence[Example], rejected: Mapping[int, Evidence]) -> list[Suggestion]:
        """Suggest class operations.

        Classes that look alike may still read apart, so only the last stage can call for a merge.
        """
        seen = [example for example in examples if read_groups(example.evidence, self._guard.groups)]
        strays = {key: page for key, page in rejected.items() if read_groups(page, self._guard.groups)}
        found = [suggestion for suggestion in self._guard.suggest(seen, strays) if suggestion.kind != "merge"]
        ids = np.array([example.id for example in self._examples], np.int64)
        rows = np.flatnonzero(np.isin(ids, [example.id for example in examples]))
        held = self._held_out(len(self._stages))
        return found + merges(ids[rows], held.labels[rows], held.at(held.last)[0][rows])

    def to_arrays(self) -> Arrays:
        arrays = {"fitted": np.array(self._fitted), "stages": np.array(len(self._stages))}
        arrays |= nest("guard", self._guard.to_arrays())
        arrays |= nest("examples", kept_examples.to_arrays(self._examples))
        for index, stage in enumerate(self._stages):
            arrays |= nest(f"stage{index}", stage.to_arrays())
            arrays[f"scores{index}"] = self._scores[index]
        return arrays

    def load(self, arrays: Arrays) -> None:
        self._guard.load(unnest("guard", arrays))
        self._examples = kept_examples.from_arrays(unnest("examples", arrays))
        self._fitted = int(arrays["fitted"])
        self._scores = [arrays[f"scores{index}"] for index in range(arrays["stages"])]
        self._stages = [Stage(self._classifier()) for _ in self._scores]
        for index, stage in enumerate(self._stages):
            stage.load(unnest(f"stage{index}", arrays))
        self._reset_caches()

    def _keep(self, example: Example) -> StoredExample:
        values = read_groups(example.evidence, self._groups)
        return StoredExample(example.id, example.label, example.chance, example.failed_audit, values)

    def _check_widths(self, pages: Sequence[Sequence[Value]]) -> None:
        widths = dict(self._widths)
        for values in pages:
            for group, value in zip(self._groups, values, strict=False):
                if not isinstance(value, str) and widths.setdefault(group, len(value)) != len(value):
                    raise ValueError(f"the {group} group has {widths[group]} features, not {len(value)}")

    def _named(self, values: Sequence[Value]) -> dict[str, Value]:
        return dict(zip(self._groups, values, strict=False))

    def _for_guard(self, step: Sequence[StoredExample]) -> list[Example]:
        reached = (example for example in step if len(example.values) > self._guard_stage)
        return [
            Example(kept.id, kept.label, self._named(kept.values), kept.chance, kept.failed_audit)
            for kept in reached
        ]

    def _fit_is_due(self, step: Sequence[StoredExample]) -> bool:
        if len(self._examples) - self._fitted >= self._growth * self._fitted:
            return True
        sizes = Counter(example.label for example in self._examples[: self._fitted])
        return any(example.failed_audit or sizes[example.label] < FEW for example in step)

    def _fit(self, examples: Sequence[StoredExample]) -> None:
        """Fit the stages afresh.

        One that most examples cannot reach would know less than the one before, so it is left out.
        """
        depths = np.array([len(example.values) for example in examples])
        count = int(np.sort(depths)[len(depths) // 2])
        self._stages, self._scores = [Stage(self._classifier()) for _ in range(count)], []
        for index, stage in enumerate(self._stages):
            reached = [example for example in examples if len(example.values) > index]
            pages = [example.values[: index + 1] for example in reached]
            found = stage.fit(pages, [example.label for example in reached])
            self._scores.append(np.full((len(examples), len(stage.labels)), np.nan))
            self._scores[index][depths > index] = found

    def _score_unfitted(self) -> None:
        """Score the examples that came after the last fit.

        The stages have not learnt them, so they are held out.
        """
        for index, stage in enumerate(self._stages):
            unreached = np.full(len(stage.labels), np.nan)
            rows = [
                stage.scores([example.values[: index + 1]]) if len(example.values) > index else unreached
                for example in self._examples[len(self._scores[index]) :]
            ]
            self._scores[index] = np.vstack([self._scores[index], *rows])

    def _reset_caches(self) -> None:
        """Reset the cached plans and feature widths after the learnt state has changed."""
        self._agreement = None
        self._plans: dict[tuple[int, float], StoppingPlan] = {}
        fullest = max((example.values for example in self._examples), key=len, default=())
        self._widths = {name: len(v) for name, v in self._named(fullest).items() if not isinstance(v, str)}

    def _held_out(self, reach: int) -> HeldOut:
        return HeldOut.of(self._examples, self._stages[:reach], self._scores[:reach], self._first_stop)

    def _plan(self, reach: int, max_loss: float) -> StoppingPlan:
        if plan := self._plans.get((reach, max_loss)):
            return plan
        held, thresholds = self._held_out(reach), np.full(reach, np.inf)
        # With fewer examples than 1 / max_loss, a loss of that size would not show.
        if len(self._examples) >= FEWEST_TO_STOP and len(self._examples) * max_loss >= 1:
            thresholds = ThresholdGrid(held, self._costs[:reach]).for_loss(max_loss)
        plan = StoppingPlan(held, self._examples, thresholds)
        # Not in place, since a copy of the judge may share them.
        self._plans = self._plans | {(reach, max_loss): plan}
        return plan

    def _next_value(self, evidence: Evidence, index: int, best: int) -> Value | None:
        """Compute a stage's feature group.

        None if the page lacks it, or if all examples of its likely class did.
        """
        if best not in self._stages[index].labels:
            return None
        try:
            return read_group(evidence, self._groups[index])
        except Unavailable:
            return None
