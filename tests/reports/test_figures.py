"""The status counts as pages change, and the shift report counts afresh. They must agree."""

import random

from scanner_agent.domain.page import BoundaryGuess, Derived, Observed, OperatorInput, Page
from scanner_agent.domain.records import Batch
from scanner_agent.reports import figures, status
from scanner_agent.store.shift import ReviewCounts, Shift
from scanner_agent.store.store import Store
from scanner_models.judge import Verdict


def random_page(rng, batch, position):
    accepted, answered, learnable, sure, wrong = (rng.random() < 0.6 for _ in range(5))
    audit, cut_audit = (rng.choice([0.0, 0.1, 0.5]) * drawn for drawn in (accepted, sure))
    answer, mistaken = rng.choice([None, True, False]), accepted and answered and wrong
    return Page(
        batch=batch,
        position=position,
        observed=Observed(
            content=Verdict(best=1, confidence=0.9, accepted=accepted, novel=False, stage="content"),
            audit=audit,
            boundary=BoundaryGuess(
                previous=1, starts=True, confidence=0.9, doubt=None if sure else "unsure", audit=cut_audit
            ),
        ),
        manual=OperatorInput(labels={"content": 1} if answered else {}),
        derived=Derived(
            learnable=learnable,
            alone=learnable and accepted and not (audit or mistaken),
            mistaken=mistaken,
            answer=answer,
            miscut=sure and answer is False,
        ),
    )


def test_the_status_and_the_report_count_alike(tmp_path):
    rng, store = random.Random(0), Store(tmp_path)
    with store.transaction():
        batch = store.batches.insert(Batch(name="box", key="box"))
        for position in range(200):
            store.pages.insert(random_page(rng, batch.id, position))
    shift = Shift(store.db, None, 0)
    for scope, counts in ("review", shift.classes()), ("boundaries", shift.boundaries()):
        counted = figures.review(counts)
        assert counted.errors_known > counted.audits_wrong > 0
        assert status._review(store, scope) == counted
    store.close()


def test_a_spot_check_s_figure_is_the_count_that_the_operator_saw():
    classes = figures.review(ReviewCounts(300, 299, 1, [(0.1, 1, 1), (0.15, 1, 0)]))
    cuts = figures.review(ReviewCounts(10, 7, 2, []))
    accepted, checks, errors, decided = figures.of_verdicts(classes, cuts, "document")
    assert [one.value for one in (accepted, checks, errors, decided)] == ["99%", "1 of 2", "3", "70%"]
    assert "in 100 documents" in checks.note
    assert "the class of 1 document, and 2 cuts" in errors.note
