"""Class operations, their undo and guards, and the figures and report that follow, on one trained station."""

from functools import partial

import pytest

from scanner_agent import AgentError
from scanner_agent.domain.types import Protocol
from scanner_agent.wire.requests import Label
from tests import paper
from tests.harness import Daemon, run


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    """Its batch Box holds 32 pages that it was taught as files. Each test leaves it as it found it."""
    folder, known = tmp_path_factory.mktemp("classes"), paper.mixed(32)
    config = "[learning]\nevery = 1000\nmax_error = 0.05\naudit_rate = 0.01"
    daemon = Daemon(folder, paper.stack(folder / "paper", known), config=config).start()
    daemon.cli("learn", paper.labelled(folder / "known", known))
    daemon.scan("feeder", batch="Box")
    yield daemon
    daemon.kill()
    assert "Traceback" not in daemon.log.read_text(), daemon.log.read_text()


def state(daemon):
    status = daemon.client.wait_idle()
    pages = [(one.state, one.decision, one.validated, one.refeed) for one in daemon.pages()]
    return daemon.client.classes(), daemon.client.protocols(), pages, status.review, status.notices


@pytest.fixture
def daemon(station):
    before = state(station)
    yield station
    for now, then in zip(state(station), before, strict=True):
        assert now == then


def accepted(daemon, label):
    found = [page for page in daemon.pages(states=["accepted"]) if page.content.label == label]
    assert len(found) >= 3
    return found


def examples(daemon, name):
    return [page.id for page in daemon.pages(examples=name)]


def by_name(daemon):
    return {one.name: one for one in daemon.client.classes("content")}


def test_a_split_strands_no_page_and_falsifies_no_figure_and_reactivating_undoes_it(daemon):
    client = daemon.client
    checked, *alone = accepted(daemon, "print")
    client.validate(checked.id, "print")
    own = examples(daemon, "print")
    outcome = client.split_class("print", ["print", "table"], sorted={"print": own[1:5], "table": own[5:]})
    daemon.wait(outcome)
    assert "1 unsorted example" in outcome.warnings[0]
    client.wait_idle()
    assert all(
        client.page(page.id).decision is None or client.page(page.id).decision.label in ("print", "table")
        for page in alone
    )
    assert client.history().confusion == {"table": {"table": 1}}
    assert client.status().review.errors_known == 0

    parent = next(one.name for one in client.classes() if one.state == "split")
    back = client.reactivate_class(parent)
    assert (examples(daemon, "print"), "table" in by_name(daemon)) == (own, False)
    client.undo_class_change(back.change)
    assert examples(daemon, "table") == own[5:]
    daemon.cli("classes", "undo")
    client.withdraw([checked.id])


@pytest.mark.parametrize("into", ["map", "figures"])
def test_reactivating_undoes_a_merge_with_its_protocol(daemon, into):
    daemon.wait(daemon.client.merge_classes(["music", "map"], into))
    assert by_name(daemon)[into].protocol == "music-600"
    daemon.wait(daemon.client.reactivate_class("music"))


def test_one_class_can_leave_a_merge_of_three(daemon):
    daemon.client.merge_classes(["music", "map", "print"], "print")
    daemon.client.reactivate_class("music")
    assert (by_name(daemon)["print"].protocol, by_name(daemon)["map"].state) == ("map-400", "merged")
    daemon.wait(daemon.client.reactivate_class("map"))


def test_every_other_operation_is_undone_whole(daemon):
    client = daemon.client
    changes = [
        client.rename_class("map", "chart"),
        client.set_protocol("fine", Protocol(800), for_class="chart"),
    ]
    assert client.wait_idle() and any("800 dpi" in page.refeed for page in daemon.pages(refeed=True))
    changes += [
        client.add_class("plate", examples=examples(daemon, "chart")[:2], force=True),
        client.forget_class("music", keep=1),
    ]
    assert (by_name(daemon)["music"].forgotten, by_name(daemon)["plate"].examples) == (7, 2)
    assert client.forget_class("music", keep=1).change is None
    for outcome in reversed(changes):
        daemon.wait(client.undo_class_change(outcome.change))
    with pytest.raises(AgentError, match="undone already"):
        client.undo_class_change(changes[0].change)


def test_what_would_overrule_or_overwrite_is_refused_with_numbers(daemon):
    client, maps = daemon.client, examples(daemon, "map")
    for attempt, words in [
        (
            partial(client.merge_classes, ["handwriting", "map"], "Print"),
            r"print \(8 examples\).*-400 instead",
        ),
        (partial(client.merge_classes, ["blurred"], "distinct", "quality"), "pass as sharp"),
        (partial(client.merge_classes, ["distinct"], "blurred", "quality"), "taken for blurred"),
        (partial(client.deactivate_class, "distinct", "quality"), "sharp pages would be taken for blurred"),
        (partial(client.forget_class, "distinct", 0, "quality"), "only one"),
        (partial(client.split_class, "map", ["music", "plan"], sorted={"music": maps}), "would get 8"),
        (partial(client.set_protocol, "Music 600", Protocol(1200)), "music-600 exists.*600 dpi.*class music"),
        (partial(client.set_protocol, "music-600", Protocol(300)), "to 300 dpi"),
        (partial(client.validate_many, [Label(page, "print") for page in maps]), "8 as map"),
    ]:
        with pytest.raises(AgentError, match=f"{words}.*force") as refusal:
            attempt()
        assert refusal.value.code == "unconfirmed"
    forced = client.set_protocol("music-600", Protocol(300), force=True)
    assert client.protocols()["music-600"].dpi == 300
    daemon.wait(client.undo_class_change(forced.change))


def test_a_correction_is_a_known_error_and_its_withdrawal_leaves_nothing_behind(daemon):
    client, before = daemon.client, daemon.client.status().review
    wrong = accepted(daemon, "music")[0]
    daemon.validate(wrong, "print")
    status = client.status()
    assert f"Box, sheet {wrong.sheet} was accepted wrongly" in status.notices[0].message
    reopened = [page for page in daemon.pages() if "reopened" in page.reasons]
    assert reopened and status.review.accepted == before.accepted - 1 - len(reopened)
    assert status.review.errors_known == 1

    [report] = daemon.cli("report", "--batch", "box", "--since", "2001-02-03")
    assert (report["sheets"], report["alone"], report["errors"]["known"]) == (32, status.review.accepted, 1)
    assert sum(period["pages"] for period in report["periods"]) == 32
    assert report["pages_per_hour"] == pytest.approx(32 * 3600 / report["working_seconds"], rel=0.01)
    assert [
        (one["operator"], one["scanned"], one["validated"]) for one in report["operators"] if one["scanned"]
    ] == [("tester", 32, 1)]
    assert [(one["batch"], one["undelivered"]) for one in report["waiting"]] == [("Box", 32)]
    assert client.report(since=report["time"]).pages == 0
    assert "Known errors          1" in run("report", "--state", daemon.state).stdout
    client.withdraw([wrong.id], last=True)


def test_a_new_class_for_a_page_of_a_retired_one_is_no_error(daemon):
    client, page = daemon.client, accepted(daemon, "map")[0]
    client.hold(page.id, 60)  # as a console does, so that it is not judged again meanwhile
    retired = client.deactivate_class("map", force=True)
    assert client.wait_idle() and client.page(page.id).reasons == ["retired"]
    daemon.validate(page, "print")
    assert client.status().review.errors_known == 0
    assert "map" not in client.history().confusion.get("print", {})
    client.withdraw([page.id])
    client.undo_class_change(retired.change)
    client.hold(page.id, 0)


def test_a_range_is_accepted_as_it_stands_and_not_overruled_unasked(daemon):
    pages = daemon.pages()[:4]
    span = f"{pages[0].id}-{pages[-1].id}"
    validated = [page["validated"] for page in daemon.cli("validate", span, "--accept")]
    assert [one["content"] for one in validated] == list(paper.KINDS)
    refusal = run("validate", span, "--content", "print", "--state", daemon.state, status=1).stderr
    assert "overrule 3 pages" in refusal
    daemon.cli("withdraw", span)
