"""SANE's statuses as faults. python-sane gives only their text, which libsane never translates."""

from scanner_drivers.scanner import Fault, FaultKind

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
