"""What happens between two runs of one stack: edits, other sources, other paper."""

import pytest

from tests import paper
from tests.backend.escl import A4
from tests.backend.scripted import ScriptedScanner
from tests.harness import Daemon, until

CONFIG = """
    learning.stages = ["content"]
    default_protocol = "draft"
    protocols.draft = { dpi = 150, mode = "gray" }
"""


@pytest.fixture(scope="module")
def mailroom(tmp_path_factory):
    folder = tmp_path_factory.mktemp("interrupted")
    device = ScriptedScanner(folder / "device")
    daemon = Daemon(folder, "sane:", preset="mailroom", config=CONFIG, env=device.environment).start()
    yield Desk(daemon, device)
    daemon.kill()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


@pytest.fixture
def desk(mailroom, request):
    mailroom.name = request.node.name[-60:]
    mailroom.client.open_batch(mailroom.name, pinned_class="letter", pinned_protocol="draft")
    return mailroom


class Desk:
    def __init__(self, daemon, device):
        self.daemon, self.client, self.device = daemon, daemon.client, device

    def feed(self, source, seeds, faults=None, state="done", **place):
        self.device.load([paper.page("letter", seed) for seed in seeds], faults)
        return self.daemon.scan(source, state=state, **place)

    def batch(self):
        return self.client.status().batch

    def pages(self):
        return [page for page in self.daemon.pages(batch=self.name) if page.state != "discarded"]

    def sides(self):
        return [(page.sheet, page.side) for page in self.pages()]

    def flagged(self, flag):
        return [flag in page.flags for page in self.pages()]

    def lengths(self):
        return [len(document.pages) for document in self.client.all_documents(self.name)]


def test_a_run_that_moves_no_paper_leaves_the_batch_as_it_was(desk):
    desk.feed("duplex", [1, 2], {0: "busy@start"}, "failed")
    assert desk.batch().state == "open"
    desk.feed("duplex", [1, 2], {0: "jam"}, "failed")
    desk.feed("feeder", [], state="failed")
    desk.feed(None, [1, 2])
    assert desk.sides() == [(1, "front"), (1, "back")]


def test_a_front_that_is_discarded_during_a_jam_is_not_lost_when_it_comes_again(desk):
    [front] = desk.feed("duplex", [1, 2], {1: "jam"}, "failed")
    desk.client.edit_pages([front.id], discarded=True)
    desk.feed(None, [1, 2])
    assert (desk.sides(), desk.flagged("back-missing")) == ([(1, "front"), (1, "back")], [False, False])


def test_a_front_that_is_replaced_during_a_jam_still_gets_its_back(desk):
    [front] = desk.feed("duplex", [1, 2], {1: "jam"}, "failed")
    desk.feed("flatbed", [1], replace=front.id)
    desk.feed("flatbed", [2])
    assert desk.sides() == [(1, "front"), (1, "back")]


def test_a_back_that_will_not_come_is_flagged_at_once(desk):
    [front] = desk.feed("duplex", [1, 2], {1: "jam"}, "failed")
    desk.feed("feeder", [3])
    assert desk.flagged("back-missing") == [True, False]
    desk.feed("duplex", [4, 5], {1: "jam"}, "failed", before=front.id)
    assert desk.flagged("back-missing") == [True, True, False]


def test_a_sheet_inserted_during_a_jam_is_not_counted_in_the_stack(desk):
    [first] = desk.feed("feeder", [1, 2, 3], {1: "jam"}, "failed")
    desk.feed("flatbed", [9], before=first.id)
    desk.feed(None, [2, 3], {1: "jam"}, "failed")
    assert desk.batch().reload_place == 3


def test_a_first_sheet_from_the_glass_stays_with_its_stack(desk):
    desk.feed("feeder", [1, 2], {0: "jam"}, "failed")
    desk.feed("flatbed", [1])
    desk.feed(None, [2])
    assert desk.lengths() == [2]


def test_a_count_that_is_not_reached_joins_no_stacks(desk):
    desk.client.open_batch(desk.name, expected_sheets=2)
    desk.feed("feeder", [1])
    desk.feed(None, [2])
    assert (desk.lengths(), desk.batch().state) == ([1, 1], "open")


def test_mail_that_follows_a_pause_is_asked_about(desk):
    desk.device.load([paper.page("letter", 1)], {0: "slow"})
    outcome = desk.client.scan("feeder")
    until(lambda: "fault slow" in desk.device.log)
    desk.client.pause()
    desk.daemon.wait(outcome)
    desk.feed(None, [2, 3])
    assert desk.flagged("stack-break") == [False, True, False]


@pytest.mark.parametrize("all_again", [False, True])
def test_backs_that_make_up_a_count_are_asked_about(desk, all_again):
    desk.feed("fronts", [1, 3])
    [first] = desk.feed("backs", [2], state="failed")
    if all_again:
        desk.client.edit_pages([first.id], discarded=True)
    desk.feed("backs", [4, 2] if all_again else [4])
    assert desk.flagged("maybe-mispaired") == [False, not all_again] * 2


def test_backs_are_asked_about_if_their_fronts_were_moved(desk):
    first, second = desk.feed("fronts", [1, 3])
    desk.client.move_page(second.id, before=first.id)
    desk.feed("backs", [4, 2])
    assert desk.flagged("maybe-mispaired") == [False, True] * 2


def test_an_unconfirmed_end_is_not_forgotten_when_more_paper_comes(serve, escl):
    escl.tells_feeder, escl.takes_empty_jobs = False, True
    daemon = serve("sane:", config=CONFIG.replace("150", "75"), preset="mailroom")

    def feed(source, sheets, trouble=None):
        escl.load([A4] * sheets, trouble)
        daemon.scan(source)
        return daemon.client.status().batch.state

    assert (feed("feeder", 2), feed("flatbed", 0), feed("flatbed", 0)) == ("paused", "open", "open")
    assert ["stack-break" in page.flags for page in daemon.pages()] == [False, True, True, False]
    # Each pass breaks off after one sheet, so the counts agree although the sides are of different sheets.
    assert [feed(source, 3, {1: "Processing"}) for source in ("fronts", "backs")] == ["paused"] * 2
    daemon.client.wait_idle()
    assert [page.state for page in daemon.pages()[4:]] == ["unpaired"] * 2
