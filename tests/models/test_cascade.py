"""The contract that the cascade keeps with each of its classifiers."""

import copy
import io
from dataclasses import replace

import numpy as np
import pytest

from scanner_models.cascade import CascadeJudge
from scanner_models.cascade import examples as kept_examples
from scanner_models.cascade.boosted import Boosted
from scanner_models.cascade.classifier import Inputs
from scanner_models.cascade.one_class import OneClass
from scanner_models.cascade.ridge import Ridge
from scanner_models.judge import Example, Policy, Unavailable
from tests.models.mail import CARD, COMPLAINT, COSTS, FORM, KINDS, LETTER, MEMO, Mail, examples, pages

POLICY = Policy(max_error=0.05)


@pytest.fixture(scope="module", params=[OneClass, Boosted, Ridge])
def classifier(request):
    return request.param


def taught(classifier, *steps):
    judge = CascadeJudge(COSTS, classifier, "content")
    judge.learn(steps)
    return judge


@pytest.fixture(scope="module")
def trained(classifier):
    return taught(classifier, examples(120))


def verdicts(judge, found, policy=POLICY):
    return [judge.judge(page, policy) for page in found]


def stored(judge):
    file = io.BytesIO()
    np.savez(file, **judge.to_arrays())
    file.seek(0)
    return dict(np.load(file, allow_pickle=False))


def test_pays_for_text_only_where_looks_do_not_tell(trained):
    new = pages(60, 1000)
    found = verdicts(trained, new)
    assert np.mean([verdict.best == page.kind for verdict, page in zip(found, new, strict=True)]) >= 0.95
    assert np.mean([verdict.accepted for verdict in found]) >= 0.6
    read = {kind: np.mean(["text" in page.asked for page in new if page.kind == kind]) for kind in KINDS}
    assert read[CARD] + read[FORM] <= 0.3
    assert read[LETTER] + read[MEMO] >= 1.6
    for verdict, page in zip(found, new, strict=True):
        assert page.asked == list(COSTS)[: len(page.asked)]
        assert verdict.stage == page.asked[-1]
        assert verdict.best == max(verdict.scores, key=verdict.scores.get)


@pytest.mark.parametrize("policy", [Policy(all_stages=True), Policy(max_loss=0), Policy(max_loss=0.001)])
def test_runs_all_stages_when_told_to_or_when_the_loss_would_not_show(trained, policy):
    assert {verdict.stage for verdict in verdicts(trained, pages(8, 1000), policy)} == {"text"}


def test_a_larger_loss_buys_more_time(trained):
    def reads(max_loss):
        return sum(v.stage == "text" for v in verdicts(trained, pages(24, 1000), Policy(max_loss=max_loss)))

    assert reads(0) > reads(0.01) > reads(0.5)


def test_a_stranger_is_never_accepted_however_sure_the_stage(trained):
    page = Mail(CARD, 1000)
    page.values["content"] += 40 * np.array([1, -1] * 6, np.float32)
    verdict = trained.judge(page, Policy(max_error=0.9))
    assert (verdict.novel, verdict.accepted, verdict.doubt) == (True, False, "novel")


def test_without_text_it_accepts_only_what_looks_justify(trained):
    new = pages(60, 1000, missing=["text"])
    found = list(zip(verdicts(trained, new), new, strict=True))
    assert {verdict.stage for verdict, _ in found} == {"content"}
    assert sum(verdict.accepted for verdict, page in found if page.kind in (CARD, FORM)) >= 20
    assert sum(verdict.accepted for verdict, page in found if page.kind in (LETTER, MEMO)) <= 3


def test_without_the_novelty_check_nothing_is_accepted(trained):
    found = verdicts(trained, pages(8, 1000, missing=["content"]), Policy(max_error=0.9))
    assert {(verdict.stage, verdict.accepted) for verdict in found} == {("thumbnail", False)}
    with pytest.raises(Unavailable):
        trained.judge(Mail(CARD, 0, missing=COSTS), POLICY)


def test_examples_without_text_teach_the_other_stages(classifier):
    judge = taught(classifier, examples(20, missing=["text"]) + examples(1, 20, missing=COSTS))
    page = Mail(FORM, 1000)
    assert judge.judge(page, POLICY).best == FORM
    assert "text" not in page.asked


def test_a_class_that_has_no_text_yet_is_not_lost_at_the_text_stage(classifier):
    judge = taught(classifier, examples(18, 0, (CARD, LETTER, MEMO)) + examples(6, 18, (FORM,), ["text"]))
    assert judge.judge(Mail(FORM, 1000), POLICY).best == FORM
    assert judge.judge(Mail(MEMO, 1000), POLICY).stage == "text"


def test_a_young_class_that_differs_only_in_words_works_at_once(trained):
    judge = copy.deepcopy(trained)
    judge.learn([[example] for example in examples(3, 500, (COMPLAINT,))])
    assert sum(verdict.best == COMPLAINT for verdict in verdicts(judge, pages(10, 1000, (COMPLAINT,)))) >= 8
    assert trained.judge(Mail(COMPLAINT, 1000), POLICY).best == CARD


def test_from_an_empty_station(classifier):
    judge = taught(classifier, [])
    assert judge.judge(Mail(CARD, 0), POLICY).doubt == "untrained"
    assert judge.suggest([], {}) == []
    judge.load(stored(judge))
    for example in examples(4):
        judge.learn([[example]])
        judge.load(stored(judge))
        verdict = judge.judge(example.evidence, POLICY)
        assert (verdict.best, verdict.stage, verdict.accepted) == (example.label, "text", False)


def test_identical_examples_and_odd_texts(classifier):
    page = {"thumbnail": np.zeros(3, np.float32), "content": np.ones(4, np.float32)}
    texts = ["", "\0", "\ud800", "é" * 50_000]
    judge = taught(classifier, [Example(i, i % 2, page | {"text": texts[i % 4]}) for i in range(4)])
    judge.load(stored(judge))
    verdict = judge.judge(page | {"text": ""}, POLICY)
    assert np.isfinite([verdict.confidence, *verdict.scores.values()]).all()
    assert not verdict.accepted


def test_steps_may_be_spread_over_calls_and_restarts(classifier):
    stream = examples(44)
    steps = [stream[:30], *([example] for example in stream[30:])]
    at_once, piecewise = taught(classifier, *steps), taught(classifier)
    for step in steps:
        piecewise.learn([step])
        arrays, piecewise = stored(piecewise), taught(classifier)
        piecewise.load(arrays)
    np.testing.assert_equal(stored(piecewise), stored(at_once))
    assert verdicts(piecewise, pages(4, 1000)) == verdicts(at_once, pages(4, 1000))


def test_a_failed_audit_pulls_back_until_more_pages_are_seen(trained):
    judge = copy.deepcopy(trained)
    cards = pages(8, 1000, (CARD,))
    judge.learn([[Example(500, FORM, Mail(CARD, 500), chance=0.5, failed_audit=True), *examples(12, 600)]])
    found = verdicts(judge, cards, Policy(max_error=0.2))
    assert not any(verdict.accepted for verdict in found)
    assert "pulled-back" in {verdict.doubt for verdict in found}
    judge.learn([[example] for example in examples(12, 700)])
    assert any(verdict.accepted for verdict in verdicts(judge, cards, Policy(max_error=0.2)))


def test_similar_pages_are_found_without_their_text(trained):
    others = [Mail(CARD, 1001), Mail(FORM, 1002)]
    assert trained.similar(Mail(CARD, 1000), others) == [True, False]
    assert all("text" not in page.asked for page in others)


def test_suggests_merging_only_what_the_text_cannot_tell_apart(classifier):
    stream = [replace(e, label=99) if e.label == FORM and e.id % 8 == 1 else e for e in examples(96)]
    found = taught(classifier, stream).suggest(stream, {500: Mail(CARD, 500, missing=COSTS)})
    assert [suggestion.labels for suggestion in found if suggestion.kind == "merge"] == [(FORM, 99)]


@pytest.mark.parametrize("vector", [np.full(12, np.nan), np.zeros(11)])
def test_a_bad_vector_is_refused_with_the_judge_unchanged(trained, vector):
    judge, page = copy.deepcopy(trained), Mail(CARD, 0)
    page.values["content"] = vector
    with pytest.raises(ValueError, match="content group"):
        judge.learn([examples(2), [Example(9, CARD, page)]])
    with pytest.raises(ValueError, match="content group"):
        judge.judge(page, POLICY)
    np.testing.assert_equal(stored(judge), stored(trained))


def test_held_out_scores_know_nothing_of_their_own_labels(classifier):
    rng = np.random.default_rng(0)
    texts = [" ".join(map("".join, rng.choice(list("abcdefgh"), (40, 3)))) for _ in range(120)]
    classes = rng.permutation(120) % 2
    scores = classifier().fit_held_out(Inputs(rng.normal(size=(120, 5)), texts), classes)
    assert np.mean(scores.argmax(axis=1) == classes) < 0.63


def test_a_full_store_drops_the_oldest_of_the_largest_class(monkeypatch):
    monkeypatch.setattr(kept_examples, "MOST_EXAMPLES", 20)
    steps = [examples(2, 0, (FORM,)), *(examples(5, start, (CARD,)) for start in range(2, 32, 5))]
    judge = taught(Ridge, *steps)
    assert set(judge.to_arrays()["examples.ids"]) > {0, 1, *range(17, 32)}
    assert len(judge.to_arrays()["examples.ids"]) == 20
