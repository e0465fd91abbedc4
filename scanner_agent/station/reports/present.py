"""Records as the wire shows them."""

import dataclasses

import msgspec

from scanner_agent.station import classes
from scanner_agent.station.pages.states import protocol_due
from scanner_agent.store.records import Batch, Capture, Class, Entry, Job, Page
from scanner_agent.store.store import Store
from scanner_agent.wire import views
from scanner_agent.wire.words import TASKS
from scanner_drivers.scanner import Device
from scanner_models.judge import Verdict


def class_names(store: Store) -> dict[int, str]:
    """A merged class goes by the name of the class that it is part of."""
    rows = store.db.execute("SELECT id, name, merged_into FROM classes")
    return {class_id: classes.current(store, into).name if into else name for class_id, name, into in rows}


def verdict_view(verdict: Verdict, names: dict[int, str]) -> views.Verdict:
    best = names[verdict.best] if verdict.best else None
    scores: dict[str, float] = {}
    for class_id, score in sorted(verdict.scores.items(), key=lambda item: -item[1]):
        scores.setdefault(names[class_id], round(score, 4))
    label = best if verdict.accepted else None
    return views.Verdict(
        best, label, round(verdict.confidence, 4), verdict.novel, verdict.stage, scores, verdict.doubt
    )


class Presenter:
    """For one reply: it reads the classes and the setup once."""

    def __init__(self, store: Store) -> None:
        self._store, self._names, self._setup = store, class_names(store), store.setup

    def _name(self, class_id: int | None) -> str | None:
        return self._names[class_id] if class_id else None

    def page(self, page: Page) -> views.Page:
        store = self._store
        turned = page.rotation in (90, 270)
        firsts = (self._name(page.first[task].best) if task in page.first else None for task in TASKS)
        return views.Page(
            id=page.id,
            file=page.file,
            page=page.number,
            width=page.height if turned else page.width,
            height=page.width if turned else page.height,
            dpi=page.dpi,
            blank=page.blank and not page.unpaired,
            state=page.state,
            reasons=page.reasons,
            protocol=protocol_due(store, page) or self._setup.default_protocol,
            content=verdict_view(self._content(page), self._names),
            quality=verdict_view(page.quality, self._names) if page.quality else None,
            first=views.Labels(*firsts),
            validated=views.Labels(self._name(page.content_label), self._name(page.quality_label)),
            decision=self._decision(page),
            captures=[
                self._capture(one, page) for one in store.captures.select("page = ? ORDER BY id", page.id)
            ],
            batch=page.batch,
            position=page.position,
            document=page.document,
            sheet=page.sheet,
            side=page.side,
            rotation=page.rotation,
            cut=page.cut,
            flags=page.flags,
            refeed=page.refeed_reason,
            time=page.time,
        )

    def _content(self, page: Page) -> Verdict:
        """A page that follows in a document shows its lead's verdict."""
        if page.lead and page.lead != page.id and (led := self._store.pages.get(page.lead).content):
            return dataclasses.replace(led, stage="document")
        return page.content or Verdict(None, 0.0, False, False, "none")

    def _decision(self, page: Page) -> views.Decision | None:
        if not page.label:
            return None
        label = self._names[page.label]
        if page.lead not in (None, page.id):
            return views.Decision(label, "document")
        if page.content_label:
            sql = "SELECT operator FROM log WHERE page = ? AND +task = 'content' AND standing"
            return views.Decision(label, "operator", self._store.db.value(sql, page.id))
        return views.Decision(label, "batch" if page.pinned_class else "model")

    def _capture(self, capture: Capture, page: Page) -> views.Capture:
        fields = {
            name: getattr(capture, name) for name in views.Capture.__struct_fields__ if name != "master"
        }
        fields |= {"path": str(self._store.folder / capture.path), "master": capture.id == page.master}
        return views.Capture(**fields)

    def batch(self, batch: Batch) -> views.Batch:
        states = self._store.tallies.counts(f"states {batch.id}")
        return views.Batch(
            id=batch.id,
            name=batch.name,
            state=batch.state,
            note=batch.note,
            reload_sheet=batch.reload_sheet,
            source=batch.source,
            sheets=batch.sheets,
            expected_sheets=batch.expected_sheets,
            pinned_class=self._name(batch.pinned_class),
            pinned_protocol=batch.pinned_protocol,
            document_sheets=batch.document_sheets,
            pages=states.total(),
            states=dict(states),
            refeed=self._store.tallies.counts("refeed")[str(batch.id)],
            time=batch.time,
        )

    def classes(self, found: list[Class]) -> list[views.Class]:
        counts = self._store.tallies.counts("examples")
        return [
            views.Class(
                id=one.id,
                task=one.task,
                name=one.name,
                state=one.state,
                protocol=one.protocol,
                examples=sum(counts[str(member)] for member in classes.members(self._store, one)),
                digit=one.digit,
                merged_into=self._name(one.merged_into),
            )
            for one in found
        ]

    def entry(self, entry: Entry) -> views.LogEntry:
        label = self._store.classes.get(entry.label).name if entry.label else None
        return views.LogEntry(
            entry.id,
            entry.time,
            entry.operator,
            entry.kind,
            entry.task,
            entry.page,
            label,
            entry.detail,
            entry.withdrawn,
        )


def device_view(device: Device) -> views.Device:
    return msgspec.convert(dataclasses.asdict(device), views.Device)


def job_view(store: Store, job: Job) -> views.Job:
    """A run is not over until its pages have their verdicts, though the scanner is free before that."""
    sql = """SELECT 1 FROM pages CROSS JOIN captures ON page = pages.id
             WHERE state IN ('captured', 'matching') AND job = ? LIMIT 1"""
    state = "running" if store.db.value(sql, job.id) else job.state
    return views.Job(job.id, job.kind, state, job.done, job.message, job.warnings, job.result)
