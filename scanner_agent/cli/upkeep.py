"""Commands that check and back up a state folder."""

import typer

app = typer.Typer()
