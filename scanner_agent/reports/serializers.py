"""Turns stored pages, batches, classes and log entries into the views that the wire sends."""

import dataclasses
from typing import Any

import msgspec

from scanner_agent.domain.findings import NO_VERDICT, WHOLE, Box, turn_box
from scanner_agent.domain.flaws import FLAWS
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.records import Batch, Class, Job
from scanner_agent.domain.settle import ABOUT_A_TWIN, Classes, protocol_due
from scanner_agent.domain.states import Reason, State
from scanner_agent.domain.types import TASKS
from scanner_agent.editing import batches, classes, numbering
from scanner_agent.editing.questions import Questions
from scanner_agent.store.log import Entry
from scanner_agent.store.page_numbers import PageNumberQueries
from scanner_agent.store.store import Store
from scanner_agent.wire import views
from scanner_drivers.scanner import Device
from scanner_models.judge import Verdict


def verdict_view(verdict: Verdict, classes: Classes) -> views.Verdict:
    best = classes[verdict.best].name if verdict.best else None
    scores: dict[str, float] = {}
    for class_id, score in sorted(verdict.scores.items(), key=lambda item: -item[1]):
        scores.setdefault(classes[class_id].name, round(score, 4))
    label = best if verdict.accepted else None
    return views.Verdict(
        best, label, round(verdict.confidence, 4), verdict.novel, verdict.stage, scores, verdict.doubt
    )


def _marks(capture: Capture, places: dict[str, Box | None]) -> list[views.Mark]:
    """Where each flaw lies on the capture, which the operator may have turned since they were found."""
    degrees = capture.rotation - capture.findings.rotation
    boxes = {flag: turn_box(box, degrees) for flag, box in places.items() if box}
    return [
        views.Mark(flag, (round(left, 4), round(top, 4), round(right, 4), round(bottom, 4)))
        for flag, (left, top, right, bottom) in boxes.items()
    ]


def _sequence_break(page: Page) -> views.SequenceBreak | None:
    if jump := page.sequence_break:
        return views.SequenceBreak(jump.previous, str(jump), jump.missing, page.break_is_accepted)
    return None


class Presenter:
    """Makes the views of one reply. It reads the classes and the setup once, so do not keep it."""

    def __init__(self, store: Store) -> None:
        self._store, self._classes, self._setup = store, store.current_classes(), store.setup
        self._questions = Questions(store)

    def _name(self, class_id: int | None) -> str | None:
        """A class's name. A merged class goes by that of the class that it is part of."""
        return self._classes[class_id].name if class_id else None

    def page(self, page: Page) -> views.Page:
        now, captures = page.derived, self._store.captures.where(page=page.id)
        turned = any(one.id == page.observed.basis and one.rotation in (90, 270) for one in captures)
        guess, shown = (
            page.observed.boundary,
            (one for one in captures if one.id in (page.observed.basis, now.master)),
        )
        return views.Page(
            id=page.id,
            file=page.file,
            page=page.number,
            width=page.height if turned else page.width,
            height=page.width if turned else page.height,
            dpi=page.dpi,
            blank=now.blank and not page.observed.unpaired,
            state=now.state,
            reasons=now.reasons,
            protocol=protocol_due(page, now.label, self._classes) or self._setup.default_protocol,
            content=verdict_view(self._content(page), self._classes),
            quality=verdict_view(now.sharpness, self._classes) if now.sharpness else None,
            first=views.Labels(
                *(self._name(page.observed.first.get(task, NO_VERDICT).best) for task in TASKS)
            ),
            validated=views.Labels(*(self._name(page.manual.labels.get(task)) for task in TASKS)),
            decision=self._decision(page),
            captures=[self._capture(one, page) for one in captures],
            batch=page.batch,
            position=page.position,
            document=now.document,
            sheet=page.sheet,
            side=page.side,
            rotation=now.rotation,
            cut=now.cut,
            flags=list(now.flags),
            refeed=now.refeed_reason,
            twin=page.observed.twin if set(now.flags) & set(ABOUT_A_TWIN) else None,
            time=page.time,
            barcodes=list(dict.fromkeys(code for one in shown for code in one.findings.barcodes)),
            boundary=views.Boundary(guess.previous, guess.starts, round(guess.confidence, 4), guess.doubt)
            if guess
            else None,
            name=self._store.page_name(page),
            revision=str(self._questions.revision(page)),
            questions=self._questions.of(page),
            answers=self._questions.answers(page),
            proposed=views.Labels(*(self._name(self._questions.proposal(page, task)) for task in TASKS)),
            starts_document=self._questions.starts_document(page),
            lead=now.lead,
            title=page.manual.title,
            crop=(now.outline.crop(now.rotation) if now.outline else WHOLE) if now.master else None,
            cropped_by_operator=bool(page.manual.crop and page.manual.crop.capture == now.master),
            half=page.observed.half,
            page_label=page.page_label,
            sequence_break=_sequence_break(page),
            doubt_before=doubt.id if (doubt := self._questions.doubt_before(page)) else None,
            spoilt=[*now.flaws, *([Reason.BLURRED] if now.blurred and not page.manual.waived else [])],
            turned=any(
                one.id == now.master and one.manual_rotation is None and one.rotation for one in captures
            ),
            batch_name=self._store.batches.get(page.batch).name if page.batch else None,
        )

    def _content(self, page: Page) -> Verdict:
        """A page's content verdict. One that follows in a document shows its lead's."""
        lead = page.derived.lead
        if lead and lead != page.id and (led := self._store.pages.get(lead).observed.content):
            return dataclasses.replace(led, stage="document")
        return page.observed.content or NO_VERDICT

    def _decision(self, page: Page) -> views.Decision | None:
        if not (label := self._name(page.derived.label)):
            return None
        if page.derived.lead not in (None, page.id):
            return views.Decision(label, "document")
        if "content" in page.manual.labels:
            validations = self._store.log.validations_of(page.id, "content")
            return views.Decision(label, "operator", validations[-1].operator)
        return views.Decision(label, "batch" if page.manual.pinned_class else "model")

    def _capture(self, capture: Capture, page: Page) -> views.Capture:
        found, is_bare = capture.findings, page.derived.blank or Reason.MAYBE_BLANK in page.derived.reasons
        flags: dict[str, Box | None] = {
            flag: box for flag, box in found.flags.items() if not (is_bare and flag in FLAWS)
        }
        sharpness = None if is_bare else found.sharpness
        is_blurred = sharpness and sharpness.best and self._classes[sharpness.best].blurred
        own = {
            "path": str(self._store.folder / capture.path),
            "master": capture.id == page.derived.master,
            "flags": list(flags),
            "crop": outline.crop(capture.rotation) if (outline := page.outline(capture)) else WHOLE,
            "barcodes": capture.findings.barcodes,
            "marks": _marks(capture, flags | {Reason.BLURRED: found.soft_part if is_blurred else None}),
        }
        shared = (name for name in views.Capture.__struct_fields__ if name not in own)
        fields: dict[str, Any] = {name: getattr(capture, name) for name in shared} | own
        return views.Capture(**fields)

    def batch(self, batch: Batch) -> views.Batch:
        states = self._store.tallies.counts(f"states {batch.id}")
        documents = self._store.tallies.counts("documents")[str(batch.id)]
        expects_documents = self._setup.by_document or batch.split != "manual" or batch.document_sheets
        return views.Batch(
            id=batch.id,
            name=batch.name,
            state=batch.state,
            note=batch.note,
            reload_sheet=batch.reload_sheet,
            source=batch.source,
            sheets=batch.sheets,
            expected_sheets=batch.expected_sheets,
            counted_sheets=batches.counted_sheets(self._store, batch),
            pinned_class=self._name(batch.pinned_class),
            pinned_protocol=batch.pinned_protocol,
            document_sheets=batch.document_sheets,
            languages=batch.languages,
            spreads=bool(batch.spreads),
            right_to_left=batch.right_to_left,
            book=batch.book,
            dpi=batch.dpi,
            folder=batch.folder,
            pages=states.total() - states[State.MATCHING],
            states=dict(states),
            refeed=self._store.tallies.counts("refeed")[str(batch.id)],
            waiting=self._store.pages.count_waiting(batch.id),
            time=batch.time,
            split=batch.split,
            documents=documents,
            divided=bool(expects_documents or documents > 1),
            reload_place=batch.reload_place if batch.reload_sheet else None,
            last_good=self._last_good(batch),
            skip_blanks=PageNumberQueries(self._store.db).skips_blanks(batch.id),
            sequence_breaks=numbering.open_breaks(self._store, batch.id),
        )

    def _last_good(self, batch: Batch) -> int | None:
        """A page of the last sheet that came through whole before the batch paused."""
        if not batch.reload_sheet or (batch.reload_place or 1) == 1:
            return None
        if batch.source == "backs":
            sides = self._store.pages.ids(batch=batch.id, unpaired=True, side="back", file=None)[::-1]
        else:
            sides = self._store.pages.ids(batch=batch.id, sheet=batch.reload_sheet - 1)
        return next(iter(sides), None)

    def classes(self, found: list[Class]) -> list[views.Class]:
        return [
            views.Class(
                id=one.id,
                task=one.task,
                name=one.name,
                state=one.state,
                protocol=one.protocol,
                examples=classes.example_count(self._store, one),
                digit=one.digit,
                merged_into=self._name(one.merged_into),
                forgotten=classes.forgotten_count(self._store, one),
            )
            for one in found
            if one.state != "removed"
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
            entry.batch,
        )


def device_view(device: Device) -> views.Device:
    return msgspec.convert(dataclasses.asdict(device), views.Device)


def job_view(store: Store, job: Job) -> views.Job:
    """A job's view. A run shows as running until its pages are judged, though the scanner is free sooner."""
    state = job.state if store.pages.job_is_judged(job.id) else "running"
    return views.Job(job.id, job.kind, state, job.done, job.message, job.warnings, job.result)
