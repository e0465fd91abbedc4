"""Vectors in, scores out."""

from scanner_models.mocisvm.default import MOCISVM

__all__ = ["MOCISVM"]
