"""OpenSCENARIO XML: every actor follows its track, in the source's coordinates."""

import json
import math
import os
from pathlib import Path

import numpy as np
from scenariogeneration import xosc

from lw_core.formats.clip import SOURCE_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.formats.route_road import write_route_road
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import Pose

AXLE_TO_CENTRE = 0.32
"""The share of a vehicle's length by which its box's centre is ahead of its rear axle, which is its position."""
_CATEGORY = {
    Label.CAR: "car",
    Label.TRUCK: "truck",
    Label.BUS: "bus",
    Label.TRAILER: "trailer",
    Label.CONSTRUCTION_VEHICLE: "truck",
    Label.MOTORCYCLE: "motorbike",
    Label.BICYCLE: "bicycle",
}


def write(clip: Clip, out: Path, version: str, ego: str) -> None:
    scene, times = clip.scene, np.round((clip.steps - clip.steps[0]) / RATE, 6)
    entities, init = xosc.Entities(), xosc.Init()
    act = xosc.Act("replay", _at(0.0, "begin"))
    for number, actor in enumerate(sorted(scene.actors.values(), key=lambda actor: actor.id)):
        clip.progress(0.5 * number / len(scene.actors), "writing tracks")
        motion = clip.motion(actor)
        spans = np.flatnonzero(np.diff(np.isfinite(motion[:, 0]), prepend=False, append=False)).reshape(-1, 2)
        if not len(spans):
            continue
        name = "Ego" if actor.id == EGO else f"{actor.label.text}_{actor.id}"
        entities.add_scenario_object(name, _entity(name, actor))
        if spans[0, 0] == 0:
            init.add_init_action(name, xosc.TeleportAction(_position(actor, motion[0])))
        if actor.id == EGO and ego == "free" and spans[0, 0] == 0:
            forward = motion[0, 6] * math.cos(motion[0, 3]) + motion[0, 7] * math.sin(motion[0, 3])
            at_once = xosc.TransitionDynamics(xosc.DynamicsShapes.step, xosc.DynamicsDimension.time, 0)
            init.add_init_action(name, xosc.AbsoluteSpeedAction(float(forward or actor.intent.speed or 0.0), at_once))
            continue
        maneuver = xosc.Maneuver(f"{name}_track")
        for part, (first, stop) in enumerate(spans.tolist()):
            for event in _events(f"{name}_{part}", name, actor, motion, times, first, stop):
                maneuver.add_event(event)
        if maneuver.events:
            group = xosc.ManeuverGroup(f"{name}_group")
            group.add_actor(name)
            group.add_maneuver(maneuver)
            act.add_maneuver_group(group)
    storyboard = xosc.StoryBoard(init, _at(float(times[-1]), "end", "stop"))
    if act.maneuvergroup:
        story = xosc.Story("scene", xosc.ParameterDeclarations())
        story.add_act(act)
        storyboard.add_story(story)
    clip.progress(0.5, "writing the scenario")
    with staged_file(out) as staged:
        if scene.source.road_map:
            road = _relative(Path(scene.source.road_map), out.resolve().parent)
        else:
            road = f"./{staged.stem}.route.xodr"
            write_route_road(clip, staged.parent / road)
        description = json.dumps(clip.description(SOURCE_FRAME))
        parts = xosc.ParameterDeclarations(), entities, storyboard, xosc.RoadNetwork(road), xosc.Catalog()
        xosc.Scenario(description, "LatentWorld Editor", *parts, int(version[-1])).write_xml(str(staged))


def _events(
    title: str, name: str, actor: Actor, motion: np.ndarray, times: np.ndarray, first: int, stop: int
) -> list[xosc.Event]:
    """What happens to an actor while it is present, from frame `first` up to `stop`: it enters, moves and leaves."""
    actions = []
    if first:
        actions.append(("enters", first, xosc.AddEntityAction(name, _position(actor, motion[first]))))
    if np.ptp(motion[first:stop, :6], axis=0).max() > 1e-5:
        trajectory = xosc.Trajectory(f"{title}_path", closed=False)
        positions = [_position(actor, row) for row in motion[first:stop]]
        trajectory.add_shape(xosc.Polyline(times[first:stop].tolist(), positions))
        timing = xosc.ReferenceContext.absolute, 1.0, 0.0
        actions.append(("moves", first, xosc.FollowTrajectoryAction(trajectory, xosc.FollowingMode.position, *timing)))
    if stop < len(times):
        actions.append(("leaves", stop, xosc.DeleteEntityAction(name)))
    events = []
    for verb, row, action in actions:
        events.append(xosc.Event(f"{title}_{verb}", xosc.Priority.parallel))
        events[-1].add_action(f"{title}_{verb}_action", action)
        events[-1].add_trigger(_at(float(times[row]), f"{title}_{verb}_time"))
    return events


def _at(seconds: float, name: str, point: str = "start") -> xosc.ValueTrigger:
    rule = xosc.Rule.greaterOrEqual if point == "start" else xosc.Rule.greaterThan
    return xosc.ValueTrigger(name, 0, xosc.ConditionEdge.none, xosc.SimulationTimeCondition(seconds, rule), point)


def _centre(actor: Actor) -> tuple[float, float, float]:
    """The box's centre, from the actor's position."""
    return AXLE_TO_CENTRE * actor.size[0] * (actor.label in VEHICLES), 0.0, actor.size[2] / 2


def _position(actor: Actor, row: np.ndarray) -> xosc.WorldPosition:
    matrix = Pose(*row[:6]).matrix()
    return xosc.WorldPosition(
        *(matrix[:3, 3] - matrix[:3, :3] @ _centre(actor)).round(4).tolist(), *row[3:6].round(6).tolist()
    )


def _entity(name: str, actor: Actor) -> xosc.Vehicle | xosc.Pedestrian | xosc.MiscObject:
    length, width, height = actor.size
    box = xosc.BoundingBox(*(round(number, 4) for number in (width, length, height, *_centre(actor))))
    if actor.label == Label.PEDESTRIAN:
        return xosc.Pedestrian(name, 75.0, xosc.PedestrianCategory.pedestrian, box)
    if actor.label not in VEHICLES:
        kind = xosc.MiscObjectCategory.barrier if actor.label == Label.BARRIER else xosc.MiscObjectCategory.obstacle
        return xosc.MiscObject(name, 10.0, kind, box)
    track = round(0.85 * width, 3) if width > 1.2 else 0.0
    front, rear = xosc.Axle(0.6, 0.7, track, round(0.6 * length, 3), 0.35), xosc.Axle(0.0, 0.7, track, 0.0, 0.35)
    return xosc.Vehicle(name, getattr(xosc.VehicleCategory, _CATEGORY[actor.label]), box, front, rear, 70.0, 10.0, 10.0)


def _relative(path: Path, folder: Path) -> str:
    """Simulators look a map up from the scenario's folder, and a relative path survives moving both."""
    return Path(os.path.relpath(path, folder)).as_posix() if path.anchor == folder.anchor else path.as_posix()
