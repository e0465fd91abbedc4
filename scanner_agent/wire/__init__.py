"""Typed messages and the Client. It imports nothing else of ours, and nothing heavy."""
