"""Commands that deliver files and free their space."""

import typer

app = typer.Typer()
