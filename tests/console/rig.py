"""A real console in a process of its own, and a tab of Chromium on it."""

import json
import signal
import subprocess

from playwright.sync_api import expect

from tests.harness import COMMAND

expect.set_options(timeout=60_000)


class Console:
    def __init__(self, *args):
        command = [*COMMAND, "console", "--port", "0", "--json", *map(str, args)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.url = json.loads(self.process.stdout.readline())["url"]

    def stop(self):
        """As by Ctrl+C. Returns its exit status and what it wrote on standard error."""
        self.process.send_signal(signal.SIGINT)
        errors = self.process.communicate(timeout=30)[1]
        return self.process.returncode, errors


class Tab:
    """An operator at a console. `problems` gathers script errors, alerts and whatever the policy blocked."""

    def __init__(self, context, url, operator="Ada"):
        self.page = page = context.new_page()
        self.problems = []
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("dialog", self._hear_dialog)
        page.on("console", self._hear_log)
        self.banner = page.locator(".banner h1")
        self.dialog = page.locator("dialog")
        self.messages = page.get_by_role("log")
        self.verdicts = page.get_by_role("complementary", name="Verdicts")
        self.tiles = page.get_by_role("listbox", name="Pages").get_by_role("option")
        page.goto(url)
        self.fill("Who is scanning?", operator)

    def _hear_dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.problems.append(f"{dialog.type}: {dialog.message}")
        dialog.accept()

    def _hear_log(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.problems.append(message.text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, text):
        self.page.keyboard.insert_text(text)

    def go(self, screen):
        self.press(screen[0].lower())
        expect(self.page.locator(".tab[aria-current=page]")).to_contain_text(screen)

    def sees_dialog(self, title):
        expect(self.dialog.locator("h2")).to_contain_text(title)

    def fill(self, title, *texts):
        """Type into a dialog's fields from the first on, and confirm it."""
        self.sees_dialog(title)
        for number, text in enumerate(texts):
            self.press(*["Tab"] * (number > 0))
            self.type(text)
        self.confirm()

    def confirm(self):
        title = self.dialog.get_attribute("aria-label")
        self.press("Enter")
        expect(self.page.get_by_role("dialog", name=title, exact=True)).to_be_hidden()

    def region(self, name):
        return self.page.get_by_role("region", name=name, exact=True)

    def shows_sheet(self, number):
        expect(self.verdicts.locator("h2")).to_have_text(f"Sheet {number}")
