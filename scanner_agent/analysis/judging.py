"""Giving a stored page its content verdict and its boundary guess, and drawing their audits."""

import random
from collections.abc import Iterator

from scanner_agent.analysis.analyse import measure
from scanner_agent.domain.page import BoundaryGuess, Page
from scanner_agent.domain.states import Reason
from scanner_agent.learning.boundary_model import place_between
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store
from scanner_models.boundaries import PLACES_PER_DOCUMENT, STARTS, BoundaryJudge
from scanner_models.judge import Evidence, Policy, Unavailable, Verdict

_NEIGHBOURS_EACH_WAY = 4
"""How many accepted or answered pages on each side count as neighbours: few enough to be of the same book,
even where a batch holds several.
"""


def judge(models: ServingModels, page: Page, evidence: Evidence, policy: Policy | None = None) -> Verdict:
    """The content model's verdict, which takes the classes of the pages near this one into account."""
    store, model = models.store, models["content"]

    def neighbours() -> Iterator[tuple[int, Evidence]]:
        for label, near in store.questions.classed_near(page, _NEIGHBOURS_EACH_WAY):
            if (stored := Stored(store, near)).has(model.judge.likeness_group):
                yield label, stored

    verdict = models.judge("content", evidence, neighbours(), policy)
    if verdict.doubt == "untrained":
        # Compute its features while its pixels are at hand, or the first answer would have every waiting page
        # read again.
        measure(evidence, model.judge.groups)
    return verdict


def give(models: ServingModels, page: Page, verdict: Verdict) -> None:
    """Put a verdict on a page, within a change of that page, and draw whether it is audited."""
    rate = models.audit_rate(verdict)
    page.observed.content, page.observed.judged_at = verdict, models.store.log.last_id()
    page.observed.first.setdefault("content", verdict)
    page.observed.audit = rate if verdict.accepted and random.random() < rate else 0.0


def thin_audit(page: Page, rate: float) -> None:
    """Lower the rate of an audit that still waits, by drawing it again as if this rate had held from the
    start.
    """
    if page.observed.audit > rate and "content" not in page.manual.labels:
        page.observed.audit = rate if random.random() < rate / page.observed.audit else 0.0


def guess_boundary(
    store: Store, judge: BoundaryJudge, page: Page, *, read: bool = True
) -> BoundaryGuess | None:
    """Whether a page starts a document. None if the place before it is not the station's to judge.

    Unless it may `read` both pages for their printed numbers, which takes seconds, the guess is provisional.
    """
    setup, previous, old = store.setup, page.derived.to_guess, page.observed.boundary
    if previous is None:
        return None
    new_neighbour = bool(old and (old.new_neighbour or old.previous != previous))
    try:
        verdict = judge.judge(place_between(store, previous, page.id, read=read), setup.max_error)
    except Unavailable:  # one of the two pages cannot be read, so the operator is asked
        return BoundaryGuess(
            previous=previous, starts=True, confidence=0.5, doubt=Reason.UNSURE, new_neighbour=new_neighbour
        )
    starts = verdict.best == STARTS
    doubt = verdict.doubt or (Reason.UNSURE if new_neighbour and not starts else None)
    # So that the share of documents with an audit at some place is the station's audit rate.
    rate = (setup.audit_rate or judge.audits.rate) / PLACES_PER_DOCUMENT
    return BoundaryGuess(
        previous=previous,
        starts=starts,
        confidence=verdict.confidence,
        doubt=doubt,
        audit=rate if not doubt and random.random() < rate else 0.0,
        new_neighbour=new_neighbour,
        provisional=not read,
    )
