"""Makes any SANE scanner smart. Programs talk to a running daemon through the Client."""

from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.client import Client

__all__ = ["AgentError", "Client"]
