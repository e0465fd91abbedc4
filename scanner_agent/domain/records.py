"""The store's smaller records. Pages, captures and the log have modules of their own."""

import datetime
import time as clock
from typing import Any, Literal

from msgspec import field

from scanner_agent.domain.book import Book
from scanner_agent.domain.presets import PRESETS
from scanner_agent.domain.settings import Settings
from scanner_agent.domain.types import PresetName, Protocol, Record, Source, Split, Task


class Class(Record, kw_only=True):
    task: Task
    name: str
    key: str
    """The name without its case, spacing or Unicode form."""
    state: Literal["active", "inactive", "merged", "split", "removed"] = "active"
    """A removed class was made by an operation that has been undone. No listing shows it."""
    protocol: str | None = None
    digit: int | None = None
    blurred: bool = False
    """A quality class whose pages get a retry."""
    merged_into: int | None = None
    forgets_before: int = 0
    """Validations earlier in the log than this teach nothing."""
    parts: list[int] = []
    """The classes that it was split into."""


Awaited = Literal["reload", "rest", "confirmation"]
"""What a paused batch waits for: a sheet that is owed, any rest of its stack, or word that it is whole."""


class Batch(Record, kw_only=True):
    name: str
    key: str
    time: float = field(default_factory=clock.time)
    daily: bool = False
    """The agent opened it, for a day's pages that came with no batch named."""
    state: Literal["open", "scanning", "paused", "finished"] = "open"
    note: str | None = None
    awaits: Awaited = "reload"
    reload_sheet: int | None = None
    reload_place: int | None = None
    """The place of that sheet in the stack that was being fed, from 1."""
    stack_start: int | None = None
    """The sheet that the latest stack began with."""
    source: Source | None = None
    lone_front: int | None = None
    """A page from a duplex run whose back has not come yet."""
    mid_stack: bool = False
    """Part of a stack has been fed, so the next page continues its document."""
    stack_head: int | None = None
    """The first page of that stack. Whatever else comes meanwhile goes ahead of it."""
    sheets: int = 0
    expected_sheets: int | None = None
    pinned_class: int | None = None
    pinned_protocol: str | None = None
    document_sheets: int | None = None
    split: Split = "manual"
    languages: tuple[str, ...] | None = None
    """The OCR languages of its pages. None leaves them to the station."""
    spreads: bool | None = None
    """Whether its openings are parted. None until that is said or asked."""
    right_to_left: bool = False
    book: Book = Book()
    dpi: int | None = None
    """The declared resolution of its watched files. None leaves it to the station, or to the files."""
    folder: str | None = None
    """In a library, the subfolder of the watched folder whose files are its pages."""
    skip_blanks: bool = False
    """Its blank pages are not captured, so a gap of one in its page numbers is no fault."""
    continued_in: int | None = None
    """The batch that a patch sheet began in the middle of this one's stack."""

    @property
    def stacks_are_whole(self) -> bool:
        """In a mailroom, whether what is scanned next starts a new document."""
        return self.document_sheets is None and (self.split != "auto" or self.source is not None)

    @property
    def is_over(self) -> bool:
        """Whether the batch has ended.

        Nobody finishes a daily batch, so that one ends when the date changes.
        """
        other_day = datetime.date.fromtimestamp(self.time) != datetime.date.today()
        return self.state == "finished" or (self.daily and self.state == "open" and other_day)


class Job(Record, kw_only=True):
    kind: str
    args: dict[str, Any] = {}
    operator: str = ""
    state: Literal["queued", "running", "done", "failed"] = "queued"
    done: int = 0
    message: str | None = None
    warnings: list[str] = []
    result: dict[str, int | str] = {}


class Notice(Record, kw_only=True):
    time: float = field(default_factory=clock.time)
    message: str
    about: int | None = None
    """The page whose correction it tells of."""


class ScannerFault(Record, kw_only=True):
    """A jam or the like, which stopped a run."""

    time: float = field(default_factory=clock.time)
    batch: int | None
    kind: str


class Setup(Settings, kw_only=True):
    """How the station works: a preset at first, then the configuration and the operator's changes."""

    preset: PresetName
    by_document: bool = False
    protocols: dict[str, Protocol]
    encoder: str | None = None
    """The folder of the pretrained image encoder."""
    encoder_sha256: str | None = None
    """The checksum of the encoder that the station found there. None if it found none that it could use."""

    @classmethod
    def of(cls, name: PresetName) -> "Setup":
        """The setup of a new station with this preset."""
        preset = PRESETS[name]
        return cls(
            preset=name,
            by_document=preset.by_document,
            split=preset.split,
            protocols=dict(preset.protocols),
            default_protocol=preset.default_protocol,
        )
