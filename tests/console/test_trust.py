"""Questions before harm, undo, finding pages, and the report. One daemon and one console serve these too."""

from playwright.sync_api import expect

from scanner_agent.wire.requests import Label
from tests import paper
from tests.harness import until


def classes(daemon):
    return {one.name: one for one in daemon.client.classes("content")}


def agree(tab, words):
    expect(tab.dialog.get_by_role("alert")).to_contain_text(words)
    expect(tab.dialog).not_to_contain_text("--force")
    tab.confirm()


def test_a_selection_overrules_validations_only_when_confirmed(desk):
    daemon, tab, pages = desk
    daemon.client.validate(pages[1].id, "map")
    tab.go("Batch")
    expect(tab.tiles.nth(1)).to_contain_text("✓ map")
    tab.press("Control+a", "1")
    tab.sees_dialog("Go ahead?")
    tab.press("Escape")
    expect(tab.messages).to_have_text("Nothing was changed.")
    expect(tab.tiles.nth(1)).to_contain_text("✓ map")
    tab.press("1")
    agree(tab, "overrule 1 page answered already: 1 as map")
    expect(tab.messages).to_contain_text("4 pages: print, print (was map)")
    tab.press("u")
    tab.wait(
        lambda: [daemon.client.page(one.id).validated.content for one in pages] == [None, "map", None, None]
    )


def test_undo_covers_an_insert_and_leaves_a_colleagues_turn(desk):
    daemon, tab, pages = desk
    tab.answer("r")
    expect(tab.messages).to_contain_text("Sheet 1: rotated")
    daemon.client.edit_pages([pages[0].id], rotation=180)
    tab.page.get_by_label("Source").select_option(label="Feeder, both sides")
    tab.go("Batch")
    tab.press("End", "Shift+I")
    expect(tab.tiles).to_have_count(5)
    daemon.client.wait_idle()
    tab.press("u")
    expect(tab.messages).to_contain_text("Undone. Sheet 4: inserted")
    tab.answer("u")
    expect(tab.messages).to_contain_text("Not undone. Sheet 1: rotated. tester has changed it since")
    kept = [(one.id, one.rotation) for one in daemon.pages(batch=pages[0].batch_name) if one.document]
    assert kept == [(page.id, 180 * (page is pages[0])) for page in pages]
    daemon.scan("feeder")  # the rest of the stack that the insert came from


def test_class_changes_are_shown_asked_about_and_undone(desk):
    daemon, tab, pages = desk
    daemon.client.validate_many([Label(page.id, "handwriting") for page in pages])
    before = classes(daemon), daemon.client.protocols()
    tab.go("Classes")
    tab.press("2", "f")
    tab.fill("Have handwriting forget", "1")
    expect(tab.region("Class")).to_contain_text("Learns from the newest 1 of 4 examples")
    tab.press("f")
    tab.fill("Have handwriting forget")
    expect(tab.messages).to_have_text("Nothing changed.")

    tab.press("p")
    tab.dialog.get_by_label("Name of the protocol").fill("Music 600")
    tab.press("Enter")
    agree(tab, "Protocol music-600 exists already")
    tab.wait(lambda: daemon.client.protocols()["music-600"].dpi == 400)
    expect(tab.dialog).to_be_hidden()
    tab.answer("u", "u")
    tab.wait(lambda: (classes(daemon), daemon.client.protocols()) == before)

    def in_short_parts(route):
        call = route.request.post_data_json
        short = {"limit": 3} if call["op"] == "pages" else {}
        route.continue_(post_data=call | {"args": call["args"] | short})

    tab.page.route("**/call", in_short_parts)
    tab.press("t")
    expect(tab.dialog).to_contain_text("4 of 4 examples unsorted")
    tab.press("Escape")
    tab.page.unroute_all(behavior="wait")

    tab.page.get_by_title(pages[2].name).click()
    tab.sees_dialog(pages[2].name)
    tab.look()
    tab.dialog.get_by_role("button", name="Withdraw").click()
    expect(tab.region("Class")).to_contain_text("3 examples")


def test_a_page_is_found_in_another_batch_and_the_report_counts_it(desk):
    daemon, tab, pages = desk
    daemon.client.open_batch("elsewhere")
    expect(tab.page.get_by_text("No pages in this batch yet")).to_be_visible()
    for text, sheet in (pages[2].name, 3), ("2", 2), (f"#{pages[3].id}", 4):
        tab.press("/")
        tab.fill("Find a page", text)
        tab.shows_sheet(sheet)
    tab.press("y")
    tab.page.get_by_label("Batch").select_option(label=pages[0].batch_name)
    expect(tab.region("Accepted alone")).to_contain_text("0 of 4 pages")
    expect(tab.region("Still waits").get_by_role("cell")).to_have_text(["open", "4", "0", "0", "4"])
    tab.page.emulate_media(media="print")
    expect(tab.page.get_by_role("navigation")).to_be_hidden()


def test_a_jam_counts_within_its_stack_and_a_cancelled_rescan_can_be_done_again(serve, console, visit):
    config = """
        default_protocol = "small"
        protocols = { small.dpi = 200, music-600.dpi = 300 }
        simulator = { stack = 4, pages_per_minute = 300, faults = [{ sheet = 7 }] }
    """
    daemon = serve(config=config)
    daemon.scan("feeder")
    daemon.scan("feeder", state="failed")
    tab = visit(console("--state", daemon.state).url)
    expect(tab.banner).to_have_text("Paper jam: reload from sheet 3 of this stack")
    expect(tab.page.locator(".last-good")).to_have_attribute("title", daemon.client.page(6).name)
    assert daemon.client.report().faults == {"jam": 1}

    daemon.scan("feeder")
    [page] = daemon.scan("flatbed")
    job = daemon.client.validate(page.id, "music").job
    daemon.client.cancel()
    daemon.client.wait(job)
    expect(tab.page.get_by_text(f"The rescan of sheet {page.sheet} is not done")).to_be_visible()
    expect(tab.banner).to_have_text("Leave the page on the glass")
    tab.press("Shift+G")
    tab.wait(lambda: not daemon.client.page(page.id).refeed)


def test_the_glass_stays_chosen_until_both_sides_of_a_torn_sheet_are_scanned(serve, console, visit, tmp_path):
    config = 'simulator.faults = [{ sheet = 2, side = "back" }]'
    daemon = serve(paper.stack(tmp_path / "paper", paper.mixed(6)), config=config)
    daemon.scan("duplex", state="failed")
    tab = visit(console("--state", daemon.state).url)
    expect(tab.banner).to_contain_text("reload from sheet 2")
    source = tab.page.get_by_label("Source").locator("option:checked")
    expect(source).to_have_text("Feeder, both sides")
    tab.press("f", "Space")
    expect(tab.page.locator(".banner")).to_contain_text("Scan the back of that sheet on the glass")
    expect(source).to_have_text("Glass")
    tab.answer("Space")
    tab.wait(lambda: daemon.client.status().batch.reload_sheet == 3)
    expect(source).to_have_text("Feeder, both sides")
    assert [(page.sheet, page.side) for page in daemon.pages()[2:]] == [(2, "front"), (2, "back")]


def test_an_unconfirmed_stack_is_ended_with_one_key(serve, console, visit):
    config = """
        default_protocol = "draft"
        protocols.draft.dpi = 75
        simulator.faults = [{ sheet = 2, kind = "unconfirmed" }]
    """
    daemon = serve("sim:", config=config)
    daemon.scan("feeder")
    tab = visit(console("--state", daemon.state).url)
    expect(tab.banner).to_have_text("Paused")
    tab.page.keyboard.press("Shift+E")
    until(lambda: daemon.client.status().batch.state == "open")
