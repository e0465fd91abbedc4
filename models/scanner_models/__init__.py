"""Vectors in, scores out."""

from scanner_models.mocisvm import MOCISVM

__all__ = ["MOCISVM"]
