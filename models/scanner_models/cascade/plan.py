"""Where pages stop under one policy, and how far their verdicts can be trusted there."""

from collections.abc import Sequence

import numpy as np

from scanner_models.cascade.examples import Kept
from scanner_models.cascade.held_out import HeldOut
from scanner_models.cascade.tuning import fit_sigmoids
from scanner_models.review import ReviewPolicy
from scanner_models.solver import Floats


class Plan:
    """Calibrated by sending the held-out predictions through the very thresholds that new pages will meet."""

    def __init__(self, held: HeldOut, examples: Sequence[Kept], thresholds: Floats) -> None:
        self.thresholds, self.wary = thresholds, held.wary
        self.review = ReviewPolicy()
        ends = held.ends(thresholds)
        self._sigmoids = fit_sigmoids(held, ends)
        for example, end, best, margin in zip(examples, ends, *held.at(ends), strict=True):
            raw = self.raw(end, margin)
            self.review.record(raw, best == example.label, example.chance, example.failed_audit)

    def raw(self, stage: int, margin: float) -> float:
        """The stage's sigmoid p, as -log(1 - p): in the same order, and with room left near certainty."""
        slope, offset = self._sigmoids[stage]
        return float(np.logaddexp(0, slope * margin + offset))
