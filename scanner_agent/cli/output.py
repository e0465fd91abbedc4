"""Results on standard output; warnings and progress on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
from rich.cells import cell_len, set_cell_size

from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.states import Flag, Reason, State
from scanner_agent.wire import views
from scanner_agent.wire.client import Client
from scanner_drivers.paths import printable

T = TypeVar("T")


def say(*lines: str) -> None:
    """Print each argument as one line, escaping any control characters in it."""
    print("\n".join(map(printable, lines)), flush=True)


def emit(result: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(result) + b"\n")
    sys.stdout.buffer.flush()


def show(result: Any, as_json: bool, *lines: str) -> None:
    if as_json:
        emit(result)
    else:
        say(*lines)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def warn(*warnings: str) -> None:
    for warning in warnings:
        note(f"Warning: {warning}")


def fail_file(file: str, error: str, as_json: bool) -> None:
    """Report a file that failed. The command goes on with the rest."""
    if as_json:
        emit({"file": file, "error": error})
    else:
        note(f"Error: {file}: {error}")


def table(
    items: Iterable[T], as_json: bool, header: Sequence[str], row: Callable[[T], Sequence[object]], empty: str
) -> None:
    if as_json:
        for item in items:
            emit(item)
        return
    rows = [["-" if cell is None else printable(str(cell)) for cell in row(item)] for item in items]
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    lines = ("  ".join(map(set_cell_size, cells, widths)).rstrip() for cells in (header, *rows))
    say(*(lines if rows else [empty]))


def counts_text(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items()) or "none"


def verdict_text(verdict: views.Verdict | None) -> str | None:
    """A verdict in a few characters. A question mark says that the station would not accept it alone."""
    if verdict is None or verdict.best is None:
        return None
    if verdict.novel:
        return "unknown"  # its confidence only compares the classes, none of which it is like
    return f"{verdict.best}{'' if verdict.label else '?'} {verdict.confidence:.0%}"


PAGE_COLUMNS = ("ID", "PAGE", "DOC", "STATE", "CONTENT", "QUALITY", "ANSWER", "DPI (*master)", "NOTES")


def page_row(page: views.Page) -> Sequence[object]:
    captures = " ".join(f"{one.dpi or '?'}{'*' * one.master}" for one in page.captures)
    notes = [*dict.fromkeys(page.reasons + page.flags), *([f"re-feed: {page.refeed}"] if page.refeed else [])]
    notes += [f"p. {page.page_label}"] if page.page_label else []
    notes += [f"twin: {page.twin}"] if page.twin else []
    validated = ", ".join(filter(None, (page.validated.content, page.validated.quality))) or None
    content, quality = verdict_text(page.content), page.quality.best if page.quality else None
    if page.decision and page.decision.by == "document":
        content = page.decision.label
    return (
        page.id,
        page.name,
        page.document,
        page.state,
        content,
        quality,
        validated,
        captures,
        ", ".join(notes),
    )


def explanations(words: set[str]) -> list[str]:
    """What each of these words means and calls for, if it is one for which a page waits."""
    terms = State.AUDIT, *Reason, *Flag
    return [f"{term}: {term.meaning} {term.remedy}" for term in terms if term in words]


def show_pages(pages: Iterable[views.Page], as_json: bool) -> None:
    to_explain: set[str] = set()
    breaks: list[str] = []

    def row(page: views.Page) -> Sequence[object]:
        to_explain.update(page.reasons)
        breaks.extend(f"ID {page.id}: {one.text}" for one in page.questions if one.kind == "sequence")
        if page.state == State.AUDIT and not page.reasons:
            to_explain.add(page.state)
        return page_row(page)

    table(pages, as_json, PAGE_COLUMNS, row, "No pages.")
    for line in (*breaks, *explanations(to_explain)):
        say(line)


@contextmanager
def progress(what: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the count done. A terminal gets a bar, and a log a line each tenth."""
    if not sys.stderr.isatty():
        told = 0

        def tell(done: int) -> None:
            nonlocal told
            if done >= told + max(20, (total or 0) // 10):
                told = done
                print(f"{what}: {done}{f' of {total}' if total else ''}", file=sys.stderr, flush=True)

        yield tell
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn(what), bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    console, redirect = Console(stderr=True), sys.stdout.isatty()
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=redirect) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)


def follow(client: Client, outcome: views.Outcome, what: str = "Working") -> views.Job | None:
    """Wait for an outcome's job, and pass on the warnings of both."""
    warn(*outcome.warnings)
    if outcome.job is None:
        return None
    with progress(what) as advance:
        job = client.wait(outcome.job, lambda now: advance(now.done))
    warn(*job.warnings)
    return job


def require_done(job: views.Job | None) -> None:
    if job and job.state == "failed":
        raise AgentError("failed", job.message or "The job failed.")
