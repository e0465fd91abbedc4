"""Makes any SANE scanner smart. Programs talk to a running daemon through the Client."""

from scanner_agent.wire.client import Client
from scanner_agent.wire.errors import AgentError

__all__ = ["AgentError", "Client"]
