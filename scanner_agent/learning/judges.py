"""The judge of content that a list of stages and a classifier's name stand for."""

from collections.abc import Callable, Sequence
from functools import partial

from scanner_models.cascade import CascadeJudge
from scanner_models.cascade.boosted import Boosted
from scanner_models.cascade.classifier import Classifier
from scanner_models.cascade.one_class import OneClass
from scanner_models.cascade.ridge import Ridge
from scanner_models.judge import Judge
from scanner_models.single import SingleJudge

COSTS = {"thumbnail": 2.0, "content": 15.0, "layout": 30.0, "detectors": 0.1, "encoder": 300.0, "text": 900.0}
"""Rough milliseconds a page, given the groups before. They are fixed, so that the same examples always give
the same thresholds."""
STAGES = tuple(COSTS)
CLASSIFIERS = ("moc-isvm", "adaboost", "ridge")


def make_judge(stages: Sequence[str], classifier: str, learner: str = "default") -> Judge:
    """Stages run in the order of STAGES, however they are listed. Raises ValueError on a wrong name."""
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
