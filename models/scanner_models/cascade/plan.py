"""Where pages stop under one policy, and how far their verdicts can be trusted there."""

from collections.abc import Sequence

from scanner_models.cascade.examples import Kept
from scanner_models.cascade.held_out import HeldOut
from scanner_models.cascade.tuning import fit_sigmoids
from scanner_models.mocisvm.solver import Floats
from scanner_models.review.policy import ReviewPolicy


class StoppingPlan:
    """The stopping thresholds and the review policy that goes with them.

    It is calibrated by sending the held-out predictions through the thresholds that new pages will meet.
    """

    def __init__(self, held: HeldOut, examples: Sequence[Kept], thresholds: Floats) -> None:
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
