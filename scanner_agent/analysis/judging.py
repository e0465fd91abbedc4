"""Giving a stored page its content verdict, and drawing its audit."""

import random
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from scanner_agent.domain.page import Page
from scanner_agent.learning.models import Model
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store import events
from scanner_agent.store.evidence import Stored
from scanner_models.judge import Evidence, Policy, Unavailable, Verdict

_NEIGHBOURS_EACH_WAY = 4
"""Few enough to be of the same book, even where a batch holds several."""


class Judged(NamedTuple):
    verdict: Verdict
    by: Model


def judge(trainer: Trainer, page: Page, evidence: Evidence, policy: Policy | None = None) -> Judged:
    store, model = trainer.store, trainer.models["content"]

    def neighbours() -> Iterator[tuple[int, Evidence]]:
        for label, near in store.questions.accepted_near(page, _NEIGHBOURS_EACH_WAY):
            if (stored := Stored(store, near)).has(model.judge.likeness_group):
                yield label, stored

    verdict = trainer.judge("content", evidence, neighbours(), policy)
    if verdict.doubt == "untrained":
        # Measured while its pixels are at hand, or the first answer would have every waiting page read again.
        for group in model.judge.groups:
            with suppress(Unavailable):
                evidence[group]
    return Judged(verdict, model)


def give(trainer: Trainer, page: Page, judged: Judged) -> None:
    """Call it within a change of the page."""
    verdict, rate = judged.verdict, trainer.audit_rate()
    page.observed.content = verdict
    page.observed.first.setdefault("content", verdict)
    page.observed.audit = rate if verdict.accepted and random.random() < rate else 0.0
    if judged.by is not trainer.models["content"]:
        trainer.store.db.changed(
            events.VerdictStale(page.id)
        )  # it missed the last judging of the waiting pages


def thin_audit(page: Page, rate: float) -> None:
    """Draw again an audit that still waits, as if it had been drawn at this lower rate at first."""
    if page.observed.audit > rate and "content" not in page.manual.labels:
        page.observed.audit = rate if random.random() < rate / page.observed.audit else 0.0
