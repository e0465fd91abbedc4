"""Classifiers that learn page by page, and the policy that accepts their verdicts or asks the operator."""

from scanner_models.mocisvm.default import MOCISVM

__all__ = ["MOCISVM"]
