"""When a verdict may stand without the operator, and which pages to audit or ask about first."""

from scanner_models.review.policy import ReviewPolicy

__all__ = ["ReviewPolicy"]
