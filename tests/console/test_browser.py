"""Shifts by keyboard, in Chromium, against a real daemon."""

import re
import socket

from PIL import Image
from playwright.sync_api import expect

from scanner_drivers.simulator.drawing import draw_page

MARKUP = "<img src=x onerror=alert(1)>"
PATH = "../楽譜"


def classes(daemon):
    return {one.name: one for one in daemon.client.classes("content")}


def logged(daemon, kind):
    return [(one.page, one.label) for one in daemon.client.log(limit=500).entries if one.kind == kind]


def scan_from_the_glass(tab, sheet):
    expect(tab.banner).to_have_text(re.compile("Ready|Next page"))
    tab.press("Space")
    tab.shows_sheet(sheet)
    expect(tab.page.get_by_text(f"sheet {sheet} first: its class may")).to_be_visible()
    expect(tab.banner).to_have_text("Leave the page on the glass")


def correct_and_undo(tab, daemon):
    scan_from_the_glass(tab, 1)
    tab.answer("1")
    expect(tab.banner).to_have_text("Next page")
    tab.press("u")
    tab.wait(lambda: logged(daemon, "withdrawal") == [(1, "print")])
    expect(tab.verdicts).to_contain_text("Needs you")
    expect(tab.banner).to_contain_text("Lay the last page on the glass again")
    expect(tab.messages).to_contain_text("Undone. Sheet 1: print")
    tab.answer("1", "Enter")
    tab.wait(lambda: daemon.client.page(1).validated.quality)
    assert daemon.client.page(1).decision.operator == "Ada"
    assert [label for _, label in logged(daemon, "validation")] == ["print", "print", "distinct"]


def create_a_class_and_see_its_rescan(tab, daemon):
    scan_from_the_glass(tab, 2)
    tab.answer("n")
    tab.type("handwritng")
    expect(tab.dialog.get_by_role("option")).to_contain_text(["handwriting", "New class “handwritng”"])
    tab.press("Control+a")
    tab.fill("What is sheet 2?", MARKUP)
    tab.sees_dialog(f"How should “{MARKUP}” be scanned?")
    tab.press("ArrowDown")
    tab.confirm()

    expect(tab.page.locator("figcaption")).to_contain_text(
        ["First scan 300 dpi", "Rescan 400 dpi colourMaster"]
    )
    expect(tab.region("Content").locator("strong")).to_have_text(MARKUP)
    expect(tab.region("Protocol")).to_contain_text(f"Class {MARKUP} calls for it.")
    assert (classes(daemon)[MARKUP].protocol, classes(daemon)[MARKUP].digit) == ("handwriting-400", 5)

    tab.press("z")
    loupe = tab.page.get_by_alt_text("Loupe").last
    tab.wait(lambda: loupe.evaluate("image => image.naturalWidth"))
    assert loupe.evaluate("image => image.naturalWidth") == loupe.bounding_box()["width"]
    tab.press("z")


def clear_a_jam(tab):
    expect(tab.banner).to_have_text("Next page")
    tab.press("f", "Space")
    expect(tab.banner).to_have_text("Paper jam: reload from sheet 2 of this stack")
    tab.press("Space")
    expect(tab.banner).to_have_text("Next stack")


def review_and_refeed(tab, daemon):
    tab.go("Batch")
    expect(tab.tiles).to_have_count(daemon.client.status().pages)
    tab.press("Home", "ArrowRight", "ArrowRight", "3", "ArrowRight", "Shift+End", "1")
    expect(tab.tiles.nth(2)).to_contain_text("re-feed")
    expect(tab.tiles.last).to_contain_text("✓ print")
    tab.press("g")
    expect(tab.dialog.locator(".sheets")).to_have_text("3")
    tab.confirm()
    expect(tab.tiles.nth(2)).not_to_contain_text("re-feed")
    assert [(one.dpi, one.master) for one in daemon.client.page(3).captures] == [(300, False), (400, True)]


def split_and_merge(tab, daemon):
    tab.go("Classes")
    before = classes(daemon)
    tab.press("1", "t")
    tab.sees_dialog("Split print")
    for name in ("prose", PATH):
        tab.type(name)
        tab.press("Tab")
    tab.press("1", "2", "2")
    tab.confirm()
    after = classes(daemon)
    assert (after["print"].state, after["prose"].examples, after[PATH].examples) == ("split", 1, 2)

    expect(tab.page.get_by_role("group", name="Classes")).to_contain_text(PATH)
    tab.press(str(after[PATH].digit), "m")
    tab.sees_dialog(f"Merge {PATH} with")
    tab.press("Tab", "Space")
    tab.confirm()
    after = classes(daemon)
    assert (after["map"].merged_into, after[PATH].examples, after[PATH].protocol) == (PATH, 3, "map-400")
    assert all(after[name].digit == one.digit for name, one in before.items())

    expect(tab.page.get_by_role("group", name="Classes")).to_contain_text(f"merged into {PATH}")
    tab.press("p")
    tab.sees_dialog(f"How to scan {PATH}")
    tab.press("ArrowDown")
    tab.confirm()
    assert daemon.client.protocols()[classes(daemon)[PATH].protocol].dpi == 600


def change_the_learning(tab, daemon):
    tab.go("Learning")
    expect(tab.region("Known errors").locator(".figure")).to_have_text("0")
    tab.press("m")
    expect(tab.page.get_by_role("button", name="Batch mode")).to_have_attribute("aria-pressed", "true")
    daemon.client.validate(1, "prose")
    expect(tab.page.get_by_text("1 answer not yet learnt.")).to_be_visible()
    tab.press("n")
    tab.wait(lambda: daemon.client.status().learning["content"].pending == 0)


def test_a_shift(serve, console, visit):
    daemon = serve(config="[simulator]\nstack = 3\nfaults = [{ sheet = 4 }]")
    tab = visit(console("--state", daemon.state).url)
    correct_and_undo(tab, daemon)
    create_a_class_and_see_its_rescan(tab, daemon)
    clear_a_jam(tab)
    review_and_refeed(tab, daemon)
    split_and_merge(tab, daemon)
    change_the_learning(tab, daemon)


def small_pages(folder, kinds):
    folder.mkdir()
    for number, kind in enumerate(kinds):
        Image.fromarray(draw_page(kind, number, 75)).save(folder / f"{number}.png")
    return f"sim:{folder}"


def test_no_answer_is_lost_or_doubled_across_a_restart(serve, console, visit, tmp_path):
    daemon = serve(
        small_pages(tmp_path / "paper", ["print", "map", "music"]), config="learning.max_error = 0"
    )
    daemon.scan("feeder")
    daemon.kill()
    url = console("--state", daemon.state).url
    tab = visit(url)
    outage = tab.page.get_by_role("alert")
    expect(outage).to_contain_text("No daemon is running")
    daemon.start()
    tab.shows_sheet(1)

    # The daemon takes a turn and dies before the page hears of it. Taken twice, it would turn twice.
    def lose_the_reply(route):
        if route.request.post_data_json["args"].get("answer") != "rotate":
            return route.continue_()
        if daemon.process.poll() is None:
            route.fetch()
            daemon.kill()
        return route.abort()

    tab.page.route("**/call", lose_the_reply)
    tab.answer("1")
    tab.press("ArrowLeft", "r")
    expect(outage).to_contain_text("No daemon is running")
    tab.answer("w", "3", "Space")
    expect(outage).to_contain_text("2 answers kept")
    expect(tab.messages).to_contain_text("nothing was done")

    other = visit(url, "Bo")
    tab.page.unroute_all(behavior="ignoreErrors")
    daemon.start()
    for one in (tab, other):
        one.page.bring_to_front()
        expect(one.page.get_by_role("alert")).to_be_hidden()
        one.go("Batch")
        expect(one.tiles).to_contain_text(["✓ print", "✓ map", "3"])
        one.wait(lambda one=one: one.page.evaluate("Object.keys(localStorage).join()").count("outbox") == 0)
    assert logged(daemon, "validation") == [(1, "print"), (2, "map")]
    assert daemon.client.page(1).rotation == 90
    assert daemon.client.status().scanner.state == "ready" and len(daemon.pages()) == 3


def free_port_pair():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as first, socket.socket() as second:
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return port


def test_two_consoles_sort_and_deliver_the_mail(serve, console, visit, tmp_path):
    """One is on the daemon's own sockets, and the other on tcp with a key."""
    out = tmp_path / "out"
    out.mkdir()
    config = f'[wire]\ntcp = "127.0.0.1:{free_port_pair()}"\n[export.destinations.dms]\npath = "{out}"'
    paper = small_pages(tmp_path / "paper", ["letter", "memo", "invoice", "letter"])
    daemon = serve(paper, preset="mailroom", config=config)
    daemon.cli("keys", "add", "desk", "--to", tmp_path / "desk.key")
    near = visit(console("--state", daemon.state).url)
    expect(near.banner).to_have_text("Ready")
    near.go("Batch")
    far = visit(console("--key", tmp_path / "desk.key").url, "Bo")
    expect(far.banner).to_have_text("Ready")
    far.go("Batch")
    far.press("Shift+N")
    far.fill("New batch", MARKUP)
    expect(near.page.get_by_role("heading", name=MARKUP)).to_be_visible()
    far.answer("f", "f", "Space")  # from both sides, past the glass, to the feeder
    expect(far.tiles).to_have_count(4)

    def sheets_are(*numbers):
        for tab in (far, near):
            expect(tab.tiles.locator("b")).to_have_text(list(map(str, numbers)))

    far.press("Home", "Shift+ArrowRight", "m")
    far.fill("Move 2 pages", "4")
    sheets_are(3, 1, 2, 4)
    far.press("u")
    sheets_are(1, 2, 3, 4)
    expect(far.messages).to_contain_text("Undone")

    far.press("End", "Delete", "ArrowLeft", "t", "r", "h", "u")
    expect(near.tiles.last).to_contain_text("discarded")
    far.wait(lambda: [one.rotation for one in daemon.pages()] == [0, 0, 90, 0])
    expect(far.messages).to_contain_text("Undone. Sheet 3: rotated")
    expect(far.page.locator(".band.starts")).to_have_text(["Document 1", "Document 3"])

    # A class given to any page is its document's.
    for place, name in (["ArrowLeft"], "letter"), (["ArrowRight"], "invoice"):
        far.press(*place, "n")
        far.fill("Give 1 page a class", name)
    expect(near.page.locator(".band.starts")).to_have_text(["Document 1 · letter", "Document 3 · invoice"])
    assert (daemon.client.page(1).decision.operator, daemon.client.page(2).decision.by) == ("Bo", "document")

    far.press("Control+a", "Enter", "e")
    far.fill("Export")
    expect(far.messages).to_contain_text("Delivered 2 files to dms.")
    assert sorted(path.parent.name for path in out.rglob("*.pdf")) == ["invoice", "letter"]
