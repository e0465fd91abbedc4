import io
import json
import shutil
import sqlite3
from contextlib import closing

import bagit
import numpy as np
import pytest
from PIL import Image

from scanner_agent import AgentError
from scanner_agent.wire.endpoints import DATABASE
from scanner_drivers.simulator.drawing import draw_page
from tests.export.support import (
    SMALL,
    UNTAUGHT,
    export,
    files,
    import_file,
    kept,
    master,
    new_batch,
    prune,
    states,
)


def test_only_a_finished_batch_whose_masters_were_delivered_as_they_are_is_pruned(lab, tmp_path):
    batch, client = new_batch(lab, pinned_class="leaf"), lab.client
    pages = lab.scan("feeder")
    export(client, tmp_path / "out", batch)
    assert prune(lab, batch) == (0, f"Batch {batch} is kept: it is not finished.")
    client.finish_batch()
    client.edit_pages([pages[0].id], discarded=True)
    assert "as they are now" in prune(lab, batch)[1]
    export(client, tmp_path / "lossy", batch, format="pdf")
    assert "as they are now" in prune(lab, batch)[1]
    export(client, tmp_path / "out", batch, again=True)
    assert "less than 30 days ago" in prune(lab, batch, days=30)[1]
    assert prune(lab, batch, dry_run=True)[0] == 3
    assert len(kept(lab, batch)) == 4

    [result] = lab.cli("prune", "--batch", batch)
    assert result["bytes"] == sum(master(page).size for page in pages[1:])
    assert kept(lab, batch) == [pages[0].id]
    assert states(export(client, tmp_path / "out", batch)) == ["earlier"] * 3
    assert states(export(client, tmp_path / "other", batch)) == ["pruned"] * 3

    # The delivered files are now the only copies, so no renumbering may remove one.
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.tif")}
    client.edit_pages([pages[0].id], discarded=False)
    assert states(export(client, tmp_path / "out", batch, again=True)) == ["failed"] * 4
    client.edit_pages([pages[0].id, pages[3].id], discarded=True)
    export(client, tmp_path / "out", batch, afresh=True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.tif")} == before


def test_what_no_pdf_holds_goes_only_when_asked_and_what_waits_never(mailroom, tmp_path):
    batch, client = new_batch(mailroom), mailroom.client
    pages = mailroom.scan("duplex")
    letter, enclosure, memo = (page for page in pages if page.document and not page.blank)
    first, second = (Image.fromarray(draw_page(kind, 1, 75)) for kind in ("memo", "blank"))
    first.save(tmp_path / "two.tif", save_all=True, append_images=[second], dpi=(75, 75))
    shared = import_file(mailroom, tmp_path / "two.tif")
    mailroom.validate(letter, "note")
    mailroom.validate(shared[0], "note")
    client.finish_batch()
    export(client, tmp_path / "out", batch, include_waiting=True)

    assert prune(mailroom, batch)[0] == 2
    assert {page.id for page in pages + shared} - set(kept(mailroom, batch)) == {letter.id, enclosure.id}
    prune(mailroom, batch, left_out=True)
    assert kept(mailroom, batch) == [page.id for page in pages if page.document == memo.document]


@pytest.mark.parametrize("station", ["lab", "mailroom"])
@pytest.mark.parametrize("count", [1, 3])
def test_a_file_that_two_batches_share_goes_only_when_both_are_delivered(request, station, count, tmp_path):
    daemon = request.getfixturevalue(station)
    client, out = daemon.client, tmp_path / "out"
    monday = new_batch(daemon, pinned_class="leaf")
    Image.fromarray(draw_page("memo", 1, 60)).save(tmp_path / "poor.png", dpi=(60, 60))
    [poor] = import_file(daemon, tmp_path / "poor.png")
    client.finish_batch()
    tuesday = new_batch(daemon, pinned_class="leaf")
    first, *rest = (Image.fromarray(draw_page(kind, 1, 75)) for kind in ("memo", "letter", "invoice")[:count])
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest, dpi=(75, 75))
    again = import_file(daemon, tmp_path / "stack.tif")[0]
    shared = client.same_page(again.id, poor.id).captures[-1]
    client.edit_pages([poor.id], master=shared.id, checked=True)
    if not rest:
        import_file(daemon, tmp_path / "poor.png")
        client.finish_batch()

    done, other = (monday, tuesday) if rest else (tuesday, monday)
    export(client, out, done)
    assert f"batch {other} still needs" in prune(daemon, done, left_out=True)[1]
    assert poor.id in kept(daemon, monday) and again.id in kept(daemon, tuesday)

    if rest:
        client.finish_batch()
    export(client, out, other)
    for batch in done, other:
        assert prune(daemon, batch, left_out=True)[1] == ""
    assert kept(daemon, monday) == kept(daemon, tuesday) == []


def test_a_manifest_keeps_the_only_copy_of_a_page_that_is_then_discarded(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    last = lab.scan("feeder")[-1]
    lab.client.finish_batch()
    export(lab.client, tmp_path, batch, bag=True)
    assert prune(lab, batch) == (4, "")
    lab.client.edit_pages([last.id], discarded=True)
    refused = export(lab.client, tmp_path, batch, again=True)[-1]
    assert refused.state == "failed" and "only copy" in refused.why
    bagit.Bag(str(tmp_path / batch)).validate()
    assert len(json.loads((tmp_path / batch / "data" / "provenance.json").read_text())) == 4
    lab.client.edit_pages([last.id], discarded=False)
    assert states(export(lab.client, tmp_path, batch)) == ["earlier"] * 4


def test_a_pruned_letter_can_be_read_no_more_unless_it_is_an_example(serve, tmp_path):
    daemon = serve(preset="mailroom", config=UNTAUGHT + 'simulator = { stack = 2, kinds = ["letter"] }')
    batch, client = new_batch(daemon), daemon.client
    example, enclosure = daemon.scan("feeder")
    daemon.validate(example, "letter")
    client.finish_batch()
    with closing(sqlite3.connect(daemon.state / DATABASE)) as database, database:
        database.execute(
            "REPLACE INTO readings (capture, rotation, text) SELECT id, 0, 'Dear Ann' FROM captures"
        )
    export(client, tmp_path / "out", batch)
    assert prune(daemon, batch) == (2, "")
    assert client.text(example.id) == "Dear Ann" and client.thumbnail(example.id)
    assert client.text(enclosure.id) is None
    for show in client.thumbnail, client.picture:
        with pytest.raises(AgentError, match="pruned"):
            show(enclosure.id)


def arrays(daemon):
    daemon.client.wait_idle()
    with np.load(io.BytesIO(daemon.client.models())) as file:
        return {name: file[name] for name in file if name != "about"}


def test_learning_loses_nothing_and_no_daemon_is_needed(serve, tmp_path):
    config = SMALL + 'simulator = { stack = 9, kinds = ["print", "music"] }\nlearning.audit_rate = 1'
    daemon = serve(config=config)
    batch = new_batch(daemon)
    *examples, audited = daemon.scan("feeder")
    for page, label in zip(examples, ["text", "score"] * 4, strict=True):
        daemon.validate(page, label)
    before = arrays(daemon)
    daemon.stop()

    def alter(sql):
        with closing(sqlite3.connect(daemon.state / DATABASE)) as database, database:
            return database.execute(sql).fetchall()

    alter("UPDATE batches SET daily = TRUE, time = time - 2 * 24 * 3600")  # which ends with its day
    # So few examples earn no acceptance, and so no audit.
    derived = "json_set(derived, '$.state', 'audit', '$.reasons', json('[]'))"
    observed = "json_set(observed, '$.audit', 1)"
    alter(f"UPDATE pages SET derived = {derived}, observed = {observed} WHERE id = {audited.id}")
    assert [line["state"] for line in daemon.cli("export", tmp_path / "out")][:9] == ["delivered"] * 9
    assert daemon.cli("prune")[0]["files"] == 9
    assert files(daemon.state / "captures") == []

    # As after an upgrade that changes every feature.
    shutil.rmtree(daemon.state / "models")
    alter("DELETE FROM extracts WHERE name NOT IN ('digest', 'text', 'thumbnail.jpg')")
    after = arrays(daemon.start())
    assert before.keys() == after.keys()
    for name in before:
        np.testing.assert_array_equal(before[name], after[name], name)

    daemon.validate(audited, "text")
    assert alter(f"SELECT 1 FROM extracts WHERE page = {audited.id} AND name = 'content'")
    assert any(not np.array_equal(after.get(name), array) for name, array in arrays(daemon).items())
    assert kept(daemon, batch) == []
