"""Commands that teach the station."""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanner_agent.cli import options, output, ranges
from scanner_agent.cli.options import BatchName, ConfigFile, Force, Json, Operator, Preset, State, Task
from scanner_agent.domain import types
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client
from scanner_agent.wire.requests import Label

if TYPE_CHECKING:
    from scanner_agent.bulk.label_sources import LabelledFile

app = typer.Typer()

_UPLOADS_AHEAD = 4
_SAMPLE_BYTES = 1 << 16


def _labels(pages: list[views.Page], given: views.Labels, accept: bool) -> tuple[list[Label], list[str]]:
    """The labels, and the names of the pages that wait for a class and have no verdict to accept."""
    labels, nameless = [], []
    for page in pages:
        proposed = page.proposed if accept else views.Labels()
        label = Label(page.id, given.content or proposed.content, given.quality or proposed.quality)
        if accept and not label.content and any(question.kind == "class" for question in page.questions):
            nameless.append(page.name)
        elif label.content or label.quality:
            labels.append(label)
    return labels, nameless


@app.command()
def validate(
    pages: ranges.Pages,
    content: Annotated[str | None, typer.Option(metavar="CLASS", help="An unknown one is created.")] = None,
    quality: Annotated[
        str | None, typer.Option(metavar="CLASS", help="distinct, blurred or very-blurred.")
    ] = None,
    accept: Annotated[bool, typer.Option("--accept", help="Confirm the verdicts as they stand.")] = False,
    force: Force = False,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Give pages their classes. A range passes over blank pages.

    The page on the glass is rescanned if its class calls for it.
    """
    if not (content or quality or accept):
        raise AgentError(
            "invalid", "Give a class with --content or --quality, or confirm the verdicts with --accept."
        )
    with options.connect(state, operator) as client:
        page_ids = ranges.page_ids(client, pages)
        found = {page.id: page for page in client.all_pages(requests.Pages(ids=page_ids))}
        alone = {some[0] for some in ranges.parse(pages) if len(some) == 1}
        meant = [found[page] for page in page_ids if page in alone or not found[page].blank]
        labels, nameless = _labels(meant, views.Labels(content, quality), accept)
        job = output.follow(
            client, client.validate_many(labels, force or not ranges.has_range(pages)), "Rescanning"
        )
        output.show_pages(map(client.page, page_ids), as_json)
    if job and job.state == "failed":
        raise AgentError("scanner", f"The answer is stored, but the rescan failed: {job.message}")
    if nameless:
        raise AgentError(
            "failed", f"No verdict to accept, so give a class with --content: {'; '.join(nameless)}."
        )


@app.command()
def withdraw(
    page_ids: Annotated[list[str] | None, typer.Argument(metavar="[PAGE_ID...]", help=ranges.HELP)] = None,
    task: Annotated[types.Task | None, typer.Option(help="Of these pages, only this task's.")] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="All of this operator's, instead.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=options.TIMES, metavar="TIME", help="Local time.")
    ] = None,
    until: Annotated[datetime | None, typer.Option(formats=options.TIMES, metavar="TIME")] = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Withdraw answers, and with them what they taught."""
    with options.station(state, operator) as client:
        if page_ids and not (by or since or until):
            count = client.withdraw(ranges.page_ids(client, page_ids), task)
        elif by and since and not (page_ids or task):
            count = client.withdraw_span(
                by, options.seconds(since), options.seconds(until) if until else None
            )
        else:
            raise AgentError("invalid", "Give either pages, or --by and --since.")
    output.show({"withdrawn": count}, as_json, f"Answers withdrawn: {count}.")


def _sample(path: Path) -> tuple[int, int]:
    """Half of a file's size, and a checksum of a piece from its middle, which tell nearly all files apart."""
    with suppress(OSError):  # it fails by name when its turn comes
        if path.is_file():
            with path.open("rb") as file:
                return file.seek(path.stat().st_size // 2), zlib.crc32(file.read(_SAMPLE_BYTES))
    return 0, 0


def _without_conflicting_copies(files: "list[LabelledFile]") -> "list[LabelledFile]":
    """Drop the copies of a file that have another label than its last copy.

    Teaching them all would undo one with the next.
    """
    from scanner_agent.domain import names
    from scanner_agent.store.files import checksum

    alike: defaultdict[tuple[int, int], list[LabelledFile]] = defaultdict(list)
    for file in files:
        alike[_sample(file.path)].append(file)
    suspects = {file for group in alike.values() if len({one.label for one in group}) > 1 for file in group}
    latest: dict[str, LabelledFile] = {}
    kept = []
    for file in reversed(files):
        last = file
        if file in suspects:
            with suppress(OSError):
                last = latest.setdefault(checksum(file.path), file)
        if names.key(last.label) == names.key(file.label):
            kept.append(file)
        else:
            first, second = (f"{options.path_text(one.path)} ({one.label})" for one in (file, last))
            output.warn(f"{first} is the same as {second}, whose class counts.")
    return kept[::-1]


def _teach_files(
    client: Client, files: "list[LabelledFile]", task: types.Task, every: int
) -> Iterator[dict[str, int | str]]:
    """Upload and teach files, and yield each result in order.

    The next few are sent while the station analyses one.
    """
    sent: deque[tuple[str, int | str]] = deque()
    for file in files:
        name = options.path_text(file.path)
        try:
            with file.path.open("rb") as content:
                sent.append(
                    (name, client.teach(client.upload(content), name, file.label, task, every).job or 0)
                )
        except OSError as error:
            sent.append((name, f"It cannot be read: {error.strerror}."))
        except AgentError as error:
            if error.code not in ("invalid", "limit"):
                raise
            sent.append((name, str(error)))
        while len(sent) > (0 if file is files[-1] else _UPLOADS_AHEAD):
            name, job = sent.popleft()
            if isinstance(job, str):
                yield {"file": name, "error": job}
            else:
                done = client.wait(job)
                yield {"file": name, "error": done.message} if done.message else done.result


def _is_archive(source: str, state: Path | None, config: Path | None) -> bool:
    """Whether a source is the name of a server, in the running daemon's configuration or else in the file."""
    if "/" in source:
        return False
    with suppress(AgentError), options.connect(state) as client:
        return any(one.name == source and one.url for one in client.destinations())
    from scanner_agent.daemon import config as configuration

    found = configuration.load(configuration.locate(options.state_folder(state), config))
    return any(name == source and one.url for name, one in found.export.destinations.items())


def _learn_archive(client: Client, name: str, sample: int) -> dict[str, int]:
    """Have the daemon learn from a server, and count the documents that were new, known or failed."""
    job_id = client.learn_archive(name, sample).job or 0
    with ExitStack() as stack:
        bar = cache(lambda total: stack.enter_context(output.progress("Learning", total)))

        def show(now: views.Job) -> None:
            if total := now.result.get("total"):
                bar(int(total))(now.done)

        job = client.wait(job_id, show)
    output.warn(*job.warnings)
    output.require_done(job)
    return {key: int(job.result[key]) for key in ("new", "known", "failed")}


@app.command()
def learn(
    source: Annotated[
        str | None,
        typer.Argument(
            help="A folder with a subfolder a class, a CSV with file and label columns, or the name of a "
            "paperless-ngx destination."
        ),
    ] = None,
    task: Task = "content",
    every: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="Examples a learning step; 1 is online.")
    ] = 1,
    sample: Annotated[
        int, typer.Option(min=1, max=10_000, help="Of a destination, so many documents.")
    ] = 200,
    preset: Preset = None,
    config: ConfigFile = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Learn from sorted files, or from an archive. With no SOURCE, learn the pending answers now."""
    archive = source if source and _is_archive(source, state, config) else None
    files = _without_conflicting_copies(options.labelled(Path(source))) if source and not archive else []
    counts = Counter(new=0, known=0, failed=0)
    with options.station(state, operator, create=bool(source), preset=preset, config=config) as client:
        if archive:
            counts.update(_learn_archive(client, archive, sample))
        with output.progress("Learning", len(files)) as advance:
            for done, result in enumerate(_teach_files(client, files, task, every), 1):
                advance(done)
                if "error" in result:
                    counts["failed"] += 1
                    output.fail_file(str(result["file"]), str(result["error"]), as_json)
                else:
                    counts.update({key: int(value) for key, value in result.items()})
        client.learn()
        status = client.wait_idle(reading=False)
    output.warn(*status.warnings)
    summary = dict(counts) | {"examples": status.learning[task].examples}
    text = "New examples: {new}. Already known: {known}. Files that failed: {failed}. In all: {examples}."
    output.show(summary, as_json, text.format_map(summary))
    raise typer.Exit(bool(counts["failed"] or status.learning[task].last_failure))


@app.command()
def rejudge(batch: BatchName = None, state: State = None, as_json: Json = False) -> None:
    """Judge the pages in review again, with what has been learnt since."""
    with options.station(state) as client:
        job = output.follow(client, client.rejudge(batch), "Judging")
    output.require_done(job)
    assert job is not None
    accepted = job.result.get("accepted", 0)
    output.show(
        {"judged": job.done, "accepted": accepted}, as_json, f"Accepted {accepted} of {job.done} pages."
    )
