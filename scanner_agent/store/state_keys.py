"""Single values that a station keeps, for `Store.get_state` and `set_state`. A key's name never changes."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from msgspec import Struct

from scanner_agent.domain.records import Setup
from scanner_agent.domain.types import Protocol, Task

T = TypeVar("T")


@dataclass(frozen=True)
class Key(Generic[T]):
    name: str
    kind: type[T]


class AppliedConfig(Struct):
    """What the configuration file said when it was last applied."""

    setup: dict[str, Any] = {}
    protocols: dict[str, Protocol] = {}
    classes: dict[str, str] = {}


class JudgedWith(Struct):
    """What verdicts depend on, besides their own pages."""

    model: str
    """The content model's recipe and signature."""
    max_error: float
    max_loss: float
    merged_into: dict[int, int]
    forgets_before: dict[int, int]
    """These two are by class, as in `Class`."""
    answer: int
    """The latest validation in the log when the model last changed."""
    boundaries: str = ""
    """A checksum of the examples of where documents start."""


class Erasure(Struct):
    """What is left to do for the pages that have been erased from the records."""

    paths: set[str] = set()
    """The capture files that hold them."""
    words: set[str] = set()
    """Their titles, barcodes and file names, which messages may still quote."""


SETUP = Key("setup", Setup)
APPLIED_CONFIG = Key("configuration", AppliedConfig)
ALLOWED_KEYS = Key("allowed keys", dict[str, str])
"""The public CURVE key of each PC that may connect over tcp, by its name."""

CURRENT_BATCH = Key("batch", int)
FOLDER_BATCH = Key("folder batch", int)
"""The batch of the watched subfolder that had the latest file, unless a batch was chosen since."""
UNSORTED = Key("unsorted", dict[int, str])
"""The batches whose files were renamed and that are not sorted again yet, each with the folder."""
PAGE_ON_GLASS = Key("glass", int)
WATCHED_FOLDER = Key("watched", bytes)
RELEASED_FILES = Key("released states", list[str])
"""Earlier copies of watched files that have grown since, which are still to be deleted."""

ANALYSING = Key("analysing", int)
"""The page that is being analysed. If it is set at a start, the daemon died over that page."""
CRASHES = Key("deaths", dict[int, int])
"""For each page, how many of its analyses began and did not end."""
PAGE_NUMBER_PROBLEM = Key("page number problem", str)
"""Why page numbers could not be read, as the operator was last told."""
JUDGED_WITH = Key("judged with", JudgedWith)
"""How things stood when stale pages were last looked for."""

SEARCHED = Key("searched", bool)
"""Somebody has searched this station, so the text of all its pages is wanted."""

LAST_TAUGHT_PAGE = Key("last taught page", tuple[str, dict[str, list[float]]])
"""The feature version and the features of the last page of the last document that was taught."""

LEDGER_ID = Key("ledger", str)
"""Tells this station's deliveries from another's."""
ARCHIVE_MARKS = Key("archive marks", dict[str, datetime])
"""For each server, the time of its latest change that was searched for corrections."""
BACKED_UP = Key("backed up", dict[str, float])
"""When each operator last had the database copied for a backup."""
BEING_ERASED = Key("erasing", Erasure)
BEING_PRUNED = Key("pruning", list[str])
"""Capture files that are recorded as pruned, and may not be deleted yet."""


def last_learnt(task: Task) -> Key[float]:
    """When the task's model last learnt from a validation."""
    return Key(f"last step {task}", float)


def dropped_examples(task: Task) -> Key[dict[int, int]]:
    """For each class, how many dropped examples the operator has been told of."""
    return Key(f"dropped {task}", dict[int, int])
