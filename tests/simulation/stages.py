"""Scenes with no voxels, on a road with two lanes each way whose reference line is the x axis."""

from dataclasses import replace

import numpy as np

import lw_core as lw
from lw_core.scene.actor import Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.roads.reference import Section, SectionLane
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.actions import SpeedAction
from lw_core.scene.storyboard.conditions import Condition
from lw_core.scene.storyboard.story import InitAction, Storyboard
from lw_core.scene.track import Pose, Track
from lw_core.simulation.playing import play
from tests.roads.by_hand import lane, network, road

LENGTH, WIDTH, HEIGHT = TYPICAL_SIZE[Label.CAR]
INNER, OUTER = -1.75, -5.25
"""The y of lanes -1 and -2."""
WIDE = (Section(0.0, (lane(2), lane(1), SectionLane(0, "none"), lane(-1), lane(-2), lane(-3, "sidewalk", 2.0))),)
STRAIGHT = network(road("1", 0.0, 0.0, 0.0, 600.0, sections=WIDE))


def stage(*cars, roads=STRAIGHT):
    """Scripted cars, each given as x, y, speed and perhaps a yaw. The first is the ego."""
    actors, init = {}, []
    for number, (x, y, speed, *yaw) in enumerate(cars):
        track = Track.standing(Pose(x, y, 0.2 + HEIGHT / 2, yaw[0] if yaw else 0.0))
        actors[number] = Actor(number, Label.CAR, TYPICAL_SIZE[Label.CAR], track, scripted=True)
        init.append(InitAction(SpeedAction(speed), number))
    return Scene(Background(), actors, len(actors), roads=roads, storyboard=Storyboard(tuple(init)))


def told(scene, actor, *steps, when=None, seconds=10):
    return play(lw.add_event(scene, actor, when, *steps, name="it"), seconds)


def fires(scene, test, *triggering, seconds=10, **options):
    """When a condition first starts an event, or None."""
    trigger = ((Condition(test, triggering, **options),),)
    times = play(lw.add_event(scene, 0, trigger, lw.do.hand_to("driver"), name="probe"), seconds).storyboard.fired(
        "probe"
    )
    return times[0] if times else None


def with_board(scene, **changes):
    return replace(scene, storyboard=replace(scene.storyboard, **changes))


def poses(scene, actor):
    return scene.actors[actor].track.during(0, scene.steps)


def speeds(scene, actor):
    return np.linalg.norm(np.diff(poses(scene, actor)[:, :2], axis=0), axis=1) * 10
