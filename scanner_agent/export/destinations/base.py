"""What an export needs of a kind of destination."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from scanner_agent.export.folder import Staged
from scanner_agent.export.options import Target
from scanner_agent.export.report import Item
from scanner_agent.store.store import Store
from scanner_agent.wire.backups import Finding
from scanner_agent.wire.client import Client
from scanner_agent.wire.exports import Contents, Delivery, Plan, PlannedFile
from scanner_agent.wire.views import Batch

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class ExportOrder:
    """How an export was asked for."""

    again: bool = False
    """Also send what has changed since its delivery."""
    afresh: bool = False
    """Send everything, as if the destination had had nothing."""
    include_waiting: bool = False
    automatic: bool = False
    """The export is automatic, so only what is finished goes, and nothing is waited for."""
    heartbeat: Callable[[], None] = field(default=lambda: None)
    """Called often, from any thread. It may raise, to stop the export."""
    store: Store | None = None
    """Given when the daemon itself exports, to a destination of its configuration."""
    progress: Progress = field(default=lambda what, total: nullcontext(lambda done: None))
    """Opens a progress bar for a batch, which counts pages."""


class ReadyFile(NamedTuple):
    """A file that has been made and staged."""

    planned: PlannedFile
    contents: Contents
    name: str
    staged: Staged
    remarks: list[str]


class Destination(ABC):
    """Takes the files of one export, and records in the ledger each that has arrived.

    An AgentError ends the export, which is tried again later. A FileError fails one file.
    """

    takes_corrections = False
    """Whether a delivered document can be changed there. Corrections then go without `--again`."""

    @classmethod
    @abstractmethod
    def opened(
        cls, client: Client, target: Target, order: ExportOrder, scratch: Path
    ) -> AbstractContextManager[Self]:
        """Open it for one export, and settle what an interrupted one left unconfirmed."""

    @abstractmethod
    def stage(self, chunks: Iterator[bytes]) -> Staged:
        """Keep a file's bytes where nobody sees them yet. Any thread may call this."""

    @abstractmethod
    def drop(self, staged: Staged) -> None:
        """Delete a staged file that will not be sent."""

    @abstractmethod
    def send(self, batch: Batch, files: Sequence[ReadyFile], old: Sequence[Delivery]) -> Iterator[Item]:
        """Deliver staged files in place of the `old` ones. After a FileError, none of them has gone."""

    @abstractmethod
    def withdraw(self, delivery: Delivery) -> bool:
        """Remove a file that the batch calls for no more. Returns whether it was removed."""

    @abstractmethod
    def holds(self, delivery: Delivery) -> bool:
        """Whether a delivered file is still there."""

    @abstractmethod
    def finish(self, batch: Batch, plan: Plan) -> Iterator[Item]:
        """Complete a batch, once its files were sent."""

    def adopt(self, batch: Batch, plan: Plan) -> bool:
        """Record the planned files that have come here by another way. Returns whether there were any."""
        return False

    def begin(self, batch: Batch, plan: Plan) -> None:  # noqa: B027 - optional
        """Get ready for the files of a batch."""

    def correct(
        self, batch: Batch, planned: PlannedFile, old: Sequence[Delivery], needs_file: bool
    ) -> Item | None:
        """Change a delivered document's details in place. Returns None if a new file is to follow."""
        return None

    @classmethod
    @abstractmethod
    def follow_up(cls, store: Store, target: Target, heartbeat: Callable[[], None]) -> bool:
        """Record what became of earlier deliveries. The daemon calls this often, and soon if it is True."""

    @classmethod
    @abstractmethod
    def diagnose(cls, name: str, target: Target) -> Finding:
        """Check for `doctor` that files can get there, and change nothing."""
