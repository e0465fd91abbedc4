"""Requests about the station as a whole."""

from msgspec import UNSET
from msgspec.structs import asdict, replace

from scanner_agent.service import keys
from scanner_agent.service.dispatch import Call
from scanner_agent.station import protocols
from scanner_agent.station.learning import validations
from scanner_agent.station.pages.settle import DISMISSIBLE
from scanner_agent.station.reports import status
from scanner_agent.station.reports.present import Presenter, job_view
from scanner_agent.wire import requests, views
from scanner_agent.wire.errors import AgentError
from scanner_agent.wire.terms import Flag, Reason, State
from scanner_agent.wire.words import TASKS


def snapshot(call: Call, request: requests.Snapshot) -> views.Snapshot:
    classes = Presenter(call.store).classes(call.store.classes.where())
    return views.Snapshot(*call.moment(), status.status(call.station), classes, call.store.setup.protocols)


def terms(call: Call, request: requests.Terms) -> list[views.Term]:
    kinds = (State, Reason, Flag)
    return [
        views.Term(
            kind.__name__.lower(), one, one.meaning, one.remedy, one in DISMISSIBLE and kind is not State
        )
        for kind in kinds
        for one in kind
    ]


def job(call: Call, request: requests.Job) -> views.Job:
    return job_view(call.store, call.store.jobs.get(request.job))


def configure(call: Call, request: requests.Configure) -> views.Settings:
    store = call.store
    setup = replace(
        store.setup, **{name: value for name, value in asdict(request).items() if value is not UNSET}
    )
    setup.default_protocol = protocols.find(setup, setup.default_protocol)
    store.setup = setup
    for task in TASKS:
        if 0 < setup.learn_every <= store.log.pending(task):
            validations.step(store, call.operator, task)
    return status.settings(call.station)


def authorise(call: Call, request: requests.Authorise) -> views.Access:
    if call.remote:
        raise AgentError("denied", "Keys are managed on the scanner PC only.")
    if request.key and not call.config.wire.tcp:
        advice = 'Put `tcp = "0.0.0.0:7420"` under `[wire]` in its configuration, and restart it.'
        raise AgentError("conflict", f"The daemon does not listen on tcp. {advice}")
    keys.authorise(call.store, request.name, request.key)
    return views.Access(keys.server_keys(call.store)[0].decode(), call.config.wire.tcp)
