"""The pages that wait for the operator, the most useful first."""

from scanner_agent.editing import batches
from scanner_agent.learning.serving import ServingModels
from scanner_agent.reports.serializers import Presenter
from scanner_agent.store.evidence import Stored
from scanner_agent.wire import requests, views


def most_useful(models: ServingModels, request: requests.Questions) -> views.Pages:
    """The waiting pages, in the order of the paper or by how much their answers will settle.

    By usefulness, doubtful starts come first, since a class is given to a whole document, and so do missing
    leaves, while the book is at hand. Then come the pages in doubt of their class, then those whose answers
    teach nothing, and last the spot checks. These keep the order of the batch, which owes nothing to their
    verdicts, so that the measured error stays fair.
    """
    store, judge = models.store, models["content"].judge
    waiting = store.questions.waiting(batches.find(store, request.batch).id if request.batch else None)
    by_paper = request.order == "paper"
    may_clear = store.setup.max_error > 0 and not by_paper
    doubts = [
        (evidence, 1 - one.confidence)
        for one in waiting
        if may_clear
        and one.confidence is not None
        and (evidence := Stored(store, one.page)).has(judge.likeness_group)
    ]
    ranks = {doubts[index][0].id: rank for rank, index in enumerate(judge.by_usefulness(doubts))}
    if not by_paper:
        waiting.sort(
            key=lambda one: (
                one.is_audit,
                not (one.is_boundary or one.is_break),
                ranks.get(one.page, len(ranks)),
            )
        )
    ids = [one.page for one in waiting[: request.limit]]
    with store.transaction():
        present = Presenter(store).page
        found = {page.id: present(page) for page in store.pages.where(id=ids)}
        return views.Pages([found[page] for page in ids if page in found and found[page].questions])
