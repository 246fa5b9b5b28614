import numpy as np

from lw_core.models import roaming_inputs
from lw_core.models.roaming import KNOTS
from lw_core.scene.classes import Label
from lw_core.training import disturbances


def cruising(count=300, speed=10.0):
    me = roaming_inputs.actor_states(np.zeros((count, 3)), np.tile([4.6, 2.0], (count, 1)), np.full(count, Label.CAR))
    me[:, roaming_inputs.SPEED], me[:, [roaming_inputs.ACCELERATION, roaming_inputs.TURN_RATE]] = speed, 0
    return me, np.tile(np.outer(speed * KNOTS / 10, [1, 0]), (count, 1, 1))


def test_a_confronted_car_stops_short_of_what_stands_in_its_way_and_the_others_drive_on():
    me, ahead = cruising()
    hazards = disturbances.confront(me, ahead, np.arange(300) < 200, np.random.default_rng(0))
    met, stands = np.isfinite(hazards[:, 0]), hazards[:, roaming_inputs.SPEED] == 0
    gaps = hazards[:, 0] - ahead[:, -1, 0] - (4.6 + hazards[:, roaming_inputs.LENGTH]) / 2
    assert 100 < met.sum() <= 200 and (gaps[met & stands] > 1.99).all() and (ahead[~met, -1, 0] == 40).all()
    assert (np.diff(ahead[..., 0]) >= 0).all()
