"""The console's web server, on loopback."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from scanner_agent.console.connections import ConnectionPool
from scanner_agent.console.guard import Guard
from scanner_agent.console.routes import make_app
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.connection import Connection


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        advice = "Choose another with --port; 0 takes a free one."
        raise AgentError(
            "failed", f"The console cannot use port {port}: {error.strerror}. {advice}"
        ) from None
    # asyncio sets this only on sockets of its own making, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(connect: Callable[[], Connection], port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is called with the address once a browser can open it."""
    link, token = ConnectionPool(connect), secrets.token_urlsafe(24)
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        app = Guard(make_app(link, token, lambda: server.should_exit), token, port)
        config = uvicorn.Config(app, log_level="warning", lifespan="off", ws="none", proxy_headers=False)
        server: uvicorn.Server = uvicorn.Server(config)
        announce(f"http://127.0.0.1:{port}/{token}/")
        server.run([listener])
