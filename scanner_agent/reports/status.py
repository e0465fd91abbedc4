"""The station's status. It reads running tallies, so it costs the same however many pages are stored."""

import time
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

import msgspec

from scanner_agent.domain import protocols
from scanner_agent.domain.states import State
from scanner_agent.domain.types import TASKS, Source, Task, counted
from scanner_agent.editing import batches, classes, numbering
from scanner_agent.learning import encoder_config, models
from scanner_agent.reports import figures
from scanner_agent.reports.serializers import Presenter
from scanner_agent.reports.station_kind import station_kind
from scanner_agent.scanning import flatbed_rescan
from scanner_agent.scanning.scanner_session import page_bytes
from scanner_agent.scanning.watched import two_passes
from scanner_agent.station import Station
from scanner_agent.store import state_keys
from scanner_agent.store.disk_space import spare_bytes
from scanner_agent.store.shift import ReviewCounts
from scanner_agent.store.store import Store
from scanner_agent.wire import views

_NOTICE_SECONDS = 24 * 3600
_BREAKS_NAMED = 5
_FILES_NAMED = 3
_RECENT = 5
"""How many of the newest batches may say which source the station uses."""

_version = cache(version)


def status(station: Station) -> views.Status:
    store = station.store
    setup, states, batch = store.setup, store.tallies.counts("states"), batches.in_hand(store)
    notices = store.notices.newest(5)
    kind, review, cuts = station_kind(station), _review(store, "review"), _review(store, "boundaries")
    return views.Status(
        version=_version("scanner-agent"),
        preset=setup.preset,
        idle=station.idle,
        reading=not station.reader.idle,
        scanner=_scanner(station),
        batch=Presenter(store).batch(batch) if batch else None,
        pages=states.total(),
        states=dict(states),
        refeed=store.tallies.counts("refeed")["all"],
        waiting=store.pages.count_waiting(),
        learning={task: _learning(station, task) for task in TASKS},
        kind=kind,
        review=review,
        boundaries=cuts,
        figures=figures.of_verdicts(review, cuts, kind.unit),
        cascade=_cascade(store),
        settings=settings(station),
        pages_that_fit=pages_that_fit(station),
        unpaired=two_passes.waiting(store),
        cleared=list(station.reclassifier.answers),
        warnings=_warnings(station),
        outstanding=station.outstanding,
        notices=[
            views.Notice(one.time, one.message) for one in notices if one.time > time.time() - _NOTICE_SECONDS
        ],
    )


def settings(station: Station) -> views.Settings:
    setup = station.store.setup
    in_force = {"audit_rate": station.models.audit_rate(), "audit_rate_fixed": setup.audit_rate is not None}
    return msgspec.convert(msgspec.structs.asdict(setup) | in_force, views.Settings)


def _scanner(station: Station) -> views.ScannerStatus:
    folder = str(station.watcher.path) if station.watcher else None
    if station.scan_worker is None:
        return views.ScannerStatus(None, "none", 0.0, None, None, None, folder)
    session, page = (
        station.scan_worker.session,
        station.store.pages.one(id=flatbed_rescan.on_glass(station.store)),
    )
    shown = views.ScannerStatus(
        session.name, session.activity, session.progress, page.id if page else None, None, None, folder
    )
    shown.page_name = station.store.page_name(page) if page else None
    shown.rescan_protocol = page.derived.refeed if page else None
    shown.source = _last_source(station.store)
    if session.activity == "ready":
        if waiting := station.scan_worker.jobs("queued", "running"):
            shown.state = "rescanning" if waiting[0].kind == "rescan" else "scanning"
        elif fault := session.fault:
            shown.state, shown.fault, shown.message = "fault", fault.kind, str(fault)
        elif page and page.derived.state in (State.REVIEW, State.AUDIT):
            shown.state = "hold"
        if page and not waiting and session.known and (offer := session.known.sources.get("flatbed")):
            shown.rescan_due = flatbed_rescan.rescan_is_due(station.store, page, offer)
    return shown


def _last_source(store: Store) -> Source | None:
    """The glass if the newest page came from there, or else the source of the latest stack."""
    for page in store.pages.newest(1):
        if store.captures.one(id=page.observed.basis, source="flatbed"):
            return "flatbed"
    return next(filter(None, (batch.source for batch in store.batches.newest(_RECENT))), None)


def _learning(station: Station, task: Task) -> views.Learning:
    store, counts = station.store, station.store.tallies.counts("examples")
    return views.Learning(
        examples=sum(counts[str(one)] for one in store.classes.ids(task=task)),
        pending=store.log.pending(task),
        busy=not station.trainer.idle,
        last_step=store.get_state(state_keys.last_learnt(task)),
        last_failure=station.models.failures.get(task),
    )


def _review(store: Store, scope: str) -> views.Review:
    counts = store.tallies.counts(scope)
    drawn, failed = (store.tallies.counts(f"{scope} {kind}") for kind in ("audits", "failed audits"))
    audits = [(float(rate), drawn[rate], failed[rate]) for rate in drawn]
    return figures.review(ReviewCounts(counts["judged"], counts["accepted"], counts["mistaken"], audits))


def _cascade(store: Store) -> views.Cascade:
    """How many verdicts ended at each stage, and the time saved: the mean of each stage that was skipped."""
    ended, computed, seconds = (store.tallies.sums(scope) for scope in ("stages", "computed", "seconds"))
    stages = {stage: round(ended.get(stage, 0)) for stage in models.stages(store.setup, "content")}
    costs = [seconds[stage] / computed[stage] if stage in seconds else 0.0 for stage in stages]
    saved = sum(count * sum(costs[index + 1 :]) for index, count in enumerate(stages.values()))
    whole = sum(stages.values()) * sum(costs)
    return views.Cascade(stages, round(saved, 2), saved / whole if whole else None)


def pages_that_fit(station: Station) -> int:
    """How many more pages the disk has room for, at the size of the latest captures."""
    store, setup = station.store, station.store.setup
    size = store.captures.usual_size() or page_bytes(
        protocols.settings(setup.protocols[setup.default_protocol])
    )
    return max(0, int(spare_bytes(store, station.options.min_free_mb) / size))


def _in_words(one: views.OutstandingFile) -> str:
    name = one.file if one.file and not one.remote_id else f"document {one.document} of batch {one.batch}"
    return f"{name}{f' for {one.place}' if one.place else ''}: {one.why}"


def _export_warnings(outstanding: views.Outstanding) -> Iterator[str]:
    """A line for each kind of trouble in the outbox, which names the first few files."""
    kinds = (
        ("refused", outstanding.refused, "Refused", "Remove the cause, and export again."),
        ("untaken", outstanding.untaken, "Not taken by the consumer", "See its log, and run `doctor`."),
        ("unrouted", outstanding.unrouted, "Going nowhere", "Add the class to a destination's `classes`."),
        ("overdue", outstanding.overdue, "Overdue and held back", "Settle what they wait for."),
        ("outdated", outstanding.outdated, "Changed since delivery", "See them in the outbox."),
    )
    for kind, count, title, advice in kinds:
        files = [one for one in outstanding.files if one.kind == kind][:_FILES_NAMED]
        told = list(map(_in_words, files))
        more = [f"{count - len(files)} more"] if count > len(files) else []
        if count:
            yield f"{title}, {counted(count, 'file')}: {'; '.join(told + more)}. {advice}"


def _warnings(station: Station) -> list[str]:
    store = station.store
    problems = [
        *(worker.failure for worker in station.workers),
        *(station.watcher.warnings() if station.watcher else []),
        two_passes.warning(store),
        *(
            numbering.open_breaks(store, batch.id)[:_BREAKS_NAMED]
            if (batch := batches.in_hand(store))
            else []
        ),
        *_export_warnings(station.outstanding),
        models.ocr_problem(store.setup),
        station.reader.warning(),
        encoder_config.problem(store.setup),
        *classes.protocol_warnings(store, store.classes.where(protocol=None)),
    ]
    return list(filter(None, problems))
