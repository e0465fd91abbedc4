"""A cascade with few examples stops where an early stage has lately agreed with the last."""

from scanner_models.cascade import CascadeJudge
from scanner_models.cascade.agreement import FEWEST, RecentPages
from scanner_models.cascade.ridge import Ridge
from scanner_models.judge import Policy
from tests.models.mail import CARD, COMPLAINT, COSTS, FORM, LETTER, MEMO, examples, pages


def taught(count):
    judge = CascadeJudge(COSTS, Ridge, "content")
    judge.learn([examples(count)])
    return judge


def test_pages_that_look_their_own_go_unread_and_no_verdict_changes():
    judge, policy, mail = taught(32), Policy(supervised=True, recent=RecentPages()), pages(240, 1000)
    verdicts = [judge.judge(page, policy) for page in mail]
    assert [verdict.best for verdict in verdicts] == [page.kind for page in mail]
    assert all("text" in page.asked for page in mail[:FEWEST])
    late = mail[120:]
    plain = ["text" not in page.asked for page in late if page.kind in (CARD, FORM)]
    assert 0.2 < sum(plain) / len(plain) < 1, "many stop, and some are read as a check"
    assert sum("text" not in page.asked for page in late if page.kind in (LETTER, MEMO)) <= 2


def test_a_new_class_that_differs_only_in_words_stops_the_stopping():
    judge, policy = taught(32), Policy(supervised=True, recent=RecentPages())
    for page in pages(120, 1000):
        judge.judge(page, policy)
    judge.learn([examples(6, 500, [COMPLAINT])])
    complaints = pages(20, 2000, [COMPLAINT])
    assert {judge.judge(page, policy).best for page in complaints} == {COMPLAINT}


def test_no_loss_allowed_means_every_stage():
    judge, policy = taught(32), Policy(max_loss=0, recent=RecentPages())
    assert {judge.judge(page, policy).stage for page in pages(80, 1000)} == {"text"}
