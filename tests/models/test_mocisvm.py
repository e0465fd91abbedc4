"""What the default learner does beyond the paper."""

import copy
import csv
import random
from functools import partial

import numpy as np
import pytest

from scanner_agent.features.page import PageFeatures
from scanner_drivers.files import read_page
from scanner_models import MOCISVM
from scanner_models.mocisvm.default import HISTORY
from tests.models.clouds import clouds, online, same_arrays


def share_right(learner, vectors, labels):
    return np.mean(learner.predict(vectors) == labels)


def test_the_units_of_features_do_not_matter():
    (vectors, labels), tests = clouds(60, apart=3), clouds(30, seed=1, apart=3)[0]
    units = np.geomspace(1e-4, 1e4, 12)
    plain, scaled = online(MOCISVM(), vectors, labels), online(MOCISVM(), (vectors + 50) * units, labels)
    assert scaled.decision_function((tests + 50) * units) == pytest.approx(
        plain.decision_function(tests), abs=0.02
    )


def test_the_metric_finds_a_thin_gap_in_wide_noise():
    dice = np.random.default_rng(0)
    labels = np.arange(400) % 2
    vectors = 10 * dice.normal(size=(400, 1)) + dice.normal(size=(400, 6)) + np.outer(labels, [4, -4] * 3)
    assert share_right(online(MOCISVM(), vectors[:30], labels[:30]), vectors[30:], labels[30:]) > 0.98


def test_online_is_as_good_as_one_fit():
    training, tests = clouds(300, apart=3.5), clouds(1500, seed=1, apart=3.5)
    static = share_right(MOCISVM().partial_fit(*training), *tests)
    assert share_right(online(MOCISVM(), *training), *tests) == pytest.approx(static, abs=0.01)
    assert static > 0.96


@pytest.mark.parametrize("width", [4, 40])
def test_novelty_tells_an_untaught_class_from_the_taught(width):
    learner = online(MOCISVM(), *clouds(120, width=width, apart=9))
    assert learner.is_novel(clouds(200, seed=1, width=width, apart=9)[0]).mean() < 0.1
    assert learner.is_novel(clouds(200, [3], seed=2, width=width, apart=9)[0]).mean() > 0.95


def test_repeated_examples_do_not_make_all_else_novel():
    vectors, labels = clouds(45)
    learner = MOCISVM().partial_fit(np.tile(vectors, (3, 1)), np.tile(labels, 3))
    assert learner.is_novel(clouds(200, seed=1)[0]).mean() < 0.2


def test_the_history_is_bounded_and_a_kind_that_returns_is_known():
    learner = MOCISVM().partial_fit(clouds(12, [4])[0], [0] * 12)
    for seed in range(15):
        learner.partial_fit(*clouds(200, [0, 1], seed=seed))
    assert len(learner.to_arrays()["class0.vectors"]) <= HISTORY
    returning = clouds(50, [4], seed=99)[0]
    assert set(learner.predict(returning)) == {0}
    assert learner.is_novel(returning).mean() < 0.3


def test_one_huge_step_is_bounded_too():
    learner = MOCISVM().partial_fit(*clouds(5000, [0, 1]))
    assert len(learner.to_arrays()["class1.vectors"]) <= HISTORY
    assert share_right(learner, *clouds(100, [0, 1], seed=1)) == 1


@pytest.mark.parametrize("step", [1, 5, 30])
@pytest.mark.parametrize("moves", [[1, 0, 2], [1, 2, 3], [3, 4, 5]], ids=["swap", "chain", "away"])
def test_ten_examples_a_class_catch_up_with_drift(moves, step):
    learner = MOCISVM().partial_fit(*clouds(240))
    vectors, labels = clouds(30, moves, seed=1)[0], np.arange(30) % 3
    for start in range(0, 30, step):
        learner.partial_fit(vectors[start : start + step], labels[start : start + step])
    assert share_right(learner, clouds(300, moves, seed=2)[0], np.arange(300) % 3) > 0.97


def test_a_stream_sorted_by_class_displaces_nothing():
    vectors, labels = clouds(180, apart=2)
    order = np.argsort(labels, kind="stable")
    state = online(MOCISVM(), vectors[order], labels[order]).to_arrays()
    assert [len(state[f"class{index}.vectors"]) for index in range(3)] == [60, 60, 60]


def test_real_pages_that_come_book_by_book_displace_nothing(corpus):
    with (corpus / "content" / "index.csv").open() as index:
        rows = list(csv.DictReader(index))
    for row in rows:
        row["vector"] = PageFeatures(partial(read_page, corpus / "content" / row["file"]))["content"]
    orders = [rows]
    for seed in (4, 10, 13, 15):
        books = sorted({row["source"] for row in rows})
        random.Random(seed).shuffle(books)
        orders.append([row for book in books for row in rows if row["source"] == book])
    for order in orders:
        vectors, labels = [row["vector"] for row in order], [row["label"] for row in order]
        learner = online(MOCISVM(), vectors, labels)
        assert list(learner.held_.values()) == [44] * 6
        assert share_right(learner, vectors, labels) > 0.98


def test_one_near_example_gives_no_margin_where_the_classes_overlap():
    vectors, labels = clouds(120, [0, 0, 1])[0], np.arange(120) % 3
    margins = MOCISVM().partial_fit(vectors, labels).assess(vectors + 0.01).margin
    assert np.median(margins[labels < 2]) < 0.5 < np.median(margins[labels == 2])


def test_unsorted_examples_do_not_confuse_a_split():
    vectors, labels = clouds(150)
    learner = MOCISVM().partial_fit(vectors, np.where(labels == 2, 2, 9))
    learner.split(9, [0, 1])
    online(learner, *clouds(6, [0, 1], seed=1))
    assert share_right(learner, *clouds(150, seed=2)) > 0.97


def test_a_copy_learns_without_touching_the_original():
    learner = online(MOCISVM(), *clouds(40))
    before = copy.deepcopy(learner.to_arrays())
    online(copy.deepcopy(learner), *clouds(40, [0, 3], seed=1))
    assert same_arrays(before, learner.to_arrays())


def test_digits(corpus):
    training, tests = (
        np.loadtxt(corpus / "optdigits" / f"optdigits.{part}", delimiter=",") for part in ("tra", "tes")
    )
    learner = MOCISVM()
    for step in np.split(training[:3000], 60):
        learner.partial_fit(step[:, :-1], step[:, -1])
    assert share_right(learner, tests[:, :-1], tests[:, -1]) > 0.975
