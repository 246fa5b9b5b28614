"""A scenario's actors and storyboard, with every place in them carried to an anchor on the new road."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lw_core.roads.queries import lane_at
from lw_core.scenarios.library.anchors import Anchor
from lw_core.scenarios.library.frames import OWN, Frame
from lw_core.scenarios.library.lights import counterpart, with_old_programs, without_other_lights
from lw_core.scenarios.library.original import Original
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.scene.storyboard import actions, conditions, positions
from lw_core.scene.storyboard.ego_triggers import track_story
from lw_core.scene.storyboard.expressions import Expression, plus, term
from lw_core.scene.storyboard.paths import Meeting, PathPoint, story_name
from lw_core.scene.storyboard.positions import NetworkPosition, Orientation, WorldPosition
from lw_core.scene.storyboard.pruning import unsolved
from lw_core.scene.storyboard.story import InitAction, ManeuverGroup, Storyboard
from lw_core.scene.storyboard.walking import mapped, parts
from lw_core.scene.track import Track, turned, wrap
from lw_core.simulation.script.lanes import Lanes, Spot
from lw_core.simulation.script.positions import curve_of, resolve
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.simulation import Simulation

NUDGE = 0.01
"""By how much a parameter is changed to see how a place follows it."""
DIGITS = 6
SPACING, MOST_VERTICES, SAME_SHAPE = 1.0, 500, 0.05
ASKEW = 0.5
"""A place that faces further than this from its new lane says so, in radians."""
_ON_ROADS = positions.RoadPosition | positions.LanePosition | NetworkPosition | positions.RoutePosition
_STEERING = actions.AssignRouteAction | actions.AcquirePositionAction | actions.FollowTrajectoryAction
_NUMBERED = re.compile(f"^({re.escape(story_name(0)[:-1])}|{re.escape(track_story(0)[:-1])})(\\d+)")


def carried(original: Original, anchor: Anchor, scene: Scene) -> Scene:
    """The scene with only the cast in it, under their old ids, and yet to be played."""
    old, carrier = original.scene, _Carrier(original, anchor, scene)
    storyboard: Storyboard = carrier.part(without_other_lights(unsolved(old.storyboard), old, anchor), EGO)
    moved = replace(
        scene,
        actors={number: carrier.actor(actor) for number, actor in old.actors.items()},
        storyboard=replace(storyboard, init=(*storyboard.init, *carrier.routes())),
        steps=old.steps,
        mount=old.mount,
        scenario=None,
        masks=None,
        variations=old.variations,
    )
    return with_old_programs(moved, old, anchor)


def renumbered(scene: Scene) -> Scene:
    """With ids that the scene has never used."""
    ids = {EGO: EGO} | {old: new for new, old in enumerate(sorted(scene.actors.keys() - {EGO}), scene.next_id)}

    def changed(part: Any) -> Any:
        if isinstance(part, str):
            return _NUMBERED.sub(lambda match: f"{match[1]}{ids.get(int(match[2]), match[2])}", part)
        own = vars(part) if hasattr(part, "__dataclass_fields__") else {}
        new: dict[str, Any] = {n: ids[own[n]] for n in ("entity", "master", "actor", "other") if own.get(n) is not None}
        new |= {name: tuple(ids[each] for each in own[name]) for name in ("triggering", "actors") if name in own}
        return replace(part, **new) if new else part

    def axis(name: str) -> str:
        return re.sub(r"^\d+(?=\.)", lambda match: str(ids[int(match[0])]), name)

    kept = (name for name in scene.variations if not (whose := name.partition(".")[0]).isdigit() or int(whose) in ids)
    bare = replace(
        scene,
        actors={},
        storyboard=mapped(replace(scene.storyboard, outcome=None), changed),
        variations={axis(name): scene.variations[name] for name in kept},
    )
    return bare.with_actors(*(replace(actor, id=ids[actor.id]) for actor in scene.actors.values()))


def _following(part: Any, convert: Callable[[Any], Sequence[float]], *, whole: bool = False) -> list[float]:
    """What `convert` makes of a part, as formulas of its parameters. With `whole`, a metre stays a metre."""
    values = np.array(convert(part))
    texts = [""] * len(values)
    rest = values.copy()
    numbers = {v.text: v for each in parts(part) for v in vars(each).values() if isinstance(v, Expression)}
    for text, number in numbers.items():
        nudged = mapped(part, lambda v, text=text: float(v) + NUDGE if getattr(v, "text", None) == text else v)  # type: ignore[misc]
        slopes = ((np.array(convert(nudged)) - values) / NUDGE).round(4)
        slopes = np.where(np.abs(slopes - slopes.round()) < 0.1, slopes.round(), slopes) if whole else slopes
        for row in np.flatnonzero(slopes):
            factor = "" if abs(slopes[row]) == 1 else f" * {abs(slopes[row])}"
            texts[row] += f" {'+' if slopes[row] > 0 else '-'} {term(number)}{factor}"
        rest -= slopes * number
    return [
        Expression(value, f"${{{term(round(constant, 2 * DIGITS))}{text}}}") if text else round(value, DIGITS)
        for value, constant, text in zip(values.tolist(), rest.tolist(), texts, strict=True)
    ]


def _times(number: float, sign: int) -> Any:
    if sign > 0 or not isinstance(number, Expression):
        return number * sign
    return Expression(-number, f"${{-{term(number)}}}")


class _Carrier:
    def __init__(self, original: Original, anchor: Anchor, scene: Scene) -> None:
        self._original, self._old, self._anchor, self._scene = original, original.scene, anchor, scene

    def actor(self, actor: Actor) -> Actor:
        frame, first = self._anchor.frames[actor.id], actor.first_pose
        is_played = actor.controller == "script" or actor.stands
        poses = actor.track.poses[: 1 if is_played else None].copy()
        for pose in (pose for pose in poses if np.isfinite(pose[0])):
            x, y, yaw = frame.pose(pose[0], pose[1], pose[3])
            ground = self._scene.background.ground_height(x, y) if actor.stands else None
            height = frame.height(*pose[:2]) if ground is None else ground
            pose[:] = x, y, height + actor.size[2] / 2, wrap(yaw), 0.0, 0.0
        points = (
            replace(point, x=x, y=y) for point in actor.intent.waypoints for x, y, _ in [frame.pose(point.x, point.y)]
        )
        goal = actor.intent.goal and frame.pose(*actor.intent.goal, first.yaw)[:2]
        return replace(
            actor,
            track=Track(poses.repeat(len(actor.track.poses) // len(poses), 0), actor.track.start),
            intent=replace(actor.intent, goal=goal, waypoints=tuple(points)),
            feature=None,
            size_pinned=True,
            stale=False,
            directed=True,
            footprint=None,
            bay=None,
            placed=None,
            recording=None,
        )

    def routes(self) -> list[InitAction]:
        """For those who took the only way that there was, and would now go straight on."""
        storyboard, found = self._old.storyboard, []
        for number, frame in self._anchor.frames.items():
            own = [each for each in storyboard.init if each.actor == number]
            own += [event for group, event in storyboard.events() if number in group.actors]  # type: ignore[misc]
            if self._old.actors[number].controller != "script" or any(
                isinstance(p, _STEERING) for p in parts(tuple(own))
            ):
                continue
            poses, way = self._original.samples[number][1], frame.new.way
            (start, t, askew), (stop, *_) = (frame.along(*pose[[0, 1, 3]]) for pose in poses[[0, -1]])
            is_on_it = frame.by_lanes and frame.new.strip_at(start, t) == OWN and math.cos(askew) > 0
            if is_on_it and stop > start and not way.is_straightest(self._scene.roads, start, stop):
                route = positions.Route((way.position(start), way.position(min(stop, way.line.length))))
                found.append(InitAction(actions.AssignRouteAction(route), number))
        return found

    def part(self, part: Any, owner: int) -> Any:
        """A place goes with the way of the actor whose action or condition it is in."""
        if isinstance(part, tuple):
            return tuple(self.part(each, owner) for each in part)
        if not hasattr(part, "__dataclass_fields__"):
            return part
        if isinstance(part, WorldPosition | _ON_ROADS) and getattr(part, "entity", None) is None:
            return self._absolute(part, self._anchor.frames[owner])
        if isinstance(part, InitAction) and part.actor is not None and self._counts_from_no_lane(part.action):
            place = self._absolute(part.action.position, self._anchor.frames[part.actor])  # type: ignore[union-attr]
            return replace(part, action=actions.TeleportAction(place))
        if isinstance(part, positions.Trajectory) and (bent := self._bent(part, self._anchor.frames[owner])):
            return bent
        if isinstance(part, actions.AddEntityAction):
            return replace(part, position=self.part(part.position, part.entity))
        own = vars(part)
        named = (*own.get("actors", ()), *own.get("triggering", ()), own.get("actor"), owner)
        owner = next(each for each in named if each is not None)
        inner = {
            name: self.part(each, own["master"] if name == "master_target" else owner) for name, each in own.items()
        }
        if isinstance(part, ManeuverGroup):
            inner["maneuvers"] = self._with_relative_lanes(inner["maneuvers"], owner)
        return self._turned(replace(part, **inner), owner)

    def _turned(self, part: Any, owner: int) -> Any:
        """What is stated in the world's axes or the road's, or names a light."""
        frame = self._anchor.frames[owner]
        if isinstance(part, PathPoint):
            x, y, yaw = _following(part, lambda each: frame.pose(each.x, each.y, each.yaw or 0.0))
            return replace(part, x=x, y=y, yaw=None if part.yaw is None else yaw)
        if isinstance(part, Meeting):
            frame = self._anchor.frames[EGO if EGO in (part.actor, part.other) else part.other]
            x, y, _ = _following(part, lambda each: frame.pose(each.x, each.y))
            return replace(part, x=x, y=y, solution=None)
        if isinstance(part, actions.TrafficSignalStateAction | conditions.TrafficSignalCondition):
            return replace(part, signal=counterpart(part.signal, self._old, self._anchor))
        if isinstance(part, actions.LaneChangeAction) or (
            isinstance(part, actions.LaneOffsetAction) and part.entity is None
        ):
            return replace(part, offset=_times(part.offset, self._flip(owner)))
        if isinstance(part, conditions.AngleCondition):
            is_bearing = part.entity is None and (part.angle_type, part.coordinate_system) == ("heading", "world")
            return replace(part, angle=plus(part.angle, self._turn(owner))) if is_bearing else part
        return self._relative(part, owner) if isinstance(part, positions.Position) else part

    def _relative(self, place: Any, owner: int) -> Any:
        entity = getattr(place, "entity", None)
        turn, flip = self._turn(owner if entity is None else entity), 1 if entity is None else self._flip(entity)
        faces_along_s = False
        if isinstance(place, positions.RelativeWorldPosition):
            dx, dy = _following(place, lambda each: turned([each.dx, each.dy], turn).tolist())
            place = replace(place, dx=dx, dy=dy)
        elif isinstance(place, positions.RelativeRoadPosition):
            place, faces_along_s = replace(place, ds=_times(place.ds, flip), dt=_times(place.dt, flip)), True
        elif isinstance(place, positions.RelativeLanePosition):
            place, faces_along_s = replace(place, d_lane=_times(place.d_lane, flip)), not place.along_lane
            if faces_along_s:
                place = replace(place, ds=_times(place.ds, flip), offset=_times(place.offset, flip))
        facing = place.orientation or Orientation()
        shift = math.pi * (faces_along_s and flip < 0) if facing.relative else turn
        return replace(place, orientation=replace(facing, h=plus(facing.h, shift))) if shift else place

    def _counts_from_no_lane(self, action: actions.AnyAction) -> bool:
        """Whether it places an actor by the lane of another, which stands beside the lanes."""
        place = action.position if isinstance(action, actions.TeleportAction) else None
        if not isinstance(place, positions.RelativeLanePosition):
            return False
        frame, pose = self._anchor.frames[place.entity], self._old.actors[place.entity].first_pose
        return frame.old.strip_at(*map(float, frame.old.way.line.locate(pose))) is None

    def _bent(self, trajectory: positions.Trajectory, frame: Frame) -> positions.Trajectory | None:
        """Clothoids keep their shape wherever they start, so on a road of another shape they become a polyline."""
        shape = trajectory.shape
        first = shape.segments[0] if isinstance(shape, positions.ClothoidSpline) else shape
        is_timed = any(each is not None for part in parts(shape) for name, each in vars(part).items() if "time" in name)
        if is_timed or not isinstance(getattr(first, "position", None), WorldPosition | _ON_ROADS):
            return None
        curve = curve_of(trajectory, self._stage)
        stations = np.linspace(0, curve.length, min(int(curve.length / SPACING) + 2, MOST_VERTICES))
        old = np.array([curve.at(s) for s in stations])[:, [0, 1, 3]]
        new = np.array([frame.pose(*pose) for pose in old])
        rigid = turned(old[:, :2] - old[0, :2], new[0, 2] - old[0, 2]) + new[0, :2]
        if np.abs(rigid - new[:, :2]).max() < SAME_SHAPE:
            return None
        vertices = (positions.Vertex(WorldPosition(*pose)) for pose in new.round(DIGITS).tolist())
        return replace(trajectory, shape=positions.Polyline(tuple(vertices)))

    def _absolute(self, place: Any, frame: Frame) -> positions.Position:
        def pose(each: Any) -> tuple[float, float, float]:
            found = resolve(each, self._stage)
            return found.x, found.y, found.yaw

        if isinstance(place, WorldPosition):
            x, y, yaw = _following(place, lambda each: frame.pose(*pose(each)))
            z = None if place.z is None else frame.height(place.x, place.y)
            return WorldPosition(x, y, None if place.h is None else yaw, z)
        s, t, _ = frame.along(*pose(place))
        x, y, yaw = frame.pose(*pose(place))
        on_the_way = frame.new.way.position(s)
        lane, near = on_the_way.lane, on_the_way.s
        if (
            frame.by_lanes
            and frame.new.strip_at(s, t) != OWN
            and (under := lane_at(frame.new.network, (x, y), yaw, reach=2))
        ):
            lane, near = under.lane.id, under.s
        path = Lanes.of(frame.new.network).path(lane)
        rounds = yaw - path.at(near)[3] - float(wrap(yaw - path.at(near)[3]))

        def on_the_lane(each: Any) -> tuple[float, float, float]:
            x, y, yaw = frame.pose(*pose(each))
            s, t = path.project(x, y, near)
            return s, t, yaw - path.at(s)[3] - rounds

        s, t, askew = _following(place, on_the_lane, whole=True)
        return NetworkPosition(lane, s, t, Orientation(askew) if place.orientation or abs(askew) > ASKEW else None)

    def _with_relative_lanes(self, maneuvers: Any, owner: int) -> Any:
        """A lane's number means another lane on another road, so a change to one is counted from the lane before."""
        actor = self._old.actors[owner]

        def event(part: Any) -> Any:
            if not hasattr(part, "actions"):
                return part
            step = next(iter(self._old.storyboard.fired(part.name)), 0.0) * RATE
            spot = _spot(self._old, (actor.track.at(step) or actor.first_pose)[:4])
            if spot is None or (source := spot.path.lane.source) is None:
                return part

            def relative(action: Any) -> Any:
                if not isinstance(action, actions.LaneChangeAction) or action.entity is not None:
                    return action
                wanted = round(action.lane)
                # OpenDRIVE has no lane 0.
                lanes = wanted - (wanted > 0) - source.number + (source.number > 0)
                return replace(action, lane=lanes * spot.path.flip, entity=owner)

            return mapped(part, relative)

        return mapped(maneuvers, event)

    def _turn(self, number: int) -> float:
        x, y, _, yaw, *_ = self._old.actors[number].first_pose
        return round(float(wrap(self._anchor.frames[number].pose(x, y, yaw)[2] - yaw)), DIGITS)

    def _flip(self, number: int) -> int:
        """-1 where the actor goes with the s of one road, and against that of the other."""
        x, y, z, yaw, *_ = self._old.actors[number].first_pose
        frame = self._anchor.frames[number]
        new_x, new_y, new_yaw = frame.pose(x, y, yaw)
        sign = 1
        for scene, pose in ((self._old, (x, y, z, yaw)), (self._scene, (new_x, new_y, frame.height(x, y), new_yaw))):
            if spot := _spot(scene, pose):
                sign *= spot.path.flip * (-1 if math.cos(spot.sample()[3] - pose[3]) < -0.5 else 1)
        return sign

    @cached_property
    def _stage(self) -> Stage:
        script = Simulation([self._old]).worlds[0].script
        assert script
        return script.stage


def _spot(scene: Scene, pose: Sequence[float]) -> Spot | None:
    x, y, z, yaw = pose
    return Lanes.of(scene.roads).locate(x, y, z, yaw)
