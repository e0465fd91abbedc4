from contextlib import closing

from playwright.sync_api import expect

from tests.backend.paperless import FakePaperless
from tests.export.support import new_batch
from tests.export.test_paperless import mail, station


def test_a_document_is_titled_sent_again_and_dealt_with_in_the_outbox(console, visit, tmp_path):
    with closing(FakePaperless()) as server:
        daemon = station(tmp_path, server, "automatic = true")
        try:
            holder = server.add(b"older", archive_serial_number=7)
            new_batch(daemon)
            [sent], [refused], [held] = (
                mail(daemon, "memo"),
                mail(daemon, "memo", sticker="ASN7"),
                mail(daemon),
            )
            tab = visit(console("--state", daemon.state).url)
            tab.press("Shift+O")

            def row(document):
                return tab.region("Outbox").get_by_role("row").filter(has_text=f"Document {document}")

            expect(row(held)).to_contain_text("waits for review")
            expect(row(refused)).to_contain_text("ASN 7 already exists")
            row(sent).get_by_role("button", name="Title").click()
            tab.fill("title", "<b>Rent</b>")
            tab.wait(lambda: "<b>Rent</b>" in server.shown())
            expect(row(sent)).to_contain_text(f"SentDocument {sent}: <b>Rent</b>")

            server.edit(server.titled("<b>Rent</b>")["id"], "clerk", title="Theirs")
            daemon.client.edit_pages([sent], discarded=True, force=True)
            expect(row(sent)).to_contain_text("its title was changed there")
            row(sent).get_by_role("button", name="Dealt with").click()
            tab.confirm()
            expect(row(sent)).to_have_count(0)

            server.edit(holder, "clerk", archive_serial_number=None)
            row(refused).get_by_role("button", name="Try again").click()
            expect(row(refused)).to_contain_text("Sent")
        finally:
            daemon.kill()
