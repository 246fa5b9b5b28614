"""From the pieces of an occupancy grid to actors: whole boxes for partly seen bodies, and the ground under them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import ndimage

from lw_core.scene.actor import Actor, Footprint
from lw_core.scene.background import Block
from lw_core.scene.boxes import corners
from lw_core.scene.classes import FREE, GROUND, ROAD, TYPICAL_SIZE, VEHICLES, Label
from lw_core.scene.lattice import ORIGIN, VOXEL, voxel_centre, voxel_index
from lw_core.scene.shapes import RecordedShape
from lw_core.scene.track import Pose, Track, turned, wrap
from lw_core.voxels.frames import LATTICE_TO_WORLD
from lw_core.voxels.ground import relief
from lw_core.voxels.pieces import LARGEST, Piece, find_pieces

WHOLE = {Label.CAR: 0.86, Label.BUS: 0.6, Label.BICYCLE: 0.8, Label.MOTORCYCLE: 0.75, Label.PEDESTRIAN: 0.8}
"""A body shorter than this share of its class's typical length is only partly seen. Other classes vary more."""
_ANY_WHOLE = 0.55


@dataclass(frozen=True, eq=False)
class Box:
    label: Label
    pose: Pose
    size: tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Grid:
    """One frame of a source, in our classes."""

    block: Block
    """Starts at the lattice's origin."""
    instances: np.ndarray | None = None
    boxes: Mapping[int, Box] = field(default_factory=dict)
    """By instance, in the grid's frame, where the source states them. The ego's is under 0."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One actor in one grid."""

    piece: Piece
    pose: Pose
    size: tuple[float, float, float]
    given: bool = False
    """The source stated this box, so its heading is no guess."""

    def shape(self) -> RecordedShape:
        low = self.piece.voxels.min(0)
        occupied = np.zeros(self.piece.voxels.max(0) - low + 1, bool)
        occupied[tuple((self.piece.voxels - low).T)] = True
        to_world = LATTICE_TO_WORLD @ Pose(low[0], low[1], low[2], 0.0).matrix()
        return RecordedShape(occupied, np.linalg.inv(self.pose.matrix() @ np.diag([*self.size, 1.0])) @ to_world)

    def actor(self, actor_id: int, footprint: np.ndarray) -> Actor:
        track, filled = Track.standing(self.pose), Footprint(self.pose, footprint.astype(np.int32))
        return Actor(actor_id, self.piece.label, self.size, track, self.shape(), footprint=filled)

    def turned_round(self) -> "Sighting":
        return replace(self, pose=self.pose._replace(yaw=float(wrap(self.pose.yaw + np.pi))))

    def covers(self, points: np.ndarray, margin: float) -> np.ndarray:
        """Whether each of `points` (N, 2) lies within `margin` of the box."""
        local = turned(points - self.pose[:2], -self.pose.yaw)
        return (np.abs(local) <= np.array(self.size[:2]) / 2 + margin).all(-1)


def extract(grid: Grid) -> tuple[list[Sighting], Block]:
    """The actors of a grid, nearest first, and the grid without them.

    A heading is known here only up to a half turn.
    """
    block = grid.block
    pieces, specks = find_pieces(block.labels, grid.instances)
    pieces.sort(key=lambda piece: float(np.linalg.norm(piece.plan.mean(0))))
    ground = relief(block)
    plain = [piece for piece in pieces if piece.label in VEHICLES and _shows_its_length(piece)]
    sightings = []
    for piece in pieces:
        box = grid.boxes.get(piece.id) if piece.id else None
        if box and np.linalg.norm(voxel_centre(piece.voxels.mean(0)) - box.pose[:3]) > max(box.size) + 3.0:
            raise ValueError(f"the box of actor {piece.id} is far from its voxels")
        sightings.append(
            Sighting(piece, box.pose, box.size, True) if box else _boxed(piece, _bearing(piece, plain), ground)
        )
    for speck in specks if sightings else ():
        # Left behind, the far corner of a partly seen car would be its ghost.
        middle = speck.plan.mean(0)
        owners = [n for n, s in enumerate(sightings) if s.piece.label == speck.label and s.covers(middle, 1.5 * VOXEL)]
        if owners:
            row = min(owners, key=lambda n: float(np.linalg.norm(middle - sightings[n].pose[:2])))
            sightings[row] = replace(sightings[row], piece=sightings[row].piece.joined(speck))
    labels = block.labels.copy()
    for sighting in sightings:
        labels[tuple(sighting.piece.voxels.T)] = FREE
    return sightings, Block(labels, block.corner, block.known)


def fill_ground(block: Block, sightings: list[Sighting]) -> tuple[Block, list[np.ndarray]]:
    """A grid without actors, with ground where they hid it, and the voxels (K, 3) that were added for each."""
    labels, bare = block.labels.copy(), np.isnan(block.ground)
    layer = np.rint((relief(block) - ORIGIN[2]) / VOXEL).astype(int).clip(1, labels.shape[2]) - 1
    kinds = np.stack([(labels == kind).any(2) for kind in GROUND]).astype(np.float32)
    votes = ndimage.gaussian_filter(kinds, (0, 4, 4)) if sightings else kinds
    footprints = []
    for sighting in sightings:
        box = np.array([*sighting.pose[:2], sighting.pose.yaw, *sighting.size[:2]])
        outline = voxel_index(np.concatenate([corners(box), sighting.piece.plan]))
        low, high = np.maximum(outline.min(0) - 1, 0), np.minimum(outline.max(0) + 2, bare.shape)
        columns = np.indices(high - low).reshape(2, -1).T + low
        under = np.zeros(high - low, bool)
        under[tuple((sighting.piece.voxels[:, :2] - low).T)] = True
        i, j = columns[under.ravel() | sighting.covers(voxel_centre(columns), VOXEL)].T
        vote = votes[:, i, j].copy()
        if sighting.piece.label in VEHICLES:
            vote[GROUND.index(ROAD)] *= 3
        # A post or a bush may stand in the ground's layer; the ground then goes under it.
        k = layer[i, j] - (labels[i, j, layer[i, j]] != FREE)
        wanted = bare[i, j] & (k >= 0) & (labels[i, j, k] == FREE)
        i, j, k = i[wanted], j[wanted], k[wanted]
        labels[i, j, k] = np.array(GROUND)[vote[:, wanted].argmax(0)]
        bare[i, j] = False
        footprints.append(np.stack([i, j, k], 1))
    return Block(labels, block.corner, block.known), footprints


def _shows_its_length(piece: Piece) -> bool:
    return piece.rectangle[1] > LARGEST[piece.label][1] + VOXEL


def _bearing(piece: Piece, plain: list[Piece]) -> float:
    """The long axis. A body that shows too little lines up with a neighbour, or else is taken to be seen end on."""
    bearing = piece.rectangle[0]
    if piece.label not in VEHICLES:
        return bearing
    middle = piece.plan.mean(0)
    row = [other for other in plain if other.label == piece.label and np.linalg.norm(other.plan.mean(0) - middle) < 15]
    if piece.rectangle[1] + VOXEL / 2 >= WHOLE.get(piece.label, _ANY_WHOLE) * TYPICAL_SIZE[piece.label][0]:
        return bearing
    if row:
        # Doubling the angles makes the two ends of an axis the same.
        shared = sum(other.rectangle[1] ** 4 * np.exp(2j * other.rectangle[0]) for other in row)
        along = float(np.angle(shared)) / 2
        return along if piece not in plain or abs(np.cos(along - bearing)) > 0.85 else bearing
    sight = np.arctan2(middle[1], middle[0])
    return bearing if abs(np.cos(bearing - sight)) > np.sqrt(0.5) else bearing + np.pi / 2


def _boxed(piece: Piece, bearing: float, ground: np.ndarray) -> Sighting:
    """A whole box on the ground. What is not seen of the body lies on the side away from the sensor."""
    typical = np.array(TYPICAL_SIZE[piece.label])
    local = turned(piece.plan, -bearing)
    low, high = local.min(0) - VOXEL / 4, local.max(0) + VOXEL / 4
    whole = high - low >= typical[:2] * (WHOLE.get(piece.label, _ANY_WHOLE), 0.8)
    sides = np.minimum(np.where(whole, high - low, typical[:2]), (30.0, 1.15 * typical[1]))
    growth = np.maximum(sides - (high - low), 0) / 2
    away = np.where(low > 0, 1, 0) - np.where(high < 0, 1, 0)
    x, y = turned((low + high) / 2 + away * growth * (piece.label in VEHICLES), bearing).tolist()
    floor = float(np.median(ground[tuple(piece.voxels[:, :2].T)]))
    floor = float(ORIGIN[2] + np.rint((floor - ORIGIN[2]) / VOXEL) * VOXEL)
    height = float(voxel_centre(piece.voxels.max(0))[2]) - floor
    height = min(height, 2 * typical[2]) if height >= 0.8 * typical[2] else typical[2]
    length, width, height = (round(float(side), 3) for side in (*sides, height))
    return Sighting(piece, Pose(x, y, floor + height / 2, float(wrap(2 * bearing)) / 2), (length, width, height))
