from playwright.sync_api import expect

from tests.analysis.test_splitting import QUICK, documents, feeder, mail


def test_a_doubtful_place_is_shown_side_by_side_and_answered_with_one_key(serve, console, visit, tmp_path):
    pages = [page for document in mail([1, 2]) for page in document]
    daemon = serve(feeder(tmp_path / "in", pages), preset="mailroom", config=QUICK)
    daemon.client.add_class("letter")
    daemon.client.open_batch("post", split="auto", pinned_class="letter")
    daemon.scan("feeder")
    tab = visit(console("--state", daemon.state).url)
    tab.go("Batch")
    tab.page.get_by_role("button", name="Cuts").click()
    expect(tab.page.locator(".grid.compact .doubt")).to_have_count(3)
    tab.press("w")

    expect(tab.verdicts).to_contain_text("Does sheet 2 start a new document?")
    expect(tab.page.locator(".viewer figcaption")).to_have_text(["Sheet 1, the page before", "Sheet 2"])
    tab.answer("t")
    tab.shows_sheet(3)
    tab.answer("u")
    expect(tab.verdicts).to_contain_text("Does sheet 2 start a new document?")
    tab.press("Enter")  # a station that has learnt nothing has no guess to accept
    tab.answer("j")
    tab.shows_sheet(3)
    tab.answer("t")
    tab.shows_sheet(4)
    tab.go("Batch")
    expect(tab.page.locator(".doubt")).to_have_count(1)
    tab.press("End", "1")
    expect(tab.messages).to_contain_text("say first whether sheet 4 starts a document")
    tab.press("Control+a", "Enter")
    tab.wait(lambda: [page.cut for page in daemon.pages()][1:] == [False, True, False])
    assert documents(daemon, "post") == [[1, 2], [3, 4]]
    assert not any(page.validated.content for page in daemon.pages())
    expect(tab.page.locator(".cell.begins")).to_have_count(2)
    expect(tab.page.locator(".doubt")).to_have_count(0)
