"""The command line: parsing and printing."""

import io
import os
import sys
from importlib import import_module
from itertools import chain
from typing import Annotated, Any

from scanner_agent.domain.errors import AgentError
from scanner_drivers.paths import printable

_TASKS: dict[str, dict[str, tuple[str, ...]]] = {
    "Scanning": {
        "console": ("console",),
        "scanning": ("scan", "pause", "cancel", "end-stack", "refeed", "separator"),
        "batches": ("batches", "documents"),
    },
    "Answering and correcting": {
        "pages": ("pages", "questions", "page", "undo"),
        "teaching": ("validate", "withdraw", "learn", "rejudge"),
        "classes": ("classes", "protocols"),
        "search": ("search", "erase"),
    },
    "Delivering": {"export": ("export", "deliveries", "prune"), "outbox": ("outbox",)},
    "Following the work": {"status": ("status", "settings", "log"), "report": ("report",)},
    "Setting up": {"serving": ("serve", "devices", "doctor", "keys"), "encoder": ("encoder",)},
    "Backing up and moving": {"backups": ("verify", "recover", "backup", "restore", "pack", "unpack")},
    "Files that you already have": {"classify": ("classify", "evaluate")},
}
"""The headings of `--help`, each with its modules and their commands."""
_COMMANDS = {module: commands for modules in _TASKS.values() for module, commands in modules.items()}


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

    # Only the module of the command that is run gets imported, so that scripts can call it in a loop.
    wanted = [module for module, commands in _COMMANDS.items() if set(sys.argv[1:2]) & set(commands)]
    for module in wanted or (() if sys.argv[1:] == ["--version"] else _COMMANDS):
        app.add_typer(import_module(f"{__name__}.{module}").app)
    group: Any = typer.main.get_command(app)
    for task, modules in _TASKS.items():
        for name in chain(*modules.values()):
            if name in group.commands:
                group.commands[name] = command = group.commands.pop(name)  # in the order of the table
                command.rich_help_panel = task
    try:
        group(prog_name="scanner-agent")
    except AgentError as error:
        effects = " ".join(objection.message for objection in error.objections)
        message = f"{effects} To go ahead, add --force." if effects else str(error)
        print("Error:", printable(message), file=sys.stderr)
        sys.exit(2 if error.code == "invalid" else 1)
    except OSError as error:
        print("Error:", printable(str(error)), file=sys.stderr)
        sys.exit(1)
