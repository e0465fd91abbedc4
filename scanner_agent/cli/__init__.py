"""The command line: parsing and printing."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated

from scanner_agent.domain.errors import AgentError
from scanner_drivers.paths import printable

# Only the module of the command that is run gets imported, so that scripts can call it in a loop.
_COMMANDS = {
    "serving": ("serve", "devices", "doctor", "keys"),
    "status": ("status", "settings", "log"),
    "report": ("report",),
    "scanning": ("scan", "pause", "cancel", "end-stack", "refeed", "separator"),
    "batches": ("batches", "documents"),
    "pages": ("pages", "questions", "page", "undo"),
    "search": ("search", "erase"),
    "teaching": ("validate", "withdraw", "learn", "rejudge"),
    "classes": ("classes", "protocols"),
    "console": ("console",),
    "classify": ("classify", "evaluate"),
    "export": ("export", "deliveries", "prune"),
    "outbox": ("outbox",),
    "encoder": ("encoder",),
    "backups": ("verify", "recover", "backup", "restore", "pack", "unpack"),
}


def main() -> None:
    # The work is already spread over threads and processes, and these pools would only fight them.
    for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(pool, "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot write is no error
    import typer

    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

    def show_version(wanted: bool) -> None:
        if wanted:
            from importlib.metadata import version

            print("scanner-agent", version("scanner-agent"))
            raise typer.Exit

    option = typer.Option("--version", callback=show_version, is_eager=True, help="Print the release.")

    @app.callback()
    def about(version: Annotated[bool, option] = False) -> None:
        """Makes any SANE scanner smart: it judges pages, rescans what needs better, and learns from you."""

    wanted = [module for module, commands in _COMMANDS.items() if set(sys.argv[1:2]) & set(commands)]
    for module in wanted or (() if sys.argv[1:] == ["--version"] else _COMMANDS):
        app.add_typer(import_module(f"{__name__}.{module}").app)
    try:
        app(prog_name="scanner-agent")
    except AgentError as error:
        effects = " ".join(objection.message for objection in error.objections)
        message = f"{effects} To go ahead, add --force." if effects else str(error)
        print("Error:", printable(message), file=sys.stderr)
        sys.exit(2 if error.code == "invalid" else 1)
    except OSError as error:
        print("Error:", printable(str(error)), file=sys.stderr)
        sys.exit(1)
