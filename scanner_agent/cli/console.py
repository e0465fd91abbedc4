"""The command that serves the operator's console."""

import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from scanner_agent.cli import options, output
from scanner_agent.cli.options import Json, State
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.client import Client

app = typer.Typer()


def _browse(url: str) -> None:
    if not webbrowser.open(url):
        output.warn("No browser could be started. Open the address in one yourself.")


@app.command()
def console(
    state: State = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1; 0 takes a free one.")] = 7430,
    key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Reach another PC's daemon, with a file from `keys add`."),
    ] = None,
    browse: Annotated[bool, typer.Option("--open", help="Open the console in a browser.")] = False,
    as_json: Json = False,
) -> None:
    """Serve the operator's console, and print its address."""
    from scanner_agent.console.server import serve

    if key and state:
        raise AgentError("invalid", "Give --state for a daemon on this PC or --key for another, not both.")

    def announce(url: str) -> None:
        output.show({"url": url}, as_json, f"The console is at {url}", "Ctrl+C stops it.")
        if browse:  # some browsers return only when they are closed
            threading.Thread(target=_browse, args=[url], daemon=True).start()

    serve(lambda: Client(key_file=key) if key else options.connect(state), port, announce)
