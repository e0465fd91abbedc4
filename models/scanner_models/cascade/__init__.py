"""Louradour and Kermorvant's cascade: stop extracting features once the answer is sure."""

from scanner_models.cascade.judge import CascadeJudge

__all__ = ["CascadeJudge"]
