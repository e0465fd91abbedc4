"""The program that holds libsane. It runs as a script, so that it starts without loading NumPy."""

import contextlib
import ctypes
import functools
import os
import threading
import time
from collections.abc import Iterator
from typing import Any

from scanner_drivers.supervised import ChildReply, Parent

PROGRESS_SECONDS = 0.05
CHUNK_BYTES = 2**18
GOOD = 0


class Sane:
    def __init__(self, parent: Parent) -> None:
        self._parent = parent
        self._device: Any = None
        self._data = bytearray()
        """The buffer for frames.

        Each overwrites the last, since fresh memory costs as much time as reading into it.
        """
        self._in_back_end = False
        self._releasing = threading.Lock()

    @functools.cached_property
    def _sane(self) -> Any:
        try:
            import sane

            sane.init()
        except Exception as error:
            raise ImportError(error) from error
        return sane

    def version(self) -> str:
        return str(self._sane.__version__)

    def devices(self) -> Any:
        return self._sane.get_devices()

    def open(self, name: str) -> None:
        # Use the object under SaneDev: that wrapper accepts unknown options, and cancels after every frame.
        self._device = self._sane.open(name).dev

    def options(self) -> list[Any]:
        return [
            [index, name, kind, unit, size, capabilities]
            + ([None, constraint] if isinstance(constraint, tuple) else [constraint, None])
            for index, name, _, _, kind, unit, size, capabilities, constraint in self._device.get_options()
        ]

    def get(self, index: int) -> Any:
        return self._device.get_option(index)

    def set(self, index: int, value: Any) -> None:
        self._device.set_option(index, value)

    def parameters(self) -> Any:
        with self._scanning():  # epsonds scans a run's first sheet in this call
            return self._device.get_parameters()

    def start(self) -> None:
        with self._scanning():
            self._device.start()

    def cancel(self) -> None:
        self._device.cancel()

    def read(self) -> ChildReply:
        """Read a frame. Returns the status that ended it, and its bytes as the back end sent them.

        python-sane's own reader shears padded lines, and drops what came before an error. So this calls
        libsane itself, with the handle that is the only field of python-sane's device object.
        """
        libsane = ctypes.CDLL(self._sane._sane.__file__)
        libsane.sane_strstatus.restype = ctypes.c_char_p
        handle = ctypes.c_void_p.from_address(id(self._device) + object.__basicsize__)
        chunk, count = ctypes.create_string_buffer(CHUNK_BYTES), ctypes.c_int()
        size, next_report = 0, 0.0
        with self._scanning():
            while (status := libsane.sane_read(handle, chunk, CHUNK_BYTES, ctypes.byref(count))) == GOOD:
                self._data[size : size + count.value] = memoryview(chunk)[: count.value]
                size += count.value
                if count.value and time.monotonic() >= next_report:
                    next_report = time.monotonic() + PROGRESS_SECONDS
                    self._parent.report(size)
        del self._data[size:]
        return ChildReply(libsane.sane_strstatus(status).decode(), self._data)

    @contextlib.contextmanager
    def _scanning(self) -> Iterator[None]:
        self._in_back_end = True
        try:
            yield
        finally:
            self._in_back_end = False

    def interrupt_on_hangup(self) -> None:
        """Stop the paper when the parent hangs up, even while the main thread waits in the back end."""
        self._parent.wait_for_hangup()
        with self._releasing:
            if self._in_back_end:
                self._device.cancel()

    def release(self) -> None:
        with self._releasing, contextlib.suppress(ImportError):
            if self._device is not None:
                self._device.cancel()
                self._device.close()
            self._sane.exit()


if __name__ == "__main__":
    parent = Parent()
    calls = Sane(parent)
    threading.Thread(target=calls.interrupt_on_hangup, daemon=True).start()
    parent.serve(calls)
    calls.release()
    os._exit(0)  # threads that a back end left behind must not hold up the exit
