"""A verdict does not outlive what it was made from. Real models and workers, driven by hand."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace as changed

from scanner_agent.analysis import judging
from scanner_agent.analysis.reclassify import ReclassifyWorker
from scanner_agent.daemon.dispatch import Call
from scanner_agent.daemon.handlers.exports import parcels
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.page import BoundaryGuess, Capture, Page
from scanner_agent.editing import batches, classes, edits
from scanner_agent.editing.changes import changing
from scanner_agent.export.formats import FORMATS
from scanner_agent.export.options import ExportOptions
from scanner_agent.export.plan import BatchPlanner
from scanner_agent.features.page import version
from scanner_agent.jobs import queue_resettle
from scanner_agent.learning import validations
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store.evidence import Stored
from scanner_agent.store.ledger import Delivery, Ledger
from scanner_agent.store.stale import Cause
from scanner_agent.wire.exports import Contents, Parcels, Part
from scanner_agent.wire.requests import EditPages, Label
from scanner_models.boundaries import GOES_ON, STARTS
from scanner_models.judge import Verdict

KINDS = ("print", "map", "music", "handwriting")


class Bench:
    """A station whose pages are feature vectors, with a cluster for each kind."""

    def __init__(self, store):
        self.store, self.random = store, np.random.default_rng(0)
        self.batch = batches.select(store, "box").id
        self.start()

    def start(self):
        self.trainer = Trainer(self.store)
        self.worker = ReclassifyWorker(self.trainer.models)
        self.store.db.listeners[:] = [self.trainer.on_event]
        self.catch_up()

    def catch_up(self):
        self.trainer.work()
        self.worker.work()

    def feed(self, kind, count=1):
        return [self._page(kind) for _ in range(count)]

    def _page(self, kind):
        store, models = self.store, self.trainer.models
        vector = self.random.normal(0, 0.1, 12) + 3 * np.eye(12)[KINDS.index(kind)]
        with changing(store) as change:
            page = change.add(Page(batch=self.batch, sheet=store.pages.next_sheet(self.batch)))
            capture = Capture(page=page.id, device="d", source="feeder", inspected=True, pruned=True, dpi=600)
            page.observed.basis = page.observed.master = store.captures.insert(capture).id
            store.extracts.keep(page.id, "content", vector.astype(np.float32).tobytes(), version("content"))
            judging.give(models, page, judging.judge(models, page, Stored(store, page.id)))
        return page.id

    def teach(self, kinds, count=12):
        pages = {kind: [] for kind in kinds}
        for kind in kinds * count:
            pages[kind] += self.feed(kind)
            self.answer(pages[kind][-1:], kind)
        return pages

    def answer(self, pages, name):
        validations.validate(self.store, "Ada", [Label(page, name) for page in pages])
        self.catch_up()

    def allow(self, max_error):
        self.store.setup = changed(self.store.setup, max_error=max_error)
        self.catch_up()

    def deliver(self, pages):
        parts = tuple(Part(page, self.store.pages.get(page).derived.master, 0) for page in pages)
        file = {"operator": "Ada", "destination": "out", "file": str(pages), "sha256": "", "size": 1}
        Ledger(self.store).insert(
            Delivery(batch=self.batch, contents=Contents("pdf", parts=parts), staged=None, **file)
        )

    def accepted(self, pages):
        return self.store.pages.ids(id=pages, state="accepted")

    def states(self, pages):
        return {self.store.pages.get(page).derived.state for page in pages}


@pytest.fixture
def bench(store, monkeypatch):
    monkeypatch.setattr(judging.random, "random", lambda: 1)  # no page is audited
    return Bench(store)


def test_a_blurred_capture_that_is_made_master_is_called_blurred(bench, store):
    def sharpness(label):
        return Findings(sharpness=Verdict(label, 0.97, True, False, "quality"))

    [page] = bench.feed("print")
    with changing(store) as change:
        first = change.capture(change.page(page).observed.basis)
        first.findings = sharpness(2)
        retry = store.captures.insert(changed(first, id=0, findings=sharpness(1))).id
        observed = change.page(page).observed
        observed.basis, observed.master, observed.retried = retry, retry, True
    for master, label in [(first.id, 2), (retry, 1), (first.id, 2)]:
        edits.edit(store, "Ada", EditPages([page], master=master))
        derived = store.pages.get(page).derived
        assert (derived.sharpness.best, "blurred" in derived.reasons) == (label, label == 2)
    validations.validate(store, "Ada", [Label(page, quality="blurred")])
    assert "quality" not in store.pages.get(page).derived.teaches, "the sharp basis is no example of blur"


def test_pages_accepted_under_a_merge_are_judged_again_when_it_is_taken_back(bench, store):
    bench.teach(["print", "map", "music"])
    classes.merge(store, "Ada", "content", ["music"], "map")
    bench.catch_up()
    pages = bench.accepted(bench.feed("music", 8))
    assert pages
    music = classes.find(store, "content", "music")
    classes.reactivate(store, "Ada", music)
    queue_resettle(store, "Ada")
    bench.catch_up()
    assert {page.observed.content.best for page in store.pages.where(id=pages)} == {music.id}


def test_withdrawn_examples_take_back_what_was_accepted_on_them_even_after_a_restart(bench, store):
    bench.teach(["print", "map"])
    earlier = bench.accepted(bench.feed("map", 5))
    bench.answer(wrong := bench.feed("music", 6), "map")
    delivered, *pages = bench.accepted(bench.feed("music", 12))
    bench.deliver([delivered])
    earlier = bench.accepted(earlier)
    assert earlier and pages
    validations.withdraw_pages(store, "Ada", wrong, ["content"], last=False)
    bench.start()
    assert {tuple(page.derived.reasons) for page in store.pages.where(id=pages)} == {("novel",)}
    assert bench.states([*earlier, delivered]) == {"accepted"}


def test_a_new_allowed_error_bears_on_the_pages_that_have_not_gone(bench):
    bench.teach(["print", "map"])
    delivered, *pages = bench.accepted(bench.feed("map", 8))
    bench.deliver([delivered])
    bench.allow(0)
    assert (bench.states(pages), bench.states([delivered])) == ({"review"}, {"accepted"})
    bench.allow(0.1)
    assert bench.states(pages) == {"accepted"}


@pytest.mark.parametrize("cause", ["withdrawal", "allowed error", "correction", "reactivation"])
def test_no_file_goes_while_its_verdict_is_in_question(bench, store, cause):
    examples = bench.teach(["print", "map", "music"])["map"]
    classes.merge(store, "Ada", "content", ["music"], "map")
    bench.catch_up()
    wrong, *pages = bench.accepted(bench.feed("map", 6))
    edits.edit(store, "Ada", EditPages([wrong, *pages], cut=True))

    def held():
        station = SimpleNamespace(store=store, models=bench.trainer.models)
        call = Call(None, None, b"", station, SimpleNamespace(export=ExportOptions()), False, None)
        plan = parcels(call, Parcels("box", "out", "pdf"))
        return {page for one in plan.parcels if one.unsettled and one.due for page in one.contents.pages}

    assert pages and not held()
    if cause == "withdrawal":
        validations.withdraw_pages(store, "Ada", examples, ["content"], last=False)
    elif cause == "allowed error":
        store.setup = changed(store.setup, max_error=0)
    elif cause == "correction":
        validations.validate(store, "Ada", [Label(wrong, "print")])
    else:
        classes.reactivate(store, "Ada", classes.find(store, "content", "music"))
    assert held() >= set(pages)
    bench.catch_up()
    assert not held()


def test_a_page_that_is_left_out_of_a_class_waits_for_the_operator(bench, store):
    bench.teach(["print", "map"])
    pages = bench.feed("music", 20)
    validations.leave_out(store, "Ada", pages[12:16])
    bench.answer(pages[:12], "music")
    bench.allow(0.2)
    assert (bench.states(pages[12:16]), bench.states(pages[16:])) == ({"review"}, {"accepted"})


def test_a_correction_reopens_its_lookalikes_until_it_is_taken_back(bench, store):
    bench.teach(["print", "map"])
    wrong, *alike = bench.accepted(bench.feed("map", 8))
    others = bench.accepted(bench.feed("print", 4))
    bench.answer([wrong], "music")
    assert "review" in bench.states(alike) and bench.states(others) == {"accepted"}
    validations.withdraw_pages(store, "Ada", [wrong], ["content"], last=False)
    bench.catch_up()
    assert bench.states(alike) == {"accepted"}
    assert not store.notices.where(about=wrong)


@pytest.mark.parametrize(
    ("later", "event", "expected"),
    [
        (("map", 0.99, True), None, "map"),
        (("map", 0.99, True), "another page went", "map"),
        (("map", 0.99, True), "it is open", "map"),
        (("map", 0.99, True), "it went", "print"),
        (("map", 0.9, False), None, None),
        (("print", 0.6, False), None, None),
        (("print", 0.9, False), None, "print"),
    ],
)
def test_an_answer_brings_a_second_look_at_accepted_pages(bench, store, monkeypatch, later, event, expected):
    ids = {one.name: one.id for one in store.classes.where(task="content")}
    verdict = Verdict(ids["print"], 0.98, True, False, "content")
    page, other = bench.feed("print", 2)
    with changing(store) as change:
        change.page(page).observed.content = verdict
    if event in ("it went", "another page went"):
        bench.deliver([page if event == "it went" else other])
    verdict = replace(verdict, best=ids[later[0]], confidence=later[1], accepted=later[2])
    monkeypatch.setattr(bench.trainer.models, "judge", lambda *_: verdict)
    bench.worker.hold(page, 600 if event == "it is open" else 0)
    bench.answer([other], "map")
    if event == "it is open":
        assert store.pages.get(page).derived.label == ids["print"]
        bench.worker.hold(page, 0)
        bench.catch_up()
    assert store.pages.get(page).derived.label == ids.get(expected)


def test_a_page_that_cannot_be_judged_blocks_no_other(bench, store):
    broken, *pages = bench.feed("map", 8)
    store.extracts.drop_all_but_thumbnail(broken)
    bench.teach(["print", "map"])
    assert bench.accepted(pages) and not store.stale.next(Cause.NEW_MODEL, 1)


@pytest.mark.parametrize("delivered", [True, False])
def test_a_wrong_boundary_takes_back_no_delivered_document_that_still_looks_right(
    bench, store, monkeypatch, delivered
):
    store.batches.update(bench.batch, split="auto")
    pages = bench.feed("print", 12)
    with changing(store) as change:
        for previous, page in zip(pages, map(change.page, pages[1:]), strict=False):
            page.observed.boundary = BoundaryGuess(previous=previous, starts=True, confidence=0.999)
    assert len(store.pages.ids(guess="sure", to_analyse=False)) == 11
    if delivered:
        bench.deliver(pages)
    corrected, alike = pages[3], pages[8]

    def pulled_back(judge, page, max_error):
        best = GOES_ON if page == alike else STARTS
        return Verdict(best, 0.9, False, False, "boundary", doubt="pulled-back")

    monkeypatch.setattr("scanner_agent.analysis.judging.place_between", lambda *place, read: place[2])
    monkeypatch.setattr("scanner_models.boundaries.BoundaryJudge.judge", pulled_back)
    edits.edit(store, "Ada", EditPages([corrected], cut=False))
    bench.catch_up()
    asked = [page.id for page in store.pages.where() if "boundary" in page.derived.reasons]
    assert asked == ([alike] if delivered else [page for page in pages[1:] if page != corrected])
    assert f"{len(asked)} other place" in store.notices.one(about=corrected).message


def test_a_guess_by_looks_holds_its_documents_until_the_numbers_are_read(bench, store, monkeypatch):
    store.batches.update(bench.batch, split="auto")
    pages = bench.feed("print", 4)
    with changing(store) as change:
        for previous, page in zip(pages, map(change.page, pages[1:]), strict=False):
            guess = BoundaryGuess(previous=previous, starts=True, confidence=1, provisional=page.id == 3)
            page.observed.boundary = guess

    def unsettled():
        return [one.unsettled for one in BatchPlanner(store, bench.batch).files(FORMATS["pdf"])]

    assert unsettled() == [False, True, True, False]
    monkeypatch.setattr("scanner_agent.analysis.judging.place_between", lambda *place, read: read)
    monkeypatch.setattr(
        "scanner_models.boundaries.BoundaryJudge.judge",
        lambda judge, read, max_error: Verdict(GOES_ON if read else STARTS, 1, True, False, "boundary"),
    )
    bench.worker.hold(3, 60)  # a console that shows the page does not keep it from being read
    bench.catch_up()
    assert unsettled() == [False, False, False]
