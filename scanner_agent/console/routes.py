"""HTTP for the page: its files, and the daemon's requests, pictures and events."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from scanner_agent.console.connections import ConnectionPool
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import Name
from scanner_agent.wire import envelope
from scanner_agent.wire.ops import OPS

_OPS = {op for op, kind in OPS.items() if kind.in_console and kind.result is not bytes}
_PICTURE_OPS = {op for op, kind in OPS.items() if kind.in_console and kind.result is bytes}
_STATUS = {"denied": 403, "not-found": 404, "limit": 413, "no-daemon": 503, "timeout": 504, "busy": 503}
_RECONNECT_MS = 500


class _Call(msgspec.Struct):
    id: Name
    """The request's id. The page makes it, so that a call that it sends again takes effect once."""
    op: str
    args: dict[str, Any] = {}
    operator: Annotated[str, msgspec.Meta(max_length=100)] = ""


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _failure(request: Request, error: Exception) -> Response:
    known = error if isinstance(error, AgentError) else AgentError("malformed", str(error))
    failure = envelope.Failure(known.code, str(known), known.objections)
    return _json({"error": failure}, _STATUS.get(known.code, 400))


def _offered(op: str, ops: set[str]) -> str:
    if op not in ops:
        raise AgentError("denied", f"The console does not offer {op!r}.")
    return op


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > envelope.MAX_JSON:
            raise AgentError("limit", f"A request may be {envelope.MAX_JSON} bytes at most.")
    return body


def make_app(link: ConnectionPool, token: str, stopping: Callable[[], bool]) -> Starlette:
    async def call(request: Request) -> Response:
        sent = msgspec.json.decode(await _body(request), type=_Call)
        asked = envelope.make_request(_offered(sent.op, _OPS), sent.args)
        return _json({"result": await run_in_threadpool(link.call, asked, sent.operator, sent.id)})

    def image(request: Request) -> Response:
        args = msgspec.json.decode(request.query_params.get("args", "{}"))
        data = link.call(envelope.make_request(_offered(request.path_params["op"], _PICTURE_OPS), args))
        kind = "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
        # The page gives a picture a new address whenever it changes.
        return Response(data, media_type=kind, headers={"cache-control": "private, max-age=3600"})

    def relay() -> Iterator[bytes]:
        """Relay events to the browser.

        The stream ends with the daemon, and the browser reopens it until that is back.
        """
        yield b"retry: %d\n\n" % _RECONNECT_MS
        try:
            for event in link.events():
                if stopping():
                    return
                yield b"data: %b\n\n" % msgspec.json.encode(event)
        except AgentError as error:
            yield b"event: down\ndata: %b\n\n" % msgspec.json.encode(str(error))

    def events(request: Request) -> Response:
        return StreamingResponse(relay(), media_type="text/event-stream")

    routes = [
        Route("/call", call, methods=["POST"]),
        Route("/image/{op}", image),
        Route("/events", events),
        Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
    ]
    refused = (AgentError, msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect)
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)], exception_handlers=dict.fromkeys(refused, _failure)
    )
