"""The job behind `learn paperless`: examples from the documents that a server's users have sorted."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, zip_longest

import msgspec

from scanner_agent.bulk.import_examples import teach_file
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.records import Job
from scanner_agent.export.destinations.paperless.api import Api, Document, Rejected, connect
from scanner_agent.export.destinations.paperless.corrections import class_name
from scanner_agent.export.options import Target
from scanner_agent.jobs import JobRunner
from scanner_agent.store import uploads
from scanner_agent.store.ledger import Ledger
from scanner_agent.wire.envelope import MAX_UPLOAD
from scanner_agent.wire.requests import Teach
from scanner_agent.workers import warn
from scanner_drivers.files import ImageError

_STATIONS_NAME = re.compile(r"\d{4}-\d\d-\d\d_\d{8}(_[0-9a-f]{8}|-\d+)?\.pdf")
"""Of a file that this station or another has sent, whose type may be only a station's guess."""


def learn(runner: JobRunner, job: Job) -> None:
    store, counts = runner.store, Counter(new=0, known=0, failed=0)
    with connect(msgspec.convert(job.args["target"], Target)) as api:
        sample = _sample(runner, api, job.args["sample"])
        if not sample:
            raise AgentError(
                "not-found", "The station's account sees no document there that a person sorted."
            )
        for done, (type_name, document) in enumerate(sample):
            store.jobs.update(job.id, done=done, result={**counts, "total": len(sample)})
            runner.pause_for_others()
            try:
                new, known = _learn_one(runner, api, job, type_name, document)
                counts.update(new=new, known=known)
            except AgentError as error:
                if error.code == "failed" and not (
                    isinstance(error, Rejected) and error.status in (403, 404)
                ):
                    raise  # the next would fail too
                counts.update(failed=1)
                warn(store, job.id, f"Document {document.id} there is not learnt: {error}")
    store.jobs.update(job.id, done=len(sample), result={**counts, "total": len(sample)})


def _sample(runner: JobRunner, api: Api, size: int) -> list[tuple[str, Document]]:
    """The newest documents of each type, taken in turn. They are learnt in the order in which they came."""
    ledger = Ledger(runner.store)

    def teaches(document: Document, type_id: int) -> bool:
        runner.heartbeat()
        checksums = [one.checksum or "" for one in document.versions]
        is_ours = _STATIONS_NAME.fullmatch(document.original_file_name or "") or ledger.came_from_here(
            checksums
        )
        has_pages = document.mime_type.startswith(("application/pdf", "image/"))
        return document.document_type == type_id and has_pages and not is_ours

    def newest(type_id: int, name: str) -> Iterator[tuple[str, Document]]:
        listed = api.documents(document_type__id=type_id, ordering="-id")
        return ((name, one) for one in listed if teaches(one, type_id))

    in_turn = chain.from_iterable(zip_longest(*(newest(one.id, one.name) for one in api.types())))
    return sorted(islice(filter(None, in_turn), size), key=lambda one: one[1].id)


def _learn_one(runner: JobRunner, api: Api, job: Job, type_name: str, document: Document) -> tuple[int, int]:
    path = uploads.new_path(runner.store, f"archive-{job.id}", "upload")
    try:
        with path.open("wb") as file:
            for chunk in api.download(document.id):
                runner.pause_for_others(0)
                if file.write(chunk) and file.tell() > MAX_UPLOAD:
                    raise AgentError("limit", f"It is larger than {MAX_UPLOAD} bytes.")
        request = Teach("", f"paperless-ngx document {document.id}", class_name(type_name))
        return teach_file(runner, job.operator, request, path)
    except ImageError as error:
        raise AgentError("invalid", str(error)) from None
    finally:
        path.unlink(missing_ok=True)
