"""Requests for verifying and backing up."""

from scanner_agent.wire.connection import Connection


class UpkeepMethods(Connection):
    pass
