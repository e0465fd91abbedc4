"""Renews the console's pictures in docs/img, from a short shift on drawn pages."""

import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.console.rig import Console, Tab
from tests.harness import Daemon

KINDS = ("print", "handwriting", "music", "map")
"""The simulator draws these in turn, which is how each sheet's class is known."""
PICTURES = Path(__file__).parent.parent / "docs" / "img"

_CONFIG = f"""
[simulator]
kinds = {list(KINDS)}
stack = 14
faults = [{{ sheet = 20 }}]
blur = [{{ sheet = 31, always = true }}]
flaws = [{{ sheet = 34, kind = "streak" }}]
[export.destinations.archive]
path = "OUT"
"""


def _answer_questions(daemon: Daemon) -> None:
    for page in daemon.pages(states=["review", "audit"]):
        daemon.client.validate(page.id, KINDS[(page.id - 1) % len(KINDS)])
    daemon.client.wait_idle()


def _work(daemon: Daemon) -> None:
    """Three stacks, with a jam in the second. The last is left for the operator."""
    daemon.client.operator = "Bo"
    daemon.scan("feeder", batch="Box 11")
    _answer_questions(daemon)
    daemon.scan("feeder", state="failed")
    daemon.scan("feeder")
    _answer_questions(daemon)
    daemon.client.wait(daemon.client.export("archive").job or 0)
    daemon.scan("feeder", batch="Box 12")


def _shoot(tab: Tab, name: str) -> None:
    tab.wait(lambda: tab.page.evaluate("[...document.images].every(image => image.complete)"))
    tab.press("Escape")  # which clears the messages
    tab.page.screenshot(path=PICTURES / f"{name}.png")


def _rescan_music(daemon: Daemon, tab: Tab) -> None:
    while KINDS[((page := daemon.scan("flatbed")[0]).id - 1) % len(KINDS)] != "music":
        pass
    tab.shows_sheet(page.sheet)
    tab.answer(str(next(one.digit for one in daemon.client.classes() if one.name == "music")))
    expect(tab.page.locator("figcaption")).to_have_count(2)
    expect(tab.banner).to_have_text("Next page")


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "out").mkdir()
        daemon = Daemon(folder, config=_CONFIG.replace("OUT", str(folder / "out"))).start()
        stack.callback(daemon.stop)
        _work(daemon)
        console = Console("--state", daemon.state)
        stack.callback(console.stop)
        browser = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium-headless-shell") or shutil.which("chromium")
        )
        tab = Tab(browser.new_context(viewport={"width": 1280, "height": 800}), console.url)
        _rescan_music(daemon, tab)
        _shoot(tab, "console")
        tab.go("Batch")
        _shoot(tab, "console-batch")
        tab.go("Report")
        tab.page.set_viewport_size({"width": 1280, "height": 1000})
        expect(tab.region("Who did what")).to_be_visible()
        _shoot(tab, "console-report")


if __name__ == "__main__":
    main()
