"""Requests about classes and protocols."""

from collections.abc import Iterator
from contextlib import contextmanager

from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import TASKS, Protocol, counted
from scanner_agent.editing import classes, protocol_edits
from scanner_agent.jobs import queue_resettle
from scanner_agent.learning import class_changes, undo, validations
from scanner_agent.reports.serializers import Presenter
from scanner_agent.wire import requests, views
from scanner_agent.wire.views import Outcome


@contextmanager
def _operation(call: Call, *, resettles: bool = True) -> Iterator[Outcome]:
    """Yields the outcome of an operation, and afterwards adds its job and its warnings about protocols."""
    outcome, store = Outcome(), call.store
    before, known = {one.id: one for one in store.classes.where()}, store.setup.protocols
    yield outcome
    changed = [one for one in store.classes.where() if one != before.get(one.id)]
    if resettles:
        outcome.job = queue_resettle(store, call.operator)
    outcome.warnings += classes.protocol_warnings(
        store, [one for one in changed if resettles or one.id not in before]
    )
    if isinstance(call.request, requests.AddClass | requests.AssignProtocol | requests.SetProtocol):
        now = store.setup.protocols
        edited = store.classes.where(
            state="active", protocol=[name for name in known if known[name] != now[name]]
        )
        outcome.warnings += protocol_edits.idle_warnings(
            store, list({one.id: one for one in changed + edited}.values())
        )
    else:
        outcome.warnings += [
            f"No protocol met all of theirs, so {name} was made: {protocols.describe(protocol)}."
            for name, protocol in store.setup.protocols.items()
            if name not in known
        ]


def list_classes(call: Call, request: requests.Classes) -> list[views.Class]:
    found = [
        one for task in TASKS if request.task in (None, task) for one in call.store.classes.where(task=task)
    ]
    return Presenter(call.store).classes(found)


def add(call: Call, request: requests.AddClass) -> Outcome:
    store, labels = call.store, validations.labels_for(request.task, request.name, request.examples)
    with _operation(call, resettles=False) as outcome:
        classes.add(store, call.operator, request.task, request.name, request.protocol)
        validations.validate_in_one_step(store, call.operator, labels)
        validations.leave_out(store, call.operator, request.left_out)
    return outcome


def rename(call: Call, request: requests.RenameClass) -> Outcome:
    with _operation(call, resettles=False) as outcome:
        found = classes.find(call.store, request.task, request.name)
        classes.rename(call.store, call.operator, found, request.new_name)
    return outcome


def deactivate(call: Call, request: requests.DeactivateClass) -> Outcome:
    with _operation(call) as outcome:
        found = classes.find(call.store, request.task, request.name)
        classes.deactivate(call.store, call.operator, found)
    return outcome


def reactivate(call: Call, request: requests.ReactivateClass) -> Outcome:
    with _operation(call) as outcome:
        found = classes.find(call.store, request.task, request.name)
        outcome.warnings = class_changes.reactivate(call.store, call.operator, found)
    return outcome


def merge(call: Call, request: requests.MergeClasses) -> Outcome:
    with _operation(call) as outcome:
        classes.merge(call.store, call.operator, request.task, request.names, request.into)
    return outcome


def split(call: Call, request: requests.SplitClass) -> Outcome:
    store, task = call.store, request.task
    with _operation(call) as outcome:
        parent = classes.find(store, task, request.name)
        classes.split(store, call.operator, parent, request.into)
        piles = ((classes.find(store, task, name).name, pages) for name, pages in request.sorted.items())
        labels = [label for name, pages in piles for label in validations.labels_for(task, name, pages)]
        validations.validate_in_one_step(store, call.operator, labels)
        if unsorted := classes.example_count(store, parent):
            left = f"Class {parent.name} keeps {counted(unsorted, 'unsorted example')}"
            outcome.warnings.append(f"{left}. Each teaches again once it is given one of the new classes.")
    return outcome


def forget(call: Call, request: requests.ForgetClass) -> Outcome:
    with _operation(call, resettles=False) as outcome:
        found = classes.find(call.store, request.task, request.name)
        classes.forget(call.store, call.operator, found, request.keep)
    return outcome


def undo_change(call: Call, request: requests.UndoClassChange) -> Outcome:
    store = call.store
    which = {"id": request.change} if request.change else {"undone": False}
    if not (found := store.acts.newest(1, None, of_classes=True, **which)):
        raise AgentError("not-found", "There is no such change to the classes to undo.")
    [act] = found
    class_changes.refuse_if_retired_since(store, act)
    warnings = undo.take_back(store, call.operator, act)
    if not request.change:
        warnings.append(f"Undone: {act.summary}, by {act.operator}.")
    return Outcome(queue_resettle(store, call.operator), warnings, act.id)


def assign_protocol(call: Call, request: requests.AssignProtocol) -> Outcome:
    with _operation(call) as outcome:
        found = classes.find(call.store, "content", request.name)
        classes.assign_protocol(call.store, call.operator, found, request.protocol)
    return outcome


def list_protocols(call: Call, request: requests.Protocols) -> dict[str, Protocol]:
    return call.store.setup.protocols


def set_protocol(call: Call, request: requests.SetProtocol) -> Outcome:
    store = call.store
    with _operation(call) as outcome:
        name = protocol_edits.put(store, request.name, request.protocol)
        if request.for_class:
            classes.assign_protocol(
                store, call.operator, classes.find(store, "content", request.for_class), name
            )
        if (runner := call.station.scan_worker) and (device := runner.session.known):
            outcome.warnings += protocols.shortfalls(device, name, request.protocol)
    return outcome


def remove_protocol(call: Call, request: requests.RemoveProtocol) -> Outcome:
    with _operation(call, resettles=False) as outcome:
        protocol_edits.remove(call.store, request.name)
    return outcome
