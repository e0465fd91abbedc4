"""The program that holds libsane. It runs as a script and imports nothing of ours, so it starts fast.

A request is a line of JSON: a list of a call's name and its arguments. A reply is JSON after its length
in four bytes, and holds one of `result`, `error` (SANE's text), `broken` (python-sane did not load) or
`lines` (progress; another reply follows). The pixels of a frame follow its result, raw.
"""

import contextlib
import json
import os
import select
import socket
import sys
import threading
import time
from typing import Any

PROGRESS_SECONDS = 0.05


class Server:
    def __init__(self, channel: socket.socket) -> None:
        self.channel = channel
        self.sane: Any = None
        self.device: Any = None
        self.scanning = False
        self.releasing = threading.Lock()
        self.next_report = 0.0

    def serve(self) -> None:
        try:
            import sane

            sane.init()
        except Exception as error:
            self.send(broken=str(error))
            return
        self.sane = sane
        threading.Thread(target=self.interrupt_on_hangup, daemon=True).start()
        try:
            for line in self.channel.makefile("rb"):
                self.answer(*json.loads(line))
        finally:
            self.release()

    def answer(self, call: str, *arguments: Any) -> None:
        try:
            result = getattr(self, f"do_{call}")(*arguments)
        except self.sane._sane.error as error:
            self.send(error=str(error))
            return
        if call == "read":
            pixels, _, lines, _, _ = result
            self.send(result=[lines, len(pixels)])
            self.channel.sendall(pixels, socket.MSG_NOSIGNAL)
        else:
            self.send(result=result)

    def send(self, **reply: Any) -> None:
        text = json.dumps(reply).encode()
        self.channel.sendall(len(text).to_bytes(4) + text, socket.MSG_NOSIGNAL)

    def do_version(self) -> str:
        return str(self.sane.__version__)

    def do_devices(self) -> Any:
        return self.sane.get_devices()

    def do_open(self, name: str) -> None:
        # The object under SaneDev: the wrapper accepts unknown options, and cancels after every frame.
        self.device = self.sane.open(name).dev

    def do_options(self) -> list[Any]:
        return [
            [index, name, kind, unit, size, capabilities]
            + ([None, constraint] if isinstance(constraint, tuple) else [constraint, None])
            for index, name, _, _, kind, unit, size, capabilities, constraint in self.device.get_options()
        ]

    def do_get(self, index: int) -> Any:
        return self.device.get_option(index)

    def do_set(self, index: int, value: Any) -> None:
        self.device.set_option(index, value)

    def do_parameters(self) -> Any:
        return self.device.get_parameters()

    def do_start(self) -> None:
        self.scanning = True
        try:
            self.device.start()
        finally:
            self.scanning = False

    def do_read(self) -> Any:
        self.scanning = True
        try:
            # Don't cancel afterwards, which would end a feeder's job, and keep 16-bit samples.
            return self.device.snap(True, True, self.report)
        finally:
            self.scanning = False

    def report(self, lines: int, _announced: int) -> None:
        """Called for every line. python-sane crashes if this raises."""
        now = time.monotonic()
        if now >= self.next_report:
            self.next_report = now + PROGRESS_SECONDS
            with contextlib.suppress(OSError):
                self.send(lines=lines)

    def interrupt_on_hangup(self) -> None:
        """Stop the paper when the parent hangs up, even while the main thread waits in the back end."""
        hangup = select.poll()
        hangup.register(self.channel, select.POLLRDHUP)
        hangup.poll()
        with self.releasing:
            if self.scanning:
                self.device.cancel()

    def release(self) -> None:
        with self.releasing:
            if self.device is not None:
                self.device.cancel()
                self.device.close()
            self.sane.exit()


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        Server(socket.socket(fileno=int(sys.argv[1]))).serve()
    os._exit(0)  # threads that a back end left behind must not hold up the exit
