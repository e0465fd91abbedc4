"""An act: all that one request of an operator changed, kept so that it can be undone."""

import time as clock
from typing import Any

from msgspec import Struct, field

from scanner_agent.domain.records import Class
from scanner_agent.domain.types import Protocol, Record


class FieldEdit(Struct, array_like=True):
    """One changed field of a page, with its values as JSON."""

    page: int
    field: str
    """A path such as `sheet`, `manual.cut` or `observed.unpaired`; or `rotation`, `content` or `quality`."""
    before: Any
    after: Any


class PageChanges(Struct, kw_only=True, omit_defaults=True):
    """What an act did to pages, their validations and their batch."""

    edits: list[FieldEdit] = []
    moved: list[tuple[int, int | None]] = []
    """Each page that it moved, with the page that was before it, in their old order."""
    moves: list[int] = []
    """The entries of the log that say so."""
    added: list[int] = []
    """The pages that it inserted."""
    copies: list[int] = []
    """The captures that it gave to one page from another."""
    withdrawn: list[int] = []
    """The validations that it withdrew, as entries of the log."""
    of_batch: dict[str, tuple[Any, Any]] = {}
    """Each field of its batch that it changed, before and after, as JSON."""
    resolutions: list[tuple[int, int | None, list[str]]] = []
    """Each capture whose resolution it declared, with the resolution and the notes that it had."""
    agreed: list[tuple[int, str]] = []
    """The answers in which it only agreed with a colleague, each as a page and an aspect of it."""

    def pages(self) -> list[int]:
        ids = [*self.added, *(page for page, _ in self.moved), *(edit.page for edit in self.edits)]
        return list(dict.fromkeys(ids))


class Act(Record, kw_only=True):
    time: float = field(default_factory=clock.time)
    operator: str
    kind: str
    summary: str = ""
    """What it did, in the operator's words."""
    of_classes: bool = False
    """It was an operation on classes or protocols, and not an answer about pages."""
    batch: int | None = None
    page: int | None = None
    """The page to show when it is undone."""
    job: int | None = None
    """The run that inserted its pages."""
    changes: PageChanges = field(default_factory=PageChanges)
    validations: list[int] = []
    """The validations that it made, as entries of the log."""
    before: list[Class] = []
    after: list[Class] = []
    """The classes that it changed, and those that it made, which are missing from `before`."""
    protocols: dict[str, tuple[Protocol | None, Protocol | None]] = {}
    """Each that it made, changed or removed, before and after."""
    undid: int | None = None
    """The merge or split that it took back, if it is a reactivation."""
    undone: bool = False
    passed: bool = False
    """Its undo was refused, so the next undo goes on to the act before it."""

    @property
    def is_empty(self) -> bool:
        return not (self.changes != PageChanges() or self.validations or self.after or self.protocols)
