"""Commands that judge files."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import Json, State, Task
from scanner_agent.domain import types
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import views

if TYPE_CHECKING:
    from scanner_agent.bulk.evaluate import Point, Result
    from scanner_agent.domain.records import Setup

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
    spreads: Annotated[
        bool, typer.Option("--spreads", help="Judge the two pages of a book's opening each by itself.")
    ] = False,
    jobs: Jobs = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler that you trust, to judge on.")
    ] = None,
    timeout: Timeout = _PAGE_SECONDS,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Judge files with the station's models. If it is interrupted, the same command goes on from there."""
    with options.station(state) as client:
        models = client.models()
    from scanner_agent.bulk import classify as judging
    from scanner_agent.bulk import worker_pool
    from scanner_agent.bulk.cluster import Cluster
    from scanner_agent.bulk.file_classifier import FileClassifier
    from scanner_agent.store.classify_journal import Journal

    if cluster is not None and not cluster.strip():
        raise AgentError("invalid", "--cluster needs a scheduler's address, such as tcp://HOST:8786.")
    classifier, pool = FileClassifier(models), worker_pool.WorkerPool(timeout, models)
    output.warn(*classifier.warnings())
    files = judging.list_files(paths)
    switches = judging.Switches(all_stages, spreads)
    backend: judging.Backend = (
        Cluster(pool, switches, classifier.fingerprint, cluster, jobs, output.warn)
        if cluster
        else judging.Cores(pool, switches, jobs or worker_pool.cores())
    )
    run = (classifier.fingerprint, *switches, [path.absolute() for path in paths])
    journal = Journal(run, output.warn)
    if done := len(journal):
        output.warn(f"Resuming an interrupted run. Pages already judged: {done}.")
    failed = False
    results = judging.judge_files(files, backend, journal)
    with closing(results), output.progress("Classifying", len(files)) as advance:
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
        output.fail_file(file, options.path_text(row["error"]), as_json)
    elif as_json:
        output.emit({"file": file} | row)
    else:
        content = output.verdict_text(msgspec.convert(row["content"], views.Verdict)) or "-"
        quality = row["quality"]["best"] if row["quality"] else None
        verdicts = f"{'-' if row['blank'] else content:<20}  {quality or '-':<12}"
        place = ", ".join(filter(None, [file, row["page"] > 1 and f"page {row['page']}", row["half"]]))
        output.say(f"{row['state']:<8}  {verdicts}  {place}")


@app.command()
def evaluate(
    source: Annotated[
        Path, typer.Argument(help="A folder with a subfolder a class, or a CSV with file and label columns.")
    ],
    task: Task = "content",
    preset: Annotated[types.PresetName | None, typer.Option(help="Whose judges (default: library).")] = None,
    learner: Annotated[Literal["default", "paper", "both"], typer.Option(help="Which to score.")] = "both",
    every: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="Examples a learning step; 1 is online.")
    ] = 1,
    folds: Annotated[int, typer.Option(min=2, max=100, help="Parts that are held out in turn.")] = 5,
    seed: Annotated[int, typer.Option(help="Shuffles the files, and deals them to the folds.")] = 0,
    in_order: Annotated[
        bool, typer.Option("--in-order", help="Learn in the source's order, as `learn` does, not shuffled.")
    ] = False,
    max_error: Annotated[
        float | None, typer.Option(min=0, max=0.5, metavar="SHARE", help="Allowed among accepted pages.")
    ] = None,
    jobs: Jobs = None,
    timeout: Annotated[
        float, typer.Option(min=1, max=86_400, metavar="SECONDS", help="Give a file up after this long.")
    ] = 3600.0,
    state: Annotated[
        Path | None, typer.Option("--state", metavar="DIR", help="Take the settings from this station.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure how well a station would learn your sorted files. No station learns anything by it."""
    files = options.labelled(source)
    from scanner_agent.bulk import evaluate as evaluation
    from scanner_agent.bulk import labelled_pages, worker_pool
    from scanner_agent.learning import encoder_config, models

    setup, protocols = _setup(state, preset)
    jobs = jobs or worker_pool.cores()
    if max_error is not None:
        setup = msgspec.structs.replace(setup, max_error=max_error)
    if task == "content" and (problem := models.ocr_problem(setup)):
        output.warn(f"Pages are judged without their text. {problem}")
    if task == "content" and (problem := encoder_config.problem(setup)):
        output.warn(problem)
    errors: list[str | None] = []
    with output.progress("Reading", len(files)) as advance:

        def report(path: Path, error: str | None) -> None:
            errors.append(error)
            advance(len(errors))
            if error:
                _show(path, {"error": error}, as_json)

        pages = labelled_pages.read(files, setup, task, jobs, timeout, report)
    trial = evaluation.plan(pages, task, folds, every, seed, in_order, protocols)
    output.warn(*trial.warnings)
    learners = ("default", "paper") if learner == "both" else (learner,)
    with output.progress("Learning", len(learners) * trial.fold_count) as advance:
        for result in evaluation.evaluate(trial, setup, learners, jobs, advance):
            if as_json:
                output.emit(result)
            else:
                _show_result(result)
    raise typer.Exit(any(errors))


def _setup(state: Path | None, preset: types.PresetName | None) -> "tuple[Setup, Mapping[str, str | None]]":
    """The settings to evaluate, and each known class's protocol: a station's, or else the preset's."""
    from scanner_agent.bulk.file_classifier import FileClassifier
    from scanner_agent.domain.presets import PRESETS
    from scanner_agent.domain.records import Setup
    from scanner_agent.learning.encoder_config import with_encoder

    if state:
        try:
            with options.station(state, preset=preset) as client:
                classifier = FileClassifier(client.models())
            return classifier.setup, classifier.protocols
        except AgentError as error:
            if error.code != "no-daemon":
                raise
            output.warn(f"There is no station in {state}, so the preset's settings are used.")
    preset = preset or "library"
    return with_encoder(Setup.of(preset), None), PRESETS[preset].classes


def _error_text(point: "Point") -> str | None:
    if point.error is None or point.error_interval is None:
        return None
    return "{:.1%} ({:.1%} to {:.1%})".format(point.error, *point.error_interval)


def _show_result(result: "Result") -> None:
    whose = "paper's" if result.learner == "paper" else result.learner
    output.say(f"The {whose} learner, on {result.pages} pages in {result.folds} folds")
    output.say(f"Right: {result.right:.1%}. GBA: {100 * result.gba:.1f}.")
    wrong = f" Wrong among those: {_error_text(result)}." if result.accepted else ""
    output.say(
        f"Accepted alone, with {result.max_error:.1%} of errors allowed: {result.accepted:.1%}.{wrong}", ""
    )

    def curve_row(at: "Point") -> tuple[object, ...]:
        return at.examples, f"{at.right:.1%}", f"{100 * at.gba:.1f}", f"{at.accepted:.1%}", _error_text(at)

    def confusion_row(index: int) -> tuple[object, ...]:
        return f"{index + 1} {result.classes[index]}", *(count or "." for count in result.confusion[index])

    output.table(
        result.curve, False, ("EXAMPLES", "RIGHT", "GBA", "ACCEPTED", "WRONG AMONG THOSE"), curve_row, ""
    )
    output.say("")
    indices = range(len(result.classes))
    output.table(indices, False, ("TRUE CLASS, JUDGED AS", *(str(n + 1) for n in indices)), confusion_row, "")
    output.say("")
