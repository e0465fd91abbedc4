"""The door through which pages change, and the rules behind it, on a store with no daemon."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.page import BoundaryGuess, Capture, Page
from scanner_agent.domain.states import Flag, Reason, State
from scanner_agent.editing import batches, edits
from scanner_agent.editing.changes import changing
from scanner_agent.learning import validations
from scanner_agent.reports import listings
from scanner_agent.scanning import intake
from scanner_agent.station import set_up
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from scanner_models.judge import Verdict

SURE = Verdict(best=4, confidence=1.0, accepted=True, novel=False, stage="content")


@pytest.fixture
def mailroom(tmp_path):
    with closing(Store(tmp_path / "mail")) as store:
        set_up(store, "mailroom")
        batches.open_batch(store, "Ada", requests.OpenBatch("b", split="manual"))
        yield store


def add(store, front=None, onto=None, **found):
    """An inspected page, or one more capture of a page. Its file is made up."""
    page = Page(batch=batches.select(store, "b").id, side="back" if front else "front")
    capture = Capture(device="d", source="feeder", dpi=300, mode="color", inspected=True)
    capture.findings = Findings(**found)
    return intake.record(store, "lock", "", [capture], CaptureTarget(page=page, front=front, onto=onto))[
        0
    ].page


def edit(store, page, **said):
    edits.edit(store, "Ada", requests.EditPages([page], **said))


def validate(store, page, **labels):
    validations.validate(store, "Ada", [requests.Label(page, **labels)])


def accept(store, page):
    with changing(store) as change:
        change.page(page).observed.content = SURE


def derived(store, page):
    return store.pages.get(page).derived


STEPS = st.tuples(
    st.sampled_from(
        ["front", "front", "label", "back", "discarded", "cut", "blank", "separator", "move", "validate"]
    ),
    st.integers(0, 30),
    st.integers(0, 30),
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.sampled_from(["library", "mailroom"]),
    st.sampled_from(
        [{"split": "manual"}, {"split": "stacks"}, {"document_sheets": 1}, {"document_sheets": 3}]
    ),
    st.lists(STEPS, min_size=25, max_size=25),
)
def test_regrouping_only_what_a_change_touches_gives_what_regrouping_all_would(preset, how, steps):
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store, store.transaction():
        set_up(store, preset)
        batch = batches.open_batch(store, "Ada", requests.OpenBatch("b", **how)).id
        pages = [add(store)]
        for what, one, other in steps:
            page = pages[one % len(pages)]
            if what in ("front", "back"):
                blank = Answer.YES if other % 3 == 0 else Answer.NO
                pages.append(add(store, pages[-1] if what == "back" else None, blank=blank))
            elif what == "label":
                pages.append(add(store, starts="document"))
            elif what == "move":
                place = {("before", "after")[one % 2]: pages[other % len(pages)]} if other % 5 else {}
                edits.move(store, "Ada", requests.MovePage(page, **place, apart=other % 7 == 0))
            elif what == "validate":
                validate(store, page, content="ab"[other % 2])
            else:
                edit(store, page, **{what: other % 3 > 0})
            before = store.pages.where()
            with changing(store) as change:
                change.regroup(batch)
                for page in pages:
                    change.page(page)
            assert store.pages.where() == before
            assert store.batches.get(batch).sheets == len(
                {one.sheet for one in before if not one.manual.discarded}
            )


def test_every_edit_is_logged_with_its_operator(store):
    first, second = add(store), add(store)
    edit(store, first, discarded=True, rotation=90)
    edit(store, first, discarded=False)
    edits.move(store, "Bo", requests.MovePage(second, before=first))
    batches.finish(store, "Cy", batches.find(store, "b"))
    entries = listings.log(store, requests.Log(batch="b")).entries
    assert [(one.operator, one.kind, one.page, one.detail) for one in entries] == [
        ("Ada", "rotation", first, "90"),
        ("Ada", "discarded", first, "yes"),
        ("Ada", "discarded", first, "no"),
        ("Bo", "moved", second, "before b, sheet 1"),
        ("Cy", "finished", None, None),
    ]
    assert all(abs(one.time - time.time()) < 600 for one in entries)


def test_nothing_but_an_operator_changes_what_was_said(store):
    page = add(store)
    with pytest.raises(AssertionError, match="only the operator"), changing(store) as change:
        change.page(page).manual.discarded = True
    assert not store.pages.get(page).manual.discarded


@pytest.mark.parametrize("matter", ["blank", "separator"])
def test_a_doubtful_page_waits_and_the_operators_word_outlasts_any_finding(store, matter):
    page = add(store, **{matter: Answer.ASK})
    accept(store, page)
    assert (derived(store, page).state, derived(store, page).reasons) == (State.REVIEW, [f"maybe-{matter}"])
    edit(store, page, checked=True)
    assert (derived(store, page).state, derived(store, page).alone) == (State.ACCEPTED, False)
    for said, found in ((True, Answer.NO), (False, Answer.YES)):
        edit(store, page, **{matter: said})
        with changing(store) as change:
            change.capture(derived(store, page).master).findings = Findings(**{matter: found})
        assert derived(store, page).state == (matter if said else State.ACCEPTED)


def test_keeping_a_page_dismisses_only_the_flags_that_it_had(store):
    page = add(store)
    accept(store, page)
    for flag, alone in ((None, 1), (Flag.REPEATED, 0), (Flag.BACK_MISSING, 0)):
        with changing(store) as change:
            change.page(page).observed.flags += [flag] if flag else []
        assert derived(store, page).reasons == ([flag] if flag else [])
        assert store.tallies.counts("review")["accepted"] == alone
        edit(store, page, checked=True)


def test_each_capture_has_its_own_rotation_and_the_page_has_its_masters(store):
    page = add(store)
    edit(store, page, rotation=180)
    add(store, onto=page)
    first, second = store.captures.ids(page=page)
    edit(store, page, master=second)
    assert derived(store, page).rotation == 0
    edit(store, page, rotation=90)
    edit(store, page, master=first)
    assert derived(store, page).rotation == 270


def test_a_chosen_master_stands_until_a_later_capture_is_better(store):
    page = add(store)

    def better_capture():
        add(store, onto=page)
        with changing(store) as change:
            change.page(page).observed.master = store.captures.ids(page=page)[-1]
        return derived(store, page).master

    assert better_capture() == 2
    edit(store, page, master=1)
    accept(store, page)
    assert derived(store, page).master == 1
    assert better_capture() == 3


def test_two_validated_documents_that_become_one_are_asked_about(mailroom):
    letter, separator, invoice = add(mailroom), add(mailroom, separator=Answer.YES), add(mailroom)
    validate(mailroom, letter, content="letter")
    validate(mailroom, invoice, content="invoice")
    edit(mailroom, separator, separator=False, cut=False)
    assert derived(mailroom, invoice).reasons == [Reason.OVERRULED]
    validate(mailroom, invoice, content="letter")
    assert derived(mailroom, invoice).state == State.FOLLOWS


def test_a_page_that_waits_for_a_flag_was_not_accepted_alone(store):
    clean, flagged = add(store), add(store, flags={Flag.STREAK: None})
    for page in clean, flagged:
        accept(store, page)
    assert (derived(store, clean).alone, derived(store, flagged).alone) == (True, False)
    edit(store, flagged, checked=True)
    assert not derived(store, flagged).alone


def test_sharpness_is_learnt_from_a_page_that_follows_its_document(mailroom):
    sharp = Verdict(best=1, confidence=1.0, accepted=True, novel=False, stage="quality")
    _, second = add(mailroom, sharpness=sharp), add(mailroom, sharpness=sharp)
    validate(mailroom, second, quality="blurred")
    assert [lesson[1] for lesson in mailroom.log.lessons("quality")] == [second, None]


@pytest.mark.parametrize("days", [-1, 400])
def test_a_days_batch_takes_no_pages_on_another_date(store, days):
    wrong = store.batches.update(batches.for_new_pages(store).id, time=time.time() + days * 86400)
    assert batches.for_new_pages(store).id != wrong.id


def test_finishing_a_batch_says_what_still_waits(store):
    validate(store, add(store), content="music")
    accept(store, add(store, blank=Answer.ASK))
    review, refeed = batches.what_waits(store, batches.find(store, "b"))
    assert "wait for review" in review and "re-feed list: 1" in refeed


def test_a_class_that_crosses_a_doubtful_place_is_warned_of(mailroom):
    mailroom.batches.update(batches.select(mailroom, "b").id, split="auto")
    first, second, third = add(mailroom), add(mailroom), add(mailroom)
    with changing(mailroom) as change:
        change.page(second).observed.boundary = BoundaryGuess(
            previous=first, starts=False, confidence=0.6, doubt="unsure"
        )

    def warnings(*pages):
        return validations.surprises(mailroom, [requests.Label(page, "letter") for page in pages])

    assert "document that starts at b, sheet 1" in warnings(third)[0]
    assert warnings(first, second) == []
    edit(mailroom, second, cut=False)
    assert warnings(third) == []
