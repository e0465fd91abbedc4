"""Changing stored pages, batches and classes. Every change to a page goes through `changes.py`."""
