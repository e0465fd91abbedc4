"""Review follows the daemon's questions, and says what each answer cleared."""

import re

from playwright.sync_api import expect

from tests import paper


def test_the_review_asks_what_is_most_useful_and_keeps_the_open_page(serve, console, visit, tmp_path):
    pages = [("map", 0), *(("print", seed) for seed in range(1, 20))]
    daemon = serve(paper.stack(tmp_path / "paper", pages), config="learning.audit_rate = 0.01")
    client = daemon.client
    daemon.scan("feeder")
    first, second = client.questions(limit=2).pages
    tab = visit(console("--state", daemon.state).url)
    tab.shows_sheet(first.sheet)
    tab.answer("1")
    tab.shows_sheet(second.sheet)

    open_page = next(page for page in client.questions().pages if page.sheet > 1 and page.id != second.id)
    tab.press(
        *["ArrowRight" if open_page.sheet > second.sheet else "ArrowLeft"]
        * abs(open_page.sheet - second.sheet)
    )
    tab.shows_sheet(open_page.sheet)
    tab.look()
    client.wait_idle()
    verdict = client.page(open_page.id).content
    while client.wait_idle() and (
        others := [one for one in client.questions().pages if one.id != open_page.id]
    ):
        client.validate(others[0].id, pages[others[0].sheet - 1][0])
        if client.wait_idle().cleared[-1].pages:
            expect(tab.messages).to_contain_text(
                re.compile(rf"sheet {others[0].sheet} also settled \d+ other page")
            )
    assert daemon.pages(states=["accepted"])
    tab.shows_sheet(open_page.sheet)
    assert (client.page(open_page.id).state, client.page(open_page.id).content) == ("review", verdict)

    accepted = daemon.pages(states=["accepted"])[0]
    tab.page.set_viewport_size({"width": 1280, "height": 2000})  # so that the strip holds every page
    expect(tab.page.get_by_title(f"Sheet {accepted.sheet}:").locator("i")).to_have_text("auto")

    tab.go("Learning")
    tab.wait(lambda: client.page(open_page.id).content != verdict)
    tab.page.get_by_role("combobox", name="Spot checks").select_option(label="Automatic")
    expect(tab.page.get_by_role("combobox", name="Spot checks")).to_contain_text("Automatic, now")
    tab.wait(lambda: not client.status().settings.audit_rate_fixed)
