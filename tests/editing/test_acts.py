"""Answers, revisions and undo, from the dispatcher down to a store whose pages are inspected already."""

import random
import time
from contextlib import closing, suppress
from types import SimpleNamespace
from uuid import uuid4

import msgspec
import pytest

from scanner_agent import AgentError
from scanner_agent.analysis.matching import masters
from scanner_agent.analysis.matching.comparison import Comparison
from scanner_agent.daemon.dispatch import Call, Dispatcher
from scanner_agent.daemon.handlers import HANDLERS
from scanner_agent.domain.findings import Answer
from scanner_agent.domain.records import Job
from scanner_agent.domain.states import Flag
from scanner_agent.domain.types import Protocol
from scanner_agent.editing import acts, classes
from scanner_agent.editing.changes import changing
from scanner_agent.learning.serving import ServingModels
from scanner_agent.station import set_up
from scanner_agent.store.store import Store
from scanner_agent.wire import requests
from scanner_agent.wire.envelope import Envelope, Reply
from scanner_models.judge import Verdict
from tests.editing.test_apart import Desk

BLANK = {"blank": Answer.YES}


class Operators(Desk):
    def send(self, request, operator="Ada"):
        envelope = Envelope(uuid4().hex, 1, request.op, time.time() + 60, operator=operator)
        station = SimpleNamespace(store=self.store, scan_worker=None, models=ServingModels(self.store))
        station.models.ready.set()
        [frame] = Dispatcher(HANDLERS).answer(Call(envelope, request, b"", station, None, False, None))
        reply = msgspec.json.decode(frame, type=Reply)
        if reply.error:
            assert reply.error.code != "internal", reply.error
            raise AgentError(reply.error.code, reply.error.message)
        return msgspec.json.decode(reply.result, type=request.result)

    def page(self, page):
        return self.send(requests.Page(page))

    def seen(self, *pages):
        return {page: self.page(page).revision for page in pages}

    def say(self, pages, answer, operator="Ada", **args):
        args.setdefault("seen", self.seen(*pages))
        return self.send(requests.Answer(pages, answer, **args), operator)

    def undo(self, operator="Ada"):
        return self.send(requests.Undo(), operator)

    def sheet(self, front, back, first=False):
        page = self.add("duplex", first, **front)
        return page, self.add("duplex", place={"front": page}, **back)

    def judge(self, page, name, confidence):
        best = classes.for_label(self.store, "Ada", "content", name).id
        with changing(self.store) as change:
            change.page(page).observed.content = Verdict(
                best=best, confidence=confidence, accepted=False, novel=False, stage="content", doubt="unsure"
            )

    def insert(self, **place):
        self.job = self.store.jobs.insert(Job(kind="scan", operator="Ada", state="done")).id
        with acts.inserting(self.store, self.job):
            return self.add("flatbed", place=place)

    def state(self):
        pages = [one for one in self.store.pages.where() if not one.observed.adrift or one.derived.document]
        said = [
            (one.id, one.manual, one.derived.rotation, one.derived.document, one.derived.label)
            for one in pages
        ]
        return said, self.send(requests.Classes()), self.store.setup.protocols


def station(tmp_path, preset, **how):
    with closing(Store(tmp_path / "state")) as store:
        set_up(store, preset)
        desk = Operators(store)
        desk.open(**how)
        yield desk


@pytest.fixture
def mail(tmp_path):
    yield from station(tmp_path, "mailroom", split="auto")


@pytest.fixture
def library(tmp_path):
    yield from station(tmp_path, "library")


def test_letters_that_lie_face_down_start_where_they_are_shown_to(mail):
    sheets = [mail.sheet({}, BLANK, first=True), mail.sheet(BLANK, {}), mail.sheet(BLANK, {})]
    mail.guess(4, True, "unsure")
    mail.guess(6, False, "unsure")
    mail.judge(4, "letter", 0.5)
    assert [mail.page(page).starts_document for page in (1, 4, 6)] == [True, True, False]
    assert [mail.page(page).questions[0].suggested for page in (4, 6)] == ["start", "join"]
    mail.say([1, 4, 6], "confirm-start")
    assert mail.documents() == [[1, 2], [3, 4, 5, 6]]
    mail.say([6], "start")
    assert mail.documents() == [list(sheet) for sheet in sheets]
    mail.say([4], "join")
    assert mail.documents() == [[1, 2, 3, 4], [5, 6]]
    mail.store.batches.update(mail.batch.id, mid_stack=False)
    mail.sheet(BLANK, {}, first=True)
    mail.say([8], "join")
    assert mail.documents() == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_two_who_say_the_same_agree_and_a_stale_contradiction_is_refused(mail):
    mail.stack({}, {}, {})
    mail.guess(2, False, "unsure")
    mail.guess(3, False, "unsure")
    assert "class" not in mail.page(3).answers
    with pytest.raises(AgentError, match="whether sheet 2 starts"):
        mail.say([3], "class", label="invoice")
    seen = mail.seen(2)
    mail.guess(2, True)  # the station settles it while it is on show
    assert mail.say([2], "start", label="invoice", seen=seen).summary == "Sheet 2: starts a document, invoice"
    assert mail.say([2], "start", "Bo", seen=seen).summary.endswith("as Ada had said")
    mail.undo("Bo")
    with pytest.raises(AgentError, match="Ada said “Sheet 2: starts a document") as refusal:
        mail.say([2], "join", "Bo", seen=seen)
    assert (refusal.value.code, mail.documents()) == ("stale", [[1], [2, 3]])
    mail.undo()
    assert (mail.page(2).cut, mail.send(requests.Classes("content"))) == (None, [])


def test_only_another_verdict_makes_an_acceptance_stale(library):
    [page] = library.stack({})
    library.judge(page, "print", 0.6)
    seen = library.seen(page)
    library.judge(page, "print", 0.7)
    assert library.seen(page) == seen
    library.judge(page, "map", 0.7)
    with pytest.raises(AgentError, match="proposes something else"):
        library.say([page], "accept", seen=seen)
    assert library.say([page], "class", label="music", seen=seen).summary == "Sheet 1: music"


def test_a_class_passes_over_the_blanks_of_a_selection_and_makes_content_of_a_lone_one(library):
    pages = library.stack({}, BLANK, {})
    assert library.say(pages, "class", label="print").summary == "2 pages: print"
    assert (library.page(2).state, library.page(2).validated.content) == ("blank", None)
    library.say([2], "class", label="print")
    assert (library.page(2).state, library.page(2).blank) == ("validated", False)


def test_to_keep_a_flagged_page_gives_its_unseen_lead_no_class(mail):
    lead, flagged = mail.stack({}, {"flags": {Flag.CUT_OFF: None}})
    mail.guess(flagged, False)
    mail.judge(lead, "letter", 0.6)
    assert mail.say([flagged], "accept").summary == "Sheet 2: kept, though flagged cut-off"
    assert [one.kind for one in mail.page(lead).questions] == ["class"]


def test_a_move_is_whole_or_nothing_and_keeps_whole_documents_apart(mail):
    first, second, third = mail.stack({}, {}), mail.stack({}, {}), mail.stack({})
    mail.say([1, 5], "class", label="letter")
    mail.say([3], "class", label="report")
    before = mail.state()
    with pytest.raises(AgentError, match="would merge"):
        mail.say(second, "move", before=2)
    assert mail.state() == before
    mail.say(third, "move", before=1)
    assert mail.documents() == [third, first, second]
    mail.say([4], "move", after=2)
    assert mail.documents() == [third, [1, 2, 4], [3]]


@pytest.mark.parametrize("place", ["before", "replace"])
def test_an_insert_is_undone_before_any_older_act(mail, place):
    mail.stack({}), mail.stack({}, {})
    mail.say([3], "rotate")
    before = mail.state()
    new = mail.insert(**{place: 2})
    assert mail.undo().act.endswith(": inserted")
    assert (mail.state(), mail.page(new).state) == (before, "discarded")


def test_undo_is_each_operators_own_and_overwrites_no_colleague(library):
    library.stack({}, {})
    library.say([2], "class", label="map")
    library.say([1], "rotate")
    library.send(requests.RenameClass("map", "chart"))
    library.say([1], "rotate", "Bo", degrees=180)
    library.say([1], "rotate", "Bo", degrees=180)  # which leaves it as Ada had it
    library.say([2], "rotate", "Bo")
    library.send(requests.RenameClass("chart", "plan"), "Bo")
    assert [library.undo().obstacle for _ in range(3)] == [
        "Bo has changed it since (Renamed chart to plan).",
        "Bo has changed it since (Sheet 1: rotated).",
        None,
    ]
    assert [(one.rotation, one.validated.content) for one in map(library.page, (1, 2))] == [(90, None)] * 2
    with pytest.raises(AgentError, match="Ada has nothing to undo"):
        library.undo()


@pytest.mark.parametrize(
    "request_",
    [
        requests.Answer([2], "class", label="map"),
        requests.Answer([2], "discard"),
        requests.Answer([2], "start"),
        requests.Validate(2, "map"),
        requests.EditPages([2], rotation=90),
    ],
)
def test_an_answer_that_a_colleague_has_repeated_is_theirs_too(library, request_):
    library.stack({}, {})
    library.say([1], "rotate", "Bo")
    library.send(request_)
    library.send(request_)  # to repeat oneself is no act
    answered = library.state()
    library.send(request_, "Bo")
    assert library.undo().obstacle == "Bo has said the same since."
    assert library.undo("Bo").act.endswith("as Ada had said")
    assert library.state() == answered
    with pytest.raises(AgentError, match="nothing to undo"):
        library.undo()


@pytest.mark.parametrize("answer", ["discard", "separator"])
@pytest.mark.parametrize(("flagged", "heir"), [(2, 1), (3, 4)])
def test_a_break_in_the_stack_is_still_asked_about_when_its_page_is_left_out(library, answer, flagged, heir):
    library.stack({}, {})
    library.job = library.store.jobs.insert(Job(kind="scan", operator="Ada", state="done")).id
    library.stack({}, {})
    with changing(library.store) as change:
        change.page(flagged).observed.flag(Flag.STACK_BREAK)

    def asked():
        return [page for page in range(1, 5) if "stack-break" in library.page(page).reasons]

    library.say([flagged], answer)
    assert asked() == [heir]
    library.undo()
    assert asked() == [flagged]


def test_a_page_that_changes_while_it_is_compared_is_not_taken_for_another(library, monkeypatch):
    first, second = library.stack({}, {})
    library.store.captures.update(library.page(second).captures[0].id, frame=1)
    meanwhile = [lambda: library.say([second], "rotate", "Bo"), lambda: None]

    def weigh(models, page, capture, **how):
        meanwhile.pop(0)()
        return masters.Weighed(page, capture.findings, 0, True, None)

    monkeypatch.setattr(masters, "compared", lambda *_: Comparison(Answer.YES))
    monkeypatch.setattr(masters, "weigh", weigh)
    with pytest.raises(AgentError, match="Bo said"):
        library.send(requests.SamePage(second, first, library.seen(second)))
    assert len(library.page(first).captures) == 1 and library.page(second).state != "discarded"
    assert len(library.send(requests.SamePage(second, first, library.seen(second))).captures) == 2
    library.undo()
    assert len(library.page(first).captures) == 1 and library.page(second).state != "discarded"


def test_an_undone_withdrawal_gives_the_answer_back_to_whoever_gave_it(library):
    [page] = library.stack({})
    library.send(requests.Validate(page, "map"), "Bo")
    library.send(requests.Withdraw([page]))
    assert library.undo().act == "Sheet 1: map withdrawn"
    assert library.page(page).decision.operator == "Bo"


def test_class_changes_say_all_that_they_do(library):
    send = library.send
    idle = send(requests.SetProtocol("poor", Protocol(200, "gray"), for_class="print"))
    assert "stay as they are first scanned" in idle.warnings[0]
    send(requests.SetProtocol("fine", Protocol(800, "gray"), for_class="music"))
    assert "color-800-8bit was made" in send(requests.MergeClasses(["music"], "map")).warnings[0]
    merged = library.state()
    send(requests.ReactivateClass("music"))
    assert "color-800-8bit" not in library.store.setup.protocols
    library.undo()
    assert library.state() == merged

    send(requests.DeactivateClass("handwriting"))
    with pytest.raises(AgentError, match="It would be reactivated"):
        send(requests.SplitClass("print", ["prose", "Handwriting"]))
    before = library.state()
    send(requests.SplitClass("print", ["table", "print"]))
    assert {one.name: one.digit for one in send(requests.Classes())}["print"] == 1
    split = library.state()
    send(requests.ReactivateClass("print (before split 4)"))
    assert library.state() == before
    library.undo()
    assert library.state() == split
    library.undo()
    assert library.state() == before


@pytest.mark.parametrize("seed", range(4))
def test_undo_retraces_any_acts(mail, seed):
    chance = random.Random(seed)
    for number in range(6):
        mail.sheet(*chance.choice([({}, {}), ({}, BLANK), (BLANK, {})]), first=number % 2 == 0)
    states, pages = [], list(range(1, 13))
    kinds = "class", "withdraw", "start", "join", "discard", "blank", "separator", "rotate", "move", "move"
    while len(states) < 12:
        state, answer = mail.state(), chance.choice(kinds)
        *chosen, anchor = chance.sample(pages, chance.randint(2, 4))
        place = {chance.choice(["before", "after"]): anchor} if chance.random() < 0.8 else {}
        with suppress(AgentError):
            if mail.say(chosen, answer, label=chance.choice("ab"), force=True, **place).summary:
                states.append(state)
    for state in reversed(states):
        assert not mail.undo().obstacle
        assert mail.state() == state
