"""A task's model: how it is made for a setup, and kept as a file of plain arrays."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations
from pathlib import Path

import numpy as np

from scanner_agent.domain import protocols
from scanner_agent.domain.presets import PRESETS
from scanner_agent.domain.records import Class, Setup
from scanner_agent.domain.types import Task
from scanner_agent.features import quality
from scanner_agent.features.page import version
from scanner_agent.imaging.ocr import engine
from scanner_agent.store.evidence import ENCODER, ocr_options
from scanner_agent.store.extracts import TEXT
from scanner_agent.store.files import durably
from scanner_models.cascade import CascadeJudge
from scanner_models.cascade.boosted import Boosted
from scanner_models.cascade.classifier import Classifier
from scanner_models.cascade.one_class import OneClass
from scanner_models.cascade.ridge import Ridge
from scanner_models.judge import Judge, Policy
from scanner_models.single import SingleJudge

VERSION = 3
"""The version of the learners.

Raise it when a judge would learn other arrays from the same steps; every stored model is then rebuilt.
"""

COSTS = {"thumbnail": 2.0, "content": 15.0, "layout": 30.0, "detectors": 0.1, "encoder": 300.0, "text": 900.0}
"""Rough milliseconds a page, given the groups before. They are fixed, so that the same examples always give
the same thresholds."""
STAGES = tuple(COSTS)
CLASSIFIERS = ("moc-isvm", "adaboost", "ridge")

_LOST_RESCAN = 3.0
_NEEDLESS_RESCAN = 1.25
"""What a mistake costs, where a wrong label alone costs 1. A needless rescan takes a few seconds more. A
lost one leaves a poor master for good, since nobody knows to ask for the paper again."""


@dataclass(frozen=True)
class Model:
    judge: Judge
    recipe: str
    steps: int = 0
    signature: str = ""
    """A checksum of the steps that it has learnt."""


def make_judge(stages: Sequence[str], classifier: str, learner: str = "default") -> Judge:
    """An untrained judge of content. Stages run in the order of STAGES. Raises ValueError on a wrong name."""
    for stage in stages:
        if stage not in STAGES:
            raise ValueError(f"there is no stage {stage!r}; choose from {', '.join(STAGES)}")
    if classifier not in CLASSIFIERS:
        raise ValueError(f"there is no classifier {classifier!r}; choose from {', '.join(CLASSIFIERS)}")
    costs = {stage: cost for stage, cost in COSTS.items() if stage in stages}
    guard = next((stage for stage in ("content", "layout", "thumbnail", "detectors") if stage in costs), None)
    if guard is None:
        raise ValueError(
            "the stages must include one besides text and encoder, such as content, to judge novelty by"
        )
    if len(costs) == 1 and classifier == "moc-isvm":
        return SingleJudge(guard, learner)
    encoder = "encoder" if "encoder" in costs else None
    makers: dict[str, Callable[[], Classifier]] = {
        "moc-isvm": partial(OneClass, learner),
        "adaboost": Boosted,
        "ridge": partial(Ridge, list(costs).index(encoder) if encoder else None),
    }
    # Only ridge gets its held-out predictions without further fits, so only it can afford to fit often.
    growth = 0.04 if classifier == "ridge" else 0.15
    return CascadeJudge(costs, makers[classifier], guard, learner, growth, decisive=encoder)


def _content_plan(setup: Setup) -> tuple[tuple[str, ...], str]:
    preset = PRESETS[setup.preset]
    wanted = set(setup.stages or preset.stages + (ENCODER,) * preset.uses_encoder)
    if setup.encoder_sha256 is None:
        wanted.discard(ENCODER)
    return tuple(stage for stage in STAGES if stage in wanted), setup.classifier or preset.classifier


def stages(setup: Setup, task: Task) -> tuple[str, ...]:
    return _content_plan(setup)[0] if task == "content" else ("quality",)


def fresh_judge(setup: Setup, task: Task) -> Judge:
    if task == "quality":
        return SingleJudge("quality", setup.learner)
    return make_judge(*_content_plan(setup), setup.learner)


def policy(setup: Setup, all_stages: bool = False, classes: Iterable[Class] = ()) -> Policy:
    """What the setup allows. With `classes`, a mistake costs more if it loses or wastes a rescan."""
    active = [one for one in classes if one.state == "active" and one.task == "content"]
    named = {one.id: protocols.richness(setup.protocols[one.protocol]) for one in active if one.protocol}
    default = protocols.richness(setup.protocols[setup.default_protocol])
    costs = {}
    for given, right in permutations((one.id for one in active), 2):
        got, needed = named.get(given, default), named.get(right, default)
        # A class with no protocol yet, beside one that has, may well need more than the default.
        if not got.meets(needed) or (given in named and right not in named):
            costs[given, right] = _LOST_RESCAN
        else:
            costs[given, right] = 1.0 if needed.meets(got) else _NEEDLESS_RESCAN
    return Policy(setup.max_error, setup.max_loss, all_stages, costs)


def ocr_problem(setup: Setup) -> str | None:
    return engine.problem(ocr_options(setup)) if TEXT in stages(setup, "content") else None


@cache
def _learners() -> str:
    vectors = b"".join(vector.tobytes() for _, vector in quality.starter_examples())
    return f"{VERSION} {hashlib.sha256(vectors).hexdigest()}"


def code(setup: Setup, task: Task) -> str:
    """The versions of the learners and features that a model's arrays can be used with."""
    encoder = [setup.encoder_sha256] if ENCODER in stages(setup, task) else []
    return repr((_learners(), [f"{group} {version(group)}" for group in stages(setup, task)], *encoder))


def recipe(setup: Setup, task: Task) -> str:
    """All that a model depends on, but for its examples."""
    content = (_content_plan(setup)[1], ocr_problem(setup) is None) if task == "content" else ()
    return repr((code(setup, task), setup.learner, content))


def save(model: Model, path: Path) -> None:
    about = np.array([model.recipe, str(model.steps), model.signature])
    with durably(path) as file:
        np.savez(file, allow_pickle=False, __about__=about, **model.judge.to_arrays())


def load(setup: Setup, task: Task, path: Path) -> Model | None:
    """Load a saved model. None if the file is absent or was made to another recipe. A damaged one raises."""
    if not path.exists():
        return None
    with np.load(path) as file:
        made_to, steps, signature = file["__about__"].tolist()
        if made_to != recipe(setup, task):
            return None
        judge = fresh_judge(setup, task)
        judge.load({name: file[name] for name in file if name != "__about__"})
    return Model(judge, made_to, int(steps), signature)
