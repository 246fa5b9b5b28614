"""What a scene tells of its lanes, besides the shape of the road."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from lw_core.voxels.inferring.ground_plan import as_complex, as_points
from lw_core.voxels.inferring.stretches import SPACING, Stretch

LEAST_JOURNEY = 5
"""A vehicle that goes fewer metres than this stands."""


def _no_poses() -> np.ndarray:
    return np.empty((0, 3))


@dataclass(frozen=True, eq=False)
class Evidence:
    """Each is (N, 3): x, y and yaw."""

    route: np.ndarray = field(default_factory=_no_poses)
    """The ego's, about a metre apart. It is surely in a lane, and goes that lane's way."""
    driven: np.ndarray = field(default_factory=_no_poses)
    """Along other vehicles' paths, about a metre apart."""
    standing: np.ndarray = field(default_factory=_no_poses)
    """Vehicles that may be parked, and may face either way."""
    flow: np.ndarray = field(default_factory=_no_poses)
    """The direction of travel at places anywhere across the road."""

    @staticmethod
    def of(route: np.ndarray | None, vehicles: Sequence[np.ndarray] = ()) -> Evidence:
        """From the poses (N, 3) of the ego and of each other vehicle, at any pace."""
        paths = [along_path(poses) for poses in vehicles]
        return Evidence(
            route=_no_poses() if route is None else along_path(route),
            driven=np.concatenate([_no_poses(), *(path for path in paths if len(path) > LEAST_JOURNEY)]),
            standing=np.concatenate([_no_poses(), *(path[:1] for path in paths if len(path) <= LEAST_JOURNEY)]),
        )


class Sightings(NamedTuple):
    """The poses that lie along one stretch."""

    share: np.ndarray
    """Of its width, from the right kerb."""
    forward: np.ndarray


def sightings(stretches: list[Stretch], poses: np.ndarray) -> list[Sightings]:
    middle, along, width = (np.concatenate([getattr(s, name) for s in stretches]) for name in _COLUMNS)
    owner = np.repeat(np.arange(len(stretches)), [len(stretch.width) for stretch in stretches])
    poses = poses[np.isfinite(poses).all(1)]
    row = KDTree(as_points(middle)).query(poses[:, :2])[1]
    offset, cosine = (as_complex(poses) - middle[row]) / along[row], np.cos(poses[:, 2] - np.angle(along[row]))
    share = offset.imag / width[row] + 0.5
    kept = np.flatnonzero((np.abs(offset.real) < SPACING) & (np.abs(share - 0.5) < 0.5) & (np.abs(cosine) > 0.9))
    kept = kept[owner[row[kept]].argsort(kind="stable")]
    groups = np.split(kept, owner[row[kept]].searchsorted(np.arange(1, len(stretches))))
    return [Sightings(share[rows], cosine[rows] > 0) for rows in groups]


def along_path(poses: np.ndarray) -> np.ndarray:
    """Of poses (N, 3) at any pace, one for each metre travelled."""
    poses = poses[np.isfinite(poses).all(1)]
    travelled = np.abs(np.diff(as_complex(poses), prepend=as_complex(poses[:1]))).cumsum()
    return poses[np.unique(travelled.astype(int), return_index=True)[1]]


_COLUMNS = "middle", "along", "width"
