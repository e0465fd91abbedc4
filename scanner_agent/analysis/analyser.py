"""The worker that analyses each stored page and records the result. It tries failed pages again later."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from scanner_agent.analysis import judging, openings, page_numbers
from scanner_agent.analysis.analyse import Analysis, Plan, analyse, measure
from scanner_agent.analysis.matching import duplicates, lookalikes, refeeds
from scanner_agent.analysis.matching.sameness import InspectedCapture
from scanner_agent.analysis.prefetch import Prefetcher
from scanner_agent.domain.findings import Tones
from scanner_agent.domain.flaws import PAGES_BEFORE, have_one_size
from scanner_agent.domain.page import Capture, Page
from scanner_agent.domain.states import Flag, State
from scanner_agent.editing import patch_sheets
from scanner_agent.editing.changes import changing
from scanner_agent.features import page_pairs
from scanner_agent.features.page import PageFeatures
from scanner_agent.learning.models import Model
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store import events, evidence, previews, state_keys
from scanner_agent.store.extracts import THUMBNAIL
from scanner_agent.store.stale import Cause
from scanner_agent.store.store import Store
from scanner_agent.workers import Worker, is_store_failure
from scanner_drivers.files import PageImage
from scanner_models.judge import Unavailable, Verdict

log = logging.getLogger(__name__)

_MAX_CRASHES = 8
"""How often the daemon may die over one page. It is high, since a power cut looks the same."""
_RETRY_SECONDS = 2.0, 3600.0
"""The wait before failed pages are tried again, which doubles from the first of these to the second."""


class Analyser(Worker):
    name = "analysis"
    niceness = 5
    is_repeatable = True

    def __init__(self, models: ServingModels) -> None:
        super().__init__(models.store)
        self._models = models
        self._sketches = lookalikes.BatchSketches(self.store)
        self._has_survived = False
        """Whether a page has been analysed since the start, which shows that the next in line is not crashing
        the daemon.
        """
        self.retry_soon()

    def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.PageChanged):
            self.wake()

    def forget_pages(self) -> None:
        """Drop the sketches of pages that are kept in memory, after an erasure."""
        self._sketches = lookalikes.BatchSketches(self.store)

    def retry_soon(self) -> None:
        """Have the pages whose analysis failed tried again."""
        self._retry_at, self._retry_wait = 0.0, _RETRY_SECONDS[0]
        self.wake()

    def work(self) -> None:
        pages = self.store.pages
        with closing(Prefetcher(self.store, self._prefetch)) as prefetcher:
            if time.monotonic() >= self._retry_at:
                for failed in pages.in_trouble():
                    self._attempt(failed, prefetcher, suspect=True)
                self._retry_at = time.monotonic() + self._retry_wait
                self._retry_wait = min(2 * self._retry_wait, _RETRY_SECONDS[1])
            while not self.stopping.is_set() and (page := pages.next_to_analyse()):
                self._attempt(page, prefetcher, suspect=not self._has_survived)
        self.interval = _RETRY_SECONDS[0] if pages.in_trouble() else None

    def stop(self) -> None:
        super().stop()
        _clear_crash_count(self.store)  # a normal stop is not the current page's fault

    def _attempt(self, page: Page, prefetcher: Prefetcher, *, suspect: bool) -> None:
        """Process a page, and record a failure on it.

        A page that crashes the daemon is the first after the restart, or one that has failed before. For such
        a `suspect` the crashes are counted, and no other page is prefetched meanwhile.
        """
        while not (self._models.ready.wait(0.2) or self.stopping.is_set()):
            self.heartbeat()
        self.heartbeat()
        with self.store.transaction():
            if self.stopping.is_set():
                return
            crashes = _raise_crash_count(self.store, page.id) if suspect else 0
        try:
            if not self.store.captures.one(page=page.id):
                self.store.pages.delete(page.id)  # its capture went to another page just before a stop
            elif crashes < _MAX_CRASHES:
                features = prefetcher.features(page)
                # other pages are too quick to gain from prefetching
                if not suspect and _boundary_groups(self.store, page):
                    prefetcher.begin(self.store.pages.next_to_inspect(after=page.id))
                self._process(page, features)
            else:
                self._fail(page, "the daemon died each time that it tried", for_good=True)
        except Exception as error:
            if is_store_failure(error):
                _clear_crash_count(self.store)
                raise
            if not (isinstance(error, Unavailable) or page.observed.trouble):
                log.exception("Page %d could not be analysed", page.id)
            self._fail(page, str(error) or repr(error))
        if suspect:
            _clear_crash_count(self.store)
        self._has_survived = self._has_survived or not page.observed.trouble

    def _fail(self, failed: Page, why: str, *, for_good: bool = False) -> None:
        """Record that a page's analysis failed. It is tried again later, unless it failed `for_good`."""
        with changing(self.store) as change:
            page = change.page(failed.id)
            if page.manual.erased:
                return
            if page.observed.matching:
                refeeds.keep_as_new_page(change, page)
            if for_good:
                page.observed.flag(Flag.UNREADABLE)
            if for_good or not page.observed.trouble:
                name = self.store.page_name(page)
                self.store.notify(f"{name} is kept but could not be judged: {why.rstrip('.')}.")
                self._retry_at, self._retry_wait = time.monotonic() + _RETRY_SECONDS[0], _RETRY_SECONDS[0]
            page.observed.trouble, page.observed.outdated = None if for_good else why, False

    def _process(self, page: Page, features: PageFeatures) -> None:
        """Analyse a page if its pixels are new, and then take the steps that depend on its place."""
        store, basis = self.store, evidence.basis(self.store, page)
        if page.observed.outdated or page.observed.trouble or not basis.inspected:
            model = self._models["content"]
            analysis = analyse(features, self._plan(page, basis))
            if analysis.halves:
                for half in openings.part(store, page, basis, analysis.findings, analysis.halves):
                    self._process_half(half, features)
                return
            page = self._record(page.id, basis, features, analysis, model)
        if page.observed.outdated:
            return
        if page.derived.begins_batch:
            patch_sheets.begin_batch(store, page.id)
        if (page.observed.boundary and page.observed.boundary.previous) != page.derived.to_guess:
            self._guess_boundary(page, features)
        page = store.pages.get(page.id)
        if page.observed.matching:
            capture = InspectedCapture(features, evidence.basis(store, page).findings)
            refeeds.match(self._models, self._sketches, page, capture)
        elif page.observed.content is None and page.derived.state in (State.CAPTURED, State.VALIDATED):
            self._classify(page, features)

    def _process_half(self, half: Page, opening: PageFeatures) -> None:
        """Process one half of an opening at once, ahead of later pages, with the pixels that are already
        decoded.
        """
        features = evidence.page_features(self.store, half)
        if features.rotation == opening.rotation:
            features.image, features.pyramid = opening.image, opening.pyramid
        self._process(self.store.pages.get(half.id), features)

    def _plan(self, page: Page, basis: Capture) -> Plan:
        store = self.store
        # A half lies as its opening does, which was judged on twice the writing.
        may_turn = basis.manual_rotation is None and not (basis.inspected or basis.half)
        context = replace(
            self._models.inspection_context(may_turn=may_turn),
            page_before=partial(_image_before, store, page),
            tones_before=_tones_before(store, page),
        )
        plan = Plan(
            context,
            groups=("sketch", *_boundary_groups(store, page)),
            read_number=partial(page_numbers.read, store, page.batch),
            spreads=openings.is_due(store, page, basis),
            notes_openings=not (store.setup.by_document or page.given_outline(basis)),
        )
        if not (basis.inspected or page.observed.matching):
            plan = replace(plan, find_twin=partial(duplicates.twin_of, store, self._sketches, page))
        # In a mailroom only the first page of a document is classified, and which that is turns out later.
        may_need_no_class = store.setup.by_document or page.observed.matching or page.manual.pinned_class
        if page.observed.content or not may_need_no_class:
            plan = replace(plan, classify=partial(judging.judge, self._models, page))
        return plan

    def _record(
        self, page_id: int, basis: Capture, features: PageFeatures, analysis: Analysis, model: Model
    ) -> Page:
        """Store an analysis, unless the page was turned or got another basis while it was made."""
        store, findings = self.store, analysis.findings
        half = features.leaf if basis.half and features.given_outline else None
        thumbnail = previews.make_thumbnail(features.pyramid, features.rotation, half)
        with store.transaction():
            with changing(store) as change:
                page, capture = change.page(page_id), change.capture(basis.id)
                was_turned = capture.manual_rotation != basis.manual_rotation
                was_cropped = page.given_outline(capture) != features.given_outline
                page.observed.outdated = was_turned or was_cropped or page.observed.basis != basis.id
                if page.observed.outdated:
                    return page
                capture.findings, capture.inspected, page.observed.trouble = findings, True, None
                duplicates.flag(page, analysis.twin)
                if findings.is_opening:
                    openings.note(change, page)
                if findings.sharpness:
                    page.observed.first.setdefault("quality", findings.sharpness)
                if "content" not in page.manual.labels:  # an answer is scored against the verdict it met
                    page.observed.content = None
                    if analysis.verdict:
                        self._set_verdict(page, analysis.verdict, model)
            evidence.keep(store, page, features)
            store.extracts.keep(page.id, THUMBNAIL, thumbnail)
        if findings.has_content and not page.observed.matching:
            self._sketches.put(page, features)
        return page

    def _guess_boundary(self, page: Page, features: PageFeatures) -> None:
        """Give a page the guess that its place calls for, or take away one that it no longer calls for."""
        guess = None
        if page.derived.to_guess:
            measure(features, page_pairs.LOOKS)
            evidence.keep(self.store, page, features)
            judge = self._models.boundaries_by_looks.current(self.heartbeat)
            guess = judging.guess_boundary(self.store, judge, page, read=False)
            if guess and guess.doubt and judge.trained:  # printed numbers may spare the operator a question
                guess = judging.guess_boundary(
                    self.store, self._models.boundaries.current(self.heartbeat), page
                )
        with changing(self.store) as change:
            now = change.page(page.id)
            # An answer that came meanwhile is scored against the guess that the operator saw.
            if (now.derived.to_guess, now.manual.cut) == (page.derived.to_guess, page.manual.cut):
                now.observed.boundary = guess

    def _classify(self, page: Page, features: PageFeatures) -> None:
        """Give a verdict to a page that turned out to need one after its analysis."""
        model, verdict = self._models["content"], judging.judge(self._models, page, features)
        with changing(self.store) as change:
            if change.page(page.id).observed.revision == page.observed.revision:
                evidence.keep(self.store, page, features)
                self._set_verdict(change.page(page.id), verdict, model)

    def _set_verdict(self, page: Page, verdict: Verdict, by: Model) -> None:
        judging.give(self._models, page, verdict)
        if by is not self._models["content"]:  # a new model came while the page was judged
            self.store.stale.add(Cause.NEW_MODEL, [page.id])

    def _prefetch(self, page: Page, features: PageFeatures) -> None:
        if not features.digest.is_sparse:
            measure(features, _boundary_groups(self.store, page))


def _raise_crash_count(store: Store, page: int) -> int:
    """Raise a page's crash count before its analysis, since a crash cannot be counted afterwards.

    Returns how many crashes it has had so far.
    """
    counts = store.get_state(state_keys.CRASHES) or {}
    counts[page] = counts.get(page, -1) + 1
    store.set_state(state_keys.CRASHES, counts)
    store.set_state(state_keys.ANALYSING, page)
    return counts[page]


def _clear_crash_count(store: Store) -> None:
    """Clear the crash count of the page being analysed, since it did not crash the daemon."""
    with store.transaction():
        counts = store.get_state(state_keys.CRASHES) or {}
        counts.pop(store.get_state(state_keys.ANALYSING) or 0, None)
        store.set_state(state_keys.CRASHES, counts)
        store.set_state(state_keys.ANALYSING, None)


def _boundary_groups(store: Store, page: Page) -> tuple[str, ...]:
    """The feature groups that tell whether this page starts a document, if they are to be kept.

    A mailroom keeps them for every page, so that its documents can still teach after they are pruned.
    """
    split = store.batches.get(page.batch).split if page.batch else "manual"
    return page_pairs.LOOKS if store.setup.by_document or split == "auto" else ()


def _tones_before(store: Store, page: Page) -> list[Tones]:
    """The tones of the last few pages of its batch that have its size and no flaw."""
    others = [
        other
        for other in store.pages.before(page, 4 * PAGES_BEFORE)
        if not other.derived.flawed and have_one_size((other.width, other.height), (page.width, page.height))
    ]
    tones = (evidence.basis(store, other).findings.tones for other in others)
    return list(islice(filter(None, tones), PAGES_BEFORE))


def _image_before(store: Store, page: Page) -> PageImage | None:
    """The picture of the page before it in its batch, unless that was pruned or cannot be read."""
    for other in store.pages.before(page, 1):
        with suppress(Unavailable):
            return evidence.read_capture(store, evidence.basis(store, other))
    return None
