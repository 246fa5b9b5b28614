import numpy as np
import pytest

from lw_core.evaluation.lanes import compared, lanes_of_towns
from lw_core.scene.roads.network import Lane, RoadNetwork
from tests.samples import background_of, street_labels


def network(*lanes):
    """Of straight lanes: where each starts and stops along x, its y, and its junction."""
    made = [
        Lane(str(row), "driving", np.array([(start, y, 0.0), (stop, y, 0.0)]), np.full(2, 3.5), junction=junction)
        for row, (start, stop, y, junction) in enumerate(lanes)
    ]
    return RoadNetwork({lane.id: lane for lane in made})


def test_only_lanes_that_are_near_and_go_the_same_way_match():
    truth = network((0, 30, 0, None), (30, 0, 4, None), (0, 30, 8, None), (-20, 0, 0, "j"), (50, 90, 0, None))
    found = network((-10, 30, 0.69, None), (0, 30, 4, None), (0, 30, 8.71, None))
    metres = compared(truth, found, background_of(street_labels()))
    expected = {"true": 110, "true, matched": 40, "true, near": 71.5, "inferred": 100, "inferred, matched": 40}
    expected |= {"true on the open road": 90, "true on the open road, matched": 30}
    assert {name: metres[name] for name in expected} == pytest.approx(expected, abs=0.6)
    assert compared(truth, RoadNetwork(), background_of(street_labels()))["true, matched"] == 0


def test_a_towns_lanes_are_found_from_its_voxels(town):
    figures = lanes_of_towns([town])
    assert figures["true lanes km"] > 2 and min(figures["recall %"], figures["precision %"]) > 80
