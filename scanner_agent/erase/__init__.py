"""Erasing pages: at once from the records, and then by a job from every file of the state folder."""
