"""Judging files that exist already: the back catalogue."""
