"""Roads drawn by hand, so that no test depends on what the weights make of a seed."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from lw_core.roads.building import with_plan
from lw_core.roads.planning import bend
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.roads.plan import CrossSection, DrawnRamp, DrawnRoad, JunctionSetting, RoadPlan, RoadPoint
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.voxels.inferring.scenes import with_flow
from lw_core.voxels.paving import paving
from tests.samples import background_of, moving

RADIUS = 250.0
JUNCTION = 24.0


@cache
def road(kind="avenue", side="right", length=640):
    """The ego stands at the origin in the kerb lane, 3.5 m wide. An `avenue` and a `bend` have two lanes each way,
    a `street`, a `crossroads` and `signals` one, a `lane` is one way and one lane, and a `ramp` joins a motorway."""
    hand, lanes = (1 if side == "right" else -1), (2 if kind in ("avenue", "bend", "ramp") else 1)
    section = CrossSection(lanes, 0 if kind == "lane" else lanes, sidewalk=5.0 * (kind != "ramp"), speed_limit=None)
    y, end = 0.0 if kind == "lane" else hand * (3.5 * lanes - 1.75), length * 0.4 - 40
    points = [RoadPoint(-40, y), RoadPoint(end, y)]
    if kind == "bend":
        radius = RADIUS - abs(y)
        points[1:] = bend(points[0], 0.0, 40, radius, hand * np.arcsin(min(end / RADIUS, 0.8)), 1.0)
    roads = [DrawnRoad(1, tuple(points), section)]
    if kind in ("crossroads", "signals"):
        roads.append(
            DrawnRoad(2, (RoadPoint(JUNCTION, -40), RoadPoint(JUNCTION, 40)), replace(section, lane_width=4.5))
        )
    settings = (JunctionSetting((JUNCTION, y), "signals"),) * (kind == "signals")
    ramps = (DrawnRamp(1, (70, -hand * 3.5), "on", 100.0),) * (kind == "ramp")
    network = with_plan(RoadNetwork(), RoadPlan(tuple(roads), settings, ramps=ramps), side)
    paved = paving(network, (0, 0), (length, 400 if kind == "bend" else 200))
    labels = np.full((*paved.label.shape, 16), FREE, np.uint8)
    labels[:, :, 2] = np.where(paved.label == ROAD, ROAD, Label.SIDEWALK)
    ego, ground = moving(0, Label.CAR, 0, 0, 0, 0, 1), with_flow(background_of(labels), network)
    return Scene(ground, {0: ego}, 1, side=side, mount=(0.0, 0.0, -ego.first_pose.z), name=kind, roads=network)


def played(scene, *actors):
    """The scene with these pinned actors, as long as the first one's track."""
    pinned = (replace(actor, intent=replace(actor.intent, pinned=True)) for actor in actors)
    return replace(scene.with_actors(*pinned), steps=actors[0].track.stop)


def passing_traffic():
    """Six seconds on a street, in which a recorded car comes the other way, and another is too far off to matter."""
    car = partial(moving, label=Label.CAR, speed=10, steps=61)
    oncoming = car(1, x=70, y=3.5, yaw=np.pi), car(2, x=200, y=3.5, yaw=np.pi)
    return played(road("street"), car(0, x=0, y=0, yaw=0), *oncoming)


def along(actor, x):
    poses = actor.track.poses.copy()
    poses[:, 0] = x
    return replace(actor, track=Track(poses, actor.track.start))
