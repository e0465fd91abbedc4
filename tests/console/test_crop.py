"""The console asks once about openings, shows each page's crop, and lets the operator drag and copy it."""

import pytest
from playwright.sync_api import expect

from tests import cradle


def test_openings_are_parted_and_a_crop_is_dragged_copied_and_undone(serve, console, visit, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    daemon = serve(f"folder:{inbox}", config="folder.settle_seconds = 0.05")
    daemon.cli("protocols", "set", "plain", "--dpi", 75, "--mode", "gray")
    daemon.client.open_batch("book", pinned_class="print", pinned_protocol="plain")
    for number in range(2):
        cradle.opening(number, number + 5)[0].save(inbox / f"{number}.jpg", dpi=(100, 100))
    tab = visit(console("--state", daemon.state).url)
    tab.wait(lambda: [page.reasons for page in daemon.pages()] == [[], ["opening"]])
    tab.page.reload()
    tab.page.get_by_role("button", name="Part them", exact=True).click()
    tab.wait(lambda: [page.state for page in daemon.pages()] == ["pinned"] * 4)

    def lefts():
        return [page.crop[0] for page in daemon.pages(batch="book")]

    found = lefts()
    tab.page.locator(".strip button").nth(3).wait_for()
    tab.page.locator(".strip button").first.click()
    expect(tab.verdicts).to_contain_text("0.jpg, left")
    tab.look()
    tab.press("Shift+C")
    tab.sees_dialog("Crop 0.jpg, left")
    sheet = tab.page.locator("dialog .paper").bounding_box()
    tab.page.get_by_role("slider", name="Left side").hover()
    tab.page.mouse.down()
    tab.page.mouse.move(sheet["x"] + 0.15 * sheet["width"], sheet["y"] + 100)
    tab.page.mouse.up()
    tab.page.get_by_label("Apply to").select_option(label="This and all following left pages")
    tab.confirm()
    assert lefts() == pytest.approx([0.15, found[1], 0.15, found[3]], abs=0.004)
    tab.page.get_by_role("button", name="Undo").click()
    tab.wait(lambda: lefts() == found)
