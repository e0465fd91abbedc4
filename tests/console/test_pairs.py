from playwright.sync_api import expect

from tests.scanning.test_watched_folder import Desk


def test_two_passes_are_shown_side_by_side_and_answered_with_one_key(serve, console, visit, tmp_path):
    inbox = tmp_path / "in"
    inbox.mkdir()
    config = "folder.settle_seconds = 0\nlearning.stages = ['content']"
    daemon = serve(f"folder:{inbox}", preset="mailroom", config=config)
    daemon.inbox = inbox
    desk = Desk(daemon, "post")
    for name, seeds in {"a": (1, 3), "<b>": (5, 7), "c": (4, 2)}.items():
        desk.send(f"double-sided/{name}.tif", *seeds)
    tab = visit(console("--state", daemon.state).url)
    expect(tab.page.locator(".reminder")).to_contain_text("3 watched files")
    tab.press("i")
    captions = tab.page.locator(".viewer figcaption")
    expect(captions).to_have_text(["a.tifFronts, page 1 of 2", "<b>.tifBacks, page 2 of 2"])
    tab.press("ArrowRight", "ArrowDown")
    expect(captions).to_have_text(["a.tifFronts, page 2 of 2", "c.tifBacks, page 1 of 2"])
    expect(tab.page.locator(".paper")).to_have_count(2)
    tab.answer("j")
    expect(captions).to_have_text(["<b>.tifFronts, page 1 of 2"])
    expect(tab.page.locator(".paper")).to_have_count(1)
    tab.answer("t")
    expect(tab.page.locator(".empty")).to_contain_text("No file waits")
    assert (desk.documents(), desk.unpaired()) == (["a:1 c:2 a:2 c:1", "<b>:1 <b>:2"], {})
    tab.answer("u")
    tab.wait(lambda: list(desk.unpaired()) == ["<b>"])
