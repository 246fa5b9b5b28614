"""OpenSCENARIO XML: every actor follows its track, in the source's coordinates.

The library builds the scenario around empty polylines. Their vertices, nearly all of a file, are streamed into those.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from scenariogeneration import xosc
from scipy.spatial.transform import Rotation

from lw_core.formats.clip import SOURCE_FRAME, Clip
from lw_core.formats.files import staged_file
from lw_core.formats.opendrive.writing import opendrive
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import VEHICLES, Label
from lw_core.scene.lattice import RATE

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
_VERTEX = '<Vertex time="{}"><Position><WorldPosition x="{}" y="{}" z="{}" h="{}" p="{}" r="{}"/></Position></Vertex>\n'


class _Stay(NamedTuple):
    """An actor is present from frame `first` up to `stop`."""

    actor: Actor
    first: int
    stop: int


class _EmptyPolyline(xosc.Polyline):
    def __init__(self) -> None:
        self.time, self.positions = list[float](), list[xosc.WorldPosition]()


def write(clip: Clip, out: Path, version: str, ego: str) -> None:
    scene, times = clip.scene, np.round((clip.steps - clip.steps[0]) / RATE, 6)
    entities, init = xosc.Entities(), xosc.Init()
    act, paths = xosc.Act("replay", _at(0.0, "begin")), list[_Stay]()
    for number, actor in enumerate(sorted(scene.actors.values(), key=lambda actor: actor.id)):
        clip.progress(0.2 * number / len(scene.actors), "the scenario")
        low, high = clip.steps.searchsorted([actor.track.start, actor.track.stop])
        motion = clip.motion(actor, clip.steps[low:high])
        spans = low + np.flatnonzero(np.diff(np.isfinite(motion[:, 0]), prepend=False, append=False)).reshape(-1, 2)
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
            stay, own = _Stay(actor, first, stop), motion[first - low : stop - low]
            moves = np.ptp(own[:, :6], axis=0).max() > 1e-5
            paths += [stay] * int(moves)
            for event in _events(f"{name}_{part}", name, stay, own[0], times, moves):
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
    with staged_file(out) as staged:
        network = clip.network()
        road = f"./{staged.stem}.roads.xodr" if network.lanes else None
        if road:
            (staged.parent / road).write_bytes(opendrive(network, scene.side, scene.name))
        description = json.dumps(clip.description(SOURCE_FRAME))
        parts = xosc.ParameterDeclarations(), entities, storyboard, xosc.RoadNetwork(road), xosc.Catalog()
        root = xosc.Scenario(description, "LatentWorld Editor", *parts, int(version[-1])).get_element()
        ElementTree.indent(root)
        *pieces, last = ElementTree.tostring(root, "unicode").split("<Polyline />")
        with staged.open("w", encoding="utf-8", newline="") as stream:
            stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
            for number, (piece, (actor, first, stop)) in enumerate(zip(pieces, paths, strict=True)):
                clip.progress(0.2 + 0.8 * number / len(paths), "tracks")
                rows = np.column_stack([times[first:stop], _places(actor, clip.motion(actor, clip.steps[first:stop]))])
                stream.writelines(
                    [piece, "<Polyline>\n", *(_VERTEX.format(*row) for row in rows.tolist()), "</Polyline>"]
                )
            stream.write(f"{last}\n")


def _events(title: str, name: str, stay: _Stay, entry: np.ndarray, times: np.ndarray, moves: bool) -> list[xosc.Event]:
    """What happens to an actor in one stay: it enters with the motion `entry`, moves and leaves."""
    (actor, first, stop), actions = stay, []
    if first:
        actions.append(("enters", first, xosc.AddEntityAction(name, _position(actor, entry))))
    if moves:
        trajectory = xosc.Trajectory(f"{title}_path", closed=False)
        trajectory.add_shape(_EmptyPolyline())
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


def _places(actor: Actor, motion: np.ndarray) -> np.ndarray:
    """(T, 6): the actor's position, heading, pitch and roll, from rows of `Clip.motion`."""
    angles = motion[:, 3:6]
    return np.hstack(
        [(motion[:, :3] - Rotation.from_euler("ZYX", angles).apply(_centre(actor))).round(4), angles.round(6)]
    )


def _position(actor: Actor, row: np.ndarray) -> xosc.WorldPosition:
    return xosc.WorldPosition(*_places(actor, row[None])[0].tolist())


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
