"""The options that commands share."""


def test_the_calendars_first_and_last_days_are_times_like_any_other(serve):
    daemon = serve()
    daemon.client.validate(daemon.scan("flatbed")[0].id, "print")
    assert [daemon.cli("report", "--since", day)[0]["pages"] for day in ("0001-01-01", "9999-12-31")] == [
        1,
        0,
    ]
    withdraw = "withdraw", "--by", daemon.client.operator, "--since", "0001-01-01", "--until"
    assert daemon.cli(*withdraw, "0001-01-02") == [{"withdrawn": 0}]
    assert daemon.cli(*withdraw, "9999-12-31 23:59:59") == [{"withdrawn": 1}]


def test_an_operator_undoes_the_edits_and_inserts_that_were_made_under_their_name(serve):
    daemon = serve()
    [page] = daemon.scan("flatbed")
    daemon.cli("page", "rotate", page.id, "--to", "90", "--operator", "Bo")
    daemon.cli("page", "discard", page.id, "--operator", "Ada")
    daemon.cli("undo", "--operator", "Ada")
    assert daemon.client.page(page.id).rotation == 90
    [inserted] = daemon.cli("scan", "--before", page.id, "--operator", "Bo")
    for _ in range(2):
        daemon.cli("undo", "--operator", "Bo")
    assert (daemon.client.page(page.id).rotation, daemon.client.page(inserted["id"]).state) == (
        0,
        "discarded",
    )
