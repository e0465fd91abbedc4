"""Requests about the station as a whole."""

from msgspec import UNSET
from msgspec.structs import asdict, replace

from scanner_agent.daemon import keys
from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain import protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.types import TASKS
from scanner_agent.learning import validations
from scanner_agent.reports import station_kind, status
from scanner_agent.reports.serializers import Presenter, job_view
from scanner_agent.reports.shift import shift_report
from scanner_agent.wire import requests, views
from scanner_agent.wire.report import Report, ShiftReport


def snapshot(call: Call, request: requests.Snapshot) -> views.Snapshot:
    classes = Presenter(call.store).classes(call.store.classes.where())
    return views.Snapshot(*call.moment(), status.status(call.station), classes, call.store.setup.protocols)


def terms(call: Call, request: requests.Terms) -> list[views.Term]:
    return station_kind.terms(call.station)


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


def report(call: Call, request: Report) -> ShiftReport:
    destinations = {target.id: name for name, target in call.config.export.destinations.items()}
    return shift_report(call.store, request, destinations, station_kind.station_kind(call.station))
