"""Requests for deliveries and pruning."""

from scanner_agent.wire.connection import Connection


class ExportMethods(Connection):
    pass
