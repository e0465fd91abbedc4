import copy
import io

import numpy as np
import pytest

from scanner_models.judge import Policy
from scanner_models.single import LEARNERS, SingleJudge
from tests.models.clouds import clouds, examples, same_arrays


def taught(vectors, labels, every=1, learner="default"):
    judge, stream = SingleJudge("v", learner), examples(vectors, labels)
    judge.learn([stream[start : start + every] for start in range(0, len(stream), every)])
    return judge


def verdicts(judge, vectors):
    return [judge.judge({"v": vector}, Policy()) for vector in vectors]


def test_an_empty_judge_asks_without_looking():
    judge = SingleJudge("v")
    judge.learn([[]])
    verdict = judge.judge({}, Policy())
    assert (verdict.best, verdict.accepted, verdict.doubt, verdict.stage) == (None, False, "untrained", "v")
    assert judge.suggest([], {1: {"v": np.ones(3)}}) == []


def test_an_unknown_learner_is_refused_with_the_choices():
    with pytest.raises(ValueError, match="default, paper"):
        SingleJudge("v", "best")


@pytest.mark.parametrize("every", [1, 10, 90])
def test_a_labelled_set_leaves_a_judge_that_accepts(every):
    tests, truth = clouds(120, seed=1)
    found = verdicts(taught(*clouds(90), every), tests)
    assert np.mean([verdict.accepted for verdict in found]) > 0.75
    assert all(verdict.best == label for verdict, label in zip(found, truth, strict=True) if verdict.accepted)


def test_one_step_sorted_by_class_is_calibrated_like_a_shuffled_one():
    """Both are cautious, since their records are those of a model with fewer examples."""
    tests, truth = clouds(150, seed=99, apart=1.5)
    in_order, shuffled = [], []
    for seed in range(6):
        vectors, labels = clouds(150, seed=seed, apart=1.5)
        order = np.argsort(labels, kind="stable")
        in_order += verdicts(taught(vectors[order], labels[order], 150), tests)
        shuffled += verdicts(taught(vectors, labels, 150), tests)
    right = np.mean([verdict.best for verdict in in_order] == np.tile(truth, 6))
    confidence = np.mean([verdict.confidence for verdict in in_order])
    assert confidence == pytest.approx(np.mean([verdict.confidence for verdict in shuffled]), abs=0.05)
    assert right - 0.15 < confidence < right
    assert not any(verdict.accepted for verdict in in_order)


def test_a_lone_class_accepts_its_own_and_nothing_else():
    judge = taught(*clouds(60, [0]))
    assert np.mean([verdict.accepted for verdict in verdicts(judge, clouds(60, [0], seed=1)[0])]) > 0.6
    assert {verdict.doubt for verdict in verdicts(judge, clouds(60, [1, 2], seed=2)[0])} == {"novel"}


def test_a_page_between_two_classes_is_ambiguous():
    vectors, labels = clouds(200, [0, 1], width=2, apart=2.5)
    [verdict] = verdicts(taught(vectors, labels, 50), [np.array([1.25, 1.25])])
    assert verdict.doubt == "ambiguous"


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_state_is_a_function_of_the_steps_alone(learner):
    stream = examples(*clouds(60, apart=3))
    steps = [[example] for example in stream[:25]] + [stream[25:50]] + [[example] for example in stream[50:]]
    whole, pieced = SingleJudge("v", learner), SingleJudge("v", learner)
    whole.learn(steps)
    for step in steps:
        verdicts(pieced, clouds(1)[0])
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **copy.deepcopy(pieced).to_arrays())
        pieced.load(dict(np.load(io.BytesIO(file.getvalue()))))
        pieced.learn([step])
    assert same_arrays(whole.to_arrays(), pieced.to_arrays())
    assert verdicts(whole, clouds(9, seed=1)[0]) == verdicts(pieced, clouds(9, seed=1)[0])


def test_a_failed_audit_pulls_back_and_finds_the_like_pages():
    judge = taught(*clouds(90))
    others = clouds(30, seed=1)[0]
    [failed] = examples([7 * np.eye(12)[0]], [1], chance=0.1, failed_audit=True)
    judge.learn([[failed]])
    assert not any(verdict.accepted for verdict in verdicts(judge, others))
    alike = np.array(judge.similar(failed.evidence, [{"v": vector} for vector in others]))
    assert alike[::3].mean() >= 0.8
    assert not alike[1::3].any()
    assert judge.similar(failed.evidence, []) == []


def test_the_audit_rate_follows_the_evidence():
    judge = taught(*clouds(60))

    def rate_after(vectors, labels, **how):
        judge.learn([[example] for example in examples(vectors, labels, **how)])
        return judge.audit_rate

    assert rate_after(*clouds(9, seed=1)) == 0.1
    assert 0.02 < rate_after(*clouds(2, seed=2), chance=0.1) < 0.1
    assert rate_after(*clouds(9, seed=3), chance=0.05) == pytest.approx(0.02)
    assert 0.04 < rate_after(*clouds(1, [5], apart=15)) < 0.1
    assert rate_after(clouds(1, seed=4)[0], [1], chance=0.02, failed_audit=True) == 0.1


def test_a_costly_mistake_is_risked_less_and_only_in_its_own_direction():
    judge, pages = taught(*clouds(150, [0, 1], apart=3.5), 10), clouds(400, [0, 1], seed=1, apart=3.5)[0]

    def accepted(policy):
        found = [judge.judge({"v": vector}, policy) for vector in pages]
        return np.bincount([verdict.best for verdict in found if verdict.accepted], minlength=2)

    plain, weighed = accepted(Policy(0.05)), accepted(Policy(0.05, costs={(0, 1): 5}))
    assert weighed[0] < plain[0]
    assert weighed[1] == plain[1]


def test_a_page_like_its_accepted_neighbours_is_not_unfamiliar_but_a_novel_one_stays_novel():
    judge, pages = taught(*clouds(90)), clouds(300, [0], seed=1)[0] + 2 * np.eye(12)[5]
    alone = verdicts(judge, pages)
    beside = [judge.judge({"v": vector}, Policy(), [(0, {"v": vector + 0.1})]) for vector in pages]
    unlike = [judge.judge({"v": vector}, Policy(), [(1, {"v": vector + 0.1})]) for vector in pages]
    assert "unfamiliar" in {verdict.doubt for verdict in alone}
    assert "unfamiliar" not in {verdict.doubt for verdict in beside}
    far = [judge.judge({"v": vector}, Policy(), [(0, {"v": vector + 100})]) for vector in pages]
    assert [verdict.novel for verdict in beside] == [verdict.novel for verdict in far]
    assert unlike == alone


def test_the_first_page_of_a_run_must_be_surer_than_those_that_follow():
    judge, (pages, _) = taught(*clouds(150, apart=4)), clouds(400, seed=1, apart=4)
    first = verdicts(judge, pages)
    following = [
        judge.judge({"v": vector}, Policy(), [(verdict.best, {"v": vector + 100})])
        for vector, verdict in zip(pages, first, strict=True)
    ]
    assert [verdict.confidence for verdict in first] == [verdict.confidence for verdict in following]
    least = [min(one.confidence for one in run if one.accepted) for run in (first, following)]
    assert least[1] < 0.96 < least[0]


def test_the_largest_unknown_kind_is_asked_about_first_and_then_the_next():
    waiting = np.vstack(
        [clouds(count, [kind], seed=kind, apart=15)[0] for count, kind in ((1, 4), (12, 5), (30, 6))]
    )
    order = taught(*clouds(60)).by_usefulness([({"v": vector}, 0.5) for vector in waiting])
    assert sorted(order) == list(range(43))
    assert order[0] >= 13
    assert any(1 <= row < 13 for row in order[:4])
    assert 0 not in order[:4]


def test_clean_classes_call_for_nothing():
    vectors, labels = clouds(90)
    strays = 30 * np.eye(12)[4:]
    rejected = {100 + index: {"v": vector} for index, vector in enumerate(strays)}
    assert taught(vectors, labels, 90).suggest(examples(vectors, labels), rejected) == []


def test_a_long_cloud_is_not_split():
    vectors, labels = clouds(120, [0, 1], width=3)
    vectors[:, 2] *= 20
    assert taught(vectors, labels, 120).suggest(examples(vectors, labels), {}) == []


def test_rejected_pages_of_one_kind_suggest_a_class():
    rejected = {100 + index: {"v": vector} for index, vector in enumerate(clouds(16, [5, 6], seed=1)[0])}
    found = taught(*clouds(90), 90).suggest([], rejected)
    assert {suggestion.kind for suggestion in found} == {"new-class"}
    assert sorted(suggestion.groups for suggestion in found) == [
        (tuple(range(100, 116, 2)),),
        (tuple(range(101, 116, 2)),),
    ]


def test_two_names_for_one_thing_suggest_a_merge():
    vectors, labels = clouds(90, [0, 0, 1])[0], np.arange(90) % 3
    [found] = taught(vectors, labels, 90).suggest(examples(vectors, labels), {})
    assert (found.kind, found.labels) == ("merge", (0, 1))


def test_one_name_for_two_things_suggests_a_split():
    vectors, labels = clouds(90, apart=12)[0], np.resize([4, 4, 5], 90)
    [found] = taught(vectors, labels, 90).suggest(examples(vectors, labels), {})
    assert (found.kind, found.labels) == ("split", (4,))
    assert found.groups == (tuple(range(0, 90, 3)), tuple(range(1, 90, 3)))
