"""Commands that judge files."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import Json, State
from scanner_agent.wire import views

app = typer.Typer()

Jobs = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes to use (default: one a core).")
]
Timeout = Annotated[
    float, typer.Option(min=1, max=86_400, metavar="SECONDS", help="Give a page up after this long.")
]
_PAGE_SECONDS = 300.0


@app.command()
def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.", readable=False)],
    all_stages: Annotated[
        bool, typer.Option("--all-stages", help="Run every stage, even when an early one is sure.")
    ] = False,
    jobs: Jobs = None,
    timeout: Timeout = _PAGE_SECONDS,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Judge files with the station's models. If it is interrupted, the same command goes on from there."""
    with options.station(state) as client:
        models = client.models()
    from scanner_agent.catalogue import judging, workers
    from scanner_agent.catalogue.journal import Journal
    from scanner_agent.catalogue.listing import Listing

    job = judging.Job(models, all_stages, timeout)
    output.warn(*job.classifier.warnings())
    files = Listing(paths)
    crew = judging.Cores(job, files, jobs or workers.cores())
    run = (job.classifier.fingerprint, all_stages, [path.absolute() for path in paths])
    journal = Journal(run, output.warn)
    if done := len(journal):
        output.warn(f"Resuming an interrupted run. Pages already judged: {done}.")
    failed = bool(files.failures)
    for folder, error in files.failures:
        _show(folder, {"error": error}, as_json)
    results = judging.judge_files(files, crew, journal)
    with closing(files), closing(results), output.progress("Classifying", len(files)) as advance:
        for done, (path, rows) in enumerate(results, 1):
            for row in rows:
                failed |= "error" in row
                _show(path, row, as_json)
            advance(done)
    journal.discard()
    raise typer.Exit(failed)


def _show(path: Path, row: dict[str, Any], as_json: bool) -> None:
    file = options.path_text(path)
    if "error" in row:
        output.fail_file(file, row["error"].encode(errors="replace").decode(), as_json)
    elif as_json:
        output.emit({"file": file} | row)
    else:
        content = output.verdict_text(msgspec.convert(row["content"], views.Verdict)) or "-"
        quality = row["quality"]["best"] if row["quality"] else None
        verdicts = f"{'-' if row['blank'] else content:<20}  {quality or '-':<12}"
        output.say(f"{row['state']:<8}  {verdicts}  {file}" + f", page {row['page']}" * (row["page"] > 1))
