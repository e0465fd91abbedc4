"""Two operators work a mailroom's whole queue, in the order in which it is asked."""

import re

import numpy as np
from playwright.sync_api import expect

from scanner_drivers.simulator.drawing import draw_document
from tests.analysis.test_splitting import documents, feeder

CONFIG = '[learning]\nstages = ["content"]\nmax_error = 0\n'
POST = [("letter", 2, False), ("invoice", 1, True), ("letter", 2, True), ("invoice", 1, False)]
"""Each document's class, its sheets, and whether it lies face down."""
DIGITS = {"letter": "1", "invoice": "2"}


def both_sides():
    for seed, (kind, sheets, face_down) in enumerate(POST):
        for page in draw_document(kind, seed, sheets, 110):
            sides = [page, np.full_like(page, 244)]
            yield from reversed(sides) if face_down else sides


def sheet_on_show(tab):
    tab.look()
    return int(re.search(r"\d+", tab.verdicts.locator("h2").inner_text())[0])


def test_two_operators_sort_a_stack_with_letters_that_lie_face_down(serve, console, visit, tmp_path):
    daemon = serve(feeder(tmp_path / "in", both_sides()), preset="mailroom", config=CONFIG)
    client, keys = daemon.client, {1: "1", 2: "j", 3: "2", 4: "1", 5: "j", 6: "2"}
    for name in DIGITS:
        client.add_class(name)
    client.open_batch("post", split="auto")
    daemon.scan("duplex")
    assert [page.sheet for page in client.questions(order="paper").pages] == [1, 2, 3, 4, 5, 6]
    url = console("--state", daemon.state).url
    ada, bo = visit(url), visit(url, "Bo")

    # Both are asked about sheet 2, and Bo's screen is behind.
    for tab in ada, bo:
        expect(tab.verdicts).to_contain_text("Does sheet 2 start a new document?")
    held = []
    bo.page.route(
        "**/call",
        lambda route: (
            held.append(route) if route.request.post_data_json["op"] == "answer" else route.continue_()
        ),
    )
    bo.answer("t")
    ada.answer("o", "j")
    expect(ada.messages).to_contain_text("Sheet 2: joined")
    bo.wait(lambda: held)[0].continue_()
    bo.page.unroute_all(behavior="ignoreErrors")
    expect(bo.messages).to_contain_text("Ada said “Sheet 2: joined”")

    asked = []
    while client.wait_idle() and client.questions().pages:
        asked.append(sheet := sheet_on_show(ada))
        ada.press(keys[sheet])
        expect(ada.messages).to_contain_text(f"Sheet {sheet}")
        ada.wait(lambda sheet=sheet: sheet not in [page.sheet for page in client.questions().pages])
    assert asked == [1, 3, 4, 5, 6]
    assert documents(daemon, "post") == [[1, 2, 3, 4], [5, 6], [7, 8, 9, 10], [11, 12]]
    assert [one.label for one in client.all_documents("post")] == [kind for kind, *_ in POST]

    # Undo is each operator's own, and outlasts the page and the daemon.
    bo.press("u")
    expect(bo.messages).to_contain_text("Bo has nothing to undo")
    daemon.kill()
    daemon.start()
    ada.page.reload()
    expect(ada.verdicts).to_be_visible()
    ada.press("u")
    expect(ada.messages).to_contain_text("Undone. Sheet 6: starts a document, invoice")
    expect(bo.page.locator(".strip .waits")).to_have_count(1)
    [undone] = daemon.cli("undo", "--operator", "ada")
    assert undone["act"] == "Sheet 5, back: joined"
