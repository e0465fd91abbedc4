import pytest

from scanner_agent.domain.presets import PRESETS
from scanner_agent.features.page import PageFeatures
from scanner_agent.imaging.ocr.engine import OcrOptions
from scanner_agent.learning.models import CLASSIFIERS, STAGES, make_judge
from scanner_drivers.files import PageImage
from scanner_drivers.simulator.drawing import MAIL_KINDS, draw_page
from scanner_models.judge import Example, Policy
from scanner_models.single import SingleJudge


def test_the_library_needs_content_alone():
    judge = make_judge(PRESETS["library"].stages, PRESETS["library"].classifier, "paper")
    assert isinstance(judge, SingleJudge)
    assert judge.groups == ("content",)


def test_stages_run_in_order_of_cost_however_they_are_listed():
    assert make_judge([*reversed(STAGES), "text"], "adaboost").groups == STAGES


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["colour"], "ridge"), "no stage 'colour'; choose from thumbnail"),
        ((["content"], "forest"), "no classifier 'forest'; choose from moc-isvm"),
        ((["content", "text"], "ridge", "best"), "no learner 'best'"),
        ((["text"], "ridge"), "besides text"),
        (([], "ridge"), "besides text"),
    ],
)
def test_a_wrong_choice_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_judge(*arguments)


@pytest.fixture(scope="module")
def mail():
    """Drawn pages at a station that lacks its OCR language."""

    def page(kind, seed):
        return PageFeatures(lambda: PageImage(draw_page(kind, seed, 100), 100), ocr=OcrOptions(("absent",)))

    return [(label, page(kind, seed)) for seed in range(6) for label, kind in enumerate(MAIL_KINDS)]


@pytest.mark.parametrize(
    ("classifier", "learner"), [*((c, "default") for c in CLASSIFIERS), ("moc-isvm", "paper")]
)
def test_the_mailroom_works_on_without_ocr(mail, classifier, learner):
    judge = make_judge(PRESETS["mailroom"].stages, classifier, learner)
    judge.learn([[Example(index, *example)] for index, example in enumerate(mail[:12])])
    verdicts = [judge.judge(page, Policy()) for _, page in mail]
    assert {verdict.stage for verdict in verdicts} == {PRESETS["mailroom"].stages[-2]}
    assert sum(verdict.best == label for verdict, (label, _) in zip(verdicts, mail, strict=True)) >= 14
