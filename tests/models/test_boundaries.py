from dataclasses import replace

import numpy as np
import pytest

from scanner_models.boundaries import GOES_ON, STARTS, BoundaryExample, BoundaryJudge, PagePair

FIRST, LATER, FOREIGN = np.random.default_rng(0).normal(size=(3, 20))


def place(rng, kind, before=LATER, numbers=((0, 0), (0, 0))):
    layouts = (one + rng.normal(0, 0.3, 20) for one in (before, kind))
    return PagePair(*layouts, *numbers, (0.0,))


def examples(count, seed=0):
    rng = np.random.default_rng(seed)
    starts = rng.random(count + 1) < 0.45
    kinds = [FIRST if one else LATER for one in starts]
    return [BoundaryExample(place(rng, kinds[n + 1], kinds[n]), bool(starts[n + 1])) for n in range(count)]


@pytest.fixture(scope="module")
def judge():
    return BoundaryJudge(examples(200))


def test_it_starts_supervised_and_then_decides_alone(judge):
    fresh = examples(100, seed=1)
    for few in (0, 9):
        assert not any(BoundaryJudge(examples(few)).judge(one.place, 0.5).accepted for one in fresh)
    verdicts = [judge.judge(one.place, 0.02) for one in fresh]
    assert [verdict.best for verdict in verdicts] == [one.starts for one in fresh]
    assert sum(verdict.accepted for verdict in verdicts) > 85
    assert not any(judge.judge(one.place, 0).accepted for one in fresh)


def test_examples_that_contradict_each_other_leave_it_asking():
    rng = np.random.default_rng(2)
    judge = BoundaryJudge([replace(one, starts=rng.random() < 0.5) for one in examples(200)])
    assert not any(judge.judge(one.place, 0.02).accepted for one in examples(50, seed=1))


def test_an_unfamiliar_page_is_joined_to_nothing_unless_its_number_says_so(judge):
    rng = np.random.default_rng(3)
    assert judge.judge(place(rng, FOREIGN), 0.02).doubt == "unfamiliar"
    assert judge.judge(place(rng, LATER, before=FOREIGN), 0.02).doubt == "unfamiliar"
    assert judge.judge(place(rng, FOREIGN, FOREIGN, ((1, 3), (2, 3))), 0.02).best == GOES_ON
    assert judge.judge(place(rng, FOREIGN, FOREIGN, ((3, 3), (1, 2))), 0.02).best == STARTS


@pytest.mark.parametrize("numbers", [((1, 3), (3, 3)), ((2, 2), (2, 2)), ((1, 2), (2, 5))])
def test_page_numbers_that_do_not_run_on_are_asked_about(judge, numbers):
    assert not judge.judge(place(np.random.default_rng(4), LATER, numbers=numbers), 0.02).accepted


def test_a_failed_audit_pulls_it_back():
    *earlier, last = examples(200)
    judge = BoundaryJudge([*earlier, replace(last, chance=0.1, failed_audit=True)])
    assert not any(judge.judge(one.place, 0.02).accepted for one in examples(20, seed=1))


def test_audits_get_rarer_as_they_pass_until_one_fails():
    passed = [replace(one, chance=0.03) for one in examples(20)]
    failed = [*passed, replace(passed[0], failed_audit=True)]
    assert (
        BoundaryJudge(passed).audits.rate < BoundaryJudge(failed).audits.rate == BoundaryJudge().audits.rate
    )
