"""A child process's end of `supervisor`. It imports only the standard library, so that children start fast.

A message in either direction is two lengths, then that much JSON, then that many raw bytes.
"""

import contextlib
import json
import select
import socket
import struct
import sys
from typing import Any, NamedTuple

LENGTHS = struct.Struct("<IQ")


class ChildReply(NamedTuple):
    """A result that JSON can hold, with bytes that are too many for it, such as pixels."""

    result: Any
    data: Any


def send(channel: socket.socket, message: object, data: Any = b"") -> None:
    text = json.dumps(message).encode()
    # Some SANE back ends make SIGPIPE fatal again.
    channel.sendall(LENGTHS.pack(len(text), memoryview(data).nbytes) + text, socket.MSG_NOSIGNAL)
    if memoryview(data).nbytes:
        channel.sendall(data, socket.MSG_NOSIGNAL)


class Parent:
    def __init__(self) -> None:
        self._channel = socket.socket(fileno=int(sys.argv[1]))

    def serve(self, calls: object) -> None:
        """Run the methods of `calls` that the parent names, until it hangs up.

        A method gets the request's bytes, if there are any, as `data`. It returns a result or a Reply.
        """
        requests = self._channel.makefile("rb")
        with contextlib.suppress(ConnectionError):
            while lengths := requests.read(LENGTHS.size):
                text, data = map(requests.read, LENGTHS.unpack(lengths))
                self._answer(calls, *json.loads(text), **({"data": data} if data else {}))

    def _answer(self, calls: object, name: str, /, *arguments: object, **data: bytes) -> None:
        try:
            value = getattr(calls, name)(*arguments, **data)
        except Exception as error:
            send(self._channel, {"error": [type(error).__name__, str(error)]})
        else:
            reply = value if isinstance(value, ChildReply) else ChildReply(value, b"")
            send(self._channel, {"result": reply.result}, reply.data)

    def report(self, progress: object) -> None:
        """Report progress to the parent, which gives the call its whole time limit again."""
        with contextlib.suppress(OSError):
            send(self._channel, {"progress": progress})

    def wait_for_hangup(self) -> None:
        hangup = select.poll()
        hangup.register(self._channel, select.POLLRDHUP)
        hangup.poll()
