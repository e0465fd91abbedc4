import numpy as np
import pytest

from scanner_agent.features.matching import lies_unmoved
from scanner_agent.features.page import PageFeatures
from scanner_drivers.images import PageImage, image_of
from scanner_drivers.scanner import Run, Settings
from scanner_drivers.simulator import Simulator, SimulatorOptions


def scanned(sheet, dpi):
    simulator = Simulator(None, SimulatorOptions(), lambda _: False)
    run = Run(Settings(dpi, "color", 8), "flatbed", again=(f"drawn:map:0:{sheet}",))
    [frame] = simulator.scan(run, lambda _: None)
    return PageFeatures(lambda: image_of(frame))


@pytest.mark.parametrize("sheet", [24, 48])
def test_a_map_whose_border_passes_for_its_edge_is_still_known_where_it_lies(sheet):
    first, again = scanned(sheet, 300), scanned(sheet, 400)
    assert lies_unmoved(first, again)

    covered = again.image.pixels.copy()
    covered[1000:1300, 1000:1300] = 230
    for other in (covered, np.roll(again.image.pixels, 200, axis=0), scanned(sheet + 4, 400).image.pixels):
        assert not lies_unmoved(first, PageFeatures(lambda other=other: PageImage(other, 400)))
