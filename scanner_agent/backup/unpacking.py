"""Adding a pack to a station. What the station's own operators decided always stays."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict, replace

from scanner_agent.backup import pack_format
from scanner_agent.backup.packing import example_keys
from scanner_agent.domain import names, protocols
from scanner_agent.domain.errors import AgentError
from scanner_agent.domain.page import Page
from scanner_agent.domain.records import Class, Job, Setup
from scanner_agent.domain.types import TASKS, Task
from scanner_agent.editing import classes, protocol_edits
from scanner_agent.editing.changes import changing
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.reduced_page import ReducedPage
from scanner_agent.jobs import JobRunner
from scanner_agent.learning import boundary_model, models, validations
from scanner_agent.station import OPERATOR
from scanner_agent.store import events, evidence, uploads
from scanner_agent.store.boundaries import TaughtPlace
from scanner_agent.store.extracts import TEXT, THUMBNAIL
from scanner_agent.store.log import Entry
from scanner_agent.workers import warn
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable, Value


def unpack(runner: JobRunner, job: Job) -> None:
    """The job that adds a pack.

    Its result counts the new `classes` and `protocols`, and the `new` and `known` labels.
    """
    parts = [uploads.path(runner.store, name) for name in job.args["uploads"]]
    try:
        _Unpacking(runner, job, pack_format.Reader(*parts)).run()
    finally:
        for part in parts:
            part.unlink(missing_ok=True)


class _Unpacking:
    def __init__(self, runner: JobRunner, job: Job, pack: pack_format.Reader) -> None:
        self._runner, self._store, self._job, self._pack = runner, runner.store, job, pack
        self._pages = {key: page for page, key in example_keys(self._store).items()}
        self._measured: dict[str, tuple[dict[str, Value], dict[str, float]]] = {}
        self._counts = Counter(classes=0, protocols=0, new=0, known=0)
        self._classes: dict[int, Class] = {}
        self._disputed = 0

    def run(self) -> None:
        """Check the whole pack, and only then add it.

        Examples go in one by one, so that scanning goes on meanwhile, and unpacking again finishes what a
        stop left undone.
        """
        self._check()
        with self._store.transaction():
            try:
                self._add_header()
            except AgentError as error:
                raise pack_format.refused(str(error)) from None
        self._add_items()
        if self._disputed:
            self._warn(f"Examples that keep the other class which they have here: {self._disputed}.")
        self._store.jobs.update(self._job.id, result=dict(self._counts))

    def _warn(self, warning: str) -> None:
        warn(self._store, self._job.id, warning)

    def _check(self) -> None:
        """Check the pack and compute its examples' features.

        One whose features fail would stop all later learning.
        """
        groups = [group for task in TASKS for group in models.stages(self._store.setup, task)]
        for done, (example, reduced) in enumerate(self._pack.reduced_pages(), 1):
            self._runner.pause_for_others()
            if example.key not in self._pages:
                self._measured[example.key] = _measure(reduced, groups)
            if done % 10 == 0:
                self._store.jobs.update(self._job.id, done=done)

    def _add_header(self) -> None:
        store, header = self._store, self._pack.header
        before = store.setup, store.classes.where()
        if header.preset != store.setup.preset:
            self._warn(f"The pack has the {header.preset} preset. This station keeps {store.setup.preset}.")
        # Until a station is taught, what it has from its preset was nobody's choice, and gives way.
        untaught = header.preset == store.setup.preset and not store.log.one(kind="validation")
        self._add_protocols(untaught)
        if untaught:
            self._take_settings()
        self._add_classes(untaught)
        if before != (store.setup, store.classes.where()):
            store.db.changed(events.ExamplesChanged())
            store.stale.note_class_change()

    def _add_protocols(self, untaught: bool) -> None:
        setup = self._store.setup
        own = {names.key(name): protocol for name, protocol in setup.protocols.items()}
        for name, protocol in self._pack.header.protocols.items():
            found = own.get(names.key(name))
            if found is None or (untaught and found == Setup.of(setup.preset).protocols.get(name)):
                protocol_edits.put(self._store, name, protocol)
                self._counts["protocols"] += found is None
            elif found != protocol:
                self._warn(f"Protocol {name} differs in the pack. This station keeps its own.")

    def _take_settings(self) -> None:
        setup, given = self._store.setup, asdict(self._pack.header.settings)
        given["default_protocol"] = protocols.find(setup, given["default_protocol"])
        preset = Setup.of(setup.preset)
        unchosen = {name: given[name] for name in given if getattr(setup, name) == getattr(preset, name)}
        self._store.setup = replace(setup, **unchosen)

    def _add_classes(self, untaught: bool) -> None:
        store, operator, given = self._store, self._job.operator, self._pack.header.classes
        chosen = store.log.classes_touched(except_by=OPERATOR)
        yielding = {one.id for one in store.classes.where() if untaught and one.id not in chosen}
        for one in given.values():
            # The starter examples go by the preset's classes, whatever those are called by now.
            first = classes.lookup(store, one.task, one.preset_name or one.name)
            if first and first.id in yielding and not classes.lookup(store, one.task, one.name):
                classes.rename(store, operator, first, one.name)
        for number, one in given.items():
            if (found := classes.lookup(store, one.task, one.name)) is None:
                found = classes.add(store, operator, one.task, one.name)
                yielding.add(found.id)
                self._counts["classes"] += 1
            self._classes[number] = found
        for number, one in given.items():
            if (found := self._classes[number]).id in yielding:
                self._copy_class(one, found)
            elif one.state == "active" and classes.current(store, found.id).state != "active":
                self._warn(f"Class {found.name} is retired here, so its examples are kept but teach nothing.")

    def _copy_class(self, one: pack_format.Class, onto: Class) -> None:
        protocol = one.protocol if one.task == "content" else None
        self._store.classes.update(
            onto.id,
            name=names.tidy(one.name),
            state=one.state,
            protocol=protocol and protocols.find(self._store.setup, protocol),
            blurred=one.blurred,
            merged_into=None if one.merged_into is None else self._classes[one.merged_into].id,
        )

    def _add_items(self) -> None:
        open_steps: set[Task] = set()
        own_places = {boundary_model.key_of(self._store, one) for one in boundary_model.sources(self._store)}
        for item in self._pack.items():
            if isinstance(item, pack_format.Example):
                self._runner.pause_for_others()
                if item.key not in self._pages:
                    self._pages[item.key] = self._add_page(item)
            elif isinstance(item, pack_format.Lesson):
                if self._add_lesson(item):
                    open_steps.add(self._classes[item.label].task)
            elif isinstance(item, pack_format.Boundary):
                if item.key not in own_places and not self._store.boundaries.one(key=item.key):
                    self._store.boundaries.insert(TaughtPlace(**asdict(item)))
            elif item.task in open_steps:
                open_steps.remove(item.task)
                validations.step(self._store, self._job.operator, item.task)

    def _add_page(self, example: pack_format.Example) -> int:
        store = self._store
        page = Page(file=example.file, number=example.number, width=example.width, height=example.height)
        page.taught, page.dpi = example.key, example.dpi
        features = PageFeatures(_no_image)
        features.values, features.seconds = self._measured.pop(example.key)
        with changing(store) as change:
            evidence.keep(store, change.add(page), features, example.digest)
            if example.text is not None:
                store.extracts.keep(page.id, TEXT, example.text.encode())
            if example.thumbnail is not None:
                store.extracts.keep(page.id, THUMBNAIL, example.thumbnail)
        return page.id

    def _add_lesson(self, lesson: pack_format.Lesson) -> bool:
        """Record an example's label. False if the page has one here already.

        It does not use `validations.validate`: the class may be retired, and the pack has its own steps.
        """
        store, found = self._store, self._classes[lesson.label]
        with changing(store, self._job.operator) as change:
            page = change.page(self._pages[lesson.example])
            if own := page.manual.labels.get(found.task):
                self._counts["known"] += 1
                self._disputed += classes.current(store, own).id != classes.current(store, found.id).id
                return False
            entry = Entry(operator=self._job.operator, kind="validation", task=found.task)
            entry.page, entry.label = page.id, found.id
            entry.chance, entry.failed_audit = lesson.chance, lesson.failed_audit
            validations.record(store, page, entry)
        self._counts["new"] += 1
        return True


def _no_image() -> PageImage:
    raise Unavailable("An unpacked example has no captures.")


def _measure(reduced: ReducedPage, groups: Sequence[str]) -> tuple[dict[str, Value], dict[str, float]]:
    """A reduced page's feature groups, and the seconds that each took."""
    features = PageFeatures(_no_image, read_reduced=lambda: reduced)
    try:
        finite = all(
            np.isfinite(features[group]).all() for group in groups if group not in (TEXT, evidence.ENCODER)
        )
    except Exception as error:
        raise pack_format.refused(f"an example is not a page that can be analysed ({error!r})") from None
    if not finite:
        raise pack_format.refused("an example is not a page that can be analysed")
    return features.values, features.seconds
