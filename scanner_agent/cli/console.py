"""The command that serves the operator's console."""

import typer

app = typer.Typer()
