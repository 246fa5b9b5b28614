"""Plans for tests, and the checks that every built network must pass."""

import math
from dataclasses import replace

import numpy as np

from lw_core.roads.building import with_plan
from lw_core.scene.actor import Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import Label
from lw_core.scene.roads.network import DrawnPart, RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRoad, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track

MOTORWAY = {"lanes": 2, "oncoming": 2, "median": 3.0, "shoulder": 2.5, "sidewalk": 0.0, "speed_limit": 33.0}


def road(number, *points, **section):
    return DrawnRoad(number, tuple(RoadPoint(*point) for point in points), CrossSection(**section))


def built(*roads, side="right", on=None, **more):
    return with_plan(on or RoadNetwork(), RoadPlan(roads, **more), side)


def as_logged(network):
    """Only its lanes, markings and signals, as a log has them."""
    return replace(
        network,
        lanes={name: replace(lane, source=None) for name, lane in network.lanes.items()},
        junctions={name: replace(each, connections=()) for name, each in network.junctions.items()},
        markings=tuple(replace(marking, owner="") for marking in network.markings),
        roads={},
        plan=RoadPlan(),
        drawn=DrawnPart(),
    )


def bare_scene(roads=None, side="right"):
    ego = Actor(0, Label.CAR, (4.6, 1.9, 1.6), Track.standing(Pose(0.0, 0.0, 1.0, 0.0)))
    return Scene(Background(), {0: ego}, 1, side=side, roads=roads or RoadNetwork())


def driving(network):
    return [lane for lane in network.lanes.values() if lane.kind == "driving"]


def check_links(network):
    for lane in network.lanes.values():
        for name in lane.successors:
            onward = network.lanes[name]
            assert np.abs(lane.centre[-1] - onward.centre[0]).max() < 0.02, (lane.id, name)
            turn = math.remainder(float(lane.line.heading(lane.length) - onward.line.heading(0.0)), math.tau)
            assert lane.kind != "driving" or abs(turn) < 0.12, (lane.id, name, turn)
        assert {lane.left, lane.right} <= {None, *network.lanes}
    for signal in network.signals.values():
        assert set(signal.lanes) <= set(network.lanes)
