"""Running the daemon, and setting up the PC that it runs on."""

import socket
import sys
import time
from pathlib import Path
from typing import Annotated

import msgspec
import typer
import zmq

from scanner_agent.cli import options, output
from scanner_agent.cli.options import ConfigFile, Json, Preset, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import views
from scanner_agent.wire.endpoints import Remote

app = typer.Typer()
keys = typer.Typer(no_args_is_help=True, help="Let other PCs reach the daemon over tcp.")
app.add_typer(keys, name="keys")

Devices = Annotated[
    list[str] | None,
    typer.Option(
        "--device", help="sane:, sane:NAME, sim:, sim:FOLDER or folder:PATH. A folder can be a second one."
    ),
]


@app.command()
def serve(
    device: Devices = None, state: State = None, preset: Preset = None, config: ConfigFile = None
) -> None:
    """Run the daemon."""
    from scanner_agent.daemon import service

    service.serve(options.state_folder(state), config, preset, device or [])


def _offers(device: views.Device) -> str:
    def dpi(offered: list[int]) -> str:
        return f"{offered[0]}-{offered[-1]}" if len(offered) > 12 else ",".join(map(str, offered)) or "fixed"

    offers = device.sources.items()
    return "; ".join(
        f"{source}: {dpi(offer.resolutions)} dpi {','.join(offer.modes)}" for source, offer in offers
    )


@app.command()
def devices(state: State = None, as_json: Json = False) -> None:
    """List the scanners that SANE finds on this PC."""
    from scanner_agent.reports.serializers import device_view
    from scanner_drivers.sane import list_devices
    from scanner_drivers.scanner import Fault

    try:
        found = list(map(device_view, list_devices()))
    except Fault as fault:
        raise AgentError("scanner", str(fault)) from None
    output.table(
        found,
        as_json,
        ("DEVICE", "MODEL", "OFFERS"),
        lambda one: (one.name, f"{one.vendor} {one.model}", _offers(one) or "cannot be opened now"),
        "SANE finds no scanner. Run `scanner-agent doctor`, or try the simulator with `--device sim:`.",
    )


@app.command()
def doctor(
    device: Devices = None,
    state: State = None,
    config: ConfigFile = None,
    as_json: Json = False,
    report: Annotated[bool, typer.Option("--report", help="Also write a file for a bug report.")] = False,
    file: Annotated[Path | None, typer.Argument(help="A name for that file.")] = None,
) -> None:
    """Check SANE, permissions, the scanner against each protocol, OCR and disk space. It changes nothing."""
    from scanner_agent.daemon import bug_report
    from scanner_agent.daemon.doctor import examine

    if file and not report:
        raise AgentError("invalid", "A file is written only with --report.")
    folder = options.state_folder(state)
    findings = examine(folder, config, device or [])
    for one in findings:
        fix = [f"      Fix: {one.fix}"] if one.fix else []
        output.show(one, as_json, f"{'ok   ' if one.ok else 'FAIL '} {one.message}", *fix)
    if report:
        content = bug_report.compose(folder, config, device or [], findings)
        file = file or Path(time.strftime("scanner-agent-report-%Y%m%d-%H%M%S.json"))
        with file.expanduser().open("xb") as written:
            written.write(content)
        print(f"The report is in {options.path_text(file)}. It holds no pages.", file=sys.stderr)
    raise typer.Exit(not all(one.ok for one in findings))


@keys.command("add")
def add_key(
    name: str,
    to: Annotated[Path | None, typer.Option(metavar="FILE", help="The key file (default: NAME.key).")] = None,
    address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="As the other PC sees this one.")
    ] = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Make a key, allow it, and write the file that the other PC needs."""
    path = to or Path(f"{Path(name).name}.key")
    public, secret = (key.decode() for key in zmq.curve_keypair())
    with options.connect(state) as client:
        path.touch(0o600, exist_ok=False)
        try:
            access = client.authorise(name, public)
        except AgentError:
            path.unlink()
            raise
    assert access.address is not None
    host, _, port = access.address.rpartition(":")
    address = address or f"{socket.gethostname() if host in ('*', '0.0.0.0') else host}:{port}"
    path.write_bytes(msgspec.json.encode(Remote(address, access.server_key, public, secret)))
    advice = f"Copy {path} to the other PC, and there run: scanner-agent console --key {path.name}"
    output.show({"name": name, "file": str(path), "address": address}, as_json, advice)


@keys.command("remove")
def remove_key(name: str, state: State = None, as_json: Json = False) -> None:
    """Stop allowing a key."""
    with options.station(state) as client:
        client.authorise(name, None)
    output.show({"name": name}, as_json, f"The key {name} is no longer allowed.")
