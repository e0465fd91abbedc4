"""Finding a page by its words, and erasing it."""

from playwright.sync_api import expect


def test_a_page_is_found_by_its_title_and_erased_once_confirmed(desk):
    daemon, tab, pages = desk
    daemon.client.edit_pages([pages[0].id], title="<b>Müller</b> 2024")
    tab.go("Batch")
    tab.press("/")
    tab.type("muller 2024")
    tab.press("Enter")
    expect(tab.dialog.get_by_role("option")).to_have_text([f"{pages[0].name}<b>Müller</b> 2024"])
    tab.confirm()
    tab.shows_sheet(1)

    tab.go("Batch")
    tab.tiles.nth(1).click()
    tab.page.get_by_role("button", name="More…").click()
    tab.page.get_by_role("button", name="Erase for good…").click()
    expect(tab.dialog).to_contain_text("This would erase 1 page for good")
    tab.confirm()
    expect(tab.messages).to_contain_text("Erased 1 page.")
    expect(tab.tiles).to_have_count(3)
