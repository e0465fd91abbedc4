"""What an export did with each file."""

from collections import Counter
from itertools import groupby
from typing import Literal, get_args

from msgspec import Struct

from scanner_agent.wire.exports import Contents, Kind
from scanner_agent.wire.views import Batch

State = Literal["delivered", "earlier", "waiting", "changed", "removed", "pruned", "failed"]

_EXAMPLES = 3


class Item(Struct):
    state: State
    kind: Kind
    batch: str
    file: str | None
    """Relative to the destination."""
    pages: list[int]
    why: str | None = None
    """Why it was not delivered, or what to know about it though it was."""
    sha256: str | None = None

    @classmethod
    def of(
        cls,
        state: State,
        batch: Batch,
        contents: Contents,
        file: str | None,
        why: str | None = None,
        sha256: str | None = None,
    ) -> "Item":
        return cls(state, contents.kind, batch.name, file, contents.pages, why, sha256)


class ExportReport:
    def __init__(self) -> None:
        self.counts = Counter[str](dict.fromkeys(get_args(State), 0))
        """How many files are in each state. Sidecars count only if they failed."""
        self.sidecars = 0
        self.remarks: list[Item] = []
        self._changed: set[str | None] = set()

    def add(self, item: Item) -> None:
        if item.state == "changed":  # a file that was cut in two is named by both parts
            if item.file in self._changed:
                return
            self._changed.add(item.file)
        if item.kind != "sidecar" or item.state == "failed":
            self.counts[item.state] += 1
        elif item.state == "delivered":
            self.sidecars += 1
        if item.why:
            self.remarks.append(item)

    def sentences(self, *states: State) -> list[str]:
        """A sentence for each batch and each of these states, with the first few reasons."""
        sentences = []
        remarks = sorted((one for one in self.remarks if one.state in states), key=_group)
        for (batch, state), group in groupby(remarks, _group):
            items = list(group)
            reasons = list(dict.fromkeys(_reason(item) for item in items))
            more = f"; and {len(reasons) - _EXAMPLES} more" if len(reasons) > _EXAMPLES else ""
            count = f"{len(items)} file{'s' * (len(items) > 1)}"
            sentences.append(
                f"Batch {batch}, {count} {_WORDS[state]}: {'; '.join(reasons[:_EXAMPLES])}{more}."
            )
        return sentences


_WORDS = {
    "delivered": "delivered with a remark",
    "waiting": "held back",
    "changed": "changed since delivery and not sent again",
    "removed": "removed",
    "pruned": "not sent",
    "failed": "failed",
}


def _group(item: Item) -> tuple[str, str]:
    return item.batch, item.state


def _reason(item: Item) -> str:
    named = item.file and item.state in ("delivered", "changed", "removed")
    return f"{item.file}: {item.why}" if named else f"{item.why}"
