"""Requests that teach the station, and those about what it has learnt."""

import msgspec

from scanner_agent.daemon.dispatch import Call
from scanner_agent.domain.types import TASKS
from scanner_agent.editing import batches, classes
from scanner_agent.learning import validations
from scanner_agent.reports import learning_history
from scanner_agent.store import uploads
from scanner_agent.wire import requests, views
from scanner_agent.wire.views import Outcome
from scanner_agent.workers import queue_job


def validate(call: Call, request: requests.Validate) -> Outcome:
    return validate_many(
        call, requests.ValidateMany([requests.Label(request.page, request.content, request.quality)])
    )


def validate_many(call: Call, request: requests.ValidateMany) -> Outcome:
    warnings = validations.surprises(call.store, request.labels)
    used = validations.validate(call.store, call.operator, request.labels)
    runner, pages = call.station.scan_worker, {label.page for label in request.labels}
    job = runner.rescan_if_due(call.operator, pages) if runner else None
    return Outcome(job, warnings + classes.protocol_warnings(call.store, used))


def withdraw(call: Call, request: requests.Withdraw) -> int:
    tasks = (request.task,) if request.task else TASKS
    return validations.withdraw_pages(call.store, call.operator, request.pages, tasks, request.last)


def withdraw_span(call: Call, request: requests.WithdrawSpan) -> int:
    return validations.withdraw_span(
        call.store, call.operator, request.operator, request.since, request.until
    )


def upload(call: Call, request: requests.Upload) -> int:
    return uploads.write(
        call.store, call.station.options.min_free_mb, request.upload, request.offset, call.data
    )


def teach(call: Call, request: requests.Teach) -> Outcome:
    uploads.path(call.store, request.upload)
    return Outcome(queue_job(call.store, "teach", call.operator, **msgspec.to_builtins(request)))


def learn(call: Call, request: requests.Learn) -> Outcome:
    for task in TASKS:
        validations.step(call.store, call.operator, task)
    return Outcome()


def rejudge(call: Call, request: requests.Rejudge) -> Outcome:
    batch = batches.find(call.store, request.batch).id if request.batch else None
    call.station.analyser.retry_soon()
    return Outcome(queue_job(call.store, "rejudge", call.operator, batch=batch))


def hold(call: Call, request: requests.Hold) -> None:
    call.station.reclassifier.hold(call.store.pages.get(request.page).id, request.seconds)


def suggestions(call: Call, request: requests.Suggestions) -> list[views.Suggestion]:
    return learning_history.suggestions(call.station.models, request.task)


def history(call: Call, request: requests.History) -> views.History:
    return learning_history.history(call.store, request.task)
