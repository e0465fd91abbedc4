"""Which accepted pages to audit. The rate falls as audits pass, and rises with new doubts."""

from dataclasses import dataclass

FIRST_RATE = 0.1
LEAST_RATE = 0.02
"""The lowest audit rate. Even a station that has never erred goes on measuring its error."""
_PASSES_TO_LEAST = 4
"""How many passed audits take the rate to its lowest, each by the same factor.

That is about 80 accepted pages.
"""
_SAFE, _RISKY, _FACTOR = 0.01, 0.04, 3
"""Verdicts with less risk than _SAFE are audited _FACTOR times less often, and those over _RISKY more."""


def rate_for(confidence: float, rate: float) -> float:
    """The chance of an audit for one accepted verdict. Audits go where the mistakes are likeliest."""
    risk = 1 - confidence
    return rate / _FACTOR if risk < _SAFE else rate * _FACTOR if risk > _RISKY else rate


@dataclass(frozen=True)
class Audits:
    """The count of passed audits, and the audit rate that follows.

    A failed audit starts a new count, at FIRST_RATE.
    """

    passed: int = 0

    @property
    def rate(self) -> float:
        return float(FIRST_RATE * (LEAST_RATE / FIRST_RATE) ** (self.passed / _PASSES_TO_LEAST))

    def after(self, audited: bool, alien: bool) -> "Audits":
        """Count an example. One of a new kind takes the rate halfway back: no audit has met its like."""
        return Audits(min(self.passed + audited, _PASSES_TO_LEAST // 2 if alien else _PASSES_TO_LEAST))
