"""Commands that carry a station to another."""

import typer

app = typer.Typer()
