"""A small street whose every number the tests know."""

from dataclasses import replace
from functools import cache

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import FREE, ROAD, TYPICAL_SIZE, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.roads.reference import RoadMark, Section, SectionLane
from lw_core.scene.scene import Scene
from lw_core.scene.shapes import RecordedShape
from lw_core.scene.track import Pose, Track
from tests.roads.by_hand import lane, network, road

GROUND_TOP = 0.2
AHEAD, ONCOMING, WALKER = 1, 2, 3
STEPS = 41
EASTBOUND, WESTBOUND = "street/0/-1", "street/0/1"


def _actor(number, label, x, y, yaw, speed):
    size = TYPICAL_SIZE[label]
    poses = np.tile(Pose(x, y, GROUND_TOP + size[2] / 2, yaw), (STEPS, 1))
    poses[:, 0] += np.cos(yaw) * speed * np.arange(STEPS) / 10
    to_box = np.diag([0.5, 0.5, 0.5, 1.0])
    to_box[:3, 3] = -0.25
    return Actor(number, label, size, Track(poses), RecordedShape(np.ones((2, 2, 2), bool), to_box))


@cache
def street():
    """A road along x from y = -6.4 to 6.4 with right-hand traffic, a pole at (10.2, 8.2) and a wall at y = -12.

    Its two lanes, whose middles are at y = ±3, count as inferred.
    """
    labels = np.full((200, 200, 16), FREE, np.uint8)
    labels[:, :, 2] = Label.TERRAIN
    labels[:, 76:124, 2] = Label.SIDEWALK
    labels[:, 84:116, 2] = ROAD
    labels[125, 120, 3:12] = Label.MANMADE
    labels[96:120, 68:70, 3:8] = Label.MANMADE
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED)
    yaw = np.where(latents.label == ROAD, np.where(latents.position[:, 1] < 0, 0, -np.pi), np.nan)
    background = Background().pasted(
        Block(labels, (0, 0, 0), np.ones((200, 200), bool)), replace(latents, yaw=yaw.astype(np.float32))
    )
    actors = [
        _actor(EGO, Label.CAR, 0, -3, 0, 5),
        _actor(AHEAD, Label.CAR, 12, -3, 0, 5),
        _actor(ONCOMING, Label.CAR, 22, 3, -np.pi, 8),
        _actor(WALKER, Label.PEDESTRIAN, 2, 8, 0, 1),
    ]
    section = Section(
        0.0, (lane(1, width=6.0), SectionLane(0, "none", marks=(RoadMark(0.0, "solid"),)), lane(-1, width=6.0))
    )
    roads = network(road("street", -40, 0, 0, 80, sections=(section,)), inferred=True)
    by_id = {actor.id: actor for actor in actors}
    return Scene(background, by_id, 4, STEPS, mount=(0, 0, -1.025), name="street", roads=roads)
