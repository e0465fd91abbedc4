"""Mail waits while somebody works on it, and what a consumer's folder hides stays in the outbox."""

import os
import shutil
import signal
import subprocess

import pytest

from scanner_agent.export.destinations.folder import FolderDestination
from scanner_agent.export.options import Target
from scanner_agent.wire import destinations
from tests.export.support import UNTAUGHT, export, files, new_batch, prune
from tests.export.test_outstanding import alter
from tests.harness import until


def test_mail_goes_a_while_after_its_last_answer_and_stays_listed_in_a_consumers_folder(serve, tmp_path):
    (out := tmp_path / "consume").mkdir()
    config = f"""{UNTAUGHT}
        simulator = {{ stack = 4, kinds = ["letter"] }}
        export.send_after_seconds = 200
        export.destinations.post = {{ path = "{out}", automatic = true, consumer = true }}
    """
    daemon = serve(preset="mailroom", config=config)
    client, batch = daemon.client, new_batch(daemon, document_sheets=1)
    first, second, third, fourth = (page.id for page in daemon.scan("feeder"))
    client.finish_batch(force=True)
    client.wait_idle()

    def later(table, seconds):
        alter(daemon, f"UPDATE {table} SET time = time - ?", seconds)
        daemon.process.send_signal(signal.SIGHUP)

    def listed():
        return [(one.document, one.kind, one.why) for one in client.outbox()]

    def reasons():
        return {document: why for document, kind, why in listed() if kind == "held"}

    client.edit_pages([second], cut=True)
    client.validate_many([{"page": page, "content": "letter"} for page in (first, third)])
    client.wait_idle()
    alter(daemon, "UPDATE pages SET derived = json_set(derived, '$.state', 'audit') WHERE id = ?", third)
    later("log", 210)
    until(lambda: [one.contents.pages for one in client.deliveries(batch)] == [[first]])
    assert "spot check" in reasons()[third]

    # After the hour, those with no class would go, but somebody is at work on the batch.
    client.validate(second, "memo")
    later("pages", 7200)
    assert "taken back" in reasons()[second] and "waits for review" in reasons()[fourth]
    client.hold(fourth)
    later("log", 400)
    until(lambda: len(client.deliveries(batch)) > 1)
    assert "waits for review" in reasons()[fourth], "it is open in a console"
    client.hold(fourth, 0)
    later("log", 0)
    until(lambda: len(client.deliveries(batch)) == 4)

    later("deliveries", 700)
    until(lambda: client.wait_idle().outstanding.untaken == 4)
    assert "has not been taken" in prune(daemon, batch)[1]
    for folder in "letter", "memo", "unsorted":
        shutil.rmtree(out / folder)
    later("deliveries", 0)
    until(lambda: {kind for _, kind, _ in listed()} == {"sent"})

    client.validate(fourth, "memo")
    for _ in range(2):
        daemon.cli("export", "post", "--again")
    assert [name[:5] for name in files(out)] == ["memo/"]
    assert listed()[0] == (fourth, "outdated", "its class is now memo"), "the consumer still has the old one"
    assert {one["kind"] for one in daemon.cli("outbox", "--forget", fourth)} == {"sent"}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root gives files away")
def test_a_consumer_that_is_another_user_takes_the_files_of_a_folder_made_as_the_manual_says(
    mailroom, tmp_path
):
    user, group, out = 54321, 54322, tmp_path / "consume"
    target = Target(str(out), consumer=True)
    subprocess.run(["install", "-d", "-m", "777", out], check=True)
    assert not FolderDestination.diagnose("post", target).ok
    subprocess.run(["install", "-d", "-g", str(group), "-m", "2770", out], check=True)
    subprocess.run(["chown", "-R", f"{user}:{group}", out], check=True)  # as the container does at its start
    assert FolderDestination.diagnose("post", target).ok

    batch = new_batch(mailroom, pinned_class="letter")
    mailroom.scan("feeder")
    mailroom.client.wait_idle()
    before = os.umask(0o027)  # the service's
    try:
        assert len(export(mailroom.client, out, batch, consumer=True)) == 2
    finally:
        os.umask(before)
    take = ["sh", "-c", "cat */*.pdf >/dev/null && rm */*.pdf"]
    subprocess.run(take, cwd=out, user=user, group=group, extra_groups=[], check=True)
    assert files(out) == []


def test_a_folder_with_no_name_is_shown_by_its_path_or_else_by_its_operator(lab, tmp_path):
    batch = new_batch(lab, pinned_class="leaf")
    lab.scan("flatbed")
    lab.cli("export", tmp_path, "--batch", batch, "--operator", "Ada")

    def shown():
        return [lab.client.report(batch).delivered[0].destination, lab.client.outbox(batch)[0].place]

    assert shown() == [str(tmp_path)] * 2
    key = destinations.identity(tmp_path)
    destinations._note(key).unlink()  # as for a daemon that is another user
    assert shown() == [f"Ada's folder {key[:6]}"] * 2
