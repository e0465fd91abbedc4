"""A flaw is drawn on the page where it is, and one key dismisses it or scans the page again."""

import pytest
from playwright.sync_api import expect

from tests import paper


def test_a_streak_is_marked_where_it_runs_and_turns_with_its_page(serve, console, visit, tmp_path):
    flaws = '{ sheet = 1, until = 2, kind = "streak", at = 0.25 }, { sheet = 3, kind = "cut-off" }'
    config = f"simulator.flaws = [{flaws}]"
    daemon = serve(paper.stack(tmp_path / "paper", [("print", 0), ("print", 1)]), config=config)
    daemon.client.open_batch("book", pinned_class="print")
    first, _ = daemon.scan("feeder")
    tab = visit(console("--state", daemon.state).url)
    tab.shows_sheet(1)
    expect(tab.page.locator(".note.warn")).to_contain_text("Clean the glass")

    def middle():
        mark, sheet = (tab.page.locator(name).bounding_box() for name in (".mark", ".paper"))
        axes = ("x", "width"), ("y", "height")
        return [(mark[start] + mark[size] / 2 - sheet[start]) / sheet[size] for start, size in axes]

    assert middle() == pytest.approx([0.25, 0.5], abs=0.01)
    daemon.client.edit_pages([first.id], rotation=90)
    tab.wait(lambda: middle() == pytest.approx([0.5, 0.25], abs=0.01))
    daemon.client.wait_idle()

    tab.go("Batch")
    tab.press("Control+a", "Enter")
    expect(tab.messages).to_contain_text("or answered alone: 2 pages")
    assert [page.reasons for page in daemon.pages()] == [["streak"]] * 2
    tab.go("Scan")
    expect(tab.verdicts.get_by_role("button", name="Leave it to be re-fed")).to_be_visible()
    expect(tab.verdicts.get_by_role("button", name="Keep it")).to_be_visible()
    tab.answer("Enter")
    expect(tab.messages).to_contain_text("kept, though flagged streak")
    tab.wait(lambda: [page.state for page in daemon.pages()] == ["pinned"] * 2)

    paper.save(tmp_path / "paper" / "002.tif", "print", 2)
    [cut] = daemon.scan("flatbed")
    expect(tab.page.get_by_text("The scan of sheet 3 is cut off")).to_be_visible()
    tab.press("Shift+G")
    expect(tab.banner).to_have_text("Next page")
    captures = daemon.client.page(cut.id).captures
    assert [("cut-off" in one.flags, one.master) for one in captures] == [(True, False), (False, True)]
    assert len(daemon.pages()) == 3
