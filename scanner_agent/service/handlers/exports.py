"""Requests for deliveries and pruning."""
