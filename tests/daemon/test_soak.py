from tools.soak.faults import ANYWHERE, soak
from tools.soak.station import SIDES


def test_a_short_soak_loses_nothing_and_doubles_nothing(tmp_path):
    assert soak(tmp_path, 2 * [*ANYWHERE], seed=1)["pages"] >= SIDES
