"""One occupancy frame as a scene."""

import math
from dataclasses import replace

import numpy as np

from lw_core.roads.queries import lane_at, lane_direction
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import MOTOR_VEHICLES, TYPICAL_SIZE, VEHICLES, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import FLOOR, voxel_index
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import Pose, Track, turned
from lw_core.voxels.extraction import Box, Grid, Sighting, extract, fill_ground
from lw_core.voxels.inferring.evidence import Evidence
from lw_core.voxels.inferring.network import Carriageways
from lw_core.voxels.inferring.scenes import with_flow

_EGO_LANE = np.array([(x, 0.0, 0.0) for x in range(-8, 13)])
"""A still ego is taken to be driving straight on."""
_ROADSIDE = 6.0
"""Metres from a lane's middle."""


def still_scene(grid: Grid, side: Side | None = None) -> Scene:
    """The scene whose only frame is `grid`."""
    sightings, rest = extract(grid)
    filled, footprints = fill_ground(rest, sightings)
    background = Background().pasted(filled, Latents.of_voxels(filled.labels, filled.corner, Origin.RECORDED))
    evidence, carriageways = _evidence(grid, sightings), Carriageways(background)
    side = side or carriageways.side(evidence)
    roads = carriageways.network(side, evidence)
    ego = ego_box(grid, background.ground_height(0.0, 0.0))
    scene = Scene(with_flow(background, roads), {}, EGO, side=side, mount=mount_of(ego), roads=roads)
    actors = {n: Actor(n, box.label, box.size, Track.standing(box.pose)) for n, box in {**grid.boxes, EGO: ego}.items()}
    ids = numbered([sighting.piece.id for sighting in sightings], max(actors))
    for actor_id, sighting, footprint in zip(ids, sightings, footprints, strict=True):
        actor = with_traffic(scene, sighting).actor(actor_id, footprint)
        actors[actor_id] = with_parking(scene, actor)
    return scene.with_actors(*(actors[actor_id] for actor_id in sorted(actors)))


def _evidence(grid: Grid, sightings: list[Sighting]) -> Evidence:
    poses = [box.pose for number, box in grid.boxes.items() if number != EGO and box.label in MOTOR_VEHICLES]
    poses += [each.pose for each in sightings if each.piece.label in MOTOR_VEHICLES and not each.given]
    return Evidence.of(_EGO_LANE, [np.array([(pose.x, pose.y, pose.yaw)]) for pose in poses])


def ego_box(grid: Grid, floor: float | None) -> Box:
    """The ego in the grid's frame: as the source states it, or else a car on the ground at the origin."""
    if EGO in grid.boxes:
        return replace(grid.boxes[EGO], pose=Pose(*grid.boxes[EGO].pose[:3], 0.0))
    size = TYPICAL_SIZE[Label.CAR]
    floor = FLOOR if floor is None else round(floor, 6)
    return Box(Label.CAR, Pose(0.0, 0.0, floor + size[2] / 2, 0.0), size)


def mount_of(ego: Box) -> tuple[float, float, float]:
    return 0.0 - ego.pose.x, 0.0 - ego.pose.y, 0.0 - ego.pose.z


def with_traffic(scene: Scene, sighting: Sighting) -> Sighting:
    """The sighting, facing whichever way along its axis the traffic there goes."""
    return sighting.turned_round() if not sighting.given and faces_backwards(scene, sighting.pose) else sighting


def faces_backwards(scene: Scene, pose: Pose) -> bool:
    """Whether a heading that is known only up to a half turn is more likely the other one."""
    lane = _lane_along(scene, pose)
    if lane is None:
        # Out of the traffic, most vehicles are parked nose in, which is away from the ego's road.
        return math.cos(pose.yaw - math.atan2(pose.y, pose.x)) < 0
    return math.cos(pose.yaw - lane) < 0


def with_parking(scene: Scene, actor: Actor) -> Actor:
    """The actor, marked as parked where it stands if it seems to be."""
    if not _is_parked(scene, actor):
        return actor
    return replace(actor, intent=replace(actor.intent, parked=True), bay=actor.first_pose[:2])


def _is_parked(scene: Scene, actor: Actor) -> bool:
    """Whether a vehicle stands off the road, or in a bay, which has no road beyond one of the vehicle's ends."""
    pose, reach = actor.first_pose, actor.size[0] / 2 + 5.0
    ends = turned([[reach, 0.0], [-reach, 0.0]], pose.yaw) + pose[:2]
    seen = [end for end in ends if scene.background.block(tuple(voxel_index(end).tolist()), (1, 1)).known.all()]
    lanes = [_traffic_near(scene, end) for end in seen]
    # With its other end beyond the scene, a road across this end is the aisle that it is parked on.
    shut_in = any(lane is None or (len(lanes) == 1 and abs(math.cos(pose.yaw - lane)) < 0.5) for lane in lanes)
    return actor.label in VEHICLES and (shut_in or _lane_along(scene, pose) is None)


def _traffic_near(scene: Scene, point: np.ndarray) -> float | None:
    """The direction of the nearest lane, if the point is on its road or at its side."""
    place = lane_at(scene.roads, point, reach=_ROADSIDE)
    return place and float(place.lane.line.heading(place.s))


def numbered(wishes: list[int | None], taken: int = EGO) -> list[int]:
    """Actor ids: the source's own number where it has one that is still free, and otherwise a new one above `taken`."""
    spare = max([taken, *(wish for wish in wishes if wish is not None)])
    ids: dict[int, None] = {}
    for wish in wishes:
        if wish is None or wish <= EGO or wish in ids:
            wish = spare = spare + 1
        ids[wish] = None
    return list(ids)


def _lane_along(scene: Scene, pose: Pose) -> float | None:
    """The direction of a lane that runs along a pose's axis. Inside a junction, that lane is found before or after."""
    for distance in (0.0, 12.0, -12.0):
        lane = lane_direction(scene, *(turned([distance, 0.0], pose.yaw) + pose[:2]))
        if lane is None and not distance:
            break
        if lane is not None and abs(math.cos(pose.yaw - lane)) > (0.9 if distance else 0.6):
            return lane
    return None
