import shutil
import signal

import pytest

from scanner_agent import AgentError
from tests.export.support import UNTAUGHT, files, new_batch
from tests.harness import until


def pdfs(folder):
    return [name for name in files(folder) if name.endswith(".pdf")]


def test_mail_goes_out_by_itself(serve, tmp_path):
    out = tmp_path / "consume"
    config = f"""{UNTAUGHT}
        simulator = {{ stack = 2, kinds = ["letter"], faults = [{{ sheet = 4 }}] }}
        [export]
        send_after_seconds = 0
        destinations.post = {{ path = "{out}", automatic = true, template = "{{class}}/{{number}}" }}
    """
    daemon = serve(preset="mailroom", config=config)

    def warnings():
        return " ".join(daemon.client.status().warnings)

    until(lambda: f"post: Cannot deliver to {out}" in warnings())
    [sure], [unsure] = daemon.scan("flatbed"), daemon.scan("flatbed")
    daemon.validate(sure, "letter")
    daemon.validate(daemon.scan("feeder", state="failed")[0], "letter")
    assert not out.exists()
    out.mkdir()
    until(lambda: pdfs(out) and "Cannot deliver" not in warnings())
    assert pdfs(out) == ["letter/0001.pdf"]
    shutil.rmtree(out / "letter")

    daemon.config.write_text(config + "unsorted_after_minutes = 0")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: any(f"sheet {unsure.sheet} waits" in one.message for one in daemon.client.status().notices))
    assert pdfs(out) == ["unsorted/0002.pdf"], "a document that a jam cut short must wait for its other pages"

    daemon.scan("feeder")
    until(lambda: "letter/0003.pdf" in pdfs(out))
    assert "letter/0001.pdf" not in pdfs(out)

    def told_of_a_change():
        return "Changed since delivery, 1 file: unsorted/0002.pdf for post" in warnings()

    daemon.validate(unsure, "memo")
    until(told_of_a_change)
    daemon.cli("export", out, "--again")
    assert pdfs(out) == ["letter/0003.pdf", "memo/0002.pdf"], "the destination's own template names it"
    until(lambda: not told_of_a_change())


def test_masters_go_when_their_batch_is_finished_and_are_pruned_on_schedule(serve, tmp_path):
    archive, spare = tmp_path / "archive", tmp_path / "spare"
    for folder in archive, spare:
        folder.mkdir()
    config = f"""{UNTAUGHT}
        [export]
        destinations.archive = {{ path = "{archive}", automatic = true }}
        destinations.spare = {{ path = "{spare}" }}
    """
    daemon = serve(config=config)
    client = daemon.client
    assert [(one.name, one.format) for one in client.destinations()] == [
        ("archive", "tiff"),
        ("spare", "tiff"),
    ]
    with pytest.raises(AgentError, match="Valid: archive, spare"):
        client.export(str(tmp_path))

    batch = new_batch(daemon, "book")
    [first], [second] = daemon.scan(), daemon.scan()
    daemon.validate(first, "leaf")
    job = daemon.wait(client.export("spare", batch))
    assert (job.result["delivered"], job.result["waiting"]) == (1, 1)
    assert f"sheet {second.sheet} waits for review" in job.warnings[0]
    assert files(archive) == []
    assert daemon.cli("export", "spare", "--afresh", "--include-waiting")[0]["delivered"] == 2
    assert len(daemon.cli("deliveries", "spare")) == 5

    daemon.validate(second, "leaf")
    client.finish_batch()
    until(lambda: "book/manifest-sha256.txt" in files(archive))
    assert files(archive / "book" / "master") == ["00000001.tif", "00000002.tif"]
    shutil.rmtree(spare)
    assert "Cannot deliver" in daemon.wait(client.export("spare"), "failed").message

    daemon.config.write_text(config + "prune_after_days = 0")
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: files(daemon.state / "captures") == [])
    assert client.page(first.id).captures[0].pruned
