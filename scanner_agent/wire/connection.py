"""Sending requests to a daemon and hearing its events."""

import getpass
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar, cast

import msgspec
import zmq

from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import envelope, views
from scanner_agent.wire.endpoints import Channel, Local, Remote, default_state
from scanner_agent.wire.ops import Request

P = ParamSpec("P")
R = TypeVar("R")


class Connection:
    """A connection to a daemon. Threads may share it, and take turns.

    A call waits `timeout` seconds, or longer if the op says so.
    """

    def __init__(
        self,
        state: str | Path | None = None,
        *,
        key_file: str | Path | None = None,
        operator: str | None = None,
        timeout: float = 10.0,
    ) -> None:
        self._daemon = Remote.read(Path(key_file)) if key_file else Local(Path(state or default_state()))
        self.operator = operator or getpass.getuser()
        self.timeout = timeout
        self._socket: zmq.Socket[bytes] | None = None
        self._turn = threading.Lock()

    def call(
        self,
        request: Request[R],
        data: bytes | None = None,
        *,
        request_id: str | None = None,
        timeout: float | None = None,
    ) -> R:
        """Send a request and return its result. Sent again with its `request_id`, it takes effect once."""
        request_id = request_id or os.urandom(16).hex()
        seconds = timeout or max(self.timeout, request.timeout)
        deadline = time.monotonic() + seconds
        header = {"wire": envelope.WIRE, "id": request_id, "expires": time.time() + seconds}
        try:
            message = msgspec.json.encode(
                header | {"operator": self.operator, "op": request.op, "args": request}
            )
        except UnicodeError:
            raise AgentError("invalid", "A name is not valid Unicode text.") from None
        # The daemon can only hang up on a frame that is too large, so it is refused here.
        if max(len(message), len(data or b"")) > envelope.MAX_FRAME:
            raise AgentError("limit", f"A frame may be {envelope.MAX_FRAME} bytes at most.")
        frames = [message] if data is None else [message, data]
        while True:
            with self._turn:
                reply, rest = self._exchange(frames, request_id, deadline)
            if reply.error is None:
                result = rest[0] if rest else msgspec.json.decode(reply.result, type=request.result)
                return cast(R, result)
            if reply.error.code != "busy" or time.monotonic() + 0.1 > deadline:
                raise AgentError(reply.error.code, reply.error.message, reply.error.objections)
            time.sleep(0.05)

    def _exchange(
        self, frames: list[bytes], wanted: str, deadline: float
    ) -> tuple[envelope.Reply, list[bytes]]:
        if self._socket is None:
            self._socket = self._open(zmq.DEALER, "requests")
        try:
            self._await(self._socket, zmq.POLLOUT, deadline)
            self._socket.send_multipart(frames, zmq.DONTWAIT)
            while True:
                self._await(self._socket, zmq.POLLIN, deadline)
                first, *rest = self._socket.recv_multipart()
                reply = msgspec.json.decode(first, type=envelope.Reply)
                if reply.id in (wanted, None):
                    return reply, rest
        except zmq.Again:
            raise AgentError("no-daemon", f"The connection to {self._daemon} broke.") from None

    def _await(self, peer: zmq.Socket[bytes], event: int, deadline: float) -> None:
        while not peer.poll(250, event):
            self._daemon.check()
            if time.monotonic() > deadline:
                raise AgentError("timeout", f"There is no answer from {self._daemon}.")

    def _open(self, kind: int, channel: Channel) -> zmq.Socket[bytes]:
        peer: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        peer.linger = 0
        peer.immediate = True  # or a request would wait for a daemon that is down, and reach it on its return
        try:
            self._daemon.connect(peer, channel)
        except AgentError:
            peer.close()
            raise
        return peer

    def events(self) -> Iterator[views.Event]:
        """Events from now on. A heartbeat comes each second, so `timeout` of silence raises an AgentError.

        Take a snapshot after the first event, not before: a new subscriber misses what comes too early.
        """
        with self._open(zmq.SUB, "events") as subscriber:
            subscriber.subscribe(b"")
            while True:
                self._await(subscriber, zmq.POLLIN, time.monotonic() + self.timeout)
                yield msgspec.json.decode(subscriber.recv(), type=views.Event)

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None
        self._daemon.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def method(kind: Callable[P, Request[R]]) -> Callable[Concatenate[Connection, P], R]:
    """A request as a method of the Client."""

    def send(client: Connection, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return client.call(kind(*args, **kwargs))

    send.__doc__ = kind.__doc__
    return send
