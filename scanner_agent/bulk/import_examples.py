"""Examples that come from labelled files rather than from the scanner."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from scanner_agent.checks.context import InspectionContext
from scanner_agent.checks.inspection import inspect
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.findings import Findings
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Job, Setup
from scanner_agent.domain.types import Task
from scanner_agent.editing import classes
from scanner_agent.editing.changes import changing
from scanner_agent.features import page_pairs
from scanner_agent.features.page import PageFeatures
from scanner_agent.jobs import JobRunner
from scanner_agent.learning import boundary_model, models, validations
from scanner_agent.store import evidence, previews, uploads
from scanner_agent.store.extracts import THUMBNAIL
from scanner_agent.store.files import checksum
from scanner_agent.store.store import Store
from scanner_agent.wire.requests import Label, Teach
from scanner_drivers.files import ImageError, isolated, suffix_of
from scanner_models.judge import Unavailable

_MOST_PAGES = 12
"""So that one long document does not crowd out the other examples of where documents start."""


def teach(runner: JobRunner, job: Job) -> None:
    """The job's result counts the examples that are `new` (or relabelled), and those already `known`."""
    store, request = runner.store, msgspec.convert(job.args, Teach)
    path = uploads.path(store, request.upload)
    try:
        looks = _looks(runner, path) if request.task == "content" and store.setup.by_document else {}
        new, known = _teach_file(runner, job.operator, request, path)
        if looks:
            with store.transaction():
                content = checksum(path)
                boundary_model.teach_document(store, content, store.pages.taught_from(content)[0].id, looks)
    except ImageError as error:
        raise AgentError("invalid", str(error)) from None
    finally:
        path.unlink(missing_ok=True)
    store.jobs.update(job.id, done=new + known, result={"new": new, "known": known})


def pages_to_learn(
    path: Path, setup: Setup, task: Task, known: InspectionContext | None = None
) -> Iterator[tuple[int, PageFeatures]]:
    """Those of a file's pages that teach, by frame, upright and with every group computed that can be.

    Blanks and separators teach nothing, unless the file has nothing else. A mailroom learns a document by
    one page.
    """

    def inspected(frame: int) -> tuple[PageFeatures, Findings]:
        page = evidence.features_of(partial(isolated.read_frame, path, frame), setup)
        return page, inspect(page, known or InspectionContext())

    def measured(page: PageFeatures, found: Findings) -> PageFeatures:
        if task == "quality" and found.sharpness is None:
            raise ImageError("Blur is not judged on a page that is blank, bilevel or under 200 dpi.")
        for group in models.stages(setup, task):
            with suppress(Unavailable):
                page[group]
        return page

    has_content, frames = False, isolated.page_frames(path)
    for frame in frames:
        page, found = inspected(frame)
        if found.has_content:
            has_content = True
            yield frame, measured(page, found)
            if setup.by_document and task == "content":
                break
    if not has_content:
        yield frames[0], measured(*inspected(frames[0]))


def _teach_file(runner: JobRunner, operator: str, request: Teach, path: Path) -> tuple[int, int]:
    """How many examples are new, and how many known."""
    store, content = runner.store, checksum(path)
    known = store.pages.taught_from(content)
    if known and all(_has_label(store, page, request) for page in known):
        return 0, len(known)
    # All are read before any is stored, so that a file that breaks off teaches nothing.
    to_learn = pages_to_learn(path, store.setup, request.task, runner.trainer.knowledge())
    pages = [_prepared(request, content, *one) for one in to_learn]
    with store.transaction():
        for new, features, digest, thumbnail in pages:
            with changing(store) as change:
                page = store.pages.one(taught=new.taught) or change.add(new)
            evidence.keep(store, page, features, digest)
            store.extracts.keep(page.id, THUMBNAIL, thumbnail)
            label = Label(page.id, **{request.task: request.label})
            validations.validate(store, operator, [label], request.every)
    return len(pages), 0


def _looks(runner: JobRunner, path: Path) -> dict[int, page_pairs.Look]:
    """By index, the pages from which a file teaches where documents start, unless it has done so.

    A lone picture teaches nothing, since it may be any page of its document. A PDF is taken to be whole.
    """
    store, frames = runner.store, isolated.page_frames(path)
    if (len(frames) == 1 and suffix_of(path) != ".pdf") or store.boundaries.has_file(checksum(path)):
        return {}
    looks: dict[int, page_pairs.Look] = {}
    for index, frame in enumerate(frames[:_MOST_PAGES]):
        runner.pause_for_others()
        page = evidence.features_of(partial(isolated.read_frame, path, frame), store.setup)
        found = inspect(page, runner.trainer.knowledge())
        if found.starts and looks:
            break  # another document follows in the same file
        if found.has_content:
            looks[index] = page_pairs.look(page)
    return looks


def _has_label(store: Store, page: Page, request: Teach) -> bool:
    old, given = page.manual.labels.get(request.task), classes.lookup(store, request.task, request.label)
    return bool(old and given and classes.current(store, old).id == classes.current(store, given.id).id)


def _prepared(
    request: Teach, content: str, index: int, features: PageFeatures
) -> tuple[Page, PageFeatures, bytes, bytes]:
    """A page with its features, digest and thumbnail, and no longer its pixels."""
    image = features.image
    page = Page(file=request.file, number=index + 1, taught=f"{content}:{index}")
    page.height, page.width = image.pixels.shape[:2]
    page.dpi = round(image.dpi) if image.dpi else None
    digest, thumbnail = features.digest.to_bytes(), previews.make_thumbnail(features.pyramid)
    del features.image, features.pyramid, features.digest
    return page, features, digest, thumbnail
