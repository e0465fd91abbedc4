import numpy as np
import pytest

from scanner_models.review.policy import PULL_BACK, WARM_UP, ReviewPolicy


def chance_right(raw):
    return 1 / (1 + np.exp(-3 * raw))


def confident():
    policy = ReviewPolicy()
    for raw in np.linspace(0.5, 1.5, 80):
        policy.record(raw, True)
    return policy


def test_it_starts_fully_supervised():
    policy = ReviewPolicy()
    for _ in range(WARM_UP):
        assert policy.doubt(100, 0.5) == "warming-up"
        assert 0 <= policy.confidence(1) <= 1
        policy.record(1, True)
    assert policy.doubt(1, 0.5) is None
    assert policy.doubt(1, 0.001) == "unsure"


def operate(seed, max_error, scale):
    """The true risk of each page accepted alone, and the last confidence for a raw one of 0.5."""
    random, policy, risks = np.random.default_rng(seed), ReviewPolicy(), []
    for raw in random.uniform(0, 2.5, 1500):
        right = random.random() < chance_right(raw)
        if policy.doubt(scale * raw, max_error):
            policy.record(scale * raw, right)
        elif random.random() < 0.1:
            policy.record(scale * raw, right, 0.1, not right)
        else:
            risks.append(1 - chance_right(raw))
    return risks, policy.confidence(scale * 0.5)


@pytest.mark.parametrize(("max_error", "scale"), [(0.01, 1), (0.02, 1e-3), (0.05, 1e3)])
def test_it_keeps_to_the_allowed_error_on_the_sample_that_it_asks_about(max_error, scale):
    """The allowance is an expectation. One short stream has too few errors to show it; six are pooled."""
    risks, confidences = zip(*(operate(seed, max_error, scale) for seed in range(6)), strict=True)
    assert np.concatenate(risks).mean() <= max_error
    assert np.mean([len(accepted) for accepted in risks]) > 0.2 * 1500
    assert np.mean(confidences) == pytest.approx(chance_right(0.5), abs=0.05)


def test_a_confidence_that_tells_nothing_is_never_accepted():
    random, policy = np.random.default_rng(0), ReviewPolicy()
    for raw in random.exponential(size=300):
        policy.record(raw, random.random() < 0.7)
    assert {policy.doubt(raw, 0.02) for raw in (0, 1, 5, 1000)} == {"unsure"}


def test_no_error_allowed_means_nothing_accepted():
    assert confident().doubt(1000, 0) == "unsure"


def test_a_failed_audit_pulls_back_for_a_while():
    policy = confident()
    before = policy.confidence(1)
    policy.record(1, False, 0.1, failed_audit=True)
    assert policy.confidence(1) < before
    for _ in range(PULL_BACK):
        assert policy.doubt(1.5, 0.05) == "pulled-back"
        policy.record(1, True)
    assert policy.doubt(1.5, 0.05) is None


def test_a_weak_class_does_not_hold_back_a_strong_one():
    random, policy = np.random.default_rng(0), ReviewPolicy()
    for raw in random.uniform(0.2, 2, 150):
        policy.record(raw, True, best=1)
        policy.record(raw, random.random() < 0.7, best=2)
    assert (policy.doubt(1.5, 0.02, best=1), policy.doubt(1.5, 0.02, best=2)) == (None, "unsure")


def test_loading_replaces_what_was_fitted():
    policy, loaded = confident(), ReviewPolicy()
    assert loaded.confidence(1) != policy.confidence(1)
    loaded.load(policy.to_arrays())
    assert loaded.confidence(1) == policy.confidence(1)
