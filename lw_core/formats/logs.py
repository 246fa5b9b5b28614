"""What every log format is read into, and the scene that it becomes."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from lw_core.errors import LatentWorldError
from lw_core.formats.request import MAX_OFFSET_M, Request, check_tracks
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.classes import TYPICAL_SIZE, VEHICLES, Label
from lw_core.scene.edits import MAX_START_SPEED, SIZE_RANGE
from lw_core.scene.lattice import FLOOR, RATE
from lw_core.scene.scene import MAX_SECONDS, Scene, Side, Source
from lw_core.scene.track import Pose, Track, turned
from lw_core.voxels.roadbed import Relief, RoadMap, roadbed
from lw_core.voxels.still import numbered

MAX_EXTENT_M = 50_000.0
MAX_CLIMB_M = 2_000.0


@dataclass(frozen=True, eq=False)
class Record:
    """One object of a log, in the source's frame."""

    name: str
    label: Label
    size: tuple[float, float, float]
    steps: np.ndarray  # (N,) rising, in our steps
    states: np.ndarray  # (N, 4): the box centre's x, y and z (NaN where the source has none), and its yaw
    intent: Intent = field(default=Intent(pinned=True))
    steady: bool = False
    """It is there between its states, however far apart they are."""


@dataclass(frozen=True, eq=False)
class Log:
    format: str
    name: str
    records: list[Record]
    road_map: RoadMap
    ego: Record | None = None
    """One of `records`."""
    interval: float = 1.0
    """Our steps between two of the source's."""
    side: Side = "right"
    notes: list[str] = field(default_factory=list)


def polyline(points: list[dict[str, float]]) -> np.ndarray:
    """(N, 3) from points with x, y and perhaps z, as the JSON formats write them."""
    return np.array([(point["x"], point["y"], point.get("z", np.nan)) for point in points], float).reshape(-1, 3)


def centre_line(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The line halfway between a lane's two boundaries."""
    shares, halves = np.linspace(0, 1, 2 * max(len(left), len(right))), []
    for line in (left, right):
        length = np.concatenate([[0], np.linalg.norm(np.diff(line[:, :2], axis=0), axis=1).cumsum()])
        halves.append(np.stack([np.interp(shares * length[-1], length, column) for column in line.T], 1) / 2)
    return halves[0] + halves[1]


def log_scene(log: Log, path: Path, request: Request, reach_m: float = 150.0) -> Scene:
    """The map within reach of the actors as ground, and the records as boxes that replay exactly."""
    request.chosen_scene([log.name], path)
    records, notes = [record for record in log.records if len(record.steps)], list(log.notes)
    _check(records, path)
    ego = log.ego if log.ego in records else _chosen_ego(records, log.road_map, path, notes)
    others = [record for record in records if record is not ego]
    x, y, z, yaw = ego.states[0].tolist()
    known = log.road_map.height_points
    floor = z - ego.size[2] / 2 if np.isfinite(z) else float(Relief(known)(np.array([x, y]))) if len(known) else 0.0
    origin = Pose(x, y, floor - FLOOR, yaw)
    if not np.abs(origin).max() < MAX_OFFSET_M:
        raise LatentWorldError(f"{path} has coordinates beyond the limit of {MAX_OFFSET_M / 1000:.0f} km")
    road_map = log.road_map.transformed(np.linalg.inv(origin.matrix()))
    ego, *others = (_relative(record, origin) for record in (ego, *others))
    relief = _relief(road_map, ego, others, path)
    ids = numbered([int(r.name) if r.name.isdecimal() and len(r.name) < 10 else None for r in others])
    actors = [_actor(n, record, relief, log.interval) for n, record in zip([EGO, *ids], [ego, *others], strict=True)]
    visited = np.concatenate([actor.track.poses[:, :2] for actor in actors])
    background = roadbed(road_map, relief, visited[np.isfinite(visited[:, 0])], reach_m, request.progress)
    steps = max(actor.track.stop for actor in actors)
    if len(ego.steps) == 1:
        actors[0] = replace(actors[0], track=Track.standing(actors[0].first_pose, steps))
    if request.frame is not None:
        actors, steps = _moment(actors, request.chosen_frames(range(steps), path)[0], path), 1
    notes.append("The road is the map's; sidewalks and verges were added by rule.")
    notes += ["Actors are drawn as boxes until they are regenerated."] * bool(others)
    source = Source(log.format, origin, notes=tuple(notes))
    mount = (0.0, 0.0, -actors[0].size[2] / 2 - FLOOR)
    scene = Scene(background, {}, EGO, steps, request.side or log.side, mount, name=log.name, source=source)
    return scene.with_actors(*sorted(actors, key=lambda actor: actor.id))


def _check(records: list[Record], path: Path) -> None:
    for record in records:
        if not (np.isfinite(record.states[:, [0, 1, 3]]).all() and np.isfinite(record.size).all()):
            raise LatentWorldError(f"{path}: object {record.name} has a position, heading or size that is not a number")
        if not (record.steps[0] >= 0 and record.steps[-1] <= MAX_SECONDS * RATE and (np.diff(record.steps) > 0).all()):
            raise LatentWorldError(
                f"{path}: the times of object {record.name} repeat, or lie outside 0 to {MAX_SECONDS} s"
            )
        if np.abs(record.states[:, :2] - records[0].states[0, :2]).max() > MAX_EXTENT_M:
            raise LatentWorldError(f"{path}: object {record.name} is over {MAX_EXTENT_M / 1000:g} km from the others")
    check_tracks([record.steps[-1] - record.steps[0] for record in records], path)


def _chosen_ego(records: list[Record], road_map: RoadMap, path: Path, notes: list[str]) -> Record:
    """The car that is there longest and goes furthest or, without one, a new car in the longest lane."""
    cars = [record for record in records if record.label == Label.CAR and record.steps[0] == 0]
    if cars:
        ego = max(cars, key=lambda car: (len(car.steps), np.linalg.norm(car.states[-1, :2] - car.states[0, :2])))
        notes.append(f"The source names no ego, so object {ego.name} was chosen.")
        return ego
    if not len(road_map.lane_points):
        raise LatentWorldError(f"{path} has neither a car nor a lane, so there is no place for the ego")
    lane = RoadMap([max(road_map.lanes, key=lambda lane: np.linalg.norm(lane[-1, :2] - lane[0, :2]))]).lane_points
    notes.append("The source has no ego, so one was stood in its longest lane.")
    x, y, _, yaw = lane[len(lane) // 2]
    return Record("ego", Label.CAR, TYPICAL_SIZE[Label.CAR], np.zeros(1), np.array([[x, y, np.nan, yaw]]), Intent())


def _relative(record: Record, origin: Pose) -> Record:
    states = record.states - origin[:4]
    states[:, :2] = turned(states[:, :2], -origin.yaw)
    length, width, height = np.clip(record.size, *SIZE_RANGE).tolist()
    return replace(record, states=states, size=(length, width, height))


def _relief(road_map: RoadMap, ego: Record, others: list[Record], path: Path) -> Relief:
    """Heights from the map or, if it has none, from under the vehicles. Of two levels, the ego's is kept."""
    undersides = [r.states[:, :3] - (0, 0, r.size[2] / 2) for r in (ego, *others) if r is ego or r.label in VEHICLES]
    points = road_map.height_points if len(road_map.height_points) else np.concatenate(undersides)
    points, route = points[np.isfinite(points[:, 2])], undersides[0][np.isfinite(undersides[0][:, 2])]
    if len(route):
        distance, nearest = KDTree(route[:, :2]).query(points[:, :2])
        points = np.concatenate([route, points[np.abs(points[:, 2] - route[nearest, 2]) < 2.0 + 0.2 * distance]])
    if any(
        np.nanmax(np.abs(heights), initial=0) > MAX_CLIMB_M
        for heights in (points[:, 2], *(r.states[:, 2] for r in others))
    ):
        raise LatentWorldError(f"{path} has heights over {MAX_CLIMB_M:g} m from the ego's")
    return Relief(points if len(points) else np.array([[0.0, 0.0, FLOOR]]))


def _actor(actor_id: int, record: Record, relief: Relief, interval: float) -> Actor:
    poses = np.column_stack([record.states, np.zeros((len(record.states), 2))])
    unknown = np.isnan(poses[:, 2])
    poses[unknown, 2] = relief(poses[unknown, :2]) + record.size[2] / 2
    if actor_id == EGO:
        # A level grid would lose the road on a hill.
        ahead = turned([8.0, 0.0], poses[:, 3])
        poses[:, 4] = np.clip(np.arctan2(relief(poses[:, :2] - ahead) - relief(poses[:, :2] + ahead), 16.0), -0.3, 0.3)
    track = Track.through(record.steps, poses, np.inf if actor_id == EGO or record.steady else max(1.5 * interval, 1.0))
    return Actor(actor_id, record.label, record.size, track, size_pinned=True, intent=record.intent)


def _moment(actors: list[Actor], step: int, path: Path) -> list[Actor]:
    """The actors that are there at one step, free to go on at the speed that they had."""
    if actors[0].track.at(step) is None:
        raise LatentWorldError(f"{path} has no ego in frame {step}")
    still = []
    for actor in actors:
        if pose := actor.track.at(step):
            speed = min(float(np.linalg.norm(actor.track.velocities()[step - actor.track.start])), MAX_START_SPEED)
            intent = Intent(speed=speed) if actor.intent.pinned else actor.intent
            still.append(replace(actor, track=Track.standing(pose), intent=intent))
    return still
