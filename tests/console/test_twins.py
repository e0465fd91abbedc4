"""A page that may be another one again is shown beside it, and a doubtful blank can be answered in place."""

import cv2
import numpy as np
from playwright.sync_api import expect

from tests import paper
from tests.backend.scripted import ScriptedScanner
from tools.benchmarks.captures import fed_again


def test_a_duplicate_is_shown_beside_its_twin_and_can_be_taken_for_it(serve, console, visit, tmp_path):
    stained = paper.page("blank").copy()
    cv2.line(stained, (700, 60), (712, 70), (40, 40, 40), 2)
    device = ScriptedScanner(tmp_path / "device")
    device.load([paper.page("print"), fed_again(paper.page("print"), 2), np.ascontiguousarray(stained)])
    daemon = serve("sane:scripted", env=device.environment)
    daemon.client.open_batch("book", pinned_class="print")
    first, copy, back = daemon.scan("feeder")
    tab = visit(console("--state", daemon.state).url)
    tab.shows_sheet(2)
    expect(tab.page.locator(".viewer figcaption strong")).to_have_text(["Its twin: sheet 1", "Sheet 2"])
    expect(tab.page.locator(".note.warn").get_by_role("button")).to_contain_text(["same page", "Discard"])

    tab.answer("q")
    tab.wait(lambda: daemon.client.page(copy.id).state == "discarded")
    assert len(daemon.client.page(first.id).captures) == 2
    tab.answer("u")
    tab.wait(lambda: daemon.client.page(copy.id).reasons == ["duplicate"])
    assert daemon.client.page(first.id).captures == first.captures
    expect(tab.messages).to_contain_text("Undone")

    tab.press("ArrowRight")
    tab.shows_sheet(3)
    tab.look()
    tab.page.locator(".note.warn").get_by_role("button", name="Mark as blank").click()
    tab.wait(lambda: daemon.client.page(back.id).state == "blank")
