"""From a decoded request to its reply: one effect under one id, the op's guard, and then its handler."""

import hashlib
import inspect
import logging
import sqlite3
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import msgspec

from scanner_agent.daemon.acts import as_one_act
from scanner_agent.daemon.config import Config
from scanner_agent.daemon.guards import guarded
from scanner_agent.domain.errors import AgentError
from scanner_agent.learning.serving import ServingModels
from scanner_agent.station import Station
from scanner_agent.store.store import Store
from scanner_agent.wire.envelope import Envelope, encode_error, encode_result
from scanner_agent.wire.ops import Request

log = logging.getLogger(__name__)

_REMEMBER_SECONDS = 24 * 3600

Handler = Callable[..., Any]
"""A function that answers an op. Each parameter is `call`, or is named after an attribute of the Call.

One that runs in a pool may be a generator. It does its slow reading and yields None, and then makes its
changes in one transaction and yields its result.
"""


@dataclass(frozen=True)
class Call:
    """A request, with all that its handler may need."""

    envelope: Envelope
    request: Request[Any]
    data: bytes
    station: Station
    config: Config
    remote: bool
    moment: Callable[[], tuple[str, int]]
    """This run of the daemon, and the number of its latest event."""

    @property
    def operator(self) -> str:
        return self.envelope.operator

    @property
    def store(self) -> Store:
        return self.station.store

    @property
    def models(self) -> ServingModels:
        return self.station.models


class Dispatcher:
    def __init__(self, handlers: Mapping[type, Handler]) -> None:
        self._handlers = handlers
        self._running: dict[str, tuple[bytes, Future[list[bytes]]]] = {}
        """The changes that are being made, by id: the checksum of each request, and its reply to come."""

    def answer(self, call: Call) -> list[bytes]:
        """The frames of the reply. Whatever goes wrong is a reply too."""
        if not call.request.changes:
            return _or_error(call, lambda: self._handle(call))
        checksum, reply = _checksum(call), Future[list[bytes]]()
        first_checksum, first_reply = self._running.setdefault(call.envelope.id, (checksum, reply))
        if first_checksum != checksum:
            return encode_error(call.envelope.id, _id_in_use(call))
        if first_reply is reply:
            reply.set_result(_or_error(call, lambda: self._change_once(call, checksum)))
            del self._running[call.envelope.id]
        return first_reply.result()

    def _change_once(self, call: Call, checksum: bytes) -> list[bytes]:
        if earlier := call.store.earlier_reply(call.envelope.id):
            if earlier[0] != checksum:
                raise _id_in_use(call)
            return [earlier[1]]
        [reply] = self._handle(call)
        expires = max(call.envelope.expires, time.time() + _REMEMBER_SECONDS)
        call.store.keep_reply(call.envelope.id, checksum, reply, expires)
        return [reply]

    def _handle(self, call: Call) -> list[bytes]:
        if call.envelope.expires < time.time():
            raise AgentError("expired", "The request expired before it was taken up. Do the clocks agree?")
        handler = self._handlers[type(call.request)]
        arguments = [call if name == "call" else getattr(call, name) for name in parameters(handler)]
        if not inspect.isgeneratorfunction(handler):
            return _carry_out(call, partial(handler, *arguments))
        next(steps := handler(*arguments))
        with call.store.transaction():
            return _carry_out(call, partial(next, steps))


def _carry_out(call: Call, work: Callable[[], Any]) -> list[bytes]:
    def handle() -> Any:
        with guarded(call.store, call.request):
            return work()

    return encode_result(call.envelope.id, as_one_act(call.store, call.operator, call.request, handle))


@cache
def parameters(handler: Handler) -> list[str]:
    return list(inspect.signature(handler).parameters)


def _checksum(call: Call) -> bytes:
    return hashlib.sha256(msgspec.json.encode([call.request.op, call.request]) + call.data).digest()


def _id_in_use(call: Call) -> AgentError:
    return AgentError("invalid", f"The id {call.envelope.id!r} was used for another request.")


def _or_error(call: Call, work: Callable[[], list[bytes]]) -> list[bytes]:
    """Do the work, in the main lane as one transaction, and make a reply of any failure."""
    try:
        with call.store.transaction() if call.request.lane == "main" else nullcontext():
            return work()
    except AgentError as error:
        failure = error
    except (sqlite3.OperationalError, OSError) as error:
        failure = AgentError("storage", f"The state folder failed: {error}.")
    except Exception as error:
        log.exception("The request %s failed", call.request.op)
        failure = AgentError("internal", f"The daemon failed ({error!r}). See its log.")
    return encode_error(call.envelope.id, failure)
