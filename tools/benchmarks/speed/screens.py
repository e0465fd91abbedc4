"""The CPU time of the console's requests and of the commands, at 20,000 stored pages against 100."""

import resource
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from tests.harness import Daemon, run
from tools.benchmarks.growth import cpu_milliseconds
from tools.benchmarks.speed.common import Options, Row
from tools.benchmarks.speed.stored import station

SIZES = 20_000, 100
REPEATS = 3
COMMANDS = (
    *("status", "batches list", "documents", "pages", "pages --review", "questions", "refeed list"),
    *("classes list", "search letter", "log", "report", "outbox", "deliveries", "prune --dry-run"),
)


def _requests(daemon: Daemon) -> dict[str, Callable[[], object]]:
    """What the console's screens ask for, about the newest batch."""
    client = daemon.client
    pages = client.pages(reverse=True, limit=REPEATS + 1).pages
    batch = max(client.batches().batches, key=lambda one: one.id).name
    whole = ("snapshot", "status", "batches", "suggestions", "history", "report", "destinations", "outbox")
    return {name: getattr(client, name) for name in whole} | {
        "pages": partial(client.pages, batch),
        "pages, to re-feed": partial(client.pages, batch, refeed=True),
        "pages, of a class": partial(client.pages, examples="print"),
        "questions": partial(client.questions, batch),
        "report, of a batch": partial(client.report, batch),
        "search": partial(client.search, "letter"),
        "picture": partial(client.picture, pages[0].id),
        "validate": lambda: client.validate((page := pages.pop()).id, page.content.best),
    }


def _command(daemon: Daemon, words: str) -> float:
    """The time of the command's own process and of the daemon."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    served = cpu_milliseconds(daemon, partial(run, *words.split(), "--state", daemon.state))
    return served + 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def compare(daemons: list[Daemon]) -> Iterator[Row]:
    requests = [_requests(daemon) for daemon in daemons]
    for name in requests[0]:
        times = (
            median(cpu_milliseconds(daemon, own[name]) for _ in range(REPEATS))
            for daemon, own in zip(daemons, requests, strict=True)
        )
        yield Row(f"The request `{name}`", *times, "ms")
    for words in COMMANDS:
        yield Row(f"The command `{words}`", *(_command(daemon, words) for daemon in daemons), "ms")


def measure(folder: Path, _: Options) -> Iterator[Row]:
    daemons = [station(folder / str(size), size) for size in SIZES]
    try:
        for daemon in daemons:
            daemon.start().client.wait_idle()
        yield from compare(daemons)
    finally:
        for daemon in daemons:
            daemon.kill()
