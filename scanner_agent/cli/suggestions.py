"""The learner's suggestions on the command line: their table, and applying one."""

from itertools import count, islice

from scanner_agent.cli import output
from scanner_agent.domain import types
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import counted
from scanner_agent.wire import requests, views
from scanner_agent.wire.client import Client


def current(client: Client, task: types.Task) -> list[views.Suggestion]:
    client.wait_idle(reading=False)
    return client.suggestions(task)


def show(found: list[views.Suggestion], as_json: bool) -> None:
    def row(one: views.Suggestion) -> tuple[object, ...]:
        pages = " | ".join(" ".join(map(str, ids)) for ids in one.groups)
        return found.index(one) + 1, one.kind, ", ".join(one.classes) or None, pages

    output.table(found, as_json, ("NUMBER", "SUGGESTION", "CLASSES", "PAGES"), row, "Nothing to suggest.")


def _free_names(client: Client, task: types.Task, stem: str, how_many: int) -> list[str]:
    taken = {one.name.casefold() for one in client.classes(task)}
    numbered = (f"{stem[:90]} {number}" for number in count(1))
    return list(islice((name for name in numbered if name.casefold() not in taken), how_many))


def apply(client: Client, task: types.Task, number: int, names: list[str], force: bool) -> views.Outcome:
    """Apply a suggestion.

    With no `names`, a merged class keeps its first class's name, and a new one is numbered.
    """
    found = current(client, task)
    if number > len(found):
        raise AgentError(
            "not-found", f"There is no suggestion {number}. `classes suggest` lists {len(found)}."
        )
    one = found[number - 1]
    needed = len(one.groups) if one.kind == "split" else 1
    if names and len(names) != needed:
        raise AgentError("invalid", f"Suggestion {number} ({one.kind}) takes {counted(needed, 'name')}.")
    request: requests.MergeClasses | requests.SplitClass | requests.AddClass
    if one.kind == "merge":
        request = requests.MergeClasses(one.classes, (names or one.classes)[0], task, force)
        done = f"Merged {' and '.join(one.classes)} into {request.into}."
    elif one.kind == "split":
        names = names or _free_names(client, task, one.classes[0], needed)
        piles = dict(zip(names, one.groups, strict=True))
        request = requests.SplitClass(one.classes[0], names, task, piles, force)
        done = f"Split {one.classes[0]} into {' and '.join(names)}."
    else:
        [name] = names or _free_names(client, task, "new class", 1)
        request = requests.AddClass(name, task, None, one.groups[0], force)
        done = f"Made the class {name} of {counted(len(one.groups[0]), 'page')}."
    outcome = client.call(request)
    output.note(f"{done} `classes undo` takes that back.")
    return outcome
