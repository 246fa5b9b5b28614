"""One occupancy frame as a scene."""

import math

import numpy as np

from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import TYPICAL_SIZE, VEHICLES, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.scene import Scene, Side
from lw_core.scene.track import Pose, Track
from lw_core.voxels.extraction import Sighting, extract, fill_ground
from lw_core.voxels.lanes import guess_side, lane_direction, with_lanes_from_shape

_EGO_LANE = np.array([(x, 0.0, 0.0) for x in range(-8, 13)])
"""A still ego is taken to be driving straight on."""


def still_scene(block: Block, instances: np.ndarray | None = None, side: Side | None = None) -> Scene:
    """The scene whose only frame is `block`, a grid that starts at the lattice's origin."""
    sightings, rest = extract(block, instances)
    filled, footprints = fill_ground(rest, sightings)
    side = side or guess_side(filled, np.zeros((1, 3)))
    background = Background().pasted(filled, Latents.of_voxels(filled.labels, filled.corner, Origin.RECORDED))
    background = with_lanes_from_shape(background, side, _EGO_LANE)
    size = TYPICAL_SIZE[Label.CAR]
    height = ego_floor(background) + size[2] / 2
    ego = Actor(EGO, Label.CAR, size, Track.standing(Pose(0.0, 0.0, height, 0.0)))
    scene = Scene(background, {EGO: ego}, EGO + 1, side=side, mount=(0.0, 0.0, -height))
    ids = numbered([sighting.piece.id for sighting in sightings])
    return scene.with_actors(
        *(
            with_traffic(scene, sighting).actor(actor_id, footprint)
            for actor_id, sighting, footprint in sorted(zip(ids, sightings, footprints, strict=True))
        )
    )


def ego_floor(background: Background) -> float:
    """The height of the ground under an ego at the origin."""
    floor = background.ground_height(0.0, 0.0)
    return float(ORIGIN[2]) + 3 * VOXEL if floor is None else round(floor, 6)


def with_traffic(scene: Scene, sighting: Sighting) -> Sighting:
    """The sighting, facing whichever way along its axis the traffic there goes."""
    lane = lane_direction(scene, sighting.pose.x, sighting.pose.y)
    against = lane is not None and math.cos(sighting.pose.yaw - lane) < -0.5
    return sighting.turned_round() if against and sighting.piece.label in VEHICLES else sighting


def numbered(wishes: list[int | None]) -> list[int]:
    """Actor ids: the source's own number where it has one that is not yet taken, and otherwise a new one."""
    spare = max([EGO, *(wish for wish in wishes if wish is not None)])
    ids: dict[int, None] = {}
    for wish in wishes:
        if wish is None or wish == EGO or wish in ids:
            wish = spare = spare + 1
        ids[wish] = None
    return list(ids)
