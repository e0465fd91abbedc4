"""Giving stored pages their findings and verdicts, and judging them again when those are stale."""
