"""Small stations, and exports run in the test's own process."""

import itertools
import os
import shutil
from pathlib import Path

from scanner_agent.export.destinations.base import ExportOrder
from scanner_agent.export.options import Target
from scanner_agent.export.run import exporting
from tests.harness import until

# At 75 dpi pages are small and get no blur verdict. With no learning step, a page waits until validated.
SMALL = """
default_protocol = "small"
protocols.small = { dpi = 75 }
protocols.finer = { dpi = 100 }
folder.settle_seconds = 0
"""
UNTAUGHT = SMALL + 'learning = { every = 0, stages = ["content"] }\n'

_numbers = itertools.count(1)


def export(client, folder, batch, *, again=False, afresh=False, include_waiting=False, **target):
    """The items of an export, without the sidecars that went well."""
    folder.mkdir(exist_ok=True)
    with exporting(client, Target(str(folder), **target), ExportOrder(again, afresh, include_waiting)) as run:
        return [item for item in run.run(batch) if item.kind != "sidecar" or item.state == "failed"]


def states(items):
    return [item.state for item in items]


def files(folder):
    """Hidden ones too. Unlike `rglob`, `walk` puts up with a staging folder that goes meanwhile."""
    return sorted(
        os.path.relpath(f"{place}/{name}", folder) for place, _, names in os.walk(folder) for name in names
    )


def master(page):
    return next(capture for capture in page.captures if capture.master)


def new_batch(daemon, name=None, **options):
    return daemon.client.open_batch(name or f"batch {next(_numbers)}", **options).name


def import_file(daemon, path):
    """The pages that a file in the watched folder gives, once they are judged."""
    name = f"{next(_numbers)}{path.suffix}"
    shutil.copy(path, daemon.inbox / ".incoming")
    (daemon.inbox / ".incoming").rename(daemon.inbox / name)

    def judged():
        pages = [
            page
            for page in daemon.client.pages(reverse=True, limit=3).pages[::-1]
            if page.file == str(daemon.inbox / name)
        ]
        return all(page.state != "captured" for page in pages) and pages

    return until(judged)


def prune(daemon, batch, **options):
    job = daemon.wait(daemon.client.prune(batch, **options))
    return job.result["files"], " ".join(job.warnings)


def kept(daemon, batch):
    """The pages that still have their captures, by the record and the disk alike."""
    pages = daemon.pages(batch=batch)
    assert all(one.pruned != Path(one.path).exists() for page in pages for one in page.captures)
    return [page.id for page in pages if not all(one.pruned for one in page.captures)]
