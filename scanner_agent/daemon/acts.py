"""Makes one act of each request that can be undone, and refuses it if it names a stale revision."""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from scanner_agent.domain import names, protocols
from scanner_agent.domain.acts import Act
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.types import TASKS, counted
from scanner_agent.editing.acts import recording
from scanner_agent.editing.questions import Questions, Revision
from scanner_agent.learning import undo, validations
from scanner_agent.learning.answers import SWITCHES
from scanner_agent.store.store import Store
from scanner_agent.wire import requests, views
from scanner_agent.wire.ops import Request

_ON_PAGES = (
    requests.Answer,
    requests.EditPages,
    requests.MovePage,
    requests.SamePage,
    requests.PairFiles,
    requests.KeepApart,
    requests.UnpairFile,
    requests.Validate,
    requests.ValidateMany,
    requests.Withdraw,
    requests.WithdrawSpan,
)

_CHANGES = {
    "picture": "it has been turned or scanned again",
    "edits": "it has been cut, joined, marked or discarded",
    "neighbour": "another page lies before it",
    "classes": "its class is another",
    "document": "its document starts elsewhere",
    "proposal": "the station proposes something else",
}
"""What it means that a part of a revision differs."""

_EDITED = {"cut": "place", "master": "master", "rotation": "rotation"} | {
    name: f"manual.{name}"
    for name in ("discarded", "blank", "separator", "waived", "checked", "title", "crop")
}
_ASPECTS: dict[str, list[str]] = {
    "class": ["content"],
    "sharpness": ["quality"],
    "master": ["master"],
    **{answer: ["place"] for answer in ("start", "join", "confirm-start")},
    **{answer: [_EDITED[name] for name in fields] for answer, fields in SWITCHES.items()},
}
"""What each field of an edit, and each answer, speaks of, in the terms of `learning/undo.py`."""


def _on_classes(request: Request[Any]) -> tuple[str, str] | None:
    """The kind and the summary of an operation on classes or protocols."""
    match request:
        case requests.AddClass():
            return "add", f"Added {request.name}"
        case requests.RenameClass():
            return "rename", f"Renamed {request.name} to {request.new_name}"
        case requests.DeactivateClass():
            return "deactivate", f"Deactivated {request.name}"
        case requests.ReactivateClass():
            return "reactivate", f"Reactivated {request.name}"
        case requests.MergeClasses():
            return "merge", f"Merged {' and '.join(request.names)} into {request.into}"
        case requests.SplitClass():
            return "split", f"Split {request.name} into {' and '.join(request.into)}"
        case requests.ForgetClass():
            kept = (
                "all its examples"
                if request.keep is None
                else f"its newest {counted(request.keep, 'example')}"
            )
            return "forget", f"Class {request.name} learns from {kept}"
        case requests.AssignProtocol():
            return "protocol", f"Class {request.name} calls for {request.protocol or 'no protocol'}"
        case requests.SetProtocol():
            user = f", for class {request.for_class}" if request.for_class else ""
            return "protocol", f"Protocol {request.name} is {protocols.describe(request.protocol)}{user}"
        case requests.RemoveProtocol():
            return "protocol", f"Removed protocol {request.name}"
    return None


def _is_on_a_batch(request: Request[Any]) -> bool:
    """Whether it finishes or describes a batch. Parting openings makes pages, which no undo may discard."""
    if isinstance(request, requests.EditBatch):
        return request.spreads is UNSET and request.right_to_left is UNSET
    return isinstance(request, requests.FinishBatch)


def as_one_act(store: Store, operator: str, request: Request[Any], handle: Callable[[], Any]) -> Any:
    """Handle a request, and record it if it is an act. Returns its result."""
    if operation := _on_classes(request):
        act = Act(operator=operator, kind=operation[0], summary=operation[1], of_classes=True)
    elif isinstance(request, _ON_PAGES) or _is_on_a_batch(request):
        act = Act(
            operator=operator, kind=request.answer if isinstance(request, requests.Answer) else request.op
        )
    else:
        return handle()
    stale = _staleness(store, operator, request)
    try:
        with recording(store, act):
            result = handle()
    except AgentError as refusal:
        raise stale or refusal from None
    # Where the pages are already as the operator wants them, it does not matter who made them so.
    if stale and (act.id or act.kind in ("accept", "confirm-start")):
        raise stale
    undo.record_agreement(store, act, _aspects_named(store, request))
    if isinstance(result, views.Outcome) and act.id:
        result.summary, result.change = act.summary, act.id if act.of_classes else None
    return result


def _aspects_named(store: Store, request: Request[Any]) -> set[tuple[int, str]]:
    """What a request speaks of, whether or not it changes it: each as a page and an aspect of it."""
    match request:
        case requests.Answer():
            aspects = _ASPECTS.get(request.answer, [])
            if request.answer == "accept":
                aspects = [request.task] if request.task else list(TASKS)
            elif request.answer == "start" and request.label:
                aspects = [*aspects, "content"]
            named = [(page, aspect) for page in request.pages for aspect in aspects]
        case requests.EditPages():
            aspects = [aspect for name, aspect in _EDITED.items() if getattr(request, name) is not UNSET]
            named = [(page, aspect) for page in request.pages for aspect in aspects]
        case requests.Validate() | requests.ValidateMany():
            labels = request.labels if isinstance(request, requests.ValidateMany) else [request]
            named = [(one.page, task) for one in labels for task in TASKS if getattr(one, task)]
        case _:
            named = []
    return {
        (validations.subject(store, page, "content") if aspect == "content" else page, aspect)
        for page, aspect in named
    }


def _parts_relied_on(request: requests.Answer | requests.SamePage) -> list[str]:
    """The parts of a page's revision that must be unchanged for an answer to hold.

    The station's proposal counts only for `accept`: any other answer spells out what it wants.
    """
    parts = ["picture", "edits", "classes"]
    answer = request.answer if isinstance(request, requests.Answer) else "same"
    if answer in ("start", "join", "confirm-start"):
        parts.append("neighbour")
    if answer in ("accept", "class", "withdraw", "confirm-start", "move"):
        parts.append("document")
    return [*parts, "proposal"] if answer == "accept" else parts


def _staleness(store: Store, operator: str, request: Request[Any]) -> AgentError | None:
    """The refusal of a request, if a page has changed since the revision that it names."""
    if not isinstance(request, requests.Answer | requests.SamePage) or not request.seen:
        return None
    questions, parts = Questions(store), _parts_relied_on(request)
    for page in store.pages.where(id=list(request.seen)):
        seen, now = (
            dict(zip(Revision._fields, request.seen[page.id].split("."), strict=False)),
            questions.revision(page),
        )
        if part := next((part for part in parts if seen.get(part) != getattr(now, part)), None):
            cause = _colleagues_act(store, operator, page, questions) if part != "proposal" else ""
            changed = f"{store.page_name(page)} has changed since it was shown: {_CHANGES[part]}."
            return AgentError("stale", f"{changed}{cause} Look, and answer again.")
    return None


def _colleagues_act(store: Store, operator: str, page: Page, questions: Questions) -> str:
    """A sentence on the latest act on a page or its lead, if that is recent and somebody else's."""
    pages = {page.id, questions.subject(page).id}
    latest = next((act for act in store.acts.newest(20) if not pages.isdisjoint(act.changes.pages())), None)
    if not latest or names.key(latest.operator) == names.key(operator):
        return ""
    return f" {latest.operator} {'undid' if latest.undone else 'said'} “{latest.summary}”."
