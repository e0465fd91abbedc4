"""Examples that come from labelled files rather than from the scanner."""

from contextlib import suppress
from pathlib import Path

import msgspec

from scanner_agent.features import quality
from scanner_agent.features.blank import is_blank
from scanner_agent.features.page import PageFeatures
from scanner_agent.station import classes, uploads
from scanner_agent.station.chores import Chores, chore
from scanner_agent.station.learning import models, validations
from scanner_agent.station.pages import evidence, pictures
from scanner_agent.store.files import checksum
from scanner_agent.store.records import Job, Page
from scanner_agent.store.store import Store
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.requests import Label, Teach
from scanner_drivers.images import ImageError, page_count, read_page
from scanner_models.judge import Unavailable


@chore
def teach(chores: Chores, job: Job) -> None:
    """The job's result counts the examples that are `new` (or relabelled), and those already `known`."""
    store, request = chores.store, msgspec.convert(job.args, Teach)
    path = uploads.path(store, request.upload)
    try:
        learnt = _teach_file(store, job.operator, request, path)
    except ImageError as error:
        raise AgentError("invalid", str(error)) from None
    finally:
        path.unlink()
    store.jobs.update(
        job.id, done=len(learnt), result={"new": sum(learnt), "known": len(learnt) - sum(learnt)}
    )


def _teach_file(store: Store, operator: str, request: Teach, path: Path) -> list[bool]:
    """Blank pages teach nothing, unless the file has no other. A mailroom learns a document by one page."""
    setup, content = store.setup, checksum(path)

    def page_at(index: int) -> PageFeatures:
        return PageFeatures(lambda: read_page(path, index), ocr=evidence.ocr_options(setup))

    learnt = []
    for index in range(page_count(path)):
        features = page_at(index)
        if _known(store, content, index) or not is_blank(features.digest):
            learnt.append(_teach_page(store, operator, request, content, index, features))
            if setup.by_document and request.task == "content":
                break
    return learnt or [_teach_page(store, operator, request, content, 0, page_at(0))]


def _known(store: Store, content: str, index: int) -> Page | None:
    return store.pages.first("taught = ?", f"{content}:{index}")


def _teach_page(
    store: Store, operator: str, request: Teach, content: str, index: int, features: PageFeatures
) -> bool:
    known = _known(store, content, index)
    old, given = known and known.validation(request.task), classes.lookup(store, request.task, request.label)
    if old and given and classes.current(store, old).id == classes.current(store, given.id).id:
        return False
    if request.task == "quality" and (is_blank(features.digest) or not quality.applies(features.digest)):
        raise AgentError("invalid", "Blur is not judged on a page that is blank, bilevel or under 200 dpi.")
    # The file is not kept, so its text must be read now.
    for group in models.stages(store.setup, request.task):
        with suppress(Unavailable):
            features[group]
    image, digest = features.image, features.digest.to_bytes()
    thumbnail = pictures.make_thumbnail(image.pixels)
    height, width = image.pixels.shape[:2]
    new = Page(file=request.file, number=index + 1, taught=f"{content}:{index}", width=width, height=height)
    new.dpi, new.state, new.inspected = round(image.dpi) if image.dpi else None, "example", True
    with store.transaction():
        page = known or store.pages.insert(new)
        evidence.keep(store, page, features, digest)
        store.keep_extract(page.id, evidence.THUMBNAIL, thumbnail)
        validations.validate(
            store, operator, [Label(page.id, **{request.task: request.label})], request.every
        )
    return True
