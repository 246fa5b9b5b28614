"""Windows cut from a town at any place and angle, and the kind of road that each shows."""

from dataclasses import dataclass

import numba
import numpy as np

from lw_core.models.layout import SLOT, SLOTS
from lw_core.models.traffic import Placements
from lw_core.scene.classes import BACKGROUND, FREE
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, ORIGIN, VOXEL, voxel_centre
from lw_core.scene.scene import FREE_KINDS
from lw_core.scene.track import turned, wrap
from lw_core.training.corpus.town import NO_FLOW, OWN, Town

UNCLEAR, UNFIT = -1, -2
"""Kinds besides the indices of FREE_KINDS: no one kind, and a dead end or car park in sight."""


@dataclass(frozen=True, eq=False)
class Window:
    """`cells` × `cells` of a town around `centre`, placed on the lattice from index (0, 0) on."""

    town: Town
    centre: np.ndarray
    yaw: float
    cells: int

    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The town's column under each of the window's."""
        steps = (np.arange(self.cells * CELL, dtype=np.float32) + 0.5) - self.cells * CELL / 2
        cos, sin = np.float32(np.cos(self.yaw)), np.float32(np.sin(self.yaw))
        x, y = (self.centre / VOXEL).astype(np.float32)
        i, j = (x + cos * steps)[:, None] - sin * steps, (y + sin * steps)[:, None] + cos * steps
        nx, ny = self.town.flow.shape
        return i.astype(np.int32).clip(0, nx - 1), j.astype(np.int32).clip(0, ny - 1)

    def labels(self) -> np.ndarray:
        return self.town.labels[self.columns()]

    def latents(self) -> Latents:
        """What `Latents.of_voxels` gives for `labels()`, many times faster, with the road's direction."""
        columns = self.columns()
        sums = _cell_sums(self.town.labels, *columns, SLOT)
        i, j, slot = np.nonzero(sums[..., 0])
        count, x, y, z, touched = sums[i, j, slot].T
        position = voxel_centre(np.column_stack([x, y, z]) / count[:, None])
        latents = Latents.at(np.array(BACKGROUND)[slot], position, touched / CELL**2, Origin.RECORDED)
        return latents.along(wrap(cell_flow(self.town.flow[columns]) - self.yaw), (0, 0))

    def local(self, poses: np.ndarray) -> np.ndarray:
        """The town's x, y and yaw (..., 3) in the window's world frame."""
        xy = turned(poses[..., :2] - self.centre, -self.yaw) + ORIGIN[:2] + self.cells * CELL * VOXEL / 2
        return np.concatenate([xy, wrap(poses[..., 2:] - self.yaw)], -1)

    def placements(self, step: int, chosen: np.ndarray) -> Placements:
        rows = chosen & np.isfinite(self.town.poses[step, :, 0])
        return Placements(self.town.classes[rows], self.local(self.town.poses[step, rows]))


def cell_flow(flow: np.ndarray) -> np.ndarray:
    """Each cell's direction of travel from its columns' `Town.flow`; NaN where they have none or disagree."""
    sums = _flow_sums(flow)
    agreed = np.hypot(sums[..., 0], sums[..., 1]) > 0.5 * sums[..., 2]
    return np.where(agreed, np.arctan2(sums[..., 1], sums[..., 0]), np.nan)


def road_kinds(town: Town, spots: np.ndarray) -> np.ndarray:
    """The kind of the 80 m window at each spot (N, 3) of x, y and yaw."""
    if town.source == OWN:
        return np.full(len(spots), UNCLEAR)
    rings = town.junctions[town.junctions[:, 2] == 0]
    to_ring = np.linalg.norm(town.junctions[:, None, :2] - rings[:, :2], axis=2).min(1, initial=np.inf)
    nodes = town.junctions[(town.junctions[:, 2] == 0) | (to_ring > 25) & (town.junctions[:, 2] != 2)]
    offset = turned(nodes[:, :2] - spots[:, None, :2], -spots[:, None, 2])
    reach, arms = np.abs(offset).max(2), nodes[:, 2]
    lanes = town.lanes[::3]
    near = np.abs(turned(lanes[:, :2] - spots[:, None, :2], -spots[:, None, 2])).max(2) < 38
    bend = np.degrees((np.abs(wrap(2 * (lanes[:, 2] - spots[:, None, 2]))) / 2 * near).max(1))
    in_sight = reach < np.where(arms == 0, 60, 50)
    plain = ~in_sight.any(1)
    lone = (in_sight.sum(1, keepdims=True) == 1) & (reach < np.where(arms == 0, 21, 25)) & (offset[..., 0] > 0)
    tests = {
        "motorway": plain & (town.source == "motorway"),
        "street": plain & (bend < 8),
        "curve": plain & (bend > 28),
        "t-junction": (lone & (arms == 3)).any(1),
        "crossroads": (lone & (arms == 4)).any(1),
        "roundabout": (lone & (arms == 0)).any(1),
    }
    unfit = ((reach < 65) & (arms == 1)).any(1)
    return np.select([unfit, *tests.values()], [UNFIT, *map(FREE_KINDS.index, tests)], UNCLEAR)


@numba.njit(cache=True, nogil=True)
def _cell_sums(labels: np.ndarray, i: np.ndarray, j: np.ndarray, slots: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(i) // CELL, len(i) // CELL, SLOTS, 5), np.int32)
    for x in range(len(i)):
        for y in range(len(i)):
            column, cell, met = labels[i[x, y], j[x, y]], sums[x // CELL, y // CELL], 0
            for z in range(len(column)):
                if column[z] != FREE:
                    slot = slots[column[z]]
                    cell[slot, 0] += 1
                    cell[slot, 1] += x
                    cell[slot, 2] += y
                    cell[slot, 3] += z
                    cell[slot, 4] += 1 - (met >> slot & 1)
                    met |= 1 << slot
    return sums


_COS, _SIN = np.cos(np.radians(2 * np.arange(180))), np.sin(np.radians(2 * np.arange(180)))


@numba.njit(cache=True, nogil=True)
def _flow_sums(flow: np.ndarray) -> np.ndarray:
    sums = np.zeros((flow.shape[0] // CELL, flow.shape[1] // CELL, 3))
    for x in range(flow.shape[0]):
        for y in range(flow.shape[1]):
            if flow[x, y] != NO_FLOW:
                sums[x // CELL, y // CELL, 0] += _COS[flow[x, y]]
                sums[x // CELL, y // CELL, 1] += _SIN[flow[x, y]]
                sums[x // CELL, y // CELL, 2] += 1
    return sums
