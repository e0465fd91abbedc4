"""The console's connections to the daemon."""

from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue
from typing import TypeVar

from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import views
from scanner_agent.wire.connection import Connection
from scanner_agent.wire.ops import Request

R = TypeVar("R")

_SILENCE_SECONDS = 5.0
"""How long the daemon may send no heartbeat before it counts as down."""


class ConnectionPool:
    """Connections for any thread. Each call borrows one that no other is using."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._idle: SimpleQueue[Connection] = SimpleQueue()
        first = connect()  # a bad key file is refused now, though the daemon may be down
        self._user = first.operator
        self._idle.put(first)

    def call(self, request: Request[R], operator: str = "", request_id: str | None = None) -> R:
        try:
            connection = self._idle.get_nowait()
        except Empty:
            connection = self._connect()
        connection.operator = operator or self._user
        try:
            return connection.call(request, request_id=request_id)
        except AgentError as error:
            if error.code in ("no-daemon", "timeout"):
                connection.close()  # the next call starts afresh, with nothing left in the socket
            raise
        finally:
            self._idle.put(connection)

    def events(self) -> Iterator[views.Event]:
        """Yield the daemon's events. It ends with an AgentError when the daemon is down."""
        with self._connect() as connection:
            connection.timeout = _SILENCE_SECONDS
            yield from connection.events()
