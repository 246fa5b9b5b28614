"""What stands beside the roads. Each object is one grounded latent, with a place, a yaw and a size as an actor has."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.classes import Label
from lw_core.scene.track import wrap


class Kind(IntEnum):
    BUILDING = 0
    TREE = 1
    BUSH = 2
    HEDGE = 3
    WALL = 4
    FENCE = 5
    GUARD_RAIL = 6
    POLE = 7
    SIGN = 8
    BIN = 9
    BARRIER = 10
    CONE = 11

    @property
    def text(self) -> str:
        return self.name.lower()


_TRAITS = {
    Kind.BUILDING: (Label.MANMADE, (12.0, 9.0, 6.0)),
    Kind.TREE: (Label.VEGETATION, (4.4, 4.4, 5.8)),
    Kind.BUSH: (Label.VEGETATION, (2.4, 2.4, 1.4)),
    Kind.HEDGE: (Label.VEGETATION, (8.0, 1.1, 1.6)),
    Kind.WALL: (Label.MANMADE, (8.0, 0.5, 1.6)),
    Kind.FENCE: (Label.MANMADE, (4.0, 0.45, 1.2)),
    Kind.GUARD_RAIL: (Label.BARRIER, (4.0, 0.5, 0.8)),
    Kind.POLE: (Label.MANMADE, (0.3, 0.3, 5.0)),
    Kind.SIGN: (Label.MANMADE, (0.3, 1.0, 2.8)),
    Kind.BIN: (Label.OTHERS, (0.9, 0.8, 1.1)),
    Kind.BARRIER: (Label.BARRIER, (3.0, 0.55, 1.0)),
    Kind.CONE: (Label.TRAFFIC_CONE, (0.4, 0.4, 0.8)),
}
LABELS = np.array([_TRAITS[kind][0] for kind in Kind], np.uint8)
"""The class of each kind's voxels."""
USUAL_SIZE = {kind: size for kind, (_, size) in _TRAITS.items()}
SCREENS = (Kind.BUILDING, Kind.BUSH, Kind.HEDGE, Kind.WALL, Kind.FENCE, Kind.GUARD_RAIL, Kind.BIN, Kind.BARRIER)
"""The kinds that fill their footprint from the ground up, so that nobody sees or walks through."""
OBJECT_SIZES = (0.1, 100.0)
LONGEST_ARM = 2.5
TALLEST_DRAWN = 5.2
"""Voxels reach this many metres above the ground, to the top of an occupancy frame, however tall the object is."""
KIND, X, Y, YAW, LENGTH, WIDTH, HEIGHT, FORM = range(8)
COLUMNS = FORM + 2
"""Of `Objects.table`."""


@dataclass(frozen=True, eq=False)
class Objects:
    """Length runs along the yaw. An object that G_L placed has its road on the right of that."""

    id: np.ndarray  # (N,) int64
    kind: np.ndarray  # (N,) uint8, a Kind
    position: np.ndarray  # (N, 3) float64: the middle of its footprint, on the ground
    yaw: np.ndarray  # (N,) float64
    size: np.ndarray  # (N, 3) float64: length, width and height
    form: np.ndarray  # (N, 2) float64
    """A building lacks a front corner: that share of its length (at the far end if positive) and of its width.
    A pole has an arm of that share of LONGEST_ARM, to its right."""

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, rows: np.ndarray) -> Objects:
        return Objects(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def table(self) -> np.ndarray:
        """(N, COLUMNS), for compiled code."""
        return np.column_stack([self.kind, self.position[:, :2], self.yaw, self.size, self.form])

    @property
    def boxes(self) -> np.ndarray:
        """(N, 5): x, y, yaw, length and width."""
        return self.table[:, X:HEIGHT]

    @property
    def reach(self) -> np.ndarray:
        """(N, 1): no voxel of an object is further from its middle."""
        return np.hypot(self.size[:, :1], self.size[:, 1:2]) / 2 + LONGEST_ARM

    @property
    def next_id(self) -> int:
        return int(self.id.max(initial=-1)) + 1

    def near(self, low: np.ndarray, high: np.ndarray) -> Objects:
        """Those that may reach into a rectangle."""
        middle, reach = self.position[:, :2], self.reach
        return self[((middle + reach > low) & (middle - reach < high)).all(1)]

    def moved(self, matrix: np.ndarray) -> Objects:
        """By a transform (4, 4) that keeps them upright."""
        turn = np.arctan2(matrix[1, 0], matrix[0, 0])
        return replace(self, position=self.position @ matrix[:3, :3].T + matrix[:3, 3], yaw=wrap(self.yaw + turn))

    def named(self, ids: Collection[int]) -> Objects:
        """Those of the ids that exist."""
        return self[np.isin(self.id, list(ids))]

    def without(self, ids: np.ndarray) -> Objects:
        return self[~np.isin(self.id, ids)] if len(ids) else self

    @staticmethod
    def of_table(table: np.ndarray, ground: np.ndarray | float = 0.0, first_id: int = 0) -> Objects:
        return Objects(
            id=np.arange(len(table), dtype=np.int64) + first_id,
            kind=table[:, KIND].astype(np.uint8),
            position=np.column_stack([table[:, X:YAW], np.broadcast_to(ground, len(table))]),
            yaw=table[:, YAW],
            size=table[:, LENGTH:FORM],
            form=table[:, FORM:],
        )

    @staticmethod
    def join(parts: Sequence[Objects]) -> Objects:
        return Objects(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Objects)))


NO_OBJECTS = Objects.of_table(np.empty((0, COLUMNS)))


def object_kind(name: str | Kind) -> Kind:
    text = name.text if isinstance(name, Kind) else str(name).strip().lower().replace("-", "_").replace(" ", "_")
    if text.upper() not in Kind.__members__:
        raise LatentWorldError(f"'{text}' is not a kind of object; choose from {', '.join(k.text for k in Kind)}")
    return Kind[text.upper()]
