"""The sites at which G_L may put an object: along every kerb and frontage, each in that road's own frame, and inland.

Sites lie on the lattice's lines, so two windows that overlap agree on them.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import CELL, VOXEL
from lw_core.scene.objects import COLUMNS, FORM, KIND, LENGTH, OBJECT_SIZES, WIDTH, YAW, X, Y
from lw_core.scene.track import turned
from lw_core.voxels.object_shapes import low_corner

COARSE = 2
"""Columns along a side of the squares in which room is measured."""
VALUES = 8
"""An object in its site's frame: metres along, metres to its front, yaw, log length, width and height, and form."""
_EDGE_REACH = 12
"""Columns over which an edge's direction is averaged."""


class Row(IntEnum):
    """What a site is for. Each has at most one object."""

    FRONT_BUILDING = 0
    BACK_BUILDING = 1
    BOUNDARY = 2
    RAIL = 3
    FURNITURE = 4
    STREET_TREE = 5
    PLANT = 6


_TURNS = {
    Row.FRONT_BUILDING: (0, (0, 4, 2, 6, 1, 5, 3, 7)),
    Row.BACK_BUILDING: (8, (0, 1, 2, 3)),
    Row.BOUNDARY: (12, (0, 2, 4, 1, 3, 5)),
    Row.RAIL: (12, (0, 1)),
    Row.FURNITURE: (12, (0, 4, 2, 1, 5, 3)),
    Row.STREET_TREE: (15, (0, 1, 2)),
    Row.PLANT: (18, (0,)),
}
"""Sites are filled in turns, neighbours never in the same one: each row's first turn, and the order along a road."""
TURNS = 19


@dataclass(frozen=True, eq=False)
class Land:
    """Ground that is about to get objects, seen from above."""

    corner: tuple[int, int]
    label: np.ndarray  # (X, Y) uint8, as in `Paving`
    kept: np.ndarray  # (X, Y) bool: to stay clear besides, such as a recorded track
    thickets: np.ndarray | None = None
    """(X / CELL, Y / CELL), from 0 to 1: how thickly trees and bushes line the roads, beyond the setting's own."""

    @cached_property
    def low(self) -> np.ndarray:
        return low_corner(self.corner)

    def thicket_at(self, points: np.ndarray) -> np.ndarray:
        if self.thickets is None:
            return np.zeros(len(points))
        cell = ((points - self.low) // (CELL * VOXEL)).astype(int).clip(0, np.array(self.thickets.shape) - 1)
        return self.thickets[tuple(cell.T)]

    @cached_property
    def blocked(self) -> np.ndarray:
        """Where nothing may stand."""
        return self.kept | (self.label == ROAD) | (self.label == Label.SIDEWALK) | (self.label == Label.MANMADE)

    @cached_property
    def room(self) -> np.ndarray:
        """Metres to the nearest blocked column, for each square of COARSE columns."""
        free = ~self.blocked[::COARSE, ::COARSE]
        return np.full(free.shape, np.inf) if free.all() else ndimage.distance_transform_edt(free) * COARSE * VOXEL


@dataclass(frozen=True, eq=False)
class Sites:
    row: np.ndarray  # (N,) a Row
    pose: np.ndarray  # (N, 3): x, y and a yaw that has the road on its right
    span: np.ndarray  # (N,) metres to the next site of its row
    number: np.ndarray  # (N,) counts up along the road
    turn: np.ndarray  # (N,)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: np.ndarray) -> Sites:
        return Sites(*(getattr(self, field.name)[rows] for field in fields(self)))

    def objects(self, kind: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The table (N, COLUMNS) of an object at each site, from its values (N, VALUES)."""
        table = np.empty((len(self), COLUMNS))
        table[:, KIND], table[:, YAW] = kind, self.pose[:, 2] + values[:, 2]
        table[:, LENGTH:FORM], table[:, FORM:] = np.exp(values[:, 3:6]).clip(*OBJECT_SIZES), values[:, 6:].clip(-1, 1)
        offset = np.column_stack([values[:, 0], values[:, 1] + table[:, WIDTH] / 2])
        table[:, X : Y + 1] = self.pose[:, :2] + turned(offset, self.pose[:, 2])
        return table


def sites_on(land: Land) -> Sites:
    """`land` must begin at a cell's corner."""
    frontage = _along_edge(land, (land.label != FREE) & (land.label != Label.MANMADE))
    places = dict.fromkeys((Row.FRONT_BUILDING, Row.BOUNDARY, Row.FURNITURE, Row.STREET_TREE), frontage)
    places[Row.RAIL] = _along_edge(land, land.label == ROAD)
    places[Row.BACK_BUILDING], places[Row.PLANT] = _inland(land, 4, frontage), _inland(land, 2, frontage)
    parts = []
    for row, found in places.items():
        (first, order), number = _TURNS[row], found[:, 4].astype(int)
        turn = first + np.array(order)[number % len(order)]
        parts.append((np.full(len(found), row), found[:, :3], found[:, 3], number, turn))
    return Sites(*map(np.concatenate, zip(*parts, strict=True)))


def _along_edge(land: Land, paved: np.ndarray) -> np.ndarray:
    """(N, 5): x, y, yaw, span and number where the edge of `paved` crosses a line between cells, at over 45°."""
    parts = []
    for axis, mask in enumerate((paved, paved.T)):
        line, column = np.nonzero(mask[::CELL, 1:] != mask[::CELL, :-1])
        outward = _outward(np.ascontiguousarray(mask), line * CELL, column)
        square = np.abs(outward[:, 1]) >= np.abs(outward[:, 0])
        order = slice(None, None, -1 if axis else 1)
        xy = land.low + VOXEL * np.column_stack([line * CELL + 0.5, column + 1.0])[:, order]
        yaw = np.arctan2(*outward[:, order].T[::-1]) - np.pi / 2
        span = CELL * VOXEL / np.abs(outward[:, 1]).clip(0.5)
        parts.append(np.column_stack([xy, yaw, span, line + land.corner[axis] // CELL])[square])
    return np.concatenate(parts)


@numba.njit(cache=True, nogil=True)
def _outward(mask: np.ndarray, lines: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(N, 2): the unit normal out of `mask` between each column and the next, from the edge's steps nearby."""
    normals = np.zeros((len(lines), 2))
    for n in range(len(lines)):
        x, y = 0.0, 1.0 if mask[lines[n], columns[n]] else -1.0
        for reach in (3, _EDGE_REACH):
            sum_x, sum_y = 1e-3 * x, 1e-3 * y
            for i in range(max(lines[n] - reach, 0), min(lines[n] + reach + 1, mask.shape[0] - 1)):
                for j in range(max(columns[n] - reach, 0), min(columns[n] + reach + 1, mask.shape[1] - 1)):
                    a, b, c, d = int(mask[i, j]), int(mask[i + 1, j]), int(mask[i, j + 1]), int(mask[i + 1, j + 1])
                    step_x, step_y = a + c - b - d, a + b - c - d
                    # The far side of a thin strip faces the other way, and is left out.
                    if step_x * x + step_y * y > 0:
                        weight = max(1 - ((i - lines[n]) ** 2 + (j - columns[n]) ** 2) / (reach + 1) ** 2, 0.0)
                        sum_x, sum_y = sum_x + weight * step_x, sum_y + weight * step_y
            x, y = sum_x / np.hypot(sum_x, sum_y), sum_y / np.hypot(sum_x, sum_y)
        normals[n, 0], normals[n, 1] = x, y
    return normals


def _inland(land: Land, cells: int, frontage: np.ndarray) -> np.ndarray:
    """As `_along_edge`, every so many cells each way, turned as the nearest frontage is."""
    pitch = cells * CELL
    axes = (np.arange(-start % pitch, count, pitch) for start, count in zip(land.corner, land.label.shape, strict=True))
    column = np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2)
    column = column[~land.blocked[column[:, 0], column[:, 1]]]
    xy = land.low + VOXEL * column
    yaw = frontage[KDTree(frontage[:, :2]).query(xy)[1], 2] if len(frontage) else np.zeros(len(xy))
    number = (column + land.corner) // pitch % 2 @ (1, 2)
    return np.column_stack([xy, yaw, np.full(len(xy), pitch * VOXEL), number])
