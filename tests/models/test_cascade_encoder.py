"""What changes in a cascade that has a pretrained encoder's vectors."""

import numpy as np

from scanner_models.cascade import CascadeJudge
from scanner_models.cascade.classifier import Inputs
from scanner_models.cascade.ridge import Ridge
from scanner_models.judge import Example, Policy
from tests.models.mail import COSTS, KINDS, examples, pages


def test_a_short_embedding_is_not_drowned_by_many_idle_features():
    random, classes = np.random.default_rng(0), np.arange(90) % 3
    inputs = Inputs.of(
        [[random.normal(size=400), np.eye(3)[one] + random.normal(0, 0.2, 3)] for one in classes]
    )
    plain, embedding, loaded = Ridge(), Ridge(embedding=1), Ridge(embedding=1)
    right = [
        np.mean(one.fit_held_out(inputs, classes).argmax(axis=1) == classes) for one in (plain, embedding)
    ]
    assert right[0] < 0.85 < 0.95 < right[1]
    loaded.load(embedding.to_arrays())
    np.testing.assert_array_equal(loaded.scores(inputs), embedding.scores(inputs))


def test_no_page_stops_before_the_decisive_group_and_one_that_would_be_asked_about_goes_on():
    """One label in eight is wrong, so that a page that stops early is seldom sure enough to be accepted."""
    taught = [
        Example(one.id, KINDS[one.id // 8 % 4] if one.id % 8 == one.id // 32 else one.label, one.evidence)
        for one in examples(160)
    ]
    judge = CascadeJudge(COSTS, Ridge, "thumbnail", decisive="content")
    judge.learn([taught])
    alone, supervised = (
        [judge.judge(page, Policy(0.04, 0.04, supervised=flag)) for page in pages(40, 1000)]
        for flag in (False, True)
    )
    assert {verdict.stage for verdict in alone if not verdict.accepted} == {"content", "text"}
    assert {verdict.stage for verdict in supervised if not verdict.accepted} <= {"text"}
    assert all(early == late for early, late in zip(alone, supervised, strict=True) if early.accepted)
