"""Where pages stop in the cascade, and how far their verdicts can be trusted there.

It uses the paper's two searches: thresholds by its cost loss (4), and a sigmoid a stage by its rank loss (5).
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from scanner_models.cascade.classifier import Ints
from scanner_models.cascade.examples import StoredExample
from scanner_models.cascade.held_out import HeldOut
from scanner_models.mocisvm.solver import Floats
from scanner_models.review.policy import ReviewPolicy

GRID_POINTS = 2000
STOPS_PER_TIME = 3
TIME_COSTS = (0.0, *np.geomspace(0.002, 2, 40).tolist())
"""The values of c0 that are tried, with c+ = 1."""
REGRET_COSTS = (0.0, 0.5, 1.0)
"""The values of c- that are tried."""
CAUTION = 1.0
"""Standard errors added to a held-out loss, since the setting that is chosen is also the luckiest."""


class ThresholdGrid:
    """Every combination of some thresholds a stage, with what each does to the held-out examples.

    Losses are expectations under the last stage's probabilities. Counted from the labels, a point in a few
    hundred examples is a handful of pages, and their luck would decide. The labels only overrule a setting
    that they show to be clearly worse.
    """

    def __init__(self, held: HeldOut, costs: Floats) -> None:
        self.thresholds = np.array(list(product(*_levels(held, costs))))
        rows, shares = np.arange(len(held.labels)), held.weights / held.weights.sum()
        spent = np.broadcast_to(np.cumsum(costs) / costs.sum(), held.beliefs.shape)
        right = (held.guesses == held.labels[:, None]).astype(np.float64)
        losses = np.dstack([worth[rows, held.last, None] - worth for worth in (held.beliefs, right)])
        outcomes = np.dstack(
            [_expected_costs(held, spent[0]), spent, losses, losses**2 * shares[:, None, None]]
        )
        totals = np.array([shares @ outcomes[rows, held.ends(point)] for point in self.thresholds])
        self._cost_terms = totals[:, :3]
        self._time, expected, counted, expected_variance, counted_variance = totals[:, 3:].T
        self._loss = np.maximum(expected + CAUTION * expected_variance**0.5, counted - counted_variance**0.5)

    def best(self, c0: float, c_minus: float) -> int:
        """The row of `thresholds` with the least cost loss, where c+ is 1."""
        return int(np.argmin(self._cost_terms @ [c0, c_minus, 1.0]))

    def for_loss(self, max_loss: float) -> Floats:
        """The thresholds of the quickest cost setting that loses at most this share of right verdicts.

        The next setting may be a long jump away, so they are then lowered as far as the allowance goes.
        """
        settings = {0, *(self.best(c0, c_minus) for c0, c_minus in product(TIME_COSTS, REGRET_COSTS))}
        times = np.where(self._loss <= max_loss, self._time, np.inf)
        chosen = self.thresholds[min(sorted(settings), key=lambda index: times[index])]
        lowered = (self.thresholds <= chosen).all(axis=1)
        return np.asarray(self.thresholds[np.where(lowered, times, np.inf).argmin()])


def _expected_costs(held: HeldOut, spent: Floats) -> Floats:
    """How often c0, c- and c+ fall due for each example, if it stops at each stage.

    The paper charges c0 whole for any needless stage. Here it is charged by the share of the time that was
    wasted, or OCR would weigh no more than layout.
    """
    stages = np.arange(len(spent))
    can_answer = held.may_stop | (stages == held.last[:, None])
    expected = np.zeros((*held.beliefs.shape, 3))
    for stage in stages:
        # Suppose that this stage's guess is the truth. Each guess counts at the first stage that makes it.
        right = can_answer & (held.guesses == held.guesses[:, [stage]])
        belief = held.beliefs[:, stage] * (right[:, stage] & ~right[:, :stage].any(axis=1))
        latest = np.where(right, stages, -1).max(axis=1, keepdims=True)
        cases = [
            right * np.maximum(spent - spent[stage], 0),
            ~right & (stage < stages),
            ~right & (latest > stages),
        ]
        expected += belief[:, None, None] * np.dstack(cases)
    return expected


def _levels(held: HeldOut, costs: Floats) -> list[list[float]]:
    """Each stage's candidates, from the highest, so that the grid's first point never stops early.

    To stop short of a cheap group saves next to nothing, yet a search would do so whenever luck showed no
    harm in it. So the share of pages that may stop at a stage is bound to the next group's share of the time.
    """
    count = min(50, int(GRID_POINTS ** (1 / max(1, held.may_stop.any(axis=0).sum()))))
    bounds = np.minimum(STOPS_PER_TIME * np.append(costs[1:], 0) / costs.sum(), 1)
    levels = []
    for margins, chosen, bound in zip(held.margins.T, held.may_stop.T, bounds, strict=True):
        shares = np.arange(1, int(bound * count) + 1) / count
        levels.append([np.inf, *(np.quantile(margins[chosen], 1 - shares) if chosen.any() else [])])
    return levels


def rank_loss(confidences: Floats, right: NDArray[np.bool_], weights: Floats) -> float:
    """The sum of the errors' ranks by rising confidence, each as a share of the top rank."""
    order = np.argsort(confidences, kind="stable")
    ranks = np.cumsum(weights[order]) / weights.sum()
    return float(ranks @ (weights * ~right)[order] / weights.mean())


def fit_sigmoids(held: HeldOut, ends: Ints) -> Floats:
    """A slope and an offset a stage, which make the margins of different stages compare.

    Only the order counts, so the stage at which most examples end keeps its sigmoid, and the others are
    moved on a grid. A move must earn its length, or a stage with no error yet would rise above all others.
    """
    guesses, margins = held.at(ends)
    right = guesses == held.labels
    sigmoids = np.tile([1.0, 0.0], (held.margins.shape[1], 1))
    counts = np.bincount(ends)
    grid = np.array(list(product(np.geomspace(0.5, 2, 9), np.linspace(-2, 2, 17))))
    penalties = 2 * np.log(grid[:, 0]) ** 2 + 0.5 * grid[:, 1] ** 2
    for stage in np.argsort(-counts, kind="stable")[1 : np.count_nonzero(counts)]:
        losses = []
        for candidate in grid:
            sigmoids[stage] = candidate
            logits = sigmoids[ends, 0] * margins + sigmoids[ends, 1]
            losses.append(rank_loss(logits, right, held.weights))
        sigmoids[stage] = grid[np.argmin(penalties + losses)]
    return sigmoids


class StoppingPlan:
    """The stopping thresholds and the review policy that goes with them.

    It is calibrated by sending the held-out predictions through the thresholds that new pages will meet.
    """

    def __init__(self, held: HeldOut, examples: Sequence[StoredExample], thresholds: Floats) -> None:
        self.thresholds, self.wary = thresholds, held.wary
        self.review = ReviewPolicy(log_odds=True)
        ends = held.ends(thresholds)
        self._sigmoids = fit_sigmoids(held, ends)
        for example, end, best, margin in zip(examples, ends, *held.at(ends), strict=True):
            right = best == example.label
            self.review.record(
                self.log_odds(end, margin), right, example.chance, example.failed_audit, best=best
            )

    def log_odds(self, stage: int, margin: float) -> float:
        """A stage's margin, on the scale that all stages share."""
        slope, offset = self._sigmoids[stage]
        return float(slope * margin + offset)
