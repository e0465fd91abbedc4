"""What a station asks of the models of one task."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scanner_models.cascade.agreement import RecentPages

Value = NDArray[np.float32] | str
"""A feature group's vector, or a page's text."""

Arrays = dict[str, NDArray[Any]]
"""A model as plain arrays, which `numpy.savez` writes without pickle."""


class Unavailable(Exception):
    """A feature group cannot be had for this page. The message says why, and what to install."""


class Evidence(Protocol):
    def __getitem__(self, group: str, /) -> Value:
        """A page's feature group, computed when first asked for. May raise Unavailable."""


@dataclass(frozen=True)
class Example:
    id: int
    label: int
    evidence: Evidence
    chance: float = 1.0
    """The probability with which the page came before the operator: the audit rate for an audited page."""
    failed_audit: bool = False
    """The station had accepted the page, or would have but for the audit, under another label."""


@dataclass(frozen=True)
class Policy:
    """What the user allows. It changes verdicts, never what was learnt."""

    max_error: float = 0.02
    """The expected share of wrong verdicts among those accepted alone."""
    max_loss: float = 0.01
    """The share of right verdicts that may be traded for time."""
    all_stages: bool = False
    costs: Mapping[tuple[int, int], float] = field(default_factory=dict, hash=False)
    """What it costs to give the first class to a page of the second. A pair that is not listed costs 1."""
    supervised: bool = False
    """A page that is not accepted becomes an example and needs every group anyway, so it gets them now."""
    recent: "RecentPages | None" = None
    """Where a cascade keeps the pages that ran every stage, to learn from them when it may stop early."""


Neighbours = Iterable[tuple[int, Evidence]]
"""Accepted and answered pages that lie near a page in its batch, each with its class."""


@dataclass(frozen=True)
class Verdict:
    best: int | None
    """The top class; None with no trained class."""
    confidence: float
    """The calibrated probability that `best` is right."""
    accepted: bool
    novel: bool
    stage: str
    scores: dict[int, float] = field(default_factory=dict)
    doubt: str | None = None
    """Why it is not accepted: untrained, warming-up, novel, unfamiliar, ambiguous, unsure or pulled-back."""


@dataclass(frozen=True)
class Suggestion:
    kind: Literal["new-class", "merge", "split"]
    labels: tuple[int, ...]
    """The classes to merge, or the one to split."""
    groups: tuple[tuple[int, ...], ...]
    """Page ids: those of the new class, those that were confused, or each side of the split."""


class Judge(Protocol):
    """The models of one task. Their state depends only on the learning steps that they were given.

    A station learns on a `copy.deepcopy` while the original serves, and only `learn` and `load` change a
    judge. A judge keeps no Evidence. It knows no correction or class operation either: for those the
    station has a fresh judge learn the steps as they now stand.
    """

    @property
    def groups(self) -> tuple[str, ...]:
        """The feature groups that it may ask for, cheapest first."""

    def learn(self, steps: Sequence[Sequence[Example]]) -> None:
        """Take learning steps in order. The result is the same however they are spread over calls."""

    def judge(self, evidence: Evidence, policy: Policy, neighbours: Neighbours = ()) -> Verdict: ...

    @property
    def audit_rate(self) -> float:
        """The share of accepted pages to audit, by how the audits have gone."""

    @property
    def held(self) -> Mapping[int, int]:
        """How many of each class's examples it still rests on."""

    @property
    def likeness_group(self) -> str:
        """The feature group by which it compares pages with each other."""

    def by_usefulness(self, doubts: Sequence[tuple[Evidence, float]]) -> list[int]:
        """The order in which to ask about pages, each given with the chance that its verdict is wrong."""

    def similar(self, evidence: Evidence, others: Sequence[Evidence]) -> list[bool]:
        """Which of `others` look so like this page that a mistake on it puts them in doubt."""

    def suggest(self, examples: Sequence[Example], rejected: Mapping[int, Evidence]) -> list[Suggestion]:
        """Class operations that the examples, and the pages rejected as novel, call for."""

    def to_arrays(self) -> Arrays: ...

    def load(self, arrays: Arrays) -> None:
        """Become the judge that gave these arrays, if made with the same arguments."""
