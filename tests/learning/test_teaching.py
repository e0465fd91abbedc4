"""Validations, class operations and audits, through a real daemon."""

import io
import time
from datetime import datetime

import numpy as np
import pytest

from scanner_agent import AgentError, Client
from scanner_agent.wire.requests import Label
from tests import paper
from tests.harness import lines, run


def model(daemon):
    """The content model's arrays, once it has learnt."""
    daemon.client.wait_idle()
    with np.load(io.BytesIO(daemon.client.models())) as file:
        return {name: file[name].tobytes() for name in file if name.startswith("content/")}


@pytest.fixture
def taught(serve, tmp_path):
    """A station that has learnt its first twelve pages. Four more wait, since it may accept nothing."""
    pages = paper.mixed(16)
    daemon = serve(paper.stack(tmp_path / "paper", pages), config="learning.max_error = 0")
    daemon.scan("feeder")
    daemon.client.validate_many([Label(seed + 1, kind) for kind, seed in pages[:12]])
    return daemon


def verdicts(daemon):
    """The scored classes of the waiting print, handwriting, music and map pages, best first."""
    daemon.client.wait_idle()
    return [list(daemon.client.page(page).content.scores) for page in range(13, 17)]


def test_a_withdrawal_leaves_no_trace_in_the_model(taught):
    before = model(taught)
    taught.client.validate(13, "music")
    assert model(taught) != before
    assert taught.cli("withdraw", 13) == [{"withdrawn": 1}]
    assert model(taught) == before
    assert taught.client.page(13).state == "review"

    since = datetime.fromtimestamp(time.time() - 1).strftime("%Y-%m-%d %H:%M:%S")
    with Client(taught.state, operator="Temp") as careless:
        careless.validate_many([Label(1, "map"), Label(14, "map"), Label(15, "map", "blurred")], force=True)
    assert model(taught) != before
    assert taught.cli("withdraw", "--by", "Temp", "--since", since) == [{"withdrawn": 4}]
    assert model(taught) == before
    assert taught.client.page(1).validated.content == "print"
    assert [entry["operator"] for entry in taught.cli("log") if entry["withdrawn"]] == ["tester"] + [
        "Temp"
    ] * 4


def test_a_correction_teaches_what_the_right_label_would_have(taught):
    taught.client.validate(13, "print")
    right = model(taught)
    taught.client.withdraw([13])
    taught.client.validate(13, "map")
    assert model(taught) != right
    taught.client.validate(13, "print")
    assert model(taught) == right
    taught.client.withdraw([13], last=True)
    assert taught.client.page(13).validated.content == "map"


def test_class_operations_reach_the_model_and_can_be_undone(taught):
    before = model(taught)
    assert [scores[0] for scores in verdicts(taught)] == list(paper.KINDS)
    taught.cli("classes", "rename", "MAP", "chart")
    assert taught.client.page(4).validated.content == "chart"

    taught.cli("classes", "deactivate", "chart")
    assert "chart" not in verdicts(taught)[3]
    with pytest.raises(AgentError, match="Reactivate"):
        taught.client.validate(16, "chart")
    taught.cli("classes", "reactivate", "chart")

    listed = taught.cli("classes", "merge", "print", "music", "--into", "engraved")
    assert [(one["name"], one["examples"], one["protocol"]) for one in listed][-1] == (
        "engraved",
        6,
        "music-600",
    )
    assert [scores[0] for scores in verdicts(taught)] == ["engraved", "handwriting", "engraved", "chart"]
    assert taught.client.page(1).refeed

    taught.cli("classes", "split", "engraved", "--into", "text", "--into", "notes")
    assert set(verdicts(taught)[0]) == {"handwriting", "chart"}
    taught.client.validate_many([Label(1, "text"), Label(5, "text"), Label(3, "notes"), Label(7, "notes")])
    assert [scores[0] for scores in verdicts(taught)] == ["text", "handwriting", "notes", "chart"]
    assert {one.name: one.protocol for one in taught.client.classes()}["text"] == "music-600"

    taught.client.withdraw([1, 3, 5, 7], last=True)
    for name in ("print", "music"):
        taught.client.reactivate_class(name)
    assert model(taught) == before

    taught.cli("classes", "forget", "music")
    assert "music" not in verdicts(taught)[2]
    taught.client.forget_class("music", keep=1)
    assert "music" in verdicts(taught)[2]
    taught.client.forget_class("music", keep=None)
    assert model(taught) == before


def test_untrained_classes_take_every_operation_and_keep_their_digits(serve):
    client = serve().client
    digits = {one.name: one.digit for one in client.classes("content")}
    assert "no protocol" in client.add_class("../楽譜").warnings[0]
    client.merge_classes(["handwriting", "map"], "map")
    client.split_class("print", ["print", "fraktur"])
    client.deactivate_class("../楽譜")
    active = {one.name: one.digit for one in client.classes("content") if one.state == "active"}
    assert active == {name: digits[name] for name in ("map", "music", "print")} | {"fraktur": 6}
    for mistake, words in [
        (lambda: client.add_class("ＭＵＳＩＣ"), "already"),
        (lambda: client.add_class("a\x1b[2J"), "control character"),
        (lambda: client.rename_class("map", "Music"), "already"),
        (lambda: client.merge_classes(["map"], "map"), "two different"),
        (lambda: client.split_class("map", ["a", "A"]), "different names"),
        (lambda: client.deactivate_class("maps"), "Valid: .*map, music"),
        (lambda: client.assign_protocol("map", "fine"), "Valid: default-300"),
        (lambda: client.remove_protocol("music-600"), "class music"),
    ]:
        with pytest.raises(AgentError, match=words):
            mistake()
    assert client.wait_idle().warnings == []


def test_learning_waits_for_a_full_step_or_to_be_told(taught):
    taught.cli("settings", "--learn-every", 3)
    before = model(taught)
    taught.client.validate_many([Label(13, "print"), Label(14, "handwriting")])
    assert (model(taught), taught.client.status().learning["content"].pending) == (before, 2)
    taught.client.validate(15, "music")
    stepped = model(taught)
    assert stepped != before
    taught.client.validate(16, "map")
    assert model(taught) == stepped
    taught.cli("learn")
    assert model(taught) != stepped


def test_a_failed_audit_is_measured_and_reopens_similar_pages(serve, tmp_path):
    known = paper.mixed(32)
    daemon = serve(
        paper.stack(tmp_path / "paper", known), config="[learning]\nevery = 1000\nmax_error = 0.05"
    )
    daemon.cli("learn", paper.labelled(tmp_path / "known", known))
    daemon.client.configure(audit_rate=0.01)
    accepted = [page for page in daemon.scan("feeder") if page.state == "accepted"]
    music = [page for page in accepted if page.content.label == "music"]
    assert len(music) >= 4
    assert daemon.client.status().learning["content"].examples == 32

    daemon.client.configure(audit_rate=1)
    daemon.client.open_batch("another, where the page is no duplicate")
    paper.save(tmp_path / "paper" / "again.tif", *known[music[0].sheet - 1])
    [audited] = daemon.scan("feeder")
    assert (audited.state, audited.content.label) == ("audit", "music")
    daemon.validate(audited, "tablature")
    status = daemon.client.status()
    assert (status.review.audited, status.review.error, status.review.error_interval[1]) == (1, 1.0, 1.0)
    reopened = [page for page in daemon.pages() if "reopened" in page.reasons]
    assert music[0].id in [page.id for page in reopened]
    assert {page.content.best for page in reopened} == {"music"}
    assert daemon.client.history().confusion == {"tablature": {"music": 1}}


def test_learn_needs_no_daemon_adds_nothing_twice_and_names_bad_files(tmp_path):
    source, state = paper.labelled(tmp_path / "pages", paper.mixed(8)), tmp_path / "state"
    paper.save(source / "MUSIC " / "deep" / "é.PNG", "music", 50)
    (source / "map" / "torn.png").write_bytes((source / "MUSIC " / "deep" / "é.PNG").read_bytes()[:999])
    (source / "map" / "Thumbs.db").write_bytes(b"junk")
    bad, summary = lines(run("learn", source, "--every", 4, "--state", state, "--json", status=1))
    assert bad["file"].endswith("torn.png")
    assert summary == {"new": 9, "known": 0, "failed": 1, "examples": 9}

    (tmp_path / "labels.csv").write_text("File;Label\npages\\print\\0.tif;print\npages\\map\\3.tif;atlas\n")
    [summary] = lines(run("learn", tmp_path / "labels.csv", "--state", state, "--json"))
    assert summary == {"new": 1, "known": 1, "failed": 0, "examples": 9}
    listed = lines(run("classes", "list", "--state", state, "--json"))
    assert {one["name"]: one["examples"] for one in listed} == {
        "print": 2,
        "handwriting": 2,
        "map": 1,
        "music": 3,
        "atlas": 1,
    }
    assert "library preset" in run("learn", source, "--preset", "mailroom", "--state", state, status=1).stderr


def test_the_previous_model_serves_while_learning_fails(taught):
    model(taught)
    models = taught.state / "models"
    models.rename(taught.state / "aside")
    models.write_text("a file in the folder's place")
    taught.client.validate(13, "print")
    assert "could not" in taught.client.wait_idle().learning["content"].last_failure
    assert verdicts(taught)[3][0] == "map"
    models.unlink()
    taught.client.validate(14, "handwriting")
    assert taught.client.wait_idle().learning["content"].last_failure is None


def test_without_an_ocr_language_the_agent_says_what_to_install_and_works_on(serve, tmp_path):
    pages = [("invoice", 1), ("memo", 2), ("invoice", 3)]
    daemon = serve(
        paper.stack(tmp_path / "paper", pages), preset="mailroom", config="[ocr]\nlanguages = ['tgk']"
    )
    for kind, _ in pages:
        [page] = daemon.scan()
        daemon.validate(page, kind)
    assert page.content.best is not None
    assert page.content.stage != "text"
    assert "tesseract-ocr-tgk" in daemon.client.status().warnings[0]

    daemon.config.unlink()  # as if it had been given by --config
    with_daemon = daemon.cli("doctor", status=1)
    daemon.stop()
    for findings in with_daemon, daemon.cli("doctor", "--device", "sim:", status=1):
        assert [one["message"] for one in findings if not one["ok"]] == ["OCR is not ready."]
        assert any("mail-300" in one["message"] for one in findings)


def test_a_mistyped_label_is_told_of_and_can_be_merged_away(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("print", 0)]))
    daemon.scan("feeder")
    assert "If you meant blurred" in daemon.client.validate(1, quality="blured").warnings[0]
    daemon.wait(daemon.client.merge_classes(["blured"], "blurred", "quality"))
    assert daemon.client.wait_idle().refeed == 1
    assert daemon.client.withdraw_span("TESTER", 0) == 1


def test_of_copies_with_two_labels_one_is_learnt_and_both_are_named(tmp_path):
    copies = [paper.save(tmp_path / "pages" / label / "a.tif", "map") for label in ("map", "print")]
    for new in 1, 0:
        done = run("learn", tmp_path / "pages", "--state", tmp_path / "state", "--json")
        assert lines(done) == [{"new": new, "known": 1 - new, "failed": 0, "examples": 1}]
        assert all(str(copy) in done.stderr for copy in copies)
