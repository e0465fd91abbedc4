"""A batch is renamed and described in the console."""

from playwright.sync_api import expect


def test_a_book_is_renamed_and_described_and_stays_on_the_screen(library, visit):
    daemon, url = library
    daemon.client.open_batch("PPN 1")
    tab = visit(url)
    tab.go("Batch")
    tab.page.get_by_role("button", name="Details…").click()
    tab.fill(
        "Details of PPN 1", "Faust", "<i>Eine</i> Tragödie", "Goethe", "1808", "PPN1", "ger", "CC0", "400"
    )
    expect(tab.page.get_by_role("heading", name="Faust")).to_be_visible()
    expect(tab.page.get_by_text("<i>Eine</i> Tragödie")).to_be_visible()
    [batch] = daemon.client.batches("Faust").batches
    assert (batch.book.author, batch.book.identifier, batch.dpi) == ("Goethe", "PPN1", 400)
