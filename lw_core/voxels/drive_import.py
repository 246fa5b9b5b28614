"""A sequence of occupancy frames as one world, with tracked actors and the ego's path."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.roads.queries import lane_direction
from lw_core.scene.actor import EGO, Actor, Intent
from lw_core.scene.boxes import plan_boxes, separation
from lw_core.scene.classes import MOTOR_VEHICLES, VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import Pose, Track, wrap
from lw_core.voxels.extraction import Box, Grid, Sighting, extract, fill_ground
from lw_core.voxels.following import Follower, Trail
from lw_core.voxels.frame_import import ego_box, faces_backwards, mount_of, with_parking
from lw_core.voxels.fusion import Fusion
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.network import Carriageways
from lw_core.voxels.inferring.scenes import with_flow

NEW_VIEW_M = 3.0
"""How far the ego must go before another frame adds to the background."""
REPLAY = Intent(pinned=True)


def drive_scene(times: np.ndarray, poses: np.ndarray, grids: Iterable[Grid], side: Side | None = None) -> Scene:
    """The scene of grids at rising `times` (N,) from 0 s, with world poses (N, 4, 4). Grids are read one by one."""
    fusion, follower, stated = Fusion(), Follower(), _Stated()
    fused_at, floors = np.full(3, np.inf), []
    for time, to_world, grid in zip(times.tolist(), poses, grids, strict=True):
        sightings, rest = extract(grid)
        if grid.boxes:
            stated.add(time, grid, sightings, to_world)
        else:
            follower.add(time, sightings, to_world)
        if np.linalg.norm(to_world[:3, 3] - fused_at) > NEW_VIEW_M or time == times[-1]:
            filled, fused_at = fill_ground(rest, sightings)[0], to_world[:3, 3]
            fusion.add(filled, to_world)
            floors += [height for height in filled.ground[97:103, 97:103].ravel().tolist() if np.isfinite(height)]
    box = ego_box(grid, float(np.quantile(floors, 0.5, method="lower")) if floors else None)
    path = np.array([Pose.of(to_world @ box.pose.matrix()) for to_world in poses])
    ego = Actor(EGO, box.label, box.size, Track.through(_steps(times), path), intent=REPLAY)
    actors = list(stated.actors(float(np.diff(times).max())))
    # What shows in fewer frames than this is flicker.
    trails = [trail for trail in follower.trails if len(trail.times) >= min(3, (len(times) + 1) // 2)]
    background = fusion.background()
    evidence, carriageways = _evidence(ego, actors, trails), Carriageways(background)
    side = side or carriageways.side(evidence)
    roads = carriageways.network(side, evidence)
    scene = Scene(with_flow(background, roads), {EGO: ego}, EGO + 1, ego.track.stop, side, mount_of(box), roads=roads)
    scene = scene.with_actors(*actors)
    standing: list[Actor] = []
    for trail in sorted(trails, key=lambda trail: -len(trail.times)):
        still = trail.still or not _plausible(scene, trail)
        actor = _followed(scene, scene.next_id, trail, still)
        if still and actor.label in VEHICLES:
            own = plan_boxes(actor.track.poses[0], actor.size)
            if any(separation(plan_boxes(other.track.poses[0], other.size), own) < -0.8 for other in standing):
                continue  # the same vehicle, lost and found again
            standing.append(actor)
        scene = scene.with_actors(actor)
    for actor in standing:
        scene = scene.with_actors(with_parking(scene, replace(_staying(scene, actor), intent=REPLAY)))
    return scene


def _evidence(ego: Actor, actors: list[Actor], trails: list[Trail]) -> Evidence:
    paths = [actor.track.poses for actor in actors if actor.label in MOTOR_VEHICLES]
    for trail in trails:
        if trail.sightings[trail.best].piece.label in MOTOR_VEHICLES:
            paths.append(np.array([trail.poses[trail.best]]) if trail.still else trail.track().poses)
    return Evidence.of(ego.track.poses[:, [0, 1, 3]], [poses[:, [0, 1, 3]] for poses in paths])


class _Stated:
    """The actors of a source that gives their boxes, each with the fullest view of its body."""

    def __init__(self) -> None:
        self._boxes: dict[int, Box] = {}
        self._rows: dict[int, list[tuple[float, ...]]] = defaultdict(list)
        self._fullest: dict[int, Sighting] = {}

    def add(self, time: float, grid: Grid, sightings: list[Sighting], to_world: np.ndarray) -> None:
        for actor_id, box in grid.boxes.items():
            if actor_id != EGO:
                self._boxes[actor_id] = box
                self._rows[actor_id].append((time, *Pose.of(to_world @ box.pose.matrix())))
        for sighting in sightings:
            if sighting.given and sighting.piece.id:
                seen = self._fullest.get(sighting.piece.id, sighting), sighting
                self._fullest[sighting.piece.id] = max(seen, key=lambda sighting: len(sighting.piece.voxels))

    def actors(self, interval: float) -> Iterable[Actor]:
        for actor_id, box in sorted(self._boxes.items()):
            rows = np.array(self._rows[actor_id])
            track = Track.through(_steps(rows[:, 0]), rows[:, 1:], 1.5 * interval * RATE)
            shape = self._fullest[actor_id].shape() if actor_id in self._fullest else None
            yield Actor(actor_id, box.label, box.size, track, shape, intent=REPLAY)


def _steps(times: np.ndarray) -> np.ndarray:
    """Real clocks jitter by milliseconds, which must not cost a drive its last frame."""
    steps = times * RATE
    return np.where(np.abs(steps - np.rint(steps)) < 0.05, np.rint(steps), steps)


def _plausible(scene: Scene, trail: Trail) -> bool:
    """Whether a vehicle's trail is a journey along a road, and not hops between the flickering cars of a car park."""
    if trail.sightings[trail.best].piece.label not in VEHICLES:
        return True
    poses = trail.track().poses[:: RATE // 2]
    lanes = [(lane_direction(scene, x, y), yaw) for x, y, _, yaw, _, _ in poses]
    return bool(np.mean([lane is not None and abs(np.cos(lane - yaw)) > 0.85 for lane, yaw in lanes]) >= 0.5)


def _followed(scene: Scene, actor_id: int, trail: Trail, still: bool) -> Actor:
    row = trail.best
    sighting, pose = trail.sightings[row], trail.poses[row]
    if still:
        backwards = faces_backwards(scene, pose)
        pose = Pose(*pose[:3], float(wrap(pose.yaw + np.pi * backwards)))
        track = Track.through(np.rint(np.array([trail.times[0], trail.times[-1]]) * RATE), np.array([pose, pose]))
    else:
        track = trail.track()
        heading = track.poses[np.clip(round(trail.times[row] * RATE) - track.start, 0, len(track.poses) - 1), 3]
        backwards = bool(np.cos(heading - pose.yaw) < 0)
    start = min(track.start, scene.steps - 1)
    poses = track.poses[: scene.steps - start]
    for each in poses[:1] if still else poses:
        floor = scene.background.ground_height(*each[:2])
        each[2] = each[2] if floor is None else floor + sighting.size[2] / 2
    if still:
        poses[:] = poses[0]
    shape = (sighting.turned_round() if backwards else sighting).shape()
    return Actor(actor_id, sighting.piece.label, sighting.size, Track(poses, start), shape, intent=REPLAY)


def _staying(scene: Scene, actor: Actor) -> Actor:
    """A standing vehicle, there also before and after it was seen, unless another actor needs its place then."""
    own, start, stop = plan_boxes(actor.track.poses[0], actor.size), 0, scene.steps
    for other in scene.actors.values():
        if other.id != actor.id:
            clashes = np.flatnonzero(separation(plan_boxes(other.track.poses, other.size), own) < -0.3)
            if len(clashes) and other.track.start + clashes[0] < actor.track.start:
                start = actor.track.start
            if len(clashes) and other.track.start + clashes[-1] >= actor.track.stop:
                stop = actor.track.stop
    return replace(actor, track=Track.standing(actor.first_pose, stop - start, start))
