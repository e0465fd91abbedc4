"""An operator who works fast, with eyes on the paper. One daemon and one console serve all these tests."""

from playwright.sync_api import expect


def labels(daemon, pages):
    return [daemon.client.page(page.id).validated.content for page in pages]


def test_an_answer_goes_only_to_a_page_that_was_seen(desk):
    daemon, tab, pages = desk
    tab.look()
    tab.tap("1", "1", "2", "Delete", "Enter")
    tab.shows_sheet(2)
    tab.wait(lambda: labels(daemon, pages)[0])
    expect(tab.page.locator(".strip i")).to_have_text(["✓"])

    tab.go("Batch")
    tab.press("v", "Home")
    tab.tap("1", "1", "2")
    tab.wait(lambda: labels(daemon, pages)[1])
    tab.look()
    assert labels(daemon, pages) == ["print", "print", None, None]
    assert daemon.client.page(pages[1].id).state != "discarded"


def test_a_digit_during_a_scan_does_not_go_to_the_page_before(desk):
    daemon, tab, pages = desk
    held = []
    tab.page.route(
        "**/call",
        lambda route: (
            held.append(route) if route.request.post_data_json["op"] == "scan" else route.continue_()
        ),
    )
    tab.page.get_by_label("Source").select_option(label="Glass")
    tab.page.get_by_label("Source").focus()  # as after the menu was opened and closed
    tab.answer("Space", "3")
    expect(tab.messages).to_contain_text("the next page is being scanned")
    tab.wait(lambda: held)[0].continue_()
    tab.shows_sheet(5)
    assert labels(daemon, pages) == [None] * 4

    tab.press("ArrowLeft")
    tab.shows_sheet(4)
    expect(tab.page.get_by_text("Go to sheet 5 first: its class may")).to_be_visible()
    tab.answer("1")
    tab.shows_sheet(5)  # which the banner asks about, though older pages wait too


def test_a_double_key_or_click_acts_once_and_an_idle_edit_says_so(desk):
    daemon, tab, pages = desk
    tab.go("Batch")
    tab.press("End")
    tab.tap("r", "r")
    tab.page.get_by_role("button", name="Discard").dblclick()
    expect(tab.tiles.last).to_contain_text("discarded")
    tab.press("m")
    tab.fill("Move 1 page")
    expect(tab.messages).to_contain_text("Nothing changed.")
    tab.press("Escape", "Home", "j")
    expect(tab.messages).to_contain_text("Nothing changed.")
    last = daemon.client.page(pages[3].id)
    assert (last.rotation, last.state) == (90, "discarded")
    tab.press("u")
    expect(tab.messages).to_contain_text("Undone. Sheet 4: discarded")


def test_a_batch_is_finished_found_delivered_and_not_wiped(desk):
    daemon, tab, _ = desk
    daemon.client.open_batch(
        "Box 12", expected_sheets=4, document_sheets=1, pinned_class="print", pinned_protocol="small"
    )
    daemon.scan("feeder")
    tab.go("Batch")
    expect(tab.page.get_by_role("heading", name="Box 12")).to_be_visible()
    tab.press("Shift+F")
    tab.fill("Finish batch Box 12?")
    assert daemon.client.batches("Box 12").batches[0].state == "finished"

    for outcome, tone in ("Delivered 4 files", "good"), ("Nothing new went to shelf", "plain"):
        tab.press("e")
        tab.fill("Export")
        expect(tab.messages.locator(f".{tone}", has_text=outcome)).to_be_visible()

    tab.press("Shift+N")
    tab.type("box 12")
    tab.press("Enter")
    tab.fill("Batch Box 12 exists already")
    kept = tab.wait(lambda: daemon.client.status().batch)
    assert (kept.expected_sheets, kept.document_sheets, kept.pinned_class) == (4, 1, "print")

    expect(tab.dialog).to_be_hidden()
    tab.press("Shift+B")
    expect(tab.dialog.get_by_role("option", selected=True)).to_contain_text("current")
    tab.fill("Show a batch", "not wiped")
    expect(tab.page.get_by_role("heading", name="not_wiped")).to_be_visible()


def test_every_screen_fits_a_narrow_window(desk):
    _, tab, _ = desk
    tab.page.set_viewport_size({"width": 800, "height": 600})
    outside = """[...document.querySelectorAll("button, a, select, .card")]
        .filter(one => one.getBoundingClientRect().right > innerWidth).map(one => one.textContent)"""
    for screen in ("Batch", "Classes", "Learning", "Report", "Scan"):
        tab.go(screen)
        assert tab.page.evaluate(outside) == []
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 800


def test_review_groups_keep_their_places(desk):
    daemon, tab, pages = desk
    daemon.client.withdraw([page.id for page in daemon.pages()])  # other tests teach wrong classes
    for page, name in zip(pages, ["print", "map"] * 2, strict=True):
        daemon.client.validate(page.id, name)
    daemon.client.wait_idle()
    daemon.scan("feeder")
    tab.go("Batch")
    expect(tab.tiles).to_have_count(8)
    tab.press("v")
    expect(tab.tiles.locator("b")).to_have_text(["5", "7", "6", "8"])
    daemon.client.configure(learn_every=0)  # so that no verdict changes
    tab.press("Home", "1")
    expect(tab.tiles.locator("b")).to_have_text(["7", "6", "8"])


def test_a_double_click_applies_one_suggestion_and_that_can_be_undone(desk):
    daemon, tab, pages = desk
    groups = [[page.id] for page in pages[:2]]
    splits = [{"kind": "split", "classes": [name], "groups": groups} for name in ("handwriting", "music")]

    def suggest(route):
        if route.request.post_data_json["op"] == "suggestions":
            return route.fulfill(json={"result": splits})
        return route.continue_()

    def retired():
        return [one.name for one in daemon.client.classes() if one.state != "active"]

    tab.page.route("**/call", suggest)
    tab.go("Classes")
    expect(tab.region("Suggestion")).to_be_visible()
    tab.look()
    tab.page.get_by_role("button", name="Apply").dblclick()
    expect(tab.messages).to_contain_text("Split handwriting")
    assert retired() == ["handwriting"]
    tab.press("u")
    expect(tab.messages).to_contain_text("Undone")
    assert retired() == []
