"""What every log format is read into, and the scene that it becomes."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from lw_core.errors import LatentWorldError
from lw_core.formats.log_maps import MAX_CLIMB_M, MAX_EXTENT_M
from lw_core.formats.request import MAX_OFFSET_M, Request, check_tracks
from lw_core.roads.moving import to_world
from lw_core.roads.queries import locate
from lw_core.roads.samples import Relief, sampled
from lw_core.roads.stop_lines import from_time
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import TYPICAL_SIZE, Label
from lw_core.scene.edits import MAX_START_SPEED, SIZE_RANGE
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import FLOOR, RATE, TILE, voxel_centre
from lw_core.scene.roads.line import Line
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import MAX_SECONDS, Scene, Side, Source
from lw_core.scene.track import Pose, Track, turned
from lw_core.voxels.frame_import import numbered
from lw_core.voxels.road_ground import tiles_under, with_ground

MAX_TILES = 1500
"""Of a larger map, the tiles nearest to the ego's start get voxels."""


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
    roads: RoadNetwork
    """In the source's frame."""
    ego: Record | None = None
    """One of `records`."""
    interval: float = 1.0
    """Our steps between two of the source's."""
    side: Side = "right"
    notes: list[str] = field(default_factory=list)


def log_scene(log: Log, path: Path, request: Request) -> Scene:
    """The map as roads and ground, and the records as boxes that replay exactly."""
    request.chosen_scene([log.name], path)
    records, notes = [record for record in log.records if len(record.steps)], list(log.notes)
    _check(records, path)
    ego = log.ego if log.ego in records else _chosen_ego(records, log.roads, path, notes)
    others = [record for record in records if record is not ego]
    x, y, z, yaw = ego.states[0].tolist()
    floor = z - ego.size[2] / 2 if np.isfinite(z) else _floor(log.roads, x, y, yaw)
    origin = Pose(x, y, floor - FLOOR, yaw)
    if not np.abs(origin).max() < MAX_OFFSET_M:
        raise LatentWorldError(f"{path} has coordinates beyond the limit of {MAX_OFFSET_M / 1000:.0f} km")
    roads = to_world(log.roads, origin)
    ego, *others = (_relative(record, origin) for record in (ego, *others))
    relief = _relief(roads, ego, others, path)
    ids = numbered([int(r.name) if r.name.isdecimal() and len(r.name) < 10 else None for r in others])
    actors = [_actor(n, record, relief, log.interval) for n, record in zip([EGO, *ids], [ego, *others], strict=True)]
    request.progress(0.5, "laying the road")
    background = _ground(roads, notes)
    steps = max(actor.track.stop for actor in actors)
    if len(ego.steps) == 1:
        actors[0] = replace(actors[0], track=Track.standing(actors[0].first_pose, steps))
    if request.frame is not None:
        step = request.chosen_frames(range(steps), path)[0]
        actors, steps, roads = _moment(actors, step, path), 1, from_time(roads, step / RATE)
    if any(area.id.startswith("roadside") for area in roads.areas):
        notes.append("The road is the map's; sidewalks and verges were added by rule.")
    notes += ["Actors are drawn as boxes until they are regenerated."] * bool(others)
    name = log.name.encode(errors="replace").decode()
    source = Source(log.format, origin, notes=tuple(notes))
    mount = (0.0, 0.0, -actors[0].size[2] / 2 - FLOOR)
    scene = Scene(background, {}, EGO, steps, request.side or log.side, mount, name=name, source=source, roads=roads)
    return scene.with_actors(*sorted(actors, key=lambda actor: actor.id))


def _ground(roads: RoadNetwork, notes: list[str]) -> Background:
    """From the map alone. Ground that went by the tracks would tell a forecast where the actors go."""
    outlines = [np.concatenate([area.outline, area.outline[:1]]) for area in roads.areas]
    keys = tiles_under([*(lane.centre for lane in roads.lanes.values()), *outlines])
    keys.sort(key=lambda key: float(np.linalg.norm(voxel_centre(np.array(key) * TILE + TILE // 2))))
    if len(keys) > MAX_TILES:
        reach = np.linalg.norm(voxel_centre(np.array(keys[MAX_TILES]) * TILE))
        notes.append(f"The map is large, so it has voxels only within {reach:.0f} m of the ego's start.")
    return with_ground(Background(), roads, keys[:MAX_TILES], FLOOR, Origin.RECORDED)


def _floor(roads: RoadNetwork, x: float, y: float, yaw: float) -> float:
    z = float(locate(roads, (x, y), yaw).z)
    return z if np.isfinite(z) else float(Relief(_heights(roads))(np.array([x, y])))


def _heights(roads: RoadNetwork) -> np.ndarray:
    """(N, 3): points on the ground."""
    lines = [lane.line for lane in roads.lanes.values()] + [Line(area.outline) for area in roads.areas]
    return sampled(lines, 2.0).points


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


def _chosen_ego(records: list[Record], roads: RoadNetwork, path: Path, notes: list[str]) -> Record:
    """The car that is there longest and goes furthest or, without one, a new car in the longest lane."""
    cars = [record for record in records if record.label == Label.CAR and record.steps[0] == 0]
    if cars:
        ego = max(cars, key=lambda car: (len(car.steps), np.linalg.norm(car.states[-1, :2] - car.states[0, :2])))
        notes.append(f"The source names no ego, so object {ego.name} was chosen.")
        return ego
    lanes = [lane for lane in roads.lanes.values() if lane.kind == "driving"]
    if not lanes:
        raise LatentWorldError(f"{path} has neither a car nor a lane, so there is no place for the ego")
    lane = max(lanes, key=lambda lane: lane.length)
    notes.append("The source has no ego, so one was stood in its longest lane.")
    (x, y, _), yaw = lane.line.position(lane.length / 2), lane.line.heading(lane.length / 2)
    return Record("ego", Label.CAR, TYPICAL_SIZE[Label.CAR], np.zeros(1), np.array([[x, y, np.nan, yaw]]), Intent())


def _relative(record: Record, origin: Pose) -> Record:
    states = record.states - origin[:4]
    states[:, :2] = turned(states[:, :2], -origin.yaw)
    length, width, height = np.clip(record.size, *SIZE_RANGE).tolist()
    return replace(record, states=states, size=(length, width, height))


def _relief(roads: RoadNetwork, ego: Record, others: list[Record], path: Path) -> Relief:
    """The ground's height for actors that have none, and for the ego's pitch. Of two levels, it is the ego's."""
    points, route = _heights(roads), ego.states[np.isfinite(ego.states[:, 2]), :3] - (0, 0, ego.size[2] / 2)
    heights = (points[:, 2], *(record.states[:, 2] for record in (ego, *others)))
    if any(np.nanmax(np.abs(own), initial=0) > MAX_CLIMB_M for own in heights):
        raise LatentWorldError(f"{path} has heights over {MAX_CLIMB_M:g} m from the ego's")
    if len(points) and np.abs(points[:, :2]).max() > 2 * MAX_EXTENT_M:
        raise LatentWorldError(f"{path} has a map that is over {2 * MAX_EXTENT_M / 1000:g} km from its ego")
    if len(route):
        distance, nearest = KDTree(route[:, :2]).query(points[:, :2])
        points = np.concatenate([route, points[np.abs(points[:, 2] - route[nearest, 2]) < 2.0 + 0.2 * distance]])
    return Relief(points, FLOOR)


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
