"""Plays an operator at a real daemon on the simulator, then opens the console."""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from scanner_agent import AgentError, Client
from scanner_agent.wire import requests
from scanner_drivers.simulator.options import Book
from tools import play_mailroom

KINDS = ("print", "handwriting", "music", "map")
"""The simulator draws these in turn, which is how the played operator knows each page's class."""
ROUND = 12
BOOK = Book(skipped_leaf=15)

CONFIG = f"""
[simulator]
kinds = {list(KINDS)}
book.skipped_leaf = {BOOK.skipped_leaf}
blur = [{{ sheet = 9 }}]
flaws = [{{ sheet = 5, kind = "too-dark" }}, {{ sheet = 10, kind = "turned", always = true }}]
"""


def start(stack: ExitStack, *args: object, log: BinaryIO | None = None) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "scanner_agent", *map(str, args)]
    process = stack.enter_context(subprocess.Popen(command, stderr=log))
    stack.callback(process.terminate)
    return process


def await_daemon(client: Client, daemon: subprocess.Popen[bytes], log: Path) -> None:
    while daemon.poll() is None:
        with suppress(AgentError):
            client.status()
            return
        time.sleep(0.1)
    sys.exit(f"The daemon did not start.\n{log.read_text()}")


def page_after_gap(client: Client) -> int | None:
    """If the station says that pages are missing, the page that they go before."""
    for page in client.questions(order="paper").pages:
        if page.sequence_break:
            print(f'      "{page.sequence_break.text}" The operator turns back, and scans what is missing.')
            return page.id
    return None


def play_page(client: Client, truth: str) -> tuple[bool, bool]:
    """Scan a page, and answer if asked. Returns whether its verdict was right, and whether it asked."""
    job = client.wait(client.scan(before=page_after_gap(client)).job)
    if job.state == "failed":
        sys.exit(job.message)
    [page] = client.all_pages(requests.Pages(job=job.id))
    verdict, asked = page.content, page.state != "accepted"
    action = "not asked"
    if asked:
        action = (
            "spot check"
            if page.state == "audit"
            else "confirms"
            if verdict.best == truth
            else f"says {truth}"
        )
        if rescan := client.validate(page.id, truth).job:
            client.wait(rescan)
        client.wait_idle()
        page = client.page(page.id)
    scans = " then ".join(str(capture.dpi) for capture in page.captures) + " dpi"
    scans += " (the first was blurred)" if page.first.quality not in (None, "distinct") else ""
    scans += "".join(f" (the first was {flag.replace('-', ' ')})" for flag in page.captures[0].flags)
    scans += f" (turned {page.rotation}° to be upright)" if page.rotation else ""
    said = f"{verdict.best} {verdict.confidence:.0%}" if verdict.best else "no idea"
    print(
        f"{page.id:>4}  {page.page_label or '':>6}  {truth:<12} {said:<17} {action:<17} {scans}", flush=True
    )
    return verdict.best == truth, asked


def play(client: Client, pages: int) -> None:
    print(f"\n{'ID':>4}  {'NUMBER':>6}  {'IT IS':<12} {'VERDICT':<17} {'OPERATOR':<17} SCANNED AT")
    for first in range(0, pages, ROUND):
        numbers = range(first, min(first + ROUND, pages))
        right, asked = map(
            sum,
            zip(
                *(play_page(client, KINDS[(BOOK.page(n + 1) - 1) % len(KINDS)]) for n in numbers), strict=True
            ),
        )
        print(f"      Of these {len(numbers)}: {right} right, {len(numbers) - asked} needed no operator.\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/demo", description=__doc__)
    parser.add_argument("--preset", choices=["library", "mailroom"], default="library")
    parser.add_argument(
        "--pages", type=int, default=48, help="how many pages the played operator scans first"
    )
    parser.add_argument("--unattended", action="store_true", help="end without opening the console")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="scanner-agent-demo-")))
        state, feeder, post = (folder / name for name in ("state", "feeder", "post"))
        for one in (state, feeder, post):
            one.mkdir()
        is_mail = options.preset == "mailroom"
        (state / "config.toml").write_text(play_mailroom.config(post) if is_mail else CONFIG)
        device = f"sim:{feeder}" if is_mail else "sim:"
        log = state / "daemon.log"
        with log.open("wb") as file:
            daemon = start(
                stack, "serve", "--device", device, "--preset", options.preset, "--state", state, log=file
            )
        client = stack.enter_context(Client(state, operator="demo"))
        await_daemon(client, daemon, log)
        if is_mail:
            play_mailroom.play(client, feeder, options.pages)
            start(stack, "export", post, "--state", state).wait()
        else:
            play(client, options.pages)
        start(stack, "status", "--state", state).wait()
        if not options.unattended:
            print(
                "\nYour turn: the simulator has more pages. Ctrl-C ends the demo and deletes its scans.",
                flush=True,
            )
            start(stack, "console", "--state", state, "--port", 0, "--open").wait()


if __name__ == "__main__":
    main()
