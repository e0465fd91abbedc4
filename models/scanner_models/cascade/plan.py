"""Where pages stop under one policy, and how far their verdicts can be trusted there."""

from collections.abc import Sequence

import numpy as np

from scanner_models.cascade.examples import Kept
from scanner_models.cascade.tuning import HeldOut, fit_sigmoids
from scanner_models.review import ReviewPolicy
from scanner_models.solver import Floats


class Plan:
    """Calibrated by sending the held-out predictions through the very thresholds that new pages will meet."""

    def __init__(self, held: HeldOut, examples: Sequence[Kept], thresholds: Floats) -> None:
        self.thresholds = thresholds
        self.review = ReviewPolicy()
        ends = held.ends(thresholds)
        self._sigmoids = fit_sigmoids(held, ends)
        for example, end, margins, right in zip(
            examples, ends, held.margins, held.right_at(ends), strict=True
        ):
            self.review.record(self.raw(end, margins[end]), right, example.chance, example.failed_audit)

    def raw(self, stage: int, margin: float) -> float:
        """The stage's sigmoid p, as -log(1 - p): in the same order, and with room left near certainty."""
        slope, offset = self._sigmoids[stage]
        return float(np.logaddexp(0, slope * margin + offset))
