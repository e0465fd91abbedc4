"""The options that commands share."""


def test_the_calendars_first_and_last_days_are_times_like_any_other(serve):
    daemon = serve()
    daemon.client.validate(daemon.scan("flatbed")[0].id, "print")
    assert [daemon.cli("report", "--since", day)[0]["pages"] for day in ("0001-01-01", "9999-12-31")] == [
        1,
        0,
    ]
    span = "--since", "0001-01-01", "--until", "9999-12-31 23:59:59"
    assert daemon.cli("withdraw", "--by", daemon.client.operator, *span) == [{"withdrawn": 1}]
