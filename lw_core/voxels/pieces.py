"""Which voxels of an occupancy grid belong to one actor. LiDAR leaves actors in pieces, and lets neighbours touch."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.errors import LatentWorldError
from lw_core.scene.classes import ACTORS, MOVERS, TYPICAL_SIZE, Label
from lw_core.scene.lattice import VOXEL, voxel_centre
from lw_core.scene.track import turned

LEAST_VOXELS = 3
"""Anything smaller is a speck."""
MAX_PIECES = 5000
LARGEST: dict[Label, tuple[float, float]] = {
    Label.CAR: (5.6, 2.2),
    Label.TRUCK: (13.0, 3.0),
    Label.BUS: (19.0, 3.3),
    Label.TRAILER: (17.0, 3.2),
    Label.CONSTRUCTION_VEHICLE: (15.0, 3.8),
    Label.MOTORCYCLE: (2.6, 1.2),
    Label.BICYCLE: (2.1, 0.9),
    Label.PEDESTRIAN: (0.9, 0.9),
}
"""The length and width between voxel centres up to which pieces are joined."""
STRIDE_COLUMNS = 4
"""A walker in mid stride can touch this many columns each way, and then measures too much from corner to corner."""
_BEARINGS = np.radians(np.arange(0, 90, 1.5))


@dataclass(frozen=True, eq=False)
class Piece:
    label: Label
    voxels: np.ndarray  # (K, 3) lattice indices
    id: int | None = None
    """The source's own number for it."""

    @cached_property
    def plan(self) -> np.ndarray:
        """(C, 2): the centres of its columns."""
        _, first = np.unique(self.voxels[:, 0] * 2**32 + self.voxels[:, 1], return_index=True)
        return voxel_centre(self.voxels[first, :2])

    @cached_property
    def rectangle(self) -> tuple[float, float, float]:
        """The bearing of the longer side, the length and the width of the rectangle that its columns fit best."""
        local = turned(self.plan[None], -_BEARINGS[:, None])
        low, high = local.min(1), local.max(1)
        # Area alone cannot tell an L from its diagonal; what is seen of a vehicle also hugs the rectangle's sides.
        slack = np.minimum(local - low[:, None], high[:, None] - local).min(-1).mean(1)
        sides = high - low
        best = int(((sides + VOXEL).prod(1) * (slack + 2 * VOXEL)).argmin())
        along, across = sides[best].tolist()
        return float(_BEARINGS[best]) + np.pi / 2 * (across > along), max(along, across), min(along, across)

    @property
    def is_one_walker(self) -> bool:
        return self.label == Label.PEDESTRIAN and np.ptp(self.voxels[:, :2], axis=0).max() < STRIDE_COLUMNS

    def joined(self, other: "Piece") -> "Piece":
        return Piece(self.label, np.concatenate([self.voxels, other.voxels]), self.id)


def find_pieces(semantics: np.ndarray, instances: np.ndarray | None = None) -> tuple[list[Piece], list[Piece]]:
    """The actors in a grid that starts at the lattice's origin, and the specks that are left over.

    Voxels that `instances` numbers are taken at its word, whatever their count.
    """
    present = np.bincount(semantics.ravel(), minlength=256) > 0
    actors, specks = [], []
    for label in (label for label in ACTORS if present[label]):
        voxels = np.stack(np.unravel_index(np.flatnonzero(semantics == label), semantics.shape), 1)
        numbers = np.zeros(len(voxels), int) if instances is None else instances[tuple(voxels.T)]
        named = [Piece(label, voxels[numbers == n], n) for n in np.unique(numbers[numbers > 0]).tolist()]
        if label not in MOVERS:
            actors += named
            continue
        loose = [part for piece in _connected(label, voxels[numbers <= 0]) for part in _split(piece)]
        if len(named) + len(loose) > MAX_PIECES:
            raise LatentWorldError(f"the grid holds over {MAX_PIECES} separate pieces of {label.text}: it is noise")
        whole, small = _gather(named, loose)
        actors += whole
        specks += small
    return actors, specks


def _connected(label: Label, voxels: np.ndarray) -> list[Piece]:
    if not len(voxels):
        return []
    local = voxels - voxels.min(0)
    mask = np.zeros(local.max(0) + 1, bool)
    mask[tuple(local.T)] = True
    numbers = ndimage.label(mask, np.ones((3, 3, 3)))[0][tuple(local.T)]
    order = np.argsort(numbers, kind="stable")
    return [Piece(label, part) for part in np.split(voxels[order], np.flatnonzero(np.diff(numbers[order])) + 1)]


def _split(piece: Piece) -> list[Piece]:
    """Neighbours that touch, cut apart where they are thinnest."""
    if len(piece.voxels) < 4 * LEAST_VOXELS or piece.is_one_walker:
        return [piece]
    bearing, length, width = piece.rectangle
    longest, widest = LARGEST[piece.label]
    if length <= 1.2 * longest + VOXEL and width <= 1.3 * widest + VOXEL:
        return [piece]
    # A row of vehicles side by side is as deep as one is long, and is cut along its longer side too.
    axis = 0 if length > 1.2 * longest + VOXEL else 1
    abreast = axis == 1 or width > 1.3 * widest + VOXEL
    pitch = TYPICAL_SIZE[piece.label][1 if abreast else 0]
    position = turned(voxel_centre(piece.voxels[:, :2]), -bearing)[:, axis]
    position -= position.min()
    margin = min(0.7 * pitch, 0.4 * position.max())
    cuts = np.linspace(margin, position.max() - margin, 33)
    crowding = np.maximum(0, 1 - np.abs(position - cuts[:, None]) / VOXEL).sum(1)
    cut = cuts[(crowding * (1 + 0.2 * np.abs(np.linspace(-1, 1, 33)))).argmin()]
    return [
        part for side in (position < cut, position >= cut) for part in _split(Piece(piece.label, piece.voxels[side]))
    ]


def _gather(named: list[Piece], loose: list[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Largest first, each loose piece joins the nearest actor that it makes no larger than its class can be."""
    actors, specks = list(named), []
    middles = [actor.plan.mean(0) for actor in actors]
    for piece in sorted(loose, key=lambda piece: -len(piece.voxels)):
        longest, widest = LARGEST[piece.label]
        reach = min(max(0.3 * TYPICAL_SIZE[piece.label][0], 1.5 * VOXEL), 2.5)
        middle = piece.plan.mean(0)
        nearby = np.flatnonzero(np.linalg.norm(np.reshape(middles, (-1, 2)) - middle, axis=1) < longest)
        for gap, row in sorted((KDTree(actors[row].plan).query(piece.plan)[0].min(), row) for row in nearby):
            if gap > reach:
                continue
            both = actors[row].joined(piece)
            (_, length, width), (_, own_length, own_width) = both.rectangle, actors[row].rectangle
            fits = length <= max(longest, own_length + VOXEL / 2) and width <= max(widest, own_width + VOXEL / 2)
            if fits or both.is_one_walker:
                actors[row] = both
                break
        else:
            if len(piece.voxels) < LEAST_VOXELS:
                specks.append(piece)
            else:
                actors.append(piece)
                middles.append(middle)
    return actors, specks
