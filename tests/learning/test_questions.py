"""The queue that clears itself, the order of the questions, and audits by evidence."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from scanner_agent.analysis import judging
from scanner_agent.domain.page import Observed, Page
from scanner_agent.domain.records import Class, Setup
from scanner_agent.learning import models
from scanner_agent.store.database import MIGRATIONS, Database
from scanner_agent.store.store import Store
from scanner_agent.wire.endpoints import DATABASE
from tests import paper


def test_answers_clear_the_queue_but_for_the_page_that_is_open(serve, tmp_path):
    pages = [("map", 0), *(("print", seed) for seed in range(1, 25))]
    daemon = serve(paper.stack(tmp_path / "paper", pages))
    client = daemon.client
    assert {page.state for page in daemon.scan("feeder")} == {"review"}
    listed = [page["id"] for page in daemon.cli("questions")]
    assert sorted(listed) == list(range(1, 26))
    assert listed[0] != 1, "the lone map settles no other page"

    client.hold(held := listed[-1] if listed[-1] != 1 else listed[-2], 600)
    asked = []
    while client.wait_idle() and (others := [one for one in client.questions().pages if one.id != held]):
        asked.append(others[0].id)
        client.validate(others[0].id, pages[others[0].id - 1][0])
    assert 1 in asked
    assert len(asked) <= 18
    assert client.page(held).reasons == ["untrained"]
    told = client.status().cleared
    assert [one.answer for one in told] == asked[-len(told) :]
    assert sum(one.pages for one in told) > 0

    client.hold(held, 0)
    client.wait_idle()
    assert client.page(held).content.best == "print"
    assert {page.content.label for page in daemon.pages(states=["accepted"])} == {"print"}


def test_a_rate_that_was_set_is_fixed_until_it_is_given_back(serve):
    daemon = serve()
    rates = [daemon.cli("settings", *more)[0] for more in (["--audit-rate", 0.1], ["--audit-rate", "auto"])]
    assert [(one["audit_rate"], one["audit_rate_fixed"]) for one in rates] == [(0.1, True), (0.1, False)]


@pytest.mark.parametrize(
    ("stored", "configured", "expected"),
    [(0.1, "{}", None), (0.3, "{}", 0.3), (0.1, '{"audit_rate": 0.1}', 0.1)],
)
def test_a_rate_that_was_set_in_format_1_stays_fixed(tmp_path, stored, configured, expected):
    with closing(Database(tmp_path / DATABASE, MIGRATIONS[:1])) as old:
        setup = f'{{"preset": "library", "protocols": {{}}, "default_protocol": "a", "audit_rate": {stored}}}'
        old.execute("INSERT INTO settings VALUES ('setup', ?)", setup)
        old.execute("INSERT INTO settings VALUES ('configuration', ?)", f'{{"setup": {configured}}}')
    with closing(Store(tmp_path)) as store:
        assert store.setup.audit_rate == expected


def test_thinned_audits_still_stand_for_all_the_pages(monkeypatch):
    monkeypatch.setattr(judging, "random", random.Random(0))
    pages = [Page(observed=Observed(audit=0.1)) for _ in range(5000)]
    for rate in (0.05, 0.1, 0.02):
        for page in pages:
            judging.thin_audit(page, rate)
    assert {page.observed.audit for page in pages} == {0, 0.02}
    assert sum(1 / page.observed.audit for page in pages if page.observed.audit) == pytest.approx(
        50_000, rel=0.1
    )


def test_a_mistake_costs_by_what_it_does_to_the_paper():
    named = {"print": "default-300", "map": "map-400", "handwriting": "handwriting-400", "plate": None}
    classes = [
        Class(id=number, task="content", name=name, key=name, protocol=protocol)
        for number, (name, protocol) in enumerate(named.items())
    ]
    costs = models.policy(Setup.of("library"), classes=classes).costs
    assert costs[0, 1] == costs[0, 3] > costs[1, 0] > costs[1, 2] == costs[3, 0] == 1


def test_a_damaged_feature_vector_is_noticed_and_computed_again(serve, tmp_path):
    pages = paper.mixed(4)
    daemon = serve(paper.stack(tmp_path / "paper", pages))
    for page, (kind, _) in zip(daemon.scan("feeder")[:3], pages, strict=False):
        daemon.validate(page, kind)
    before = daemon.client.page(4).content
    daemon.stop()
    shutil.rmtree(daemon.state / "models")
    with closing(sqlite3.connect(daemon.state / DATABASE)) as database, database:
        database.execute(
            "UPDATE extracts SET value = zeroblob(length(value)) WHERE name = 'content' AND page = 2"
        )
    assert "damaged" in daemon.start().client.wait_idle().notices[0].message
    daemon.wait(daemon.client.rejudge())
    assert daemon.client.page(4).content == before
