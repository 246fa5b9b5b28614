import numpy as np
import pytest

import lw_core as lw


def drive_at(kind, side, y):
    scene = lw.generate(1, lw.Conditions("street", 0, 0, lanes=1), side=side)
    scene = lw.set_intent(scene, lw.EGO, lw.Intent(speed=10))
    for place in y:
        scene, _ = lw.insert_object(scene, kind, 34, place, yaw=np.pi / 2)
    return lw.animate(scene, 12, outpaint=False).ego.track.poses


@pytest.mark.filterwarnings("ignore::lw_core.MissedOrderWarning")
@pytest.mark.parametrize(("kind", "side"), [("wall", "right"), ("hedge", "left")])
def test_a_vehicle_stops_for_what_stands_across_the_road(kind, side):
    assert 12 < drive_at(kind, side, (-3.5, 0, 3.5))[:, 0].max() < 31.6


@pytest.mark.filterwarnings("ignore::lw_core.MissedOrderWarning")
@pytest.mark.parametrize(("kind", "side", "place", "edge"), [("pole", "right", 0, 0.2), ("wall", "left", 3.2, 0.8)])
def test_a_vehicle_goes_round_what_stands_on_its_lane(kind, side, place, edge):
    x, y = drive_at(kind, side, [place])[:, :2].T
    assert x[-1] > 55 and abs(y[-1]) < 0.5
    assert np.abs(y[np.abs(x - 34) < 2.3]).min() > edge + 0.95
