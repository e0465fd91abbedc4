"""Typed messages and the Client. It imports nothing else of ours, and nothing heavy."""

from scanner_agent.wire import exports, report, requests, transfer, upkeep

__all__ = ["exports", "report", "requests", "transfer", "upkeep"]
