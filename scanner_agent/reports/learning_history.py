"""What the pages and examples say of how the learning goes."""

from collections import Counter, defaultdict

from scanner_agent.domain.findings import NO_VERDICT
from scanner_agent.domain.page import Page
from scanner_agent.domain.settle import agrees
from scanner_agent.domain.states import State
from scanner_agent.domain.types import Task
from scanner_agent.learning import training_log
from scanner_agent.learning.trainer import Trainer
from scanner_agent.store.evidence import Stored
from scanner_agent.store.store import Store
from scanner_agent.wire import views

_HISTORY_PAGES = 5000
_PERIODS = 40
_LEAST_PERIOD = 10
_SUGGEST_FROM = 1000


def history(store: Store, task: Task) -> views.History:
    """From the verdicts that pages first got, which were made before their labels came."""
    latest = reversed(store.pages.newest(_HISTORY_PAGES, learnable=True, taught=None))
    pages, classes = [page for page in latest if page.verdict(task)], store.current_classes()
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    periods, size = [], max(_LEAST_PERIOD, -(-len(pages) // _PERIODS))
    for start in range(0, len(pages), size):
        some = pages[start : start + size]
        answers = (
            (page.manual.labels.get(task), page.observed.first.get(task, NO_VERDICT).best) for page in some
        )
        checked = [
            (classes[label].name, classes[label if agrees(best, label, classes) else best].name)
            for label, best in answers
            if label and best
        ]
        for truth, best in checked:
            confusion[truth][best] += 1
        right = sum(truth == best for truth, best in checked)
        periods.append(
            views.Period(
                some[-1].time, len(some), sum(_was_alone(page, task) for page in some), len(checked), right
            )
        )
    return views.History(periods, {truth: dict(row) for truth, row in confusion.items()})


def _was_alone(page: Page, task: Task) -> bool:
    return page.derived.alone if task == "content" else (page.verdict(task) or NO_VERDICT).accepted


def suggestions(trainer: Trainer, task: Task) -> list[views.Suggestion]:
    trainer.ready.wait()
    store, judge = trainer.store, trainer.models[task].judge
    taught = [lesson for step in training_log.steps(store, task) for lesson in step if lesson.page > 0]
    examples = training_log.examples(store, taught[-_SUGGEST_FROM:], judge.groups[0])
    waiting = store.pages.newest(_HISTORY_PAGES, state=State.REVIEW, learnable=True)
    unlabelled = (page for page in waiting if task not in page.manual.labels)
    novel = [Stored(store, page.id) for page in unlabelled if (page.verdict(task) or NO_VERDICT).novel]
    rejected = {page.id: page for page in novel[:_SUGGEST_FROM] if page.has(judge.groups[0])}
    classes = store.current_classes()
    return [
        views.Suggestion(
            one.kind, [classes[label].name for label in one.labels], [list(group) for group in one.groups]
        )
        for one in judge.suggest(examples, rejected)
    ]
