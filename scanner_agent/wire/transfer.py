"""Requests for carrying a station to another."""

from scanner_agent.wire.connection import Connection


class TransferMethods(Connection):
    pass
