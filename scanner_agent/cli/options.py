"""The options that commands share, and the ways to reach a station."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scanner_agent.domain import types
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire.client import Client
from scanner_agent.wire.endpoints import DATABASE, Local, default_state
from scanner_drivers.paths import path_text as path_text

if TYPE_CHECKING:
    from scanner_agent.bulk.label_sources import LabelledFile

_LOCK_SECONDS = 8.0
TIMES = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S"]

State = Annotated[Path | None, typer.Option("--state", metavar="DIR", help="The state folder.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Force = Annotated[
    bool, typer.Option("--force", help="Go ahead, though it overrules or overwrites something.")
]
Task = Annotated[types.Task, typer.Option(help="Whose classes are meant.")]
BatchName = Annotated[str | None, typer.Option("--batch", metavar="NAME", help="The batch.")]
Operator = Annotated[str | None, typer.Option(metavar="NAME", help="Your name in the log.")]
Preset = Annotated[
    types.PresetName | None, typer.Option(help="Sets up a new state folder (default: library).")
]
ConfigFile = Annotated[Path | None, typer.Option("--config", metavar="FILE", help="The TOML configuration.")]


def given(**values: Any) -> dict[str, Any]:
    """Those of these options that the user gave."""
    return {name: value for name, value in values.items() if value is not None}


def seconds(moment: datetime) -> float:
    """A local time of an option, in seconds since 1970. The station knows of nothing earlier."""
    return max(0.0, min(max(moment, datetime(1969, 1, 1)), datetime(5000, 1, 1)).timestamp())


def labelled(source: Path) -> "list[LabelledFile]":
    from scanner_agent.bulk.label_sources import LabelError, labelled_files

    try:
        return labelled_files(source)
    except LabelError as error:
        raise AgentError("failed", str(error)) from None


def state_folder(state: Path | None) -> Path:
    return (state or default_state()).expanduser()


def connect(state: Path | None, operator: str | None = None) -> Client:
    """Connect to a running daemon: that of the state folder, or else that of the key file in
    SCANNER_AGENT_KEY.
    """
    key_file = None if state else os.environ.get("SCANNER_AGENT_KEY")
    operator = operator or os.environ.get("SCANNER_AGENT_OPERATOR")
    return Client(state_folder(state), key_file=key_file, operator=operator)


def _daemon_runs(folder: Path) -> bool:
    try:
        with closing(Local(folder)) as daemon:
            daemon.check()
    except AgentError as error:
        if error.code != "no-daemon":
            raise
        return False
    return True


@contextmanager
def station(
    state: Path | None,
    operator: str | None = None,
    *,
    create: bool = False,
    preset: types.PresetName | None = None,
    config: Path | None = None,
) -> Iterator[Client]:
    """A Client for a station: its daemon's if one runs, and else that of a private daemon on the state
    folder.

    `create` allows a new station to be set up.
    """
    folder, deadline = state_folder(state), time.monotonic() + _LOCK_SECONDS
    remote = not state and "SCANNER_AGENT_KEY" in os.environ
    with ExitStack() as stack:
        while not (remote or _daemon_runs(folder)):
            if not (create or (folder / DATABASE).exists()):
                advice = "Start one with `scanner-agent serve`, or teach one with `scanner-agent learn`."
                raise AgentError("no-daemon", f"There is no daemon and no station in {folder}. {advice}")
            from scanner_agent.daemon.service import private

            try:
                state = stack.enter_context(private(folder, preset, config))
                break
            except AgentError as error:
                if error.code != "busy" or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)  # a daemon is starting, or another command has the folder for a moment
        client = stack.enter_context(connect(state, operator))
        if preset and (found := client.status().preset) != preset:
            raise AgentError("conflict", f"This station has the {found} preset, not {preset}.")
        yield client
