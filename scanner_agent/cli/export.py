"""Commands that deliver files and free their space."""

import datetime
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import BatchName, Json, Operator, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.client import Client
from scanner_agent.wire.destinations import identity, recall
from scanner_agent.wire.exports import Delivery, Export, Format
from scanner_drivers.paths import path_text

if TYPE_CHECKING:
    from scanner_agent.export.options import Target

app = typer.Typer()


def _flag(name: str, meaning: str) -> Any:
    return typer.Option(name, help=meaning)


@app.command()
def export(
    dest: Annotated[str, typer.Argument(help="A folder, or the name of a configured destination.")],
    form: Annotated[Format | None, _flag("--format", "By default tiff, or in a mailroom pdf.")] = None,
    batch: BatchName = None,
    template: Annotated[
        str | None, _flag("--template", "Names, such as '{class}/{date}_{document}'.")
    ] = None,
    access: Annotated[bool, _flag("--access", "With tiff: also JPEGs, cropped and straightened.")] = False,
    alto: Annotated[bool, _flag("--alto", "With tiff: also each page's text, as ALTO.")] = False,
    mets: Annotated[bool, _flag("--mets", "With tiff: also a METS file for each batch.")] = False,
    bag: Annotated[bool, _flag("--bag", "With tiff: make each batch a BagIt bag.")] = False,
    iiif: Annotated[bool, _flag("--iiif", "With tiff and --base-url: also a IIIF manifest.")] = False,
    base_url: Annotated[
        str | None, _flag("--base-url", "With tiff: the folder's address on the web, for METS and IIIF.")
    ] = None,
    text: Annotated[bool, _flag("--text", "With pdf: a text layer.")] = False,
    bilevel: Annotated[bool, _flag("--bilevel", "With pdf: plain text in black and white.")] = False,
    quality: Annotated[
        int | None, typer.Option(min=1, max=95, help="JPEG quality of PDFs and copies.")
    ] = None,
    max_dpi: Annotated[
        int | None, typer.Option(min=50, max=9600, help="Reduce PDFs and copies to it.")
    ] = None,
    again: Annotated[bool, _flag("--again", "Also send what has changed since its delivery.")] = False,
    afresh: Annotated[bool, _flag("--afresh", "Send everything, delivered before or not.")] = False,
    include_waiting: Annotated[
        bool, _flag("--include-waiting", "Also send pages that wait, and an incomplete book's METS.")
    ] = False,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Deliver what a folder has not had yet: masters with their provenance, or one PDF a document."""
    from scanner_agent.export.destinations.base import ExportOrder
    from scanner_agent.export.report import ExportReport
    from scanner_agent.export.run import exporting

    switches = {"access": access, "alto": alto, "mets": mets, "bag": bag, "text": text, "bilevel": bilevel}
    chosen = options.given(
        format=form, template=template, quality=quality, max_dpi=max_dpi, base_url=base_url
    )
    chosen |= {name: True for name, on in (switches | {"iiif": iiif}).items() if on}
    folder, report = Path(dest).expanduser().absolute(), ExportReport()
    with options.station(state, operator) as client:
        client.timeout = 60
        if dest in {one.name for one in client.destinations()}:
            if chosen:
                advice = f"Give its path instead, or ./{dest} for a folder of that name"
                raise AgentError("invalid", f"The configuration sets the options of {dest}. {advice}.")
            _export_by_name(client, Export(dest, batch, again, afresh, include_waiting), as_json)
            return
        target = _target(client, folder, chosen)
        if batch:
            client.batches(batch)
        _make_destination(client, folder)
        with exporting(
            client, target, ExportOrder(again, afresh, include_waiting, progress=output.progress)
        ) as run:
            for item in run.run(batch):
                report.add(item)
                if as_json:
                    output.emit(item)

    failures = report.sentences("failed")
    warnings = report.sentences("delivered", "waiting", "changed", "removed")
    (failures if batch else warnings).extend(report.sentences("pruned"))
    output.warn(*warnings)
    if not as_json:
        _print_summary(path_text(folder), report.counts, report.sidecars)
    if failures:
        for failure in failures[:-1]:
            output.note(f"Error: {failure}")
        raise AgentError("failed", failures[-1])


def _export_by_name(client: Client, request: Export, as_json: bool) -> None:
    name, job = request.destination, output.follow(client, client.call(request), "Exporting")
    assert job is not None
    if as_json:
        output.emit({"destination": name} | job.result)
    elif job.state == "done" or job.result.get("delivered"):
        _print_summary(name, Counter({state: int(count) for state, count in job.result.items()}))
    output.require_done(job)


def _print_summary(where: str, counts: Counter[str], sidecars: int = 0) -> None:
    if counts["delivered"]:
        output.say(f"Files delivered to {where}: {counts['delivered']}.")
    elif sidecars:
        output.say(f"No new pages went to {where}. Files that describe them were written: {sidecars}.")
    else:
        output.say(f"Nothing new went to {where}.")
    for state, advice in _ADVICE.items():
        if counts[state]:
            output.say(advice.format(counts[state]))


_ADVICE = {
    "earlier": "Delivered before: {}. If they were lost, --afresh sends them again.",
    "waiting": "Waiting: {}. Export again when they are settled, or use --include-waiting.",
    "changed": "Changed since delivery: {}. --again sends them.",
}


def _target(client: Client, folder: Path, chosen: dict[str, Any]) -> "Target":
    """The export target for a folder.

    If the daemon has a destination there, that one's options are the defaults.
    """
    from scanner_agent.export.options import Target

    for one in client.destinations():
        if one.id == identity(folder) and chosen.get("format", one.format) == one.format:
            own = msgspec.structs.asdict(one)
            chosen = {name: own[name] for name in Target.__struct_fields__ if name in own} | chosen
    chosen.setdefault("format", Target(str(folder)).format_for(client.status().preset))
    try:
        return Target(str(folder), **chosen)
    except ValueError as error:
        raise AgentError("invalid", f"Cannot export: {error}.") from None


def _make_destination(client: Client, folder: Path) -> None:
    from scanner_agent.export.folder import make_folder, require_allowed

    require_allowed(folder, client.off_limits())
    try:
        make_folder(folder)
    except OSError as error:
        why = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise AgentError("storage", f"Cannot make the folder {path_text(folder)}: {why}.") from None


@app.command()
def deliveries(
    dest: Annotated[str | None, typer.Argument(help="Only those to this folder or destination.")] = None,
    batch: BatchName = None,
    changed: Annotated[bool, _flag("--changed", "Only files that have changed since.")] = False,
    forget: Annotated[
        bool, _flag("--forget", "Forget the changed files that are no longer in that folder, and list them.")
    ] = False,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the files that were delivered, and how each has changed since."""
    if forget and not dest:
        raise AgentError("invalid", "--forget needs the folder that the files went to.")
    with options.station(state) as client:
        named = {one.name: one.id for one in client.destinations()}
        destination = dest and (named.get(dest) or identity(Path(dest).expanduser()))
        if forget and dest in named:
            raise AgentError("invalid", f"--forget needs the path of {dest}, to see what is still there.")

        def listed(name: str) -> list[Delivery]:
            found = [
                one for one in client.deliveries(name, destination) if one.changed or not (changed or forget)
            ]
            if forget and dest:
                found = [one for one in found if not (Path(dest).expanduser() / one.file).exists()]
                for one in found:
                    client.retire_deliveries([one.id])
            return found

        batches = client.batches(batch).batches if batch else list(client.all_batches())[::-1]
        lines = (
            {
                "batch": one.name,
                "kind": found.contents.kind,
                "pages": [part.page for part in found.contents.parts],
            }
            | {key: value for key, value in msgspec.structs.asdict(found).items() if key not in _INTERNAL}
            for one in batches
            for found in listed(one.name)
        )
        header = ("WHEN", "DESTINATION", "BATCH", "FILE", "CHANGED")
        names = {key: name for name, key in named.items()}
        row = partial(_row, cache(lambda key: names.get(key) or path_text(recall(key) or key[:8])))
        nothing = "Nothing to forget." if forget else "Nothing has changed." if changed else "No deliveries."
        output.table(lines, as_json, header, row, nothing)


_INTERNAL = ("contents", "staged", "due")


def _row(name_of: Callable[[str], str], line: dict[str, Any]) -> tuple[object, ...]:
    when = datetime.datetime.fromtimestamp(line["time"])
    destination = name_of(line["destination"])
    return f"{when:%Y-%m-%d %H:%M}", destination, line["batch"], line["file"], line["changed"]


@app.command()
def prune(
    batch: BatchName = None,
    days: Annotated[float, typer.Option(min=0, help="Only batches delivered at least this long ago.")] = 0,
    left_out: Annotated[
        bool, _flag("--left-out", "Also what no export holds: separators, discards, blanks, replaced scans.")
    ] = False,
    dry_run: Annotated[bool, _flag("--dry-run", "Say what would go, and delete nothing.")] = False,
    check: Annotated[
        list[Path] | None, _flag("--check", "A folder with delivered files that you did not export to.")
    ] = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Delete the captures of batches that are finished, delivered, and found whole where they went."""
    from scanner_agent.store import disk_space

    disk_space.release_reserve(
        options.state_folder(state)
    )  # or on a full disk the station could not even be opened
    folders = [one.expanduser() for one in check or []]
    with options.station(state, operator) as client:
        job = output.follow(client, client.prune(batch, days, left_out, dry_run, folders), "Pruning")
    output.require_done(job)
    assert job is not None
    result = job.result
    freed = f"{int(result['bytes']) / 10**6:.1f} MB (batches: {result['batches']}, files: {result['files']})"
    output.show(result | {"dry_run": dry_run}, as_json, f"{'Would free' if dry_run else 'Freed'} {freed}.")
    if batch and job.warnings:
        raise typer.Exit(1)
