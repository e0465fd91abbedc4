"""What a mailroom's daemon refuses until it is forced, and the commands that stand in for the console."""

import pytest

from scanner_agent import AgentError
from tests import paper
from tests.harness import run


def test_documents_are_merged_and_a_batch_is_overwritten_only_by_force(serve, tmp_path):
    (out := tmp_path / "out").mkdir()
    config = f'learning.stages = ["content"]\nexport.destinations.post.path = "{out}"'
    pages = [("letter", 0), ("separator", 0), ("invoice", 1), ("invoice", 2)]
    daemon = serve(paper.stack(tmp_path / "paper", pages), preset="mailroom", config=config)
    client = daemon.client
    client.open_batch("Box 12", expected_sheets=4, document_sheets=1)
    letter, _, invoice, last = daemon.scan("feeder")
    for page, name in (letter, "letter"), (invoice, "invoice"), (last, "memo"):
        daemon.validate(page, name)

    def objections(op, *args, **options):
        before = list(client.all_documents("Box 12")), client.batches().batches
        with pytest.raises(AgentError) as refusal:
            op(*args, **options)
        assert (list(client.all_documents("Box 12")), client.batches().batches) == before
        assert refusal.value.code == "unconfirmed"
        assert all(one.message in str(refusal.value) for one in refusal.value.objections)
        return {one.kind: one.message for one in refusal.value.objections}

    assert objections(client.edit_pages, [last.id], cut=False) == {
        "overrules": "This would overrule 1 answer (memo)."
    }
    client.finish_batch()
    both = objections(client.open_batch, "box 12", document_sheets=0, expected_sheets=9)
    assert "merge 2 documents (invoice, memo)" in both["merges"]
    assert "sheets expected from 4 to 9" in both["overwrites"]

    client.open_batch("Box 12", document_sheets=0, force=True)
    client.edit_pages([last.id], cut=True)
    assert list(objections(client.move_page, last.id, after=letter.id)) == ["merges", "overrules"]
    daemon.validate(last, "letter")
    assert objections(client.move_page, last.id, after=letter.id) == {
        "merges": "This would merge 2 documents (letter) into 1."
    }
    refusal = run("page", "move", last.id, "--after", letter.id, "--state", daemon.state, status=1).stderr
    assert refusal == "Error: This would merge 2 documents (letter) into 1. To go ahead, add --force.\n"

    daemon.validate(last, "memo")
    client.finish_batch()
    daemon.cli("export", "post")
    assert sorted(path.parent.name for path in out.rglob("*.pdf")) == ["invoice", "letter", "memo"]


def test_a_suggestion_is_applied_and_undone_by_command(serve, tmp_path):
    daemon = serve(paper.stack(tmp_path / "paper", [("music", seed) for seed in range(5)]))
    daemon.cli("learn", paper.labelled(tmp_path / "known", [("print", seed) for seed in range(4)]))
    scanned = [page.id for page in daemon.scan("feeder")]
    assert "no suggestion 2" in run("classes", "apply", "2", "--state", daemon.state, status=1).stderr
    daemon.cli("classes", "apply", "--name", "score")
    assert [page.id for page in daemon.pages(examples="score")] == scanned
    daemon.cli("classes", "undo")
    assert "score" not in [one.name for one in daemon.client.classes()]
    assert [daemon.client.page(page).state for page in scanned] == ["review"] * 5
