"""Commands about classes and protocols."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

from scanner_agent.cli import options, output, suggestions
from scanner_agent.cli.options import Force, Json, Operator, State, Task
from scanner_agent.domain import types
from scanner_agent.domain.errors import AgentError
from scanner_agent.wire import views
from scanner_agent.wire.client import Client

app = typer.Typer()
classes = typer.Typer(no_args_is_help=True, help="The classes of content and of quality.")
protocols = typer.Typer(no_args_is_help=True, help="The scan settings that classes call for.")
app.add_typer(classes, name="classes")
app.add_typer(protocols, name="protocols")


def _show(client: Client, task: types.Task, as_json: bool, retired: bool = False) -> None:
    found = [one for one in client.classes(task) if retired or one.state in ("active", "inactive")]

    def row(one: views.Class) -> tuple[object, ...]:
        return (
            one.name,
            f"merged into {one.merged_into}" if one.merged_into else one.state,
            f"{one.examples - one.forgotten} of {one.examples}" if one.forgotten else one.examples,
            one.protocol,
        )

    output.table(
        found, as_json, ("CLASS", "STATE", "EXAMPLES", "PROTOCOL"), row, "No classes yet: give a page one."
    )


def _change(
    state: Path | None,
    operator: str | None,
    task: types.Task,
    as_json: bool,
    send: Callable[[Client], views.Outcome],
) -> None:
    with options.station(state, operator) as client:
        outcome = send(client)
        output.require_done(output.follow(client, outcome))
        if outcome.change is None:
            output.note("Nothing changed.")
        _show(client, task, as_json)


@classes.command("list")
def list_classes(
    task: Task = "content",
    retired: Annotated[bool, typer.Option("--all", help="Also those that were merged or split.")] = False,
    state: State = None,
    as_json: Json = False,
) -> None:
    """List the classes."""
    with options.station(state) as client:
        _show(client, task, as_json, retired)


@classes.command()
def add(
    name: str,
    protocol: str | None = None,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Add a class."""
    _change(state, operator, task, as_json, lambda client: client.add_class(name, task, protocol))


@classes.command()
def rename(
    old: str,
    new: str,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Rename a class."""
    _change(state, operator, task, as_json, lambda client: client.rename_class(old, new, task))


@classes.command()
def deactivate(
    name: str,
    task: Task = "content",
    force: Force = False,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Stop giving a class. Its examples are kept."""
    _change(state, operator, task, as_json, lambda client: client.deactivate_class(name, task, force))


@classes.command()
def reactivate(
    name: str, task: Task = "content", operator: Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Undo a class's deactivation or split, or take it out of a merge."""
    _change(state, operator, task, as_json, lambda client: client.reactivate_class(name, task))


@classes.command()
def merge(
    names: list[str],
    into: Annotated[str, typer.Option(metavar="NAME", help="A new class, or one that exists.")],
    force: Force = False,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Merge classes. The result takes the richest of their protocols."""
    _change(state, operator, task, as_json, lambda client: client.merge_classes(names, into, task, force))


@classes.command()
def split(
    name: str,
    into: Annotated[list[str], typer.Option(metavar="NAME", help="Give it once for each new class.")],
    force: Force = False,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Split a class. An old example teaches again once it is given one of the new classes."""
    _change(state, operator, task, as_json, lambda client: client.split_class(name, into, task, force=force))


@classes.command()
def forget(
    name: str,
    keep: Annotated[int, typer.Option(help="How many of its newest examples still count.")] = 0,
    undo: Annotated[bool, typer.Option("--undo", help="Remember them all again.")] = False,
    force: Force = False,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Have a class forget its old examples, when its pages have changed for good."""
    _change(
        state,
        operator,
        task,
        as_json,
        lambda client: client.forget_class(name, None if undo else keep, task, force),
    )


@classes.command("protocol")
def assign_protocol(
    name: str,
    protocol: Annotated[str | None, typer.Argument(help="With none, its pages are never rescanned.")] = None,
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Give a class its protocol."""
    _change(state, operator, "content", as_json, lambda client: client.assign_protocol(name, protocol))


@classes.command()
def suggest(task: Task = "content", state: State = None, as_json: Json = False) -> None:
    """List the new classes, merges and splits that the pages call for."""
    with options.station(state) as client:
        suggestions.show(suggestions.current(client, task), as_json)


@classes.command()
def apply(
    number: Annotated[int, typer.Argument(min=1, help="As `classes suggest` lists it.")] = 1,
    name: Annotated[
        list[str] | None, typer.Option(help="For the class that it makes; twice for a split.")
    ] = None,
    force: Force = False,
    task: Task = "content",
    operator: Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Apply a suggestion."""
    _change(
        state,
        operator,
        task,
        as_json,
        lambda client: suggestions.apply(client, task, number, name or [], force),
    )


@classes.command()
def undo(
    task: Task = "content", operator: Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Take back the latest change to the classes or protocols, of either task. Again, the one before it."""
    _change(state, operator, task, as_json, lambda client: client.undo_class_change())


def _show_protocols(client: Client, as_json: bool) -> None:
    found = [{"name": name} | msgspec.to_builtins(one) for name, one in client.protocols().items()]
    header = ("NAME", "DPI", "MODE", "DEPTH", "AREA", "FORMAT")
    output.table(found, as_json, header, lambda one: [one[column.lower()] for column in header], "")


@protocols.command("list")
def list_protocols(state: State = None, as_json: Json = False) -> None:
    """List the protocols."""
    with options.station(state) as client:
        _show_protocols(client, as_json)


def _area(text: str | None) -> str | list[float] | None:
    try:
        return text if text in (None, "all", "sheet") else [float(part) for part in str(text).split(",")]
    except ValueError:
        raise AgentError(
            "invalid", "--area is all, sheet, or LEFT,TOP,WIDTH,HEIGHT in millimetres."
        ) from None


@protocols.command("set")
def set_protocol(
    name: str,
    dpi: int | None = None,
    mode: types.Mode | None = None,
    depth: Annotated[int | None, typer.Option(help="8 or 16 bits.")] = None,
    area: Annotated[str | None, typer.Option(help="all, sheet, or LEFT,TOP,WIDTH,HEIGHT in mm.")] = None,
    format: Literal["tiff", "tiff-compressed"] | None = None,
    force: Force = False,
    operator: options.Operator = None,
    state: State = None,
    as_json: Json = False,
) -> None:
    """Change a protocol, or make one from the default."""
    from scanner_agent.domain.names import key

    given = options.given(dpi=dpi, mode=mode, depth=depth, area=_area(area), format=format)
    with options.station(state, operator) as client:
        known = {key(one): protocol for one, protocol in client.protocols().items()}
        base = known.get(key(name)) or known[key(client.status().settings.default_protocol)]
        outcome = client.set_protocol(name, msgspec.structs.replace(base, **given), force=force)
        output.require_done(output.follow(client, outcome))
        _show_protocols(client, as_json)


@protocols.command("remove")
def remove_protocol(
    name: str, operator: options.Operator = None, state: State = None, as_json: Json = False
) -> None:
    """Remove a protocol that nothing uses."""
    with options.station(state, operator) as client:
        client.remove_protocol(name)
        _show_protocols(client, as_json)
