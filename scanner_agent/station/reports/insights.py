"""What the pages and examples say of how the learning goes."""

from collections import Counter, defaultdict

import msgspec

from scanner_agent.station.learning import lessons
from scanner_agent.station.learning.teacher import Teacher
from scanner_agent.station.pages.evidence import Stored
from scanner_agent.station.reports.present import class_names
from scanner_agent.store.store import Store
from scanner_agent.wire import views
from scanner_agent.wire.words import Task

_HISTORY_PAGES = 5000
_PERIODS = 40
_LEAST_PERIOD = 10
_SUGGEST_FROM = 1000


class _Judged(msgspec.Struct):
    time: float
    best: int | None
    accepted: bool
    label: int | None


def history(store: Store, task: Task) -> views.History:
    """From the verdicts that pages first got, which were made before their labels came."""
    sql = f"""SELECT time, first ->> '$.{task}.best', {task} ->> 'accepted' AND NOT (audit OR reopened),
                     {task}_label
              FROM pages WHERE +batch IS NOT NULL AND {task} IS NOT NULL AND learnable
              ORDER BY id DESC LIMIT ?"""
    pages = [_Judged(*row) for row in reversed(store.db.execute(sql, _HISTORY_PAGES))]
    names = class_names(store)
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    periods, size = [], max(_LEAST_PERIOD, -(-len(pages) // _PERIODS))
    for start in range(0, len(pages), size):
        some = pages[start : start + size]
        checked = [(names[page.label], names[page.best]) for page in some if page.label and page.best]
        for truth, best in checked:
            confusion[truth][best] += 1
        right = sum(truth == best for truth, best in checked)
        periods.append(
            views.Period(some[-1].time, len(some), sum(page.accepted for page in some), len(checked), right)
        )
    return views.History(periods, {truth: dict(row) for truth, row in confusion.items()})


def suggestions(teacher: Teacher, task: Task) -> list[views.Suggestion]:
    teacher.ready.wait()
    store, judge = teacher.store, teacher.models[task].judge
    taught = [lesson for step in lessons.steps(store, task) for lesson in step if lesson.page > 0]
    examples = lessons.examples(store, taught[-_SUGGEST_FROM:], judge.groups[0])
    sql = f"""SELECT id FROM pages WHERE state = 'review' AND {task} ->> 'novel' AND {task}_label IS NULL
              AND learnable ORDER BY id DESC LIMIT ?"""
    novel = (Stored(store, page) for page in store.db.column(sql, _SUGGEST_FROM))
    rejected = {page.id: page for page in novel if page.has(judge.groups[0])}
    names = class_names(store)
    return [
        views.Suggestion(
            one.kind, [names[label] for label in one.labels], [list(group) for group in one.groups]
        )
        for one in judge.suggest(examples, rejected)
    ]
