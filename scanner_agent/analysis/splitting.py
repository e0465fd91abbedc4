"""Guessing where documents start, in the batches that the station splits by itself."""

import random

from scanner_agent.domain.page import BoundaryGuess, Page
from scanner_agent.domain.states import Reason
from scanner_agent.learning.boundary_model import place_between
from scanner_agent.store.store import Store
from scanner_models.boundaries import PLACES_PER_DOCUMENT, STARTS, BoundaryJudge
from scanner_models.judge import Unavailable


def guess(store: Store, judge: BoundaryJudge, page: Page, *, read: bool = True) -> BoundaryGuess | None:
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
