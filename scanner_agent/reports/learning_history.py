"""How the learning goes: the station's verdicts against the operator's answers, and its suggestions."""

from collections import Counter, defaultdict

from scanner_agent.domain.settle import Classes, agrees
from scanner_agent.domain.states import Reason
from scanner_agent.domain.types import Task
from scanner_agent.learning import training_log
from scanner_agent.learning.serving import ServingModels
from scanner_agent.store.evidence import Stored
from scanner_agent.store.pages import Judged
from scanner_agent.store.store import Store
from scanner_agent.wire import views

_HISTORY_PAGES = 5000
_PERIODS = 40
_LEAST_PERIOD = 10
_SUGGEST_FROM = 1000


def history(store: Store, task: Task) -> views.History:
    """The latest judged pages in periods, with how often the operator agreed with the verdict on show."""
    pages, classes = store.pages.latest_judged(task, _HISTORY_PAGES), store.current_classes()
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    periods, size = [], max(_LEAST_PERIOD, -(-len(pages) // _PERIODS))
    for start in range(0, len(pages), size):
        some = pages[start : start + size]
        checked = [pair for page in some if (pair := _given_and_proposed(page, classes))]
        for truth, best in checked:
            confusion[truth][best] += 1
        right = sum(truth == best for truth, best in checked)
        periods.append(
            views.Period(some[-1].time, len(some), sum(page.alone for page in some), len(checked), right)
        )
    return views.History(periods, {truth: dict(row) for truth, row in confusion.items()})


def _given_and_proposed(page: Judged, classes: Classes) -> tuple[str, str] | None:
    """The names of the operator's class and the station's, if it proposed one that could be chosen.

    An answered page is not judged again, so its verdict is the one that the operator saw.
    """
    given, best = page.given, page.best
    if not (given and best) or page.novel or page.doubt == Reason.RETIRED:
        return None
    return classes[given].name, classes[given if agrees(best, given, classes) else best].name


def suggestions(models: ServingModels, task: Task) -> list[views.Suggestion]:
    """New classes, merges and splits that the latest examples and the novel pages suggest."""
    models.ready.wait()
    store, judge = models.store, models[task].judge
    taught = [lesson for step in training_log.steps(store, task) for lesson in step if lesson.page > 0]
    examples = training_log.examples(store, taught[-_SUGGEST_FROM:], judge.groups[0])
    novel = (Stored(store, page) for page in store.questions.novel(task, _SUGGEST_FROM))
    rejected = {page.id: page for page in novel if page.has(judge.groups[0])}
    classes = store.current_classes()
    return [
        views.Suggestion(
            one.kind, [classes[label].name for label in one.labels], [list(group) for group in one.groups]
        )
        for one in judge.suggest(examples, rejected)
    ]
