import numpy as np
import pytest

from scanner_models.cascade.held_out import HeldOut
from scanner_models.cascade.tuning import ThresholdGrid, fit_sigmoids, rank_loss

COSTS = np.array([1.0, 20.0])


def two_stages(seed, count=2000):
    """The first stage is right by the odds of its margin, and the second always."""
    rng = np.random.default_rng(seed)
    labels, margins = rng.integers(2, size=count), rng.uniform(0, 6, count)
    right = rng.random(count) < 1 / (1 + np.exp(-margins))
    guesses = np.column_stack([np.where(right, labels, 1 - labels), labels])
    beliefs = np.column_stack([right, np.ones(count)])
    return HeldOut(labels, np.ones(count), guesses, np.column_stack([margins, margins]), beliefs, 0)


def loss(held, thresholds):
    return np.mean(held.at(held.ends(thresholds))[0] != held.labels)


@pytest.mark.parametrize("c0", [0.02, 0.1, 0.5])
def test_the_threshold_is_where_time_and_error_cost_the_same(c0):
    grid = ThresholdGrid(two_stages(0, 20_000), COSTS)
    assert grid.thresholds[grid.best(c0, 1.0), 0] == pytest.approx(-np.log(c0 * 20 / 21), abs=0.4)


@pytest.mark.parametrize("max_loss", [0.005, 0.02, 0.05])
def test_the_allowed_loss_is_used_and_kept_on_new_pages(max_loss):
    thresholds = ThresholdGrid(two_stages(0), COSTS).for_loss(max_loss)
    assert max_loss / 3 < loss(two_stages(1, 20_000), thresholds) < 1.2 * max_loss


def test_labels_overrule_a_last_stage_that_underrates_itself():
    held = two_stages(0)
    held.beliefs[:] = 0.5
    assert loss(held, ThresholdGrid(held, COSTS).for_loss(0.01)) < 0.015


def test_an_audited_page_counts_for_those_it_stands_for():
    plain, weighted = two_stages(0), two_stages(0)
    weighted.weights[weighted.margins[:, 0] > 4] = 10
    stops = [ThresholdGrid(held, COSTS).for_loss(0.02)[0] for held in (plain, weighted)]
    assert stops[1] < stops[0]


def test_rank_loss_adds_up_the_ranks_of_the_errors():
    right = np.array([False, True, False, True])
    assert rank_loss(np.array([0.9, 0.2, 0.1, 0.5]), right, np.ones(4)) == pytest.approx((4 + 1) / 4)


def test_sigmoids_take_back_a_stage_s_boasting():
    held = two_stages(0)
    held.guesses[:, 1] = held.guesses[:, 0]
    held.margins[:, 0] += 1.5
    sigmoids = fit_sigmoids(held, (np.arange(2000) % 3 > 0).astype(int))
    assert sigmoids[1].tolist() == [1, 0]
    assert sigmoids[0] @ [3.0, 1] == pytest.approx(1.5, abs=0.5)
