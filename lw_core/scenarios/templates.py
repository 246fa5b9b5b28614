"""The templates. Each solves backwards from its conflict, and offers the places where it might go, best first."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scenarios.ego_road import road_from
from lw_core.scenarios.ground import ground_at
from lw_core.scenarios.lane import Lane
from lw_core.scenarios.parameters import KMH
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, turned, wrap

CAR, ADULT, CHILD = (4.023, 1.712, 1.427), (0.6, 0.5, 1.8), (0.711, 0.298, 1.154)
"""Euro NCAP's targets."""
LANE_WIDTHS = (3.5, 3.1)
APPROACH = 5.0
"""Seconds before a conflict that no action leads up to."""
SHORTEST, LONGEST, AFTER = 8.0, 30.0, 2.0
"""A scene's seconds where they are not given, and how many of them should follow the conflict."""
SHIFTS = sorted(np.arange(-120.0, 61.0, 4.0), key=abs)
"""How far along its lane the ego may be moved."""
Values = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Part:
    label: Label
    size: tuple[float, float, float]
    poses: np.ndarray


@dataclass(frozen=True, eq=False)
class Layout:
    ego: np.ndarray
    cast: list[Part]
    until: float
    """The seconds that the road must hold. The scene is cut short if it fails later."""
    solved: dict[str, Setting] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Site:
    scene: Scene
    lane: Lane

    @property
    def kerb(self) -> int:
        """The sign of an offset towards the kerb."""
        return 1 if self.scene.side == "left" else -1

    def sign(self, side: str) -> int:
        return {"left": 1, "right": -1, "near": self.kerb, "far": -self.kerb}[side]

    def bumpers(self, length: float) -> float:
        """From the ego's centre to that of something this long which touches its front."""
        return (self.scene.ego.size[0] + length) / 2

    def across(self, impact: float, sign: int) -> float:
        """The offset of an impact point that is counted from that side."""
        return sign * (0.5 - impact / 100) * self.scene.ego.size[1]


def cut_in(site: Site, given: Values) -> Iterator[Layout]:
    target_speed = given.get("target_speed", max(given["ego_speed"] - 20, given["ego_speed"] / 2, 5))
    ego, target, start = given["ego_speed"] / KMH, target_speed / KMH, given["start"]
    changing = math.pi * LANE_WIDTHS[0] / (2 * given["lateral_speed"])
    meeting = start + (given["gap"] / (ego - target) if ego > target else 0.0)
    time = _times(given, max(meeting, start + changing), start)
    solved = {"target_speed": target_speed, "trigger": "distance" if ego > target + 0.1 else "time"}
    signs = [site.sign(given["side"])] if "side" in given else [-site.kerb, site.kerb]
    # A lane of the ego's own direction comes first, even if the ego has to move over to leave it free.
    options = [(False, sign, over) for over in (0, 1) for sign in signs] + [(True, sign, 0) for sign in signs]
    for oncoming, sign, over in options:
        for shift, width in ((shift, width) for shift in SHIFTS for width in LANE_WIDTHS):
            own, stations = -sign * over * width, shift + ego * start + np.arange(0, given["gap"] + 20, 4.0)
            offset = own if over else sign * width
            flow = ground_at(site.scene, site.lane.place(stations, offset)).flow
            if (np.mean(turned(flow, -site.lane.heading(stations))[:, 0] < -0.5) > 0.3) != oncoming:
                continue
            phase = np.clip((time - start) * 2 * given["lateral_speed"] / width, 0, math.pi)
            ahead = site.lane.follow(shift, np.array([0, ego * start + given["gap"] + site.bumpers(CAR[0])]), own)
            station = float(site.lane.locate(ahead[1, :2])[0])
            poses = site.lane.follow(station, target * time, own + sign * width * (1 + np.cos(phase)) / 2, start * RATE)
            yield Layout(
                site.lane.follow(shift, ego * time, own),
                [Part(Label.CAR, CAR, poses)],
                start + changing * width / LANE_WIDTHS[0],
                {**solved, "side": "left" if sign > 0 else "right"},
                ("the road has no second lane on that side, so the target starts in the oncoming one",) * oncoming,
            )


def hard_brake(site: Site, given: Values) -> Iterator[Layout]:
    target_speed = given.get("target_speed", given["ego_speed"])
    ego, target, start, braking = given["ego_speed"] / KMH, target_speed / KMH, given["start"], given["deceleration"]
    if given["gap"] + (ego - target) * start <= 0:
        raise LatentWorldError("the target would have to drive through the ego; widen the gap, or lower target_speed")

    def travel(time: np.ndarray) -> np.ndarray:
        slowing = np.clip(time - start, 0, target / braking)
        return target * (np.minimum(time, start) + slowing) - braking * slowing**2 / 2

    later = np.arange(start, LONGEST, 1 / RATE)
    gaps = given["gap"] + travel(later) - target * start - ego * (later - start)
    meeting = float(later[gaps > 0][-1])
    time = _times(given, meeting, start)
    for shift in SHIFTS:
        station = shift + ego * start + given["gap"] + site.bumpers(CAR[0])
        lead = Part(Label.CAR, CAR, site.lane.follow(station, travel(time), 0.0, start * RATE))
        yield Layout(
            site.lane.follow(shift, ego * time), [lead], meeting, {"target_speed": target_speed, "trigger": "time"}
        )


def stopped_car(site: Site, given: Values) -> Iterator[Layout]:
    ego = given["ego_speed"] / KMH
    gap = given.get("gap", ego * APPROACH)
    time = _times(given, gap / ego, gap / ego)
    for shift in SHIFTS:
        station, ahead, aside = shift + gap, site.bumpers(CAR[0]), site.across(given["impact"], site.kerb)
        # On a bend, a car that stands off the lane's middle is nearer or further along it than `ahead`.
        station -= float(site.lane.locate(_before(site, station, ahead, aside, time)[0, :2])[0]) - station - ahead
        place = _before(site, station, ahead, aside, time)
        yield Layout(site.lane.follow(shift, ego * time), [Part(Label.CAR, CAR, place)], gap / ego, {"gap": gap})


def crossing_pedestrian(site: Site, given: Values) -> Iterator[Layout]:
    near = site.sign(given["side"]) == site.kerb
    for distance in (4.0, 3.0) if near else (6.0, 4.0, 3.0):
        yield from _crossings(site, given, ADULT, 5.0 if near else 8.0, distance, 1.0 if near else 1.5, 0)


def occluded_child(site: Site, given: Values) -> Iterator[Layout]:
    hidden = site.scene.ego.size[1] / 2 + 1 + CAR[1]
    for distance in (hidden + 0.35, hidden - 0.4):
        yield from _crossings(site, given, CHILD, 5.0, distance, 1.0, 2)


def _crossings(
    site: Site, given: Values, size: tuple[float, float, float], pace: float, distance: float, run_up: float, cars: int
) -> Iterator[Layout]:
    """A walk from `distance` beside the ego's line, at full speed after `run_up` metres, from behind parked cars."""
    pace, sign, start = given.get("target_speed", pace), site.sign(given["side"]), given["start"]
    ego, speed, impact = given["ego_speed"] / KMH, pace / KMH, site.across(given["impact"], sign)
    meeting = start + (distance - sign * impact + run_up) / speed
    time = _times(given, meeting, meeting)
    walking = np.maximum(time - start, 0)
    walked = np.where(walking < 2 * run_up / speed, (speed * walking) ** 2 / (4 * run_up), speed * walking - run_up)
    # The walk slows to a halt beyond the far side of the ego's line, before it can reach a wall.
    beyond = np.clip(walked - distance - 3.0, 0, 2 * run_up)
    walked = np.minimum(walked, distance + 3.0) + beyond - beyond**2 / (4 * run_up)
    aside = sign * (site.scene.ego.size[1] / 2 + 1 + CAR[1] / 2)
    for shift in SHIFTS:
        station = shift + ego * meeting
        poses = _before(site, station, site.bumpers(size[1]), sign * (distance - walked), time)
        poses[:, 3] = wrap(poses[:, 3] - sign * math.pi / 2)
        cast, front = [Part(Label.PEDESTRIAN, size, poses)], station + site.bumpers(0.0)
        for number in range(1, cars + 1):
            back = np.array([0.0, CAR[0] / 2 - number * (CAR[0] + 1)])
            spot = float(site.lane.locate(site.lane.follow(front, back, aside)[1, :2])[0])
            cast.append(Part(Label.CAR, CAR, site.lane.follow(spot, 0 * time, aside)))
        yield Layout(site.lane.follow(shift, ego * time), cast, meeting, {"target_speed": pace, "trigger": "ttc"})


def turn_across_path(site: Site, given: Values) -> Iterator[Layout]:
    ego, target, far = given["ego_speed"] / KMH, given["target_speed"] / KMH, -site.kerb
    time, found = _times(given, APPROACH, APPROACH), False
    usual = float(np.interp(given["ego_speed"], (10, 15, 20), (9.0, 11.75, 14.75)))
    spot = site.bumpers(0.0), site.across(given["impact"], site.kerb)
    for radius in [given["radius"]] if "radius" in given else [usual, 0.8 * usual, 0.62 * usual]:
        turns = _turns(site, radius)
        for oncoming in _oncoming_lanes(site, turns[0][0] + radius) if turns else ():
            for station, angle in turns:
                found, lead_in = True, site.lane.place(station - np.arange(120.0, 0.0, -1.0))
                turn = turned(_turn(np.arange(0.0, 300.0), radius, angle, far), site.lane.heading(station))
                path = Lane.through(np.r_[lead_in, site.lane.place(station) + turn], len(lead_in))
                # The oncoming car's nearest corner meets the ego's front at the impact point.
                along = np.arange(0, radius * angle + 15, 0.05)
                stations, offsets = oncoming.locate(path.place(along) + turned(spot, path.heading(along)))
                reached = np.maximum.accumulate(-far * offsets)
                own, met = (float(np.interp(-CAR[1] / 2, reached, values)) for values in (along, stations))
                poses = oncoming.follow(met - CAR[0] / 2, target * time, 0.0, APPROACH * RATE)
                driven = path.follow(own, ego * time, 0.0, APPROACH * RATE)
                if own > 0:
                    yield Layout(driven, [Part(Label.CAR, CAR, poses)], APPROACH, {"radius": radius})
    if not found:
        wanted = f"a turn of radius {given['radius']:g} m" if "radius" in given else "a turn"
        raise LatentWorldError(f"the ego's lane has no side road on the {'left' if far > 0 else 'right'} for {wanted}")


def _turn(along: np.ndarray, radius: float, angle: np.ndarray | float, sign: int) -> np.ndarray:
    """Points of an arc from the origin along +x, and of the straight after it."""
    swung = np.minimum(along / radius, angle)
    points = np.stack([radius * np.sin(swung), radius * (1 - np.cos(swung))], -1)
    return (points + (along - radius * swung)[..., None] * turned([1.0, 0.0], swung)) * (1, sign)


def _turns(site: Site, radius: float) -> list[tuple[float, float]]:
    """Stations and angles of the turns that end in a side road beyond the oncoming lane, best first."""
    ends = np.clip(site.lane.stations[[0, -1]], -60, 100)
    stations, angles = np.arange(ends[0], ends[1], 1.0), np.radians(np.arange(55, 126, 5))[:, None]
    shapes = _turn(np.linspace(0, 1, 16) * (radius * angles + 14), radius, angles, -site.kerb)
    headings = site.lane.heading(stations)[:, None, None]
    ground = ground_at(site.scene, site.lane.place(stations)[:, None, None] + turned(shapes, headings))
    clear = np.where(ground.blocked, -1, ground.edge).min(-1)
    flow = turned(ground.flow[..., -4:, :], -(headings - site.kerb * angles))[..., 0].mean(-1)
    score = np.where((clear > 0.5) & ground.known[..., -4], flow + np.minimum(clear, 1.5) / 2, -np.inf)
    score -= np.abs(stations)[:, None] / 100 + np.abs(angles.T - math.pi / 2) / 2
    best = np.column_stack(np.unravel_index(np.argsort(-score, axis=None)[:12], score.shape))
    return [(float(stations[i]), float(angles[j, 0])) for i, j in best if np.isfinite(score[i, j])]


def _oncoming_lanes(site: Site, station: float) -> Iterator[Lane]:
    """The nearest lane that runs the other way through a junction: parallel to the ego's, and then traced by itself."""
    stations, offsets = station + np.arange(-39.0, 50.0, 3.0)[:, None], -site.kerb * np.arange(1.0, 18.0, 0.25)
    ground = ground_at(site.scene, site.lane.place(stations, offsets))
    against = ((turned(ground.flow, -site.lane.heading(stations))[..., 0] < -0.7) & ground.known).mean(0)
    if against.max() < 0.25:
        raise LatentWorldError("the ego's road has no oncoming lane")
    lane = np.abs(offsets[against >= 0.6 * against.max()])
    offset = -site.kerb * max(min(lane[0] + LANE_WIDTHS[0] / 2, (lane[0] + lane[-1]) / 2), 2.8)
    yield Lane.through(site.lane.place(station + np.arange(150.0, -151.0, -3.0), offset))
    x, y = site.lane.place(station, offset).tolist()
    with contextlib.suppress(LatentWorldError):
        yield road_from(site.scene, Pose(x, y, 0.0, float(site.lane.heading(station)) + math.pi))


def _before(site: Site, station: float, ahead: float, aside: np.ndarray | float, time: np.ndarray) -> np.ndarray:
    """Poses that are given in the frame which the ego has at a station, and face as it does."""
    poses, yaw = np.zeros((len(time), 6)), site.lane.heading(station)
    poses[:, :2] = site.lane.place(station) + turned(np.stack(np.broadcast_arrays(ahead, aside), -1), yaw)
    poses[:, 3] = wrap(yaw)
    return poses


def _times(given: Values, conflict: float, needed: float) -> np.ndarray:
    seconds = given.get("seconds", min(max(SHORTEST, math.ceil(conflict + AFTER)), LONGEST))
    if seconds < needed + 0.5:
        raise LatentWorldError(f"this needs at least {needed + 0.5:.1f} s, and seconds is {seconds:g}")
    return np.arange(round(seconds * RATE) + 1) / RATE


SOLVERS: dict[str, Callable[[Site, Values], Iterator[Layout]]] = {
    "cut-in": cut_in,
    "hard-brake": hard_brake,
    "stopped-car": stopped_car,
    "crossing-pedestrian": crossing_pedestrian,
    "occluded-child": occluded_child,
    "turn-across-path": turn_across_path,
}
