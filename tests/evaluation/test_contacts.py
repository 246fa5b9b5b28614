import numpy as np

from lw_core.evaluation.contacts import touches


def car(x, y=0.0, yaw=0.0):
    return np.stack(np.broadcast_arrays(np.array(x, float), y, yaw, 4.0, 2.0), -1)[None]


def test_a_contact_between_two_steps_counts():
    assert touches(car([-3.5, 3.5]), car([0, 0], 0.0, np.pi / 2))
    assert not touches(car([-3.5, 3.5], 3.1), car([0, 0], 0.0, np.pi / 2))


def test_boxes_that_start_together_or_are_absent_have_not_met():
    assert not touches(car([0, 0]), car([1, 1]))
    assert not touches(car([-9, np.nan, 9]), car([0, 0, 0]))
