"""The ZeroMQ sockets, and the main loop that answers on them."""

import os
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec
import zmq

from scanner_agent.daemon import keys
from scanner_agent.daemon.config import Config
from scanner_agent.daemon.dispatch import Call, Dispatcher
from scanner_agent.daemon.handlers import HANDLERS
from scanner_agent.domain.errors import AgentError
from scanner_agent.station import Station
from scanner_agent.store import events
from scanner_agent.wire import envelope, views
from scanner_agent.wire.endpoints import Channel, Local, tcp_address

Socket = zmq.Socket[bytes]

MAX_RATE = 2000
"""Requests a second from one connection."""
MAX_SLOW = 64
"""Requests for images, files and models that may wait at once."""
MAX_UNREAD = 256
"""Replies or events held for a client that does not read. Later ones are dropped."""
_HEARTBEAT_SECONDS = 1


class Server:
    def __init__(self, station: Station, config: Config, folder: Path, tcp: str | None) -> None:
        self.config = config
        self._station = station
        self._dispatcher = Dispatcher(HANDLERS)
        self._context: zmq.Context[Socket] = zmq.Context()
        self._local = Local(folder)
        self._routers: dict[Socket, bool] = {}
        """Each ROUTER socket, and whether its peers are remote."""
        self._publishers: list[Socket] = []
        self._zap: Socket | None = None
        self._pools = {lane: ThreadPoolExecutor(2, "answering") for lane in ("slow", "models")}
        self._slow = 0
        self._replies: deque[tuple[Socket, list[bytes]]] = deque()
        self._events: deque[events.Event] = deque()
        self._wake_fd = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._run, self._seq = os.urandom(8).hex(), 0
        self._second, self._requests = 0.0, dict[bytes, int]()
        try:
            self._listen(None)
            if tcp:
                self._zap = self._context.socket(zmq.REP)
                self._zap.bind(keys.ZAP)
                self._listen(tcp)
        except zmq.ZMQError as error:
            self.close()
            raise AgentError("failed", f"The daemon cannot listen: {error}.") from None
        self._poller = zmq.Poller()
        for source in filter(None, (*self._routers, self._zap, self._wake_fd)):
            self._poller.register(source, zmq.POLLIN)
        station.store.db.listeners.append(self._on_event)

    def _listen(self, tcp: str | None) -> None:
        self._publishers.append(self._bind(zmq.PUB, "events", tcp))
        self._routers[self._bind(zmq.ROUTER, "requests", tcp)] = tcp is not None

    def _bind(self, kind: int, channel: Channel, tcp: str | None) -> Socket:
        socket = self._context.socket(kind)
        socket.maxmsgsize = envelope.MAX_FRAME
        socket.sndhwm = MAX_UNREAD if channel == "requests" else 10_000
        socket.rcvhwm = 16
        if tcp:
            socket.curve_secretkey = keys.server_keys(self._station.store)[1]
            socket.curve_server = True
            socket.bind(tcp_address(tcp, channel))
        else:
            socket.bind(f"ipc://{self._local.path(channel)}")
            Path(self._local.path(channel)).chmod(0o660)
        return socket

    def _on_event(self, event: events.Event) -> None:
        self._events.append(event)
        self.wake()

    def wake(self) -> None:
        """End the wait in `poll_once`, from any thread."""
        os.eventfd_write(self._wake_fd, 1)

    def poll_once(self) -> None:
        """Wait a second at most for something to do, and do it."""
        for source, _ in self._poller.poll(_HEARTBEAT_SECONDS * 1000):
            if source == self._wake_fd:
                os.eventfd_read(self._wake_fd)
            elif self._zap and source is self._zap:
                keys.answer_handshake(self._station.store, self._zap)
            else:
                self._receive(source)
        while self._replies:
            router, frames = self._replies.popleft()
            router.send_multipart(frames)
            self._slow -= 1
        for event in dict.fromkeys(self._events.popleft() for _ in range(len(self._events))):
            self._seq += 1
            self._publish(event.kind, event.subject)
        if time.monotonic() >= self._second + _HEARTBEAT_SECONDS:
            self._second, self._requests = time.monotonic(), {}
            self._publish("heartbeat", None)

    def _publish(self, kind: str, subject: int | None) -> None:
        message = msgspec.json.encode(views.Event(self._run, self._seq, kind, subject))
        for publisher in self._publishers:
            publisher.send(message)

    def _receive(self, router: Socket) -> None:
        route, first = [router.recv()], router.recv(copy=False)
        frames, remote = [first.bytes], self._routers[router]
        while router.rcvmore:
            frame = router.recv()
            if len(frames) < 4:  # enough to refuse it by
                frames.append(frame)
        if len(frames) > 1 and not frames[0]:  # a REQ socket's delimiter
            route.append(frames.pop(0))
        try:
            if remote and not keys.is_allowed(self._station.store, str(first.get("User-Id"))):
                return  # revoked since it connected
            self._count(route[0])
            header, request = envelope.decode_request(frames)
            data = frames[1] if len(frames) > 1 else b""
            call = Call(
                header, request, data, self._station, self.config, remote, lambda: (self._run, self._seq)
            )
            if pool := self._pools.get(request.lane):
                self._defer(pool, router, route, partial(self._dispatcher.answer, call))
                return
            reply = self._dispatcher.answer(call)
        except AgentError as error:
            reply = envelope.encode_error(envelope.request_id(frames[0]), error)
        router.send_multipart(route + reply)

    def _count(self, peer: bytes) -> None:
        self._requests[peer] = self._requests.get(peer, 0) + 1
        if self._requests[peer] > MAX_RATE:
            raise AgentError("busy", f"A connection may send {MAX_RATE} requests a second at most.")

    def _defer(
        self, pool: ThreadPoolExecutor, router: Socket, route: list[bytes], work: Callable[[], list[bytes]]
    ) -> None:
        if self._slow >= MAX_SLOW:
            raise AgentError("busy", f"{MAX_SLOW} requests for images or files are waiting already.")
        self._slow += 1

        def reply() -> None:
            self._replies.append((router, route + work()))
            self.wake()

        pool.submit(reply)

    def close(self) -> None:
        if self._on_event in (listeners := self._station.store.db.listeners):
            listeners.remove(self._on_event)
        for pool in self._pools.values():
            pool.shutdown(cancel_futures=True)
        self._context.destroy(linger=100)
        for channel in ("requests", "events"):
            (self._local.state / f"{channel}.sock").unlink(missing_ok=True)
        self._local.close()
        os.close(self._wake_fd)
