"""Typed messages and the Client. It imports only the domain's small types, and nothing heavy."""

from scanner_agent.wire import backups, exports, report, requests, search

__all__ = ["backups", "exports", "report", "requests", "search"]
