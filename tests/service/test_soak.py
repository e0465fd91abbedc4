from tools.soak import SHEETS, soak


def test_a_short_soak_loses_nothing_and_doubles_nothing(tmp_path):
    run = soak(tmp_path, kills=6, seed=1)
    assert run.kills.total() == 6
    assert run.delivered.total() == len(run.captures) >= 2 * SHEETS
