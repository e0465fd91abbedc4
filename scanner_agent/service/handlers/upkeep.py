"""Requests for verifying and backing up."""
