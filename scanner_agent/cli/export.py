"""Commands that deliver files and free their space."""

import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Json, Operator, State
from scanner_agent.wire.client import Client
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.exports import Format

app = typer.Typer()


def _flag(name: str, meaning: str) -> Any:
    return typer.Option(name, help=meaning)


@app.command()
def export(
    dest: Annotated[Path, typer.Argument(help="The folder to deliver to.")],
    form: Annotated[Format | None, _flag("--format", "By default tiff, or in a mailroom pdf.")] = None,
    batch: BatchName = None,
    template: Annotated[
        str | None, _flag("--template", "Names, such as '{class}/{date}_{document}'.")
    ] = None,
    access: Annotated[bool, _flag("--access", "With tiff: also JPEGs, cropped and straightened.")] = False,
    text: Annotated[bool, _flag("--text", "With pdf: a text layer.")] = False,
    quality: Annotated[
        int | None, typer.Option(min=1, max=95, help="JPEG quality of PDFs and copies.")
    ] = None,
    max_dpi: Annotated[
        int | None, typer.Option(min=50, max=9600, help="Reduce PDFs and copies to it.")
    ] = None,
    again: Annotated[bool, _flag("--again", "Also send what has changed since its delivery.")] = False,
    afresh: Annotated[bool, _flag("--afresh", "Send everything, delivered before or not.")] = False,
    include_waiting: Annotated[
        bool, _flag("--include-waiting", "Also send pages that wait for review or a re-feed.")
    ] = False,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Deliver what a folder has not had yet: masters with their provenance, or one PDF a document."""
    from scanner_agent.export.options import Target
    from scanner_agent.export.report import Report
    from scanner_agent.export.run import Order, exporting

    folder, report = dest.expanduser().absolute(), Report()
    with options.station(state, operator) as client:
        client.timeout = 60
        chosen = _configured(client, folder, form) | options.given(
            format=form,
            template=template,
            access=access or None,
            text=text or None,
            quality=quality,
            max_dpi=max_dpi,
        )
        chosen.setdefault("format", Target(str(folder)).format_for(client.status().preset))
        try:
            target = Target(str(folder), **chosen)
        except ValueError as error:
            raise AgentError("invalid", f"Cannot export: {error}.") from None
        if batch:
            client.batches(batch)
        _make(folder)
        order = Order(again, afresh, include_waiting)
        with exporting(client, target, order) as run, output.progress("Exporting") as advance:
            for item in run.run(batch):
                report.add(item)
                advance(report.counts["delivered"])
                if as_json:
                    output.emit(item)

    counts = report.counts
    failures = report.sentences("failed")
    warnings = report.sentences("delivered", "waiting", "changed", "removed")
    (failures if batch else warnings).extend(report.sentences("pruned"))
    output.warn(*warnings)
    if not as_json:
        output.say(f"Files delivered to {options.path_text(folder)}: {counts['delivered']}.")
        for one, advice in _ADVICE.items():
            if counts[one]:
                output.say(advice.format(counts[one]))
    if failures:
        raise AgentError("failed", output.plain("\n".join(failures)))


_OPTIONS = ("format", "template", "access", "text", "quality", "max_dpi")
_ADVICE = {
    "earlier": "Delivered before: {}. If they were lost, --afresh sends them again.",
    "waiting": "Waiting: {}. Export again when they are settled, or use --include-waiting.",
    "changed": "Changed since delivery: {}. --again sends them.",
}


def _configured(client: Client, folder: Path, form: Format | None) -> dict[str, Any]:
    """The options of the daemon's own destination in this folder, if it has one."""
    from scanner_agent.export.folder import identity

    for one in client.destinations():
        if one.id == identity(folder) and form in (None, one.format):
            return {name: getattr(one, name) for name in _OPTIONS}
    return {}


def _make(folder: Path) -> None:
    from scanner_agent.store.files import make_folder

    try:
        make_folder(folder)
    except OSError as error:
        why = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise AgentError("storage", f"Cannot make the folder {options.path_text(folder)}: {why}.") from None


@app.command()
def deliveries(
    dest: Annotated[Path | None, typer.Argument(help="Only those to this folder.")] = None,
    batch: BatchName = None,
    changed: Annotated[bool, _flag("--changed", "Only files that have changed since.")] = False,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the files that were delivered, and how each has changed since."""
    from scanner_agent.export.folder import identity

    destination = identity(dest.expanduser()) if dest else None
    with options.station(state) as client:
        batches = client.batches(batch).batches if batch else list(client.all_batches())[::-1]
        lines = (
            {
                "batch": one.name,
                "kind": found.contents.kind,
                "pages": [part.page for part in found.contents.parts],
            }
            | {key: value for key, value in msgspec.structs.asdict(found).items() if key not in _INTERNAL}
            for one in batches
            for found in client.deliveries(one.name, destination)
            if found.changed or not changed
        )
        header = ("WHEN", "DESTINATION", "BATCH", "FILE", "CHANGED")
        output.table(lines, as_json, header, _row, "Nothing has changed." if changed else "No deliveries.")


_INTERNAL = ("contents", "staged")


def _row(line: dict[str, Any]) -> tuple[object, ...]:
    when = datetime.datetime.fromtimestamp(line["time"])
    return f"{when:%Y-%m-%d %H:%M}", line["destination"][:8], line["batch"], line["file"], line["changed"]


@app.command()
def prune(
    batch: BatchName = None,
    days: Annotated[float, typer.Option(min=0, help="Only batches delivered at least this long ago.")] = 0,
    left_out: Annotated[
        bool, _flag("--left-out", "Also separators, discarded pages and blanks that no export holds.")
    ] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Say what would go, and delete nothing.")] = False,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Delete the captures of batches that are finished and delivered."""
    with options.station(state, operator) as client:
        job = output.follow(client, client.prune(batch, days, left_out, dry_run), "Pruning")
    output.require_done(job)
    assert job is not None
    result = job.result
    freed = f"{int(result['bytes']) / 10**6:.1f} MB (batches: {result['batches']}, files: {result['files']})"
    output.show(result | {"dry_run": dry_run}, as_json, f"{'Would free' if dry_run else 'Freed'} {freed}.")
    if batch and job.warnings:
        raise typer.Exit(1)
