"""What every learner must do, the default and the paper's alike."""

import copy
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from libsvm import svmutil

from scanner_models.mocisvm.solver import solve_one_class, squared_distances
from scanner_models.paper import SEARCH_UNTIL, PaperMOCISVM
from scanner_models.single import LEARNERS
from tests.models.clouds import clouds, online, same_arrays


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]()


@pytest.fixture
def taught(learner):
    vectors, labels = clouds(45)
    return learner.partial_fit(vectors, np.array(["a", "b", "c"])[labels])


def guesses(learner, cloud):
    return set(learner.predict(clouds(5, [cloud], seed=9)[0]).tolist())


def test_the_solver_agrees_with_libsvms_own_interface():
    vectors, tests = clouds(40, [0])[0], clouds(10, [0], seed=1)[0]
    model = svmutil.svm_train([1] * 40, vectors.tolist(), "-s 2 -t 2 -g 0.05 -n 0.3 -q")
    expected = np.ravel(svmutil.svm_predict([1] * 10, tests.tolist(), model, "-q")[2])
    weights, rho = solve_one_class(np.exp(-0.05 * squared_distances(vectors, vectors)), 0.3)
    found = np.exp(-0.05 * squared_distances(tests, vectors)) @ weights - rho
    assert 0.3 * 40 * found == pytest.approx(expected, abs=5e-3)


def test_untrained_it_says_nothing(learner):
    learner.add("a")
    assert learner.predict(np.ones((2, 3))).tolist() == [None, None]
    assert learner.decision_function(np.ones((2, 3))).shape == (2, 0)
    assert learner.is_novel(np.ones((2, 3))).all()


def test_it_learns_online_and_leaves_its_input_alone(learner):
    vectors, labels = clouds(90)
    given_vectors = vectors.copy()
    online(learner, given_vectors, labels)
    assert np.array_equal(given_vectors, vectors)
    given_vectors[:] = 0
    tests, truth = clouds(150, seed=1)
    assert np.mean(learner.predict(tests) == truth) > 0.9
    assert np.array_equal(
        learner.classes_[learner.decision_function(tests).argmax(1)], learner.predict(tests)
    )


@pytest.mark.parametrize(
    ("vectors", "labels"),
    [
        ([[1.0, 2.0]], [7]),
        ([[1.0, 2.0]] * 5, [7] * 5),
        ([[0.0, 0.0]] * 3 + [[0.0, 5.0]] * 3, [7] * 3 + [8] * 3),
        ([[1.0], [1.1], [4.0], [4.2]], [7, 7, 8, 8]),
    ],
    ids=["one example", "identical examples", "a constant feature", "one feature"],
)
def test_the_least_data_works(learner, vectors, labels):
    online(learner, vectors, labels)
    assert learner.predict(vectors).tolist() == labels
    assert learner.is_novel(np.array(vectors) + 1000).all()


@pytest.mark.parametrize(
    ("vectors", "labels", "complaint"),
    [
        ([[0] * 12, [np.nan] * 12], ["a", "new"], "NaN"),
        ([[np.inf] * 12], ["a"], "infinite"),
        ([[1e300] * 12], ["a"], "beyond"),
        ([[0] * 11], ["a"], "12 features, not 11"),
        ([[0] * 12], ["a", "b"], "as many labels"),
        ([[0] * 12], [3], "all integers or all strings"),
        ([[0] * 12] * 2, ["a", 3], "all integers or all strings"),
        ([[0] * 12], [None], "integer or a string"),
        ([[[0] * 12]], ["a"], "one vector a row"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(taught, vectors, labels, complaint):
    before = copy.deepcopy(taught.to_arrays())
    with pytest.raises(ValueError, match=complaint):
        taught.partial_fit(vectors, labels)
    assert same_arrays(before, taught.to_arrays())


@pytest.mark.parametrize("name", LEARNERS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(arrays(float, (9, 3), elements=st.floats(-1e20, 1e20)), arrays(int, 7, elements=st.integers(0, 2)))
def test_all_is_finite_whatever_the_vectors(name, vectors, labels):
    seen = online(LEARNERS[name](), vectors[:7], labels).assess(vectors)
    assert all(np.isfinite(values).all() for values in vars(seen).values())


def test_saved_without_pickle_it_goes_on_as_the_original(taught):
    taught.add("empty")
    taught.deactivate("c")
    online(taught, clouds(2, [0], seed=3)[0], "aa")
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **taught.to_arrays())
    loaded = type(taught)()
    loaded.load(np.load(io.BytesIO(file.getvalue())))
    for learner in (taught, loaded):
        online(learner, clouds(3, seed=2)[0], "abc")
    assert same_arrays(taught.to_arrays(), loaded.to_arrays())


def test_the_other_learners_arrays_are_refused():
    with pytest.raises(ValueError, match="of a PaperMOCISVM"):
        LEARNERS["default"]().load(PaperMOCISVM().to_arrays())


def test_rename_deactivate_reactivate_and_forget(taught):
    taught.rename("a", "z")
    assert guesses(taught, 0) == {"z"}
    taught.deactivate("z")
    assert taught.classes_.tolist() == ["b", "c"]
    taught.partial_fit(clouds(1, [0], seed=4)[0], ["z"])
    assert "z" not in guesses(taught, 0)
    taught.reactivate("z")
    assert guesses(taught, 0) == {"z"}
    taught.forget("z")
    assert taught.is_novel(clouds(5, [0])[0]).all()


def test_a_class_that_was_never_active_can_be_taught(learner):
    learner.add(0)
    learner.deactivate(0)
    online(learner, *clouds(20, [0]))
    assert learner.predict(np.ones((1, 12))).tolist() == [None]
    online(learner, *clouds(20, [0, 1], seed=1))
    learner.reactivate(0)
    assert guesses(learner, 0) == {0}


@pytest.mark.parametrize("into", ["ab", "a"])
def test_a_merge_holds_both_and_can_be_undone(taught, into):
    taught.add("empty")
    taught.merge(["a", "b", "empty"], into)
    assert taught.classes_.tolist() == [into, "c"]
    assert guesses(taught, 0) == guesses(taught, 1) == {into}
    taught.reactivate("b")
    assert "b" in taught.classes_


def test_operations_on_wrong_names_change_nothing(taught):
    before = copy.deepcopy(taught.to_arrays())
    for operation, arguments in [
        (taught.add, ["a"]),
        (taught.rename, ["a", "b"]),
        (taught.deactivate, ["x"]),
        (taught.forget, ["x"]),
        (taught.merge, [["a", "x"], "y"]),
        (taught.merge, [[], "y"]),
        (taught.split, ["a", ["x", "b"]]),
        (taught.split, ["a", ["x", "x"]]),
    ]:
        with pytest.raises(ValueError, match="class"):
            operation(*arguments)
    assert same_arrays(before, taught.to_arrays())


def test_the_paper_keeps_only_support_vectors_and_freezes_its_parameters_online():
    vectors, labels = clouds(200, width=3)
    learner = PaperMOCISVM().partial_fit(vectors[:SEARCH_UNTIL], labels[:SEARCH_UNTIL])
    gamma_and_nu = learner.to_arrays()["class0.numbers"][1:3]
    state = online(learner, vectors[SEARCH_UNTIL:], labels[SEARCH_UNTIL:]).to_arrays()
    assert np.array_equal(state["class0.numbers"][1:3], gamma_and_nu)
    assert len(state["class0.support"]) == learner.n_support_[0] < 25


def test_the_papers_split_starts_both_sides_from_the_old_support_vectors():
    learner = PaperMOCISVM().partial_fit(*clouds(30))
    learner.split(0, [5, 6])
    scores = learner.decision_function(clouds(4)[0])
    assert learner.classes_.tolist() == [1, 2, 5, 6]
    assert np.array_equal(scores[:, 2], scores[:, 3])
