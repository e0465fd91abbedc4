"""Random shifts at a real station, with the invariants checked after every step.

SHIFT_SEEDS, such as `100-199` or `7`, chooses the shifts, and SHIFT_STEPS their length.
"""

import os
from random import Random

import pytest

from tests.model_based import delivering, feeding, invariants, operating
from tests.model_based.shift import Shift
from tests.model_based.station import Station

SEEDS = [int(one) for one in os.environ.get("SHIFT_SEEDS", "0-5").split("-")]
STEPS = int(os.environ.get("SHIFT_STEPS", 110))
STATIONS = [("mailroom", True), ("mailroom", False), ("library", False), ("mailroom", True)]
STATIONS += [("mailroom", False), ("library", True)]
"""The preset, and whether the destination is automatic. The seeds take them in turn."""

WEIGHTS = {
    feeding.feed: 6,
    feeding.reload: 12,
    feeding.scan_on_the_glass: 1,
    feeding.insert: 1,
    feeding.edit_before_it_is_judged: 0.5,
    feeding.refeed: 4,
    feeding.send_file: 3,
    feeding.send_fronts_or_backs: 2,
    feeding.grow_file: 2,
    feeding.send_better_scan: 2,
    feeding.restart: 0.7,
    operating.answer: 25,
    operating.pair_files: 8,
    operating.keep_file_apart: 1,
    operating.discard: 8,
    operating.bring_back: 5,
    operating.mark_blank: 4,
    operating.cut: 3,
    operating.join: 2,
    operating.move: 2,
    operating.put_upright: 3,
    operating.validate: 6,
    operating.withdraw: 2,
    operating.learn: 1,
    operating.change_classes: 1,
    delivering.export: 5,
    delivering.catch_up: 4,
    delivering.end_the_day: 4,
    delivering.pass_the_hour: 3,
    delivering.prune: 10,
    delivering.consume: 4,
    delivering.unmount: 1.5,
    delivering.mount: 10,
}
"""How often each action is tried. One that is not possible takes no step."""


def play(shift, steps):
    """Each step is printed, so that a failure shows what led to it."""
    action, taken = delivering.open_batch, 0
    while taken < steps:
        for line in action(shift):
            taken += 1
            print(f"{taken:3} {line}")
            shift.look()
            for invariant in invariants.AFTER_EVERY_STEP:
                invariant(shift)
        [action] = shift.rng.choices(list(WEIGHTS), list(WEIGHTS.values()))


@pytest.mark.timeout(8 * STEPS + 300)
@pytest.mark.parametrize("seed", range(SEEDS[0], SEEDS[-1] + 1))
def test_no_shift_loses_a_page_or_puts_it_in_anothers_file(seed, tmp_path):
    preset, automatic = STATIONS[seed % len(STATIONS)]
    print(f"A {preset}, with {'an automatic' if automatic else 'a manual'} destination")
    station = Station(tmp_path, preset, automatic)
    station.daemon.start()
    try:
        play(Shift(station, Random(seed)), STEPS)
    finally:
        station.daemon.stop()
    assert "Traceback" not in station.daemon.log.read_text(), station.daemon.log.read_text()
