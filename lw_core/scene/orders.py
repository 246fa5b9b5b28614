"""What the user asked for, checked against what happened. It reads the scene alone, whatever made its tracks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from lw_core.scene.actor import EGO, Actor, Waypoint
from lw_core.scene.background_edits import LatentKey, lost_latents
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import MOVERS, Label
from lw_core.scene.lattice import CELL, RATE, VOXEL, voxel_centre
from lw_core.scene.scenario import checksum
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard.actions import DeleteEntityAction
from lw_core.scene.storyboard.paths import Meeting
from lw_core.scene.storyboard.story import InitAction

SPEED_TOLERANCE = 0.5
"""In m/s. The hardest braking takes a little less than this off a step's mean speed."""
WAYPOINT_TOLERANCE, GOAL_REACHED, PLACE_TOLERANCE = 1.0, 4.0, 0.05
"""In metres, from the middle of the actor's box."""
MEETING_TOLERANCE = 0.25
_KMH = 3.6
_MOST_NAMED = 5

Kind = Literal["speed", "waypoint", "goal", "parked", "placed", "template", "latent", "action", "meeting"]


@dataclass(frozen=True)
class Miss:
    kind: Kind
    actor: int | None
    """None for a background latent."""
    step: int
    """When it shows. It is always within the scene."""
    place: tuple[float, float]
    """Where the order was to be carried out."""
    size: float
    unit: Literal["m", "m/s", "s"]
    text: str

    @property
    def time(self) -> float:
        return self.step / RATE

    def __str__(self) -> str:
        return f"{self.text} (at {self.time:g} s, x {self.place[0]:z.1f} m, y {self.place[1]:z.1f} m)"


def missed_orders(scene: Scene) -> list[Miss]:
    """Every order that the scene does not carry out, earliest first. Motion that is out of date is not judged."""
    misses = [_lost_latent(key) for key in lost_latents(scene)]
    if scene.steps > 1:
        checks = (_speed, _waypoints, _goal, _parking, _placement)
        moving = [miss for actor in scene.actors.values() for check in checks for miss in check(scene, actor)]
        moving += [*_template_clashes(scene), *_failed_actions(scene)]
        moving += [miss for meeting in scene.storyboard.meetings for miss in _meeting(scene, meeting)]
        # Until all of its motion is there, an actor may yet reach its goal.
        misses += [m for m in moving if scene.stale_from is None or (m.step < scene.stale_from and m.kind != "goal")]
    return sorted(misses, key=lambda miss: miss.step)


def unfinished(scene: Scene) -> list[str]:
    """The edits that still wait for geometry or motion, and that an export therefore lacks."""
    notes = []
    if pending := scene.background.pending:
        notes.append(f"{pending} of the background's latents still lack geometry; regenerate it")
    if scene.steps > 1 and scene.stale_from is not None:
        frozen = [spoken_name(actor) for actor in scene.actors.values() if _frozen(actor)]
        more = f" and {len(frozen) - _MOST_NAMED} more" if len(frozen) > _MOST_NAMED else ""
        who = f", and leaves {', '.join(frozen[:_MOST_NAMED])}{more} standing still" if frozen else ""
        notes.append(f"the motion from {scene.stale_from / RATE:g} s on is older than the last edit{who}; animate it")
    return notes


def is_users(scene: Scene, actor: Actor) -> bool:
    """Whether the user put the actor there or said how it moves. An import pins its own actors, which is no order."""
    intent = actor.intent
    return bool(actor.directed or intent.goal or intent.waypoints or (intent.pinned and not scene.source.format))


def _speed(scene: Scene, actor: Actor) -> Iterator[Miss]:
    wanted, step = actor.intent.speed, actor.speed_step
    if wanted is None or actor.intent.parked:
        return
    order = f"was to go at {wanted * _KMH:.0f} km/h"
    speed = actor.track.speed_after(step)
    if speed is None or step + 1 >= scene.steps:
        # A log's actor that is yet to enter has a speed too, which nobody asked for.
        if is_users(scene, actor):
            last = min(step, scene.steps - 1)
            text = f"{spoken_name(actor)} {order} from {step / RATE:g} s, when it is not in the scene"
            yield Miss("speed", actor.id, last, _last_seen(actor, last), wanted, "m/s", text)
        return
    if abs(speed - wanted) > SPEED_TOLERANCE:
        text = f"{spoken_name(actor)} {order}, and goes at {speed * _KMH:.0f} km/h{_held(actor)}"
        yield Miss("speed", actor.id, step, _last_seen(actor, step), abs(speed - wanted), "m/s", text)


def _waypoints(scene: Scene, actor: Actor) -> Iterator[Miss]:
    for number, point in enumerate(actor.intent.waypoints, 1):
        yield from _appointment(scene, actor, "waypoint", point, f"waypoint {number}", WAYPOINT_TOLERANCE)


def _placement(scene: Scene, actor: Actor) -> Iterator[Miss]:
    # A pinned track is a later order than the placing, or else the placing moved it.
    # So is an entrance, which has a place of its own.
    is_absent = actor.track.start and InitAction(DeleteEntityAction(actor.id)) in scene.storyboard.init
    if (placed := actor.placed) and not actor.intent.pinned and not is_absent:
        point = Waypoint(placed.step, placed.x, placed.y)
        yield from _appointment(scene, actor, "placed", point, "the place where it was put", PLACE_TOLERANCE)


def _appointment(
    scene: Scene, actor: Actor, kind: Kind, point: Waypoint, what: str, tolerance: float
) -> Iterator[Miss]:
    place, last = (point.x, point.y), scene.steps - 1
    if point.step > last:
        late = (point.step - last) / RATE
        text = f"the scene ends {late:g} s before {spoken_name(actor)} is due at {what}"
        yield Miss(kind, actor.id, last, place, late, "s", text)
        return
    distance = math.dist(_last_seen(actor, point.step), place)
    if actor.track.at(point.step) is None:
        text = f"{spoken_name(actor)} is not in the scene when it is due at {what}"
        yield Miss(kind, actor.id, point.step, place, distance, "m", text)
    elif distance > tolerance:
        text = f"{spoken_name(actor)} misses {what} by {distance:.1f} m{_held(actor)}"
        yield Miss(kind, actor.id, point.step, place, distance, "m", text)


def _goal(scene: Scene, actor: Actor) -> Iterator[Miss]:
    if (goal := actor.intent.goal) is None:
        return
    distances = np.linalg.norm(actor.track.poses[: max(scene.steps - actor.track.start, 1), :2] - goal, axis=1)
    row = int(np.nanargmin(distances))
    distance, step = float(distances[row]), min(actor.track.start + row, scene.steps - 1)
    if distance > GOAL_REACHED:
        cause = _held(actor) or (", as the scene ends first" if row and step == scene.steps - 1 else "")
        text = f"{spoken_name(actor)} stays {distance:.1f} m from its goal{cause}"
        yield Miss("goal", actor.id, step, goal, distance, "m", text)


def _parking(scene: Scene, actor: Actor) -> Iterator[Miss]:
    if not actor.intent.parked or actor.bay:
        return
    first = max(actor.intent.parked_from or 0, actor.placed.step if actor.placed else 0, actor.track.start)
    places = actor.track.poses[first - actor.track.start : max(scene.steps - actor.track.start, 0), :2]
    strayed = np.nan_to_num(np.linalg.norm(places - places[:1], axis=1))
    if (distance := float(strayed.max(initial=0))) > PLACE_TOLERANCE:
        text = f"{spoken_name(actor)} was to stay parked, and moves {distance:.1f} m"
        step = first + int((strayed > PLACE_TOLERANCE).argmax())
        yield Miss("parked", actor.id, step, _last_seen(actor, first), distance, "m", text)


def _template_clashes(scene: Scene) -> Iterator[Miss]:
    """Where a template and one of the user's actors want the same ground. The ego counts only where it starts."""
    if not (scenario := scene.scenario) or not scenario.template:
        return
    for actor in scenario.set_aside:
        if is_users(scene, actor):
            text = f"{spoken_name(actor)} was set aside, as it is in the way of {scenario.template}"
            yield Miss("template", actor.id, 0, actor.first_pose[:2], scene.seconds, "s", text)
    parts = [(scene.ego, 1), *((scene.actors[i], scene.steps) for i in scenario.cast if i in scene.actors)]
    for actor in scene.actors.values():
        if actor.id in (EGO, *scenario.cast) or not is_users(scene, actor):
            continue
        for part, steps in parts:
            boxes = [plan_boxes(each.track.during(0, steps), each.size) for each in (actor, part)]
            depth = np.nan_to_num(-separation(*boxes))
            if (depth > 0).any():
                step = int((depth > 0).argmax())
                text = (
                    f"{spoken_name(actor)} overlaps {spoken_name(part)} of {scenario.template} by {depth.max():.1f} m"
                )
                yield Miss("template", actor.id, step, _last_seen(actor, step), float(depth.max()), "m", text)


def _failed_actions(scene: Scene) -> Iterator[Miss]:
    outcome = scene.storyboard.outcome
    for failure in outcome.failures if outcome else ():
        if actor := scene.actors.get(failure.actor):
            step = min(round(failure.time * RATE), scene.steps - 1)
            yield Miss(
                "action", actor.id, step, _last_seen(actor, step), scene.seconds - step / RATE, "s", failure.text
            )


def _meeting(scene: Scene, meeting: Meeting) -> Iterator[Miss]:
    """A driver is there to avoid its meetings, so only the plan is held to them."""
    if (solution := meeting.solution) is None or not {meeting.actor, meeting.other} <= scene.actors.keys():
        return
    own, other = scene.actors[meeting.actor], scene.actors[meeting.other]
    step, place = min(round(solution.time * RATE), scene.steps - 1), (meeting.x, meeting.y)

    def missed(cause: str, size: float, unit: Literal["m", "s"]) -> Miss:
        return Miss(
            "meeting",
            own.id,
            step,
            place,
            size,
            unit,
            f"{spoken_name(own)} misses its meeting with {spoken_name(other)}: {cause}",
        )

    if solution.fault:
        yield missed(solution.fault, abs(solution.late), "s")
    if solution.fault or _is_driven(scene):
        return
    if (late := solution.time - scene.seconds) > 0:
        yield missed(f"the scene ends {late:.1f} s before", late, "s")
        return
    for actor, due in ((other, solution.other_place), (own, solution.place)):
        pose = actor.track.at(solution.time * RATE)
        if (distance := math.dist(pose[:2] if pose else _last_seen(actor, step), due)) > MEETING_TOLERANCE:
            yield missed(f"something else moves {spoken_name(actor)}, which is {distance:.1f} m away", distance, "m")
            return
    apart_until = max(step - 1, 1) if meeting.miss is None else scene.steps
    boxes = [plan_boxes(each.track.during(0, apart_until), each.size) for each in (own, other)]
    if (touching := separation(*boxes) < 0).any():
        early = solution.time - int(touching.argmax()) / RATE
        yield missed(f"they touch {abs(early):.1f} s {'sooner' if early > 0 else 'later'}", abs(early), "s")


def _is_driven(scene: Scene) -> bool:
    plan = scene.scenario.plans.get(EGO) if scene.scenario and scene.scenario.driver != "replay" else None
    return plan is not None and plan.checksum == checksum(scene.ego.track)


def _lost_latent(key: LatentKey) -> Miss:
    x, y = voxel_centre(np.array([key.i, key.j]) * CELL + (CELL - 1) / 2).tolist()
    text = f"the inserted {Label(key.label).text.replace('_', ' ')} has no voxels"
    return Miss("latent", None, 0, (x, y), CELL * VOXEL, "m", text)


def _frozen(actor: Actor) -> bool:
    return actor.label in MOVERS and actor.controller == "diffusion" and actor.stands


def _held(actor: Actor) -> str:
    held = {"recording": "pinned", "parked": "parked", "script": "scripted"}.get(actor.controller)
    return f", as it is {held}" if held else ""


def _last_seen(actor: Actor, step: int) -> tuple[float, float]:
    """Where the actor is at `step`, or else where it last was, or else where it will enter."""
    places = actor.track.poses[: max(step - actor.track.start, 0) + 1, :2]
    x, y = places[np.isfinite(places[:, 0])][-1].tolist()
    return x, y


def spoken_name(actor: Actor) -> str:
    return "the ego" if actor.id == EGO else actor.name or f"{actor.label.text.replace('_', ' ')} {actor.id}"
