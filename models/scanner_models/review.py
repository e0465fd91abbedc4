"""When a verdict may stand without the operator. It works for any classifier that rates its confidence."""

from functools import cached_property

import numpy as np

from scanner_models.judge import Arrays
from scanner_models.solver import Floats

WINDOW = 1000
WARM_UP = 15
PULL_BACK = 10


class ReviewPolicy:
    """Turns a raw confidence into a probability, and into the choice between accepting and asking.

    `record` each prediction that was made before its label was learnt. The raw confidence is any number
    from 0 up that grows with the odds of being right, such as the top score's lead over the next; its scale
    is learnt. The state is a function of the records alone, and recording is cheap: the fit waits for a
    question. Novelty is the caller's business, and comes first.
    """

    def __init__(self) -> None:
        self._records = np.empty((0, 3))
        self._owed = 0

    def record(self, raw: float, right: bool, chance: float = 1.0, failed_audit: bool = False) -> None:
        """Note a prediction. `chance` and `failed_audit` are those of its Example."""
        self._records = np.vstack([self._records[1 - WINDOW :], [raw, right, 1 / chance]])
        self._owed = PULL_BACK if failed_audit else max(0, self._owed - 1)
        self.__dict__.pop("_curve", None)

    def confidence(self, raw: float) -> float:
        """The probability that a prediction with this raw confidence is right."""
        return float(1 - self._risk(np.array([raw]))[0])

    def doubt(self, raw: float, max_error: float) -> str | None:
        """None to accept; else why to ask: "warming-up", "pulled-back" or "unsure"."""
        if len(self._records) < WARM_UP:
            return "warming-up"
        if self._owed:
            return "pulled-back"
        return None if 1 - self.confidence(raw) <= max_error else "unsure"

    def to_arrays(self) -> Arrays:
        return {"records": self._records, "owed": np.array(self._owed)}

    def load(self, arrays: Arrays) -> None:
        self._records, self._owed = arrays["records"], int(arrays["owed"])
        self.__dict__.pop("_curve", None)

    def _risk(self, raw: Floats) -> Floats:
        return np.reciprocal(1 + np.exp(np.clip(self._curve[0] + self._curve[1] * raw, -30, 30)))

    @cached_property
    def _curve(self) -> Floats:
        raw, right, weight = self._records.T
        unit = max(float(np.median(raw)), 1e-9) if len(raw) else 1.0
        inputs = np.column_stack([np.ones(len(raw)), raw / unit])
        prior, curve = np.diag([1.0, 0.02]), np.zeros(2)
        for _ in range(15):
            chance = 1 / (1 + np.exp(-np.clip(inputs @ curve, -30, 30)))
            hessian = (inputs.T * weight * chance * (1 - chance)) @ inputs + prior
            curve += np.linalg.solve(hessian, inputs.T @ (weight * (right - chance)) - prior @ curve)
        return curve / [1, unit]
