"""Calls to the process that holds libsane, with whatever goes wrong turned into a Fault."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

from scanner_drivers.sane.options import SaneOptions
from scanner_drivers.scanner import Fault, FaultKind
from scanner_drivers.supervised import ChildReply
from scanner_drivers.supervisor import Child, ChildError, Hung, Raised

# python-sane gives a status only as its text, which libsane never translates.
END_OF_FRAME = "End of file reached"
NO_DOCUMENTS = "Document feeder out of documents"

_MEANINGS: dict[str, tuple[FaultKind, str]] = {
    "Document feeder jammed": ("jam", "The paper jammed."),
    "Scanner cover is open": ("cover-open", "The scanner's cover is open."),
    "Device busy": ("busy", "The scanner is busy. Another program, such as scanbd, may be holding it."),
    "Access to resource has been denied": (
        "denied",
        "Access to the scanner was denied. `scanner-agent doctor` checks the permissions.",
    ),
    "Operation was canceled": ("cancelled", "The scan was cancelled at the scanner."),
    "Operation not supported": ("unsupported", "The scanner does not support what was asked of it."),
    NO_DOCUMENTS: ("io", "The scanner reports that it has no paper."),
}


class SaneError(Fault):
    """The back end answered, with a status other than success."""

    def __init__(self, status: str) -> None:
        super().__init__(*_MEANINGS.get(status, ("io", f"The scanner failed: {status}.")))
        self.status = status


class SaneProcess:
    """A fresh child process with libsane in it, since back ends hang, crash and cache stale device lists."""

    def __init__(self, options: SaneOptions, cancelled: threading.Event | None = None) -> None:
        self._options = options
        self._cancelled = cancelled or threading.Event()
        with _as_faults():
            self._child = Child(Path(__file__).with_name("child.py"), grace=options.release_timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, name: str, *arguments: object) -> Any:
        """Call a method of `child.Sane`. A refusal is a SaneError, and a hang, crash or cancel a Fault."""
        moves_paper = name in ("start", "parameters")
        seconds = self._options.scan_timeout if moves_paper else self._options.call_timeout
        self.check_cancelled()
        with _as_faults():
            return self._child.call(name, *arguments, seconds=seconds, check=self.check_cancelled).result

    def read(self, on_bytes: Callable[[int], None]) -> ChildReply:
        """Read the started frame to its end. Return the status that ended it, and its bytes."""
        self.check_cancelled()
        with _as_faults():
            return self._child.call(
                "read", seconds=self._options.scan_timeout, progress=on_bytes, check=self.check_cancelled
            )

    def close(self) -> None:
        """Hang up, which makes the child stop the scan and close the device."""
        self._child.close()

    def check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise Fault("cancelled", "The scan was cancelled.")


@contextlib.contextmanager
def _as_faults() -> Iterator[None]:
    try:
        yield
    except Hung as error:
        advice = "If it happens again, switch the scanner off and on."
        raise Fault("hang", f"The scanner gave {error}. {advice}") from None
    except ChildError as error:
        if isinstance(error, Raised) and error.kind == "error":  # python-sane's name for a SANE status
            raise SaneError(str(error)) from None
        if isinstance(error, Raised) and error.kind == "ImportError":
            raise Fault("missing", f"SANE cannot be loaded: {error}.") from None
        advice = "The next scan starts it afresh."
        raise Fault("crash", f"The scanner's driver crashed ({error}). {advice}") from None
