"""A skipped leaf, from the cradle to the PDF."""

import pikepdf
from playwright.sync_api import expect

CONFIG = """
ocr.background = false
[simulator]
kinds = ["print"]
stack = 2
book.skipped_leaf = 5
"""


def test_a_skipped_leaf_is_named_answered_and_put_right(serve, console, visit, tmp_path):
    daemon = serve(config=CONFIG)
    client = daemon.client
    client.open_batch("book", pinned_class="print")
    pages = [page for _ in range(3) for page in daemon.scan("feeder")]
    seventh, said = pages[4].id, "Page 4 is followed by page 7."

    def labels():
        client.wait_idle()
        return [page.page_label for page in daemon.pages(batch="book")]

    assert labels() == ["1", "2", "3", "4", "7", "8"]
    assert [page.id for page in daemon.pages() if page.flags == ["out-of-sequence"]] == [seventh]
    assert said in client.answer([seventh], "accept", task="content").warnings[-1]
    assert said in client.status().warnings
    assert said in client.finish_batch().warnings
    client.open_batch("book")

    tab = visit(console("--state", daemon.state).url)
    tab.shows_sheet(5)
    expect(tab.page.locator(".viewer figcaption strong")).to_have_text(["Page 4", "Page 7"])
    expect(tab.page.locator(".panel .note.warn")).to_contain_text(said)
    tab.answer("k")
    tab.wait(lambda: client.page(seventh).state == "pinned")
    assert client.page(seventh).sequence_break.accepted

    # What was said of one jump does not excuse another.
    client.edit_pages([pages[3].id], discarded=True)
    assert client.status().batch.sequence_breaks == ["Page 3 is followed by page 7."]
    client.undo()
    assert client.status().batch.sequence_breaks == []
    tab.answer("u")
    tab.wait(lambda: client.page(seventh).reasons == ["out-of-sequence"])

    for _ in range(2):
        daemon.scan("flatbed", before=seventh)
    assert labels() == list("12345678")
    assert not any(page.flags for page in daemon.pages())

    client.edit_pages([pages[2].id], discarded=True)
    assert client.page(pages[3].id).questions[0].answers == ["as-printed", "skip-blanks"]
    client.answer([pages[3].id], "skip-blanks")
    assert (client.page(pages[3].id).flags, client.status().batch.skip_blanks) == ([], True)
    client.undo()
    assert client.page(pages[3].id).reasons == ["out-of-sequence"]
    client.open_batch("book", skip_blanks=True)
    assert client.page(pages[3].id).flags == []
    client.edit_pages([pages[2].id], discarded=False)

    daemon.cli("page", "label", f"{pages[0].id}-{pages[1].id}", "--as", "i")
    assert labels()[:4] == ["i", "ii", "3", "4"]
    client.finish_batch()
    daemon.cli("export", tmp_path / "out", "--format", "pdf")
    with pikepdf.open(next((tmp_path / "out").rglob("*.pdf"))) as pdf:
        assert [page.label for page in pdf.pages] == ["i", "ii", *"345678"]


def test_a_station_without_ocr_says_so_once(serve, tmp_path):
    daemon = serve(config=CONFIG, env={"TESSDATA_PREFIX": str(tmp_path)})
    daemon.client.open_batch("book", pinned_class="print")
    assert [(page.state, page.page_label) for page in daemon.scan("feeder")] == [("pinned", None)] * 2
    [notice] = daemon.client.status().notices
    assert notice.message.startswith("Page numbers cannot be read")
