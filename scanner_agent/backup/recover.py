"""Making pages again of capture files that have no record, as after the database was lost or put back."""

import datetime
from collections.abc import Callable

from scanner_agent.domain.page import Capture
from scanner_agent.domain.records import Job
from scanner_agent.domain.states import Flag
from scanner_agent.editing import batches
from scanner_agent.jobs import JobRunner
from scanner_agent.scanning import intake
from scanner_agent.store.captures import CaptureTarget
from scanner_agent.store.files import checksum
from scanner_agent.store.store import Store
from scanner_drivers.files import ImageError, isolated


def take_back(store: Store, heartbeat: Callable[[], object]) -> int:
    """Make pages of the unrecorded capture files, in a batch of their own and in stored order.

    Returns their count.
    """
    paths = store.unrecorded_files()
    if not paths:
        return 0
    batch = batches.find_or_add(store, f"Recovered {datetime.date.today()}")
    for number, path in enumerate(paths):
        file = store.folder / path
        unread = Capture(device="unknown", source="recovered", time=file.stat().st_mtime)
        try:
            captures, flags = intake.captures_of(isolated.survey(file, heartbeat), unread), [Flag.RECOVERED]
        except ImageError:
            captures, flags = [unread], [Flag.RECOVERED, Flag.UNREADABLE]
        # A scanner's sides are TIFF files of one page. Anything else was imported, as a document of its own.
        page = batches.new_page(store, batch, first=not number or file.suffix != ".tif" or len(captures) > 1)
        page.observed.flags = flags
        intake.record(store, path, checksum(file), captures, CaptureTarget(page=page))
    store.notify(f"{len(paths)} capture files had no record. Their pages are now in batch {batch.name}.")
    return len(paths)


def recover(runner: JobRunner, job: Job) -> None:
    """The job behind `recover`. Its result counts the capture `files` that were given a record."""
    files = take_back(runner.store, runner.pause_for_others)
    runner.store.jobs.update(job.id, done=files, result={"files": files})
