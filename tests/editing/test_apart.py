"""No edit, and no other source of paper, puts one person's page into another's document."""

from contextlib import closing

import pytest

from scanner_agent.analysis.matching import refeeds
from scanner_agent.domain.findings import Answer, Findings
from scanner_agent.domain.page import BoundaryGuess, Capture
from scanner_agent.domain.records import Job
from scanner_agent.editing import batches, edits
from scanner_agent.editing.changes import changing
from scanner_agent.scanning import intake
from scanner_agent.station import set_up
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from tests import paper
from tests.analysis.test_splitting import QUICK, asked, feeder, mail
from tests.analysis.test_splitting import documents as documents_at
from tests.editing.test_changes import derived, edit
from tests.harness import until

SEPARATOR = {"separator": Answer.YES, "starts": "document"}


class Desk:
    """A store with one batch, which takes pages that are inspected already."""

    def __init__(self, store):
        self.store = store
        self.job = store.jobs.insert(Job(kind="scan", operator="Ada")).id

    def open(self, **how):
        self.batch = batches.open_batch(self.store, "Ada", requests.OpenBatch("b", **how))

    def add(self, source="feeder", first=False, count=1, matching=False, place=None, doubtful=False, **found):
        page = batches.new_page(self.store, self.batch, first=first)
        page.observed.matching = matching
        job = None if source == "folder" else self.job
        captures = [
            Capture(
                device="d",
                source=source,
                job=job,
                inspected=True,
                findings=Findings(**found),
                doubtful=doubtful,
            )
            for _ in range(count)
        ]
        return intake.record(self.store, "lock", "", captures, CaptureTarget(page=page, **place or {}))[
            0
        ].page

    def stack(self, *sheets):
        pages = [self.add(first=not index, **found) for index, found in enumerate(sheets)]
        self.store.batches.update(self.batch.id, mid_stack=False)
        return pages

    def guess(self, page, starts, doubt=None):
        with changing(self.store) as change:
            previous = change.page(page).derived.to_guess
            change.page(page).observed.boundary = BoundaryGuess(
                previous=previous, starts=starts, confidence=1, doubt=doubt
            )

    def move(self, page, **where):
        edits.move(self.store, "Ada", requests.MovePage(page, **where))

    def documents(self):
        found = {}
        for page in self.store.pages.documents(self.batch.id):
            found.setdefault(page.document, []).append(page.id)
        return list(found.values())


@pytest.fixture
def desk(tmp_path):
    with closing(Store(tmp_path / "mail")) as store:
        set_up(store, "mailroom")
        desk = Desk(store)
        desk.open(split="manual")
        yield desk


@pytest.mark.parametrize("how", ["discarded", "blank"])
def test_the_join_of_a_page_that_is_left_out_does_not_answer_for_the_next(desk, how):
    desk.open(split="auto")
    first, stray, other = desk.stack({}, {}, {})
    edit(desk.store, stray, cut=False)
    edit(desk.store, stray, **{how: True})
    assert derived(desk.store, other).to_guess == first


@pytest.mark.parametrize("how", ["discarded", "blank"])
def test_a_join_to_a_page_that_is_left_out_is_asked_again(desk, how):
    desk.open(split="auto")
    first, stray, other = desk.stack({}, {}, {})
    edit(desk.store, other, cut=False)
    edit(desk.store, stray, **{how: True})
    desk.guess(other, starts=True, doubt="unsure")
    assert "boundary" in derived(desk.store, other).reasons and desk.documents()[-1] == [other]
    edit(desk.store, other, cut=False)
    assert derived(desk.store, other).document == first
    assert "boundary" not in derived(desk.store, other).reasons


@pytest.mark.parametrize("start", [SEPARATOR, {"starts": "document"}])
@pytest.mark.parametrize("how", ["discard", "move", "replace"])
def test_a_code_still_divides_when_its_sheet_is_taken_away(desk, start, how):
    first, coded, other = desk.stack({}, start, {})
    if how == "discard":
        edit(desk.store, coded, discarded=True)
    elif how == "move":
        desk.move(coded)
    else:
        desk.add("flatbed", place={"replace": coded})
    assert desk.documents()[0] == [first] and derived(desk.store, other).document


def test_a_page_that_is_put_before_a_labelled_one_joins_that_and_not_the_letter_before(desk):
    first, labelled, last = desk.stack({}, {"starts": "document"}, {})
    inserted = desk.add("flatbed", place={"before": labelled})
    assert desk.documents() == [[first], [inserted, labelled, last]]
    edit(desk.store, inserted, discarded=True)
    assert desk.documents() == [[first], [labelled, last]]


def test_pages_that_were_joined_by_hand_stay_together_through_a_move_or_a_replacement(desk):
    desk.add("flatbed", first=True)
    one, two, three, four = (desk.add("flatbed", first=True) for _ in range(4))
    edits.edit(desk.store, "Ada", requests.EditPages([two, three, four], cut=False))
    desk.move(two, after=three)
    assert desk.documents()[1:] == [[one, three, two, four]]
    new = desk.add("flatbed", place={"replace": three})
    assert desk.documents()[1:] == [[one, new, two, four]]


def test_a_code_counts_on_any_capture_that_shows_the_page(desk):
    first, second = desk.stack({}, {})
    desk.add(place={"onto": second}, doubtful=True, starts="document")
    assert desk.documents() == [[first, second]]
    desk.add(place={"onto": second}, starts="document")
    assert desk.documents() == [[first], [second]]


@pytest.mark.parametrize("how", [{"split": "manual"}, {"split": "auto"}, {"document_sheets": 0}])
def test_a_re_fed_stranger_joins_nothing(desk, how):
    desk.open(**how)
    [letter] = desk.stack({})
    stranger = desk.add(matching=True)
    with changing(desk.store) as change:
        refeeds.keep_as_new_page(change, change.page(stranger))
    later = desk.add("flatbed", first=True)
    assert desk.documents() == [[letter], [stranger], [later]]
    assert derived(desk.store, stranger).to_guess is None


def test_whole_documents_change_places_and_a_page_goes_to_a_documents_end(desk):
    one, two, three = (desk.stack({}, {}) for _ in range(3))
    desk.move(three[0], others=three[1:], before=one[0], apart=True)
    assert desk.documents() == [three, one, two]
    desk.move(one[0], others=one[1:])
    assert desk.documents() == [three, two, one]
    desk.move(two[1], after=three[1])
    assert desk.documents() == [[*three, two[1]], two[:1], one]


@pytest.mark.parametrize("how", [{"split": "stacks"}, {"split": "auto"}, {"document_sheets": 3}])
@pytest.mark.parametrize("pages", [1, 2])
def test_a_file_goes_ahead_of_a_stack_that_is_being_fed(desk, how, pages):
    desk.open(**how)
    first = desk.add(first=True)
    file = desk.add("folder", first=True, count=pages)
    rest = [desk.add(), desk.add()]
    assert desk.documents() == [list(range(file, file + pages)), [first, *rest]]
    assert derived(desk.store, first).to_guess is None


def test_a_book_stays_one_document_across_runs_and_files(store):
    desk = Desk(store)
    desk.open()
    first = desk.add(first=True)
    file, second = desk.add("folder", first=True), desk.add()
    glass = desk.add("flatbed", first=True)
    desk.move(file)
    assert desk.documents() == [[first, second, glass, file]]


def test_a_file_that_comes_during_a_jam_and_a_restart_leaves_the_stack_whole(serve, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    config = QUICK + "[folder]\nsettle_seconds = 0\n[simulator]\nstack = 3\nresolutions = [75]\n"
    daemon = serve("sim:", f"folder:{inbox}", preset="mailroom", config=config + "faults = [{ sheet = 2 }]")
    daemon.scan("feeder", batch="b", state="failed")
    daemon.stop()
    paper.save(inbox / "other.png", "memo")
    daemon.config.write_text(daemon.config.read_text().replace("faults = [{ sheet = 2 }]", ""))
    daemon.start()
    until(lambda: daemon.client.status().pages == 2)
    rest = [page.id for page in daemon.scan()]
    assert documents_at(daemon, "b") == [[2], [1, *(page for page in rest if page > 2)]]


def test_a_mailroom_asks_within_a_stack_unless_separators_divide_it(serve, tmp_path):
    [[first], [second, third]], folder = mail([0, 1]), tmp_path / "in"
    sheets = [second, third, paper.page("separator"), *mail([2])[0]]
    daemon = serve(feeder(folder, sheets), preset="mailroom", config=QUICK, split=None)
    daemon.scan("feeder", batch="post")
    assert not asked(daemon) and documents_at(daemon, "post") == [[1, 2], [4, 5]]
    feeder(folder, [first, *mail([5])[0][:1]])
    daemon.scan("feeder")
    assert [page.id for page in asked(daemon)] == [7]
    feeder(folder, mail([7])[0][:1])
    daemon.scan("flatbed")
    assert [page.id for page in asked(daemon)] == [7] and documents_at(daemon, "post")[-1] == [8]


def test_a_new_station_measures_its_pages_before_the_first_answer(serve):
    daemon = serve(config="simulator = { stack = 3, resolutions = [75] }")
    pages = daemon.scan("feeder")
    for page in pages[1:]:
        (daemon.state / page.captures[0].path).unlink()
    daemon.validate(pages[0], "print")
    daemon.client.wait_idle()
    assert all(daemon.client.page(page.id).content.best for page in pages[1:])
