"""Cross-validation of a station's judges on labelled pages."""

import dataclasses
import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from statistics import mean
from typing import NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from scanner_agent.bulk.labelled_pages import Labelled, Measured, encode
from scanner_agent.bulk.worker_pool import WorkerPool, in_order, threads
from scanner_agent.domain import names
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.presets import QUALITY_CLASSES
from scanner_agent.domain.records import Class, Setup
from scanner_agent.domain.types import Task
from scanner_agent.features.quality import starter_examples
from scanner_agent.learning import models
from scanner_drivers.files import ImageError
from scanner_models import metrics
from scanner_models.judge import Example, Judge, Policy

_FIRST_POINT = 5
_FOLD_SECONDS = 7 * 86_400


class Point(Struct):
    """The scores of all held-out pages, after so many examples."""

    examples: int
    right: float
    gba: float
    accepted: float
    error: float | None
    """The share of wrong ones among the accepted."""
    error_interval: tuple[float, float] | None


class Result(Point):
    learner: str
    task: Task
    preset: str
    pages: int
    folds: int
    max_error: float
    curve: list[Point]
    classes: list[str]
    confusion: list[list[int]]


class Prediction(NamedTuple):
    truth: int
    best: int | None
    accepted: bool


@dataclass(frozen=True)
class Trial:
    task: Task
    classes: list[str]
    """Class N is at index N - 1."""
    protocols: list[str | None]
    """Each class's protocol, by which a station weighs its mistakes."""
    examples: list[tuple[int, Measured]]
    """Each example's class and features, in learning order."""
    folds: list[int]
    """Each example's fold."""
    every: int
    warnings: list[str]

    @property
    def fold_count(self) -> int:
        return max(self.folds) + 1

    def stops(self) -> list[int]:
        """The counts of learning steps at which the curve has a point, each about twice the last.

        The final one is left out.
        """
        fewest = len(self.folds) - max(Counter(self.folds).values())
        doubling = (-(-_FIRST_POINT * 2**power // self.every) for power in count())
        stops = sorted(set(takewhile(lambda steps: steps * self.every < 0.9 * fewest, doubling)))
        return [0, *stops] if self.task == "quality" else stops

    def run(self, setup: Setup, fold: int) -> list[list[Prediction]]:
        """Learn all folds but one, and predict that one at each stop."""
        examples = [Example(number, *one) for number, one in enumerate(self.examples, 1)]
        learnt = [one for one, own in zip(examples, self.folds, strict=True) if own != fold]
        held = [one for one, own in zip(examples, self.folds, strict=True) if own == fold]
        steps = [learnt[start : start + self.every] for start in range(0, len(learnt), self.every)]
        judge, policy, stops = self._new_judge(setup), self.policy(setup), self.stops()
        guesses = []
        for start, stop in zip([0, *stops], [*stops, len(steps)], strict=True):
            judge.learn(steps[start:stop])
            verdicts = ((one.label, judge.judge(one.evidence, policy)) for one in held)
            guesses.append([Prediction(truth, verdict.best, verdict.accepted) for truth, verdict in verdicts])
        return guesses

    def policy(self, setup: Setup) -> Policy:
        """The allowed error and the costs of mistakes, as a station with these classes has them."""
        classes = (
            Class(id=number, task=self.task, name=name, key=names.key(name), protocol=protocol)
            for number, (name, protocol) in enumerate(zip(self.classes, self.protocols, strict=True), 1)
        )
        return dataclasses.replace(models.policy(setup, classes=classes), supervised=True)

    def _new_judge(self, setup: Setup) -> Judge:
        """A judge as a new station has it. For quality, it has learnt the starter examples."""
        judge = models.fresh_judge(setup, self.task)
        if self.task == "quality":
            starters = enumerate(starter_examples())
            judge.learn(
                [[Example(-1 - n, QUALITY_CLASSES[name], {"quality": v})] for n, (name, v) in starters]
            )
        return judge


def plan(
    pages: Sequence[Labelled],
    task: Task,
    folds: int,
    every: int,
    seed: int,
    keep_order: bool = False,
    protocols: Mapping[str, str | None] = {},
) -> Trial:
    """Deal the pages to the folds. `protocols` has those of the classes that the station knows, by name."""
    distinct, warnings = _without_copies(pages)
    named = {names.key(name): name for name in (QUALITY_CLASSES if task == "quality" else ())}
    for page in sorted(distinct, key=lambda page: names.key(page.label)):
        named.setdefault(names.key(page.label), page.label)
    ids = {key: number for number, key in enumerate(named, 1)}
    classes, label_of = list(named.values()), {page.file: ids[names.key(page.label)] for page in distinct}
    warnings += _check_sizes(Counter(classes[label - 1] for label in label_of.values()), task)
    shuffled = random.Random(seed).sample(list(label_of), len(label_of))
    # Dealt like cards, class after class. The pages of a file stay together.
    fold_of = {file: place % folds for place, file in enumerate(sorted(shuffled, key=label_of.__getitem__))}
    if not keep_order:  # a CSV is often sorted by class, and most of a curve would know few classes
        turn = {file: place for place, file in enumerate(shuffled)}
        distinct.sort(key=lambda page: turn[page.file])
    examples = [(label_of[page.file], page.page) for page in distinct]
    by_key = {names.key(name): protocol for name, protocol in protocols.items()}
    due = [by_key.get(key) for key in named]
    return Trial(task, classes, due, examples, [fold_of[page.file] for page in distinct], every, warnings)


def _without_copies(pages: Sequence[Labelled]) -> tuple[list[Labelled], list[str]]:
    """Drop duplicate pages, with warnings. A copy in another fold would score a page that was learnt.

    As in `learn`, the last label counts.
    """
    distinct: dict[str, Labelled] = {}
    disputed = set()
    for page in pages:
        if names.key(distinct.setdefault(page.page.checksum, page).label) != names.key(page.label):
            disputed.add(page.page.checksum)
            del distinct[page.page.checksum]
            distinct[page.page.checksum] = page
    warnings = []
    if copies := len(pages) - len(distinct):
        warnings.append(f"Pages left out as copies of others: {copies}.")
    if disputed:
        warnings.append(
            f"Pages whose copies have different labels, of which the last counts: {len(disputed)}."
        )
    return list(distinct.values()), warnings


def _check_sizes(files: Counter[str], task: Task) -> list[str]:
    """Refuse files that are too few to cross-validate, and warn of classes with one file.

    A class is known only from its other files, unless the starter examples teach it.
    """
    if files.total() < 2:
        raise AgentError("failed", f"It takes two different readable files or more, not {files.total()}.")
    if task == "content" and len(files) < 2:
        raise AgentError("failed", f"All files are of one class, {next(iter(files))}. It takes two or more.")
    taught = QUALITY_CLASSES if task == "quality" else ()
    lone = [name for name, size in files.items() if size == 1 and name not in taught]
    if len(lone) == len(files):
        raise AgentError("failed", "Each class has one file. It takes two: one to learn and one to judge.")
    return [f"Class {name} has one file, which cannot be right when it is held out." for name in lone]


def evaluate(
    trial: Trial, setup: Setup, learners: Sequence[str], jobs: int, advance: Callable[[int], None]
) -> Iterator[Result]:
    workers, data = WorkerPool(_FOLD_SECONDS), encode(trial)

    def run(part: tuple[str, int]) -> list[list[Prediction]]:
        learner, fold = part
        try:
            reply = workers.call("run_fold", to_builtins(_with_learner(setup, learner)), fold, data=data)
        except ImageError as error:
            raise AgentError("failed", f"The {learner} learner could not be evaluated. {error}") from None
        return [[Prediction(*guess) for guess in at_stop] for at_stop in reply.result]

    parts = [(learner, fold) for learner in learners for fold in range(trial.fold_count)]
    with threads(jobs, workers.close) as executor:
        folds = []
        for done, ((learner, _), guesses) in enumerate(in_order(executor, run, parts, len(parts)), 1):
            folds.append(guesses.result())
            advance(done)
            if len(folds) == trial.fold_count:
                yield _result(trial, setup, learner, folds)
                folds = []


def _with_learner(setup: Setup, learner: str) -> Setup:
    """The setup that scores one learner.

    The paper's needs the mOC-iSVM classifier, or it would judge only novelty.
    """
    return replace(setup, learner=learner, classifier="moc-isvm" if learner == "paper" else setup.classifier)


def _result(trial: Trial, setup: Setup, learner: str, folds: list[list[list[Prediction]]]) -> Result:
    pooled = [[guess for fold in at_stop for guess in fold] for at_stop in zip(*folds, strict=True)]
    pages = len(trial.examples)
    sizes = [steps * trial.every for steps in trial.stops()]
    sizes.append(round(pages - mean(Counter(trial.folds).values())))
    curve = [_point(size, guesses) for size, guesses in zip(sizes, pooled, strict=True)]
    truth, best, _ = zip(*pooled[-1], strict=True)
    return Result(
        **asdict(curve[-1]),
        learner=learner,
        task=trial.task,
        preset=setup.preset,
        pages=pages,
        folds=trial.fold_count,
        max_error=setup.max_error,
        curve=curve,
        classes=trial.classes,
        confusion=metrics.confusion_matrix(truth, best, range(1, len(trial.classes) + 1)).tolist(),
    )


def _point(examples: int, guesses: list[Prediction]) -> Point:
    truth, best, _ = zip(*guesses, strict=True)
    wrong = [guess.best != guess.truth for guess in guesses if guess.accepted]
    low, high = metrics.binomial_interval(sum(wrong), len(wrong))
    return Point(
        examples,
        right=round(metrics.share_right(truth, best), 4),
        gba=round(metrics.gba(truth, best), 4),
        accepted=round(len(wrong) / len(guesses), 4),
        error=round(sum(wrong) / len(wrong), 4) if wrong else None,
        error_interval=(round(low, 4), round(high, 4)) if wrong else None,
    )
