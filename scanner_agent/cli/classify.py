"""Commands that judge files."""

import typer

app = typer.Typer()
