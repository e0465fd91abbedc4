"""The paper's two searches: thresholds by its cost loss (4), and a sigmoid a stage by its rank loss (5)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from scanner_models.cascade.classifier import Ints
from scanner_models.solver import Floats

GRID_POINTS = 2000
STOPS_PER_TIME = 5
TIME_COSTS = (0.0, *np.geomspace(0.002, 2, 40).tolist())
"""The values of c0 that are tried, with c+ = 1."""
REGRET_COSTS = (0.0, 0.5, 1.0)
"""The values of c- that are tried."""
CAUTION = 1.0
"""Standard errors added to a held-out loss, since the setting that is chosen is also the luckiest."""


@dataclass(frozen=True)
class HeldOut:
    """Predictions made without their labels: a row an example, and a column a stage."""

    margins: Floats
    """NaN from the first stage that the example could not reach."""
    right: NDArray[np.bool_]
    may_stop: NDArray[np.bool_]
    weights: Floats
    """How many pages each example stands for."""

    @property
    def last(self) -> Ints:
        return np.asarray(np.isfinite(self.margins).sum(axis=1) - 1)

    def ends(self, thresholds: Floats) -> Ints:
        """The stage at which each example stops."""
        stops = self.may_stop & (self.margins >= thresholds)
        stops[np.arange(len(stops)), self.last] = True
        return np.asarray(stops.argmax(axis=1))

    def right_at(self, ends: Ints) -> NDArray[np.bool_]:
        return np.asarray(self.right[np.arange(len(ends)), ends])


class ThresholdGrid:
    """Every combination of some thresholds a stage, with what each does to the held-out examples."""

    def __init__(self, held: HeldOut, costs: Floats) -> None:
        self.thresholds = np.array(list(product(*_levels(held, costs))))
        shares = held.weights / held.weights.sum()
        rows, stages = np.arange(len(shares)), np.arange(len(costs))
        spent = np.cumsum(costs) / costs.sum()
        could_answer = held.right & (held.may_stop | (stages == held.last[:, None]))
        earliest = np.where(could_answer.any(axis=1), could_answer.argmax(axis=1), len(costs) - 1)[:, None]
        latest = np.where(could_answer, stages, -1).max(axis=1, keepdims=True)
        change = held.right_at(held.last)[:, None].astype(float) - held.right

        # What each example would add by stopping at each stage. The paper charges c0 whole for any needless
        # stage; here it is charged by the share of the time wasted, or OCR would weigh no more than layout.
        outcomes = np.stack(
            [
                held.right * np.maximum(spent - spent[earliest], 0),
                ~held.right & (earliest < stages),
                ~held.right & (latest > stages),
                np.broadcast_to(spent, held.right.shape),
                change,
                change**2 * shares[:, None],
            ],
            axis=-1,
        )
        totals = np.array([shares @ outcomes[rows, held.ends(point)] for point in self.thresholds])
        self._cost_terms, self._time = totals[:, :3], totals[:, 3]
        self._loss = totals[:, 4] + CAUTION * np.sqrt(totals[:, 5])

    def best(self, c0: float, c_minus: float) -> int:
        """The row of `thresholds` with the least cost loss, where c+ is 1."""
        return int(np.argmin(self._cost_terms @ [c0, c_minus, 1.0]))

    def for_loss(self, max_loss: float) -> Floats:
        """The thresholds of the quickest cost setting that loses at most this share of right verdicts."""
        settings = {0, *(self.best(c0, c_minus) for c0, c_minus in product(TIME_COSTS, REGRET_COSTS))}
        allowed = [index for index in sorted(settings) if self._loss[index] <= max_loss]
        return np.asarray(self.thresholds[min(allowed, key=lambda index: self._time[index])])


def _levels(held: HeldOut, costs: Floats) -> list[list[float]]:
    """Each stage's candidates, from the highest, so that the grid's first point never stops early.

    To stop short of a cheap group saves next to nothing, yet a search would do so whenever luck showed no
    harm in it. So the share of pages that may stop at a stage is bound to the next group's share of the time.
    """
    stages = np.arange(held.margins.shape[1])
    choices = held.may_stop & (stages < held.last[:, None])
    count = min(50, int(GRID_POINTS ** (1 / max(1, choices.any(axis=0).sum()))))
    bounds = np.minimum(STOPS_PER_TIME * np.append(costs[1:], 0) / costs.sum(), 1)
    levels = []
    for margins, chosen, bound in zip(held.margins.T, choices.T, bounds, strict=True):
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
    margins, right = held.margins[np.arange(len(ends)), ends], held.right_at(ends)
    sigmoids = np.tile([1.0, 0.0], (held.margins.shape[1], 1))
    counts = np.bincount(ends)
    grid = np.array(list(product(np.geomspace(0.5, 2, 9), np.linspace(-2, 2, 17))))
    penalties = 2 * np.log(grid[:, 0]) ** 2 + 0.2 * grid[:, 1] ** 2
    for stage in np.argsort(-counts, kind="stable")[1 : np.count_nonzero(counts)]:
        losses = []
        for candidate in grid:
            sigmoids[stage] = candidate
            logits = sigmoids[ends, 0] * margins + sigmoids[ends, 1]
            losses.append(rank_loss(logits, right, held.weights))
        sigmoids[stage] = grid[np.argmin(penalties + losses)]
    return sigmoids
