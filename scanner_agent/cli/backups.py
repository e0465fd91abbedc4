"""Commands that check, back up and pack a station."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import ConfigFile, Json, Operator, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.backups import MAX_PACK, Damage
from scanner_agent.wire.endpoints import DATABASE

if TYPE_CHECKING:
    from scanner_agent.backup.backup_folder import BackupReport

app = typer.Typer()

_UNRECORDED = "No record knows this capture. `scanner-agent recover` makes a page of it again."


def _show_damage(found: Iterable[Damage], as_json: bool) -> None:
    for one in found:
        pages = f" (page{'s' * (len(one.pages) > 1)} {', '.join(map(str, one.pages))})" if one.pages else ""
        output.show(one, as_json, f"{one.file}{pages}: {one.error}")


def _finish(report: "BackupReport", folder: Path, as_json: bool, text: str) -> None:
    counts = {
        "files": report.files,
        "copied": report.copied,
        "size": report.size,
        "damaged": len(report.damage),
    }
    text += f" Capture files: {report.files}. Copied: {report.copied} ({report.size / 10**6:.0f} MB)."
    text += f" Damaged or missing: {len(report.damage)}."
    output.show({"folder": options.path_text(folder), **counts}, as_json, text)
    raise typer.Exit(bool(report.damage))


@app.command()
def verify(state: State = None, as_json: Json = False) -> None:
    """Check the database, every capture against its checksum, and that each has a record."""
    files = size = 0
    with options.station(state) as client, output.progress("Checking") as advance:
        found = client.check_database()
        _show_damage(found, as_json)
        damaged = len(found)
        for part in client.check_all_captures():
            found = part.damage + [Damage(file, "unrecorded", _UNRECORDED) for file in part.unrecorded]
            _show_damage(found, as_json)
            files, size, damaged = files + part.files, size + part.size, damaged + len(found)
            advance(files)
    text = f"Checked the database and the captures. Files: {files} ({size / 10**6:.0f} MB)."
    text += f" Damaged, missing or unrecorded: {damaged}."
    output.show({"files": files, "size": size, "damaged": damaged}, as_json, text)
    raise typer.Exit(bool(damaged))


@app.command()
def recover(state: State = None, preset: options.Preset = None, as_json: Json = False) -> None:
    """Make pages again of captures that have no record. With no database left, this rebuilds the station."""
    has_captures = (options.state_folder(state) / "captures").is_dir()
    with options.station(state, create=has_captures, preset=preset) as client:
        job = output.follow(client, client.recover(), "Recovering")
        output.require_done(job)
        client.wait_idle(reading=False)
    files = job.done if job else 0
    text = (
        f"Capture files taken back: {files}. Their pages wait for review."
        if files
        else "Every capture has a record."
    )
    output.show({"files": files}, as_json, text)


@app.command()
def backup(
    dest: Annotated[Path, typer.Argument(metavar="DEST", help="A new folder, or that of an earlier backup.")],
    state: State = None,
    as_json: Json = False,
) -> None:
    """Copy the station into a folder, even while it scans. Captures that are there already are skipped."""
    from scanner_agent.backup.backup_folder import back_up

    dest = dest.expanduser()
    with options.station(state) as client, output.progress("Backing up") as advance:
        report = back_up(client, dest, advance)
    _show_damage(report.damage, as_json)
    _finish(report, dest, as_json, f"Backed up to {options.path_text(dest)}.")


@app.command()
def restore(
    source: Annotated[Path, typer.Argument(metavar="BACKUP", help="The folder that `backup` wrote.")],
    state: State = None,
    despite_damage: Annotated[
        bool, typer.Option("--despite-damage", help="Go ahead even if captures are damaged or missing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Check a backup, and make a station of it in a state folder that holds none."""
    from scanner_agent.backup import backup_folder

    folder = options.state_folder(state)
    with output.progress("Restoring") as advance:
        report = backup_folder.restore(source.expanduser(), folder, despite_damage, advance)
    _show_damage(report.damage, as_json)
    if report.damage and not despite_damage:
        advice = "Add --despite-damage to restore it as it is."
        raise AgentError(
            "storage", f"The backup has damaged or missing captures, so nothing was restored. {advice}"
        )
    _finish(report, folder, as_json, f"Restored to {options.path_text(folder)}.")


@app.command()
def pack(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="An earlier pack of this name is replaced.")],
    state: State = None,
    as_json: Json = False,
) -> None:
    """Put the station's classes, protocols and examples in one file, for `unpack`."""
    from scanner_agent.store.files import durably

    _refuse_foreign(file)
    with options.station(state) as client, durably(file) as target:
        job = output.follow(client, client.pack(), "Packing")
        output.require_done(job)
        assert job is not None
        target.writelines(client.download_pack(job.id))
    result = {"file": options.path_text(file)} | job.result
    text = "Packed in {file}. Examples: {examples}. Classes: {classes}. Protocols: {protocols}."
    output.show(result, as_json, text.format_map(result))


def _refuse_foreign(file: Path) -> None:
    from scanner_agent.backup.pack_format import SIGNATURE

    if file.is_file():
        with file.open("rb") as old:
            if old.read(len(SIGNATURE)) in (SIGNATURE, b""):
                return
    if file.exists():
        raise AgentError("conflict", f"{file} exists and is not a pack, so it is not replaced.")


@app.command()
def unpack(
    file: Annotated[Path, typer.Argument(help="A file made by `pack`.")],
    config: ConfigFile = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add a pack's classes, protocols and examples to a station, or set up a new one from them."""
    from scanner_agent.backup import pack_format

    if not file.is_file():
        raise AgentError("not-found", f"There is no file {file}.")
    if file.stat().st_size > MAX_PACK:
        raise pack_format.refused(f"it is over {MAX_PACK // 1024**3} GB")
    reader, preset = pack_format.Reader(file), None
    remote = not state and "SCANNER_AGENT_KEY" in os.environ
    if not (remote or (options.state_folder(state) / DATABASE).exists()):
        preset = reader.header.preset
        with output.progress("Checking") as advance:  # a bad file must not leave a new station behind
            for done, _ in enumerate(reader.reduced_pages(), 1):
                advance(done)
    with options.station(state, operator, create=True, preset=preset, config=config) as client:
        with file.open("rb") as content:
            job = output.follow(client, client.unpack(client.upload_pack(content)), "Unpacking")
        output.require_done(job)
        assert job is not None
        status = client.wait_idle(reading=False)
    output.warn(*status.warnings)
    text = "New examples: {new}. Already known: {known}. New classes: {classes}. New protocols: {protocols}."
    output.show(job.result, as_json, text.format_map(job.result))
    raise typer.Exit(any(task.last_failure for task in status.learning.values()))
