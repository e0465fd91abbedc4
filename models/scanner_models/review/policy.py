"""When a verdict may stand without the operator. It works for any classifier that rates its confidence."""

from dataclasses import dataclass

import numpy as np

from scanner_models.judge import Arrays
from scanner_models.mocisvm.solver import Floats
from scanner_models.review.calibration import Curve, fit_curve

WARM_UP = 10
"""Nothing is accepted before this many predictions have met their labels; with `log_odds`, half as many."""
PULL_BACK = 5
"""After a failed audit, nothing is accepted until this many more have."""

_WINDOW = 1000
_HALF_LIFE = 300
"""The age, in records, at which a record counts half.

Older ones come from an older model, and perhaps other paper.
"""
_CAUTION = 0.85
"""The share of the allowed error that is spent. The rest covers what the curve cannot foresee."""
_WORST = 5
"""No verdict is accepted whose own risk, times the cost of a mistake, is over this many allowed errors."""


@dataclass(frozen=True)
class _Fit:
    curve: Curve
    risks: Floats
    """Each record's probability of being wrong, by the curve."""
    weights: Floats
    """How much of today's stream each record stands for."""


class ReviewPolicy:
    """Turns a raw confidence into a probability, and into the choice between accepting and asking.

    `record` each prediction that was made before its label was learnt. The raw confidence is any number from
    0 up that grows with the odds of being right, such as the top score's lead over the next; its scale is
    learnt. With `log_odds` it is taken to be the log odds of being right, which the records only correct, so
    fewer are needed. The state is a function of the records alone, and the fit waits for a question.

    Two cues are optional, to be given always or never. With `best`, the predicted class, a class that is
    often wrong does not hold back the others. `second` is another raw confidence, which counts only as far
    as the records bear it out.

    Novelty is the caller's business, and comes first. Do not record a page that the novelty check would
    never let pass, since the errors that matter here are those that get past it.
    """

    def __init__(self, log_odds: bool = False) -> None:
        self._log_odds = log_odds
        self._records = np.empty((0, 5))
        self._owed = 0
        self._fitted: _Fit | None = None

    def record(
        self,
        raw: float,
        right: bool,
        chance: float = 1.0,
        failed_audit: bool = False,
        *,
        best: int = 0,
        second: float = 0.0,
    ) -> None:
        """Note a prediction. `chance` and `failed_audit` are those of its Example."""
        self._records = np.vstack([self._records[1 - _WINDOW :], [raw, second, best, right, 1 / chance]])
        self._owed = PULL_BACK if failed_audit else max(0, self._owed - 1)
        self._fitted = None

    @property
    def pages_seen(self) -> float:
        """How many pages the records stand for."""
        return float(self._records[:, 4].sum())

    def pull_back(self) -> None:
        """Accept nothing for a while, after a failed audit that was not recorded."""
        self._owed = PULL_BACK

    def confidence(self, raw: float, *, best: int = 0, second: float = 0.0) -> float:
        """The probability that a prediction with this raw confidence is right."""
        return 1 - float(self._fit().curve.risk(np.array([[raw, second, best]]))[0])

    def doubt(
        self, raw: float, max_error: float, *, best: int = 0, second: float = 0.0, cost: float = 1.0
    ) -> str | None:
        """None to accept; else why to ask: "warming-up", "pulled-back" or "unsure".

        A verdict is accepted if it and all safer ones together are expected to keep within `max_error`. The
        records show how common each kind is, an audited page standing for those that were not audited.
        The more a mistake would `cost`, the less a verdict may draw on the allowance that safer ones leave.
        """
        if len(self._records) < (WARM_UP // 2 if self._log_odds else WARM_UP):
            return "warming-up"
        if self._owed:
            return "pulled-back"
        own = 1 - self.confidence(raw, best=best, second=second)
        fit = self._fit()
        weights = fit.weights * (fit.risks <= own)
        pooled = (own + weights @ fit.risks) / (1 + weights.sum())
        return None if pooled < _CAUTION * max_error and cost * own < _WORST * max_error else "unsure"

    def to_arrays(self) -> Arrays:
        return {"records": self._records, "owed": np.array(self._owed)}

    def load(self, arrays: Arrays) -> None:
        self._records, self._owed, self._fitted = arrays["records"], int(arrays["owed"]), None

    def _fit(self) -> _Fit:
        if self._fitted is None:
            cues, (right, stands_for) = self._records[:, :3], self._records[:, 3:].T
            recency = np.exp2(-np.arange(len(cues))[::-1] / _HALF_LIFE)
            curve = fit_curve(cues, right, recency, stands_for, self._log_odds)
            self._fitted = _Fit(curve, curve.risk(cues), stands_for * recency)
        return self._fitted
