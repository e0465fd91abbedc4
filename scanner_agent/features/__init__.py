"""Pixels to vectors, one module a feature group, and what else is seen by looking at a page."""
