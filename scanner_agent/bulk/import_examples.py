"""Examples that come from labelled files rather than from the scanner."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from scanner_agent.analysis.analyse import Plan, analyse, measure
from scanner_agent.checks.context import InspectionContext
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

_MOST_PAGES = 12
"""How many pages of a file teach where documents start, so that one long document does not crowd out the
others.
"""


class Frame(NamedTuple):
    """An analysed page of a file."""

    number: int
    """Its frame in the file, from 0."""
    features: PageFeatures
    findings: Findings


def teach(runner: JobRunner, job: Job) -> None:
    """Learn an uploaded file. The result counts the examples that are `new` (or relabelled) and `known`."""
    store, request = runner.store, msgspec.convert(job.args, Teach)
    path = uploads.path(store, request.upload)
    try:
        new, known = teach_file(runner, job.operator, request, path)
    except ImageError as error:
        raise AgentError("invalid", str(error)) from None
    finally:
        path.unlink(missing_ok=True)
    store.jobs.update(job.id, done=new + known, result={"new": new, "known": known})


def analyse_file(path: Path, setup: Setup, context: InspectionContext | None = None) -> Iterator[Frame]:
    """Each page of a file, read and analysed when it is asked for."""
    plan = Plan(context or InspectionContext())
    for number in isolated.page_frames(path):
        features = evidence.features_of(partial(isolated.read_frame, path, number), setup)
        yield Frame(number, features, analyse(features, plan).findings)


def pages_to_learn(frames: Iterable[Frame], setup: Setup, task: Task) -> Iterator[tuple[int, PageFeatures]]:
    """Those of a file's pages that teach, by frame, with every feature group that the task's model uses.

    Blanks and separators teach nothing, unless the file has nothing else. A mailroom learns a document by
    one page.
    """

    def measured(frame: Frame) -> tuple[int, PageFeatures]:
        if task == "quality" and frame.findings.sharpness is None:
            raise ImageError("Blur is not judged on a page that is blank, bilevel or under 200 dpi.")
        measure(frame.features, models.stages(setup, task))
        return frame.number, frame.features

    has_content, first_empty = False, None
    for frame in frames:
        if frame.findings.has_content:
            has_content = True
            yield measured(frame)
            if setup.by_document and task == "content":
                return
        else:
            first_empty = first_empty or frame
    if first_empty and not has_content:
        yield measured(first_empty)


def teach_file(runner: JobRunner, operator: str, request: Teach, path: Path) -> tuple[int, int]:
    """Learn a file's class, and where its document starts. Returns the counts of new and known examples."""
    store, content = runner.store, checksum(path)
    frames = analyse_file(path, store.setup, runner.trainer.models.inspection_context())
    looks: dict[int, page_pairs.Look] = {}
    if request.task == "content" and _teaches_boundaries(store, path, content):
        looks, first_frames = _look_at_document(runner, frames)
        frames = chain(first_frames, frames)
    known = store.pages.taught_from(content)
    is_known = bool(known) and all(_has_label(store, page, request) for page in known)
    # All are read before any is stored, so that a file that breaks off teaches nothing.
    to_learn = () if is_known else pages_to_learn(frames, store.setup, request.task)
    pages = [_prepared(request, content, *one) for one in to_learn]
    with store.transaction():
        for new, features, reduced, thumbnail in pages:
            with changing(store) as change:
                page = store.pages.one(taught=new.taught) or change.add(new)
            evidence.keep(store, page, features, reduced)
            store.extracts.keep(page.id, THUMBNAIL, thumbnail)
            label = Label(page.id, **{request.task: request.label})
            validations.validate(store, operator, [label], request.every)
        if looks:
            boundary_model.teach_document(store, content, store.pages.taught_from(content)[0].id, looks)
    return len(pages), len(known) if is_known else 0


def _teaches_boundaries(store: Store, path: Path, content: str) -> bool:
    """Whether a file can tell a mailroom something new about where documents start.

    A lone picture cannot, since it may be any page of its document. A PDF is taken to be whole.
    """
    if not store.setup.by_document or store.boundaries.has_file(content):
        return False
    return len(isolated.page_frames(path)) > 1 or suffix_of(path) == ".pdf"


def _look_at_document(
    runner: JobRunner, frames: Iterator[Frame]
) -> tuple[dict[int, page_pairs.Look], list[Frame]]:
    """The boundary features of a file's first document, and its frames up to the first with content."""
    looks: dict[int, page_pairs.Look] = {}
    first_frames = []
    for index, frame in enumerate(islice(frames, _MOST_PAGES)):
        runner.pause_for_others()
        if not looks:
            first_frames.append(frame)
        elif frame.findings.starts:
            break  # another document follows in the same file
        if frame.findings.has_content:
            looks[index] = page_pairs.look(frame.features)
    return looks, first_frames


def _has_label(store: Store, page: Page, request: Teach) -> bool:
    old, given = page.manual.labels.get(request.task), classes.lookup(store, request.task, request.label)
    return bool(old and given and classes.current(store, old).id == classes.current(store, given.id).id)


def _prepared(
    request: Teach, content: str, index: int, features: PageFeatures
) -> tuple[Page, PageFeatures, bytes, bytes]:
    """An example's page with its features, reduced page and thumbnail. Its pixels are freed."""
    image = features.image
    page = Page(file=request.file, number=index + 1, taught=f"{content}:{index}")
    page.height, page.width = image.pixels.shape[:2]
    page.dpi = round(image.dpi) if image.dpi else None
    reduced, thumbnail = features.digest.to_bytes(), previews.make_thumbnail(features.pyramid)
    del features.image, features.pyramid, features.digest
    return page, features, reduced, thumbnail
