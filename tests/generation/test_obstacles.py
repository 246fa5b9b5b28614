import numpy as np
import pytest

import lw_core as lw


@pytest.mark.filterwarnings("ignore::lw_core.MissedOrderWarning")
@pytest.mark.parametrize(("kind", "side"), [("wall", "right"), ("hedge", "left"), ("pole", "right")])
def test_a_vehicle_stops_for_what_stands_on_its_lane(kind, side):
    scene = lw.generate(1, lw.Conditions("street", 0, 0, lanes=1), side=side)
    scene = lw.set_intent(scene, lw.EGO, lw.Intent(speed=10))
    assert lw.animate(scene, 6, outpaint=False).ego.track.poses[-1, 0] > 40
    blocked, _ = lw.insert_object(scene, kind, 34, 0, yaw=np.pi / 2)
    assert 12 < lw.animate(blocked, 10, outpaint=False).ego.track.poses[:, 0].max() < 31.6
