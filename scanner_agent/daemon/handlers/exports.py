"""Requests for deliveries and pruning."""

from msgspec.structs import asdict, replace

from scanner_agent.analysis import staleness
from scanner_agent.daemon.dispatch import Call
from scanner_agent.daemon.surveyor import Surveyor
from scanner_agent.domain.errors import AgentError
from scanner_agent.editing import batches
from scanner_agent.export import deliveries, outbox, pruning
from scanner_agent.export.formats import FORMATS
from scanner_agent.export.plan import BatchPlanner, hold_stale
from scanner_agent.store import state_keys
from scanner_agent.store.ledger import Delivery, Ledger
from scanner_agent.wire import exports
from scanner_agent.wire.views import Outcome, OutstandingFile
from scanner_agent.workers import queue_job

_OUTBOX_LINES = 1000


def destinations(call: Call, request: exports.Destinations) -> list[exports.Destination]:
    found = []
    for name, target in call.config.export.destinations.items():
        fields = {key: value for key, value in asdict(target).items() if hasattr(exports.Destination, key)}
        fields["format"] = target.format_for(call.store.setup.preset)
        fields["quality"] = target.quality_for(fields["format"])
        found.append(exports.Destination(name, id=target.id, **fields))
    return found


def export(call: Call, request: exports.Export) -> Outcome:
    call.config.export.destination(request.destination)
    if request.batch:
        batches.find(call.store, request.batch)
    return Outcome(queue_job(call.store, "export", call.operator, **asdict(request)))


def prune(call: Call, request: exports.Prune) -> Outcome:
    return Outcome(pruning.queue_prune(call.store, call.operator, request, call.config.export))


def prunable(call: Call, request: exports.Prunable) -> list[str]:
    found = pruning.in_need_of_proof(call.store, request.batch, request.left_out, request.days)
    return [batch.name for batch in found]


def list_deliveries(call: Call, request: exports.Deliveries) -> list[exports.Delivery]:
    return deliveries.listing(call.store, batches.find(call.store, request.batch).id, request.destination)


def list_outbox(call: Call, request: exports.Outbox) -> list[OutstandingFile]:
    store, surveyor = (
        call.store,
        next((one for one in call.station.workers if isinstance(one, Surveyor)), None),
    )
    if request.batch:
        found = [batches.find(store, request.batch).id]
    elif surveyor is None:
        found = store.batches.ids()
    else:
        latest = Ledger(store).newest(request.sent, retired=False)
        found = sorted(
            {*surveyor.batches, *(one.batch for one in latest), *(one.id for one in store.batches.newest(1))}
        )
    survey = outbox.Survey(store, call.config.export)
    files = outbox.in_order([one for batch in found for one in survey.of_batch(batch)])
    shown = min(sum(one.kind != "sent" for one in files) + request.sent, _OUTBOX_LINES)
    return files if request.batch else files[:shown]


def forget(call: Call, request: exports.Forget) -> Outcome:
    with call.store.transaction():
        standing = deliveries.listing(call.store, batches.find(call.store, request.batch).id, None)
        outdated = {
            one.delivery for one in list_outbox(call, exports.Outbox(request.batch)) if one.kind == "outdated"
        }
        for one in (one for one in standing if one.id in request.deliveries):
            if one.id not in outdated:
                raise AgentError("conflict", f"{one.file} is not outdated, so it stays in the ledger.")
            Ledger(call.store).retire(one.id)
    return Outcome()


def learn_archive(call: Call, request: exports.LearnArchive) -> Outcome:
    target = call.config.export.destination(request.destination)
    if not target.url:
        raise AgentError(
            "invalid", f"{request.destination} is a folder, and only a server can be learnt from."
        )
    return Outcome(
        queue_job(call.store, "learn_archive", call.operator, target=target, sample=request.sample)
    )


def parcels(call: Call, request: exports.Parcels) -> exports.Plan:
    """Plan a batch's export to one destination."""
    batch = batches.find(call.store, request.batch)
    form = FORMATS[request.format]
    if request.automatic and not (form.by_document or batch.is_over):
        return exports.Plan(over=False, parcels=[], deliveries=[])
    revision = "" if form.by_document else Ledger(call.store).revision(batch.id)
    with call.store.transaction():
        planner, stale = BatchPlanner(call.store, batch.id), staleness.in_question(call.models, batch.id)
    options = call.config.export
    found = planner.files(form, options, automatic=request.automatic)
    hold_stale(found, stale)
    plan = deliveries.plan(call.store, planner, request.destination, form, found, options)
    return replace(plan, revision=revision)


def staged_deliveries(call: Call, request: exports.StagedDeliveries) -> exports.Staging:
    staged = Ledger(call.store).staged(request.destination)
    return exports.Staging(
        call.store.get_state(state_keys.LEDGER_ID) or "", list(map(deliveries.view, staged))
    )


def stage_delivery(call: Call, request: exports.StageDelivery) -> int:
    fields = asdict(request)
    fields["batch"] = batches.find(call.store, request.batch).id
    return Ledger(call.store).stage(Delivery(operator=call.operator, **fields))


def confirm_delivery(call: Call, request: exports.ConfirmDelivery) -> None:
    Ledger(call.store).confirm(request.delivery, request.revision)


def move_delivery(call: Call, request: exports.MoveDelivery) -> None:
    Ledger(call.store).move(request.delivery, request.file)


def retire_deliveries(call: Call, request: exports.RetireDeliveries) -> None:
    for delivery in request.deliveries:
        Ledger(call.store).retire(delivery)
