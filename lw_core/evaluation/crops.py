"""What the feature extractors look at: squares of voxels around each class, turned at random."""

from dataclasses import replace

import numpy as np

from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import CELL, GRID, VOXEL
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned
from lw_core.voxels.frames import frame, grid_to_world

SIDE = 24
"""Columns: 9.6 m, or three cells."""
STEPS = {"3D": (0,), "4D": (0, 5, 10, 15)}
GROUPS = {
    "road": (Label.DRIVEABLE_SURFACE,),
    "sidewalk": (Label.SIDEWALK,),
    "terrain": (Label.TERRAIN, Label.OTHER_FLAT),
    "manmade": (Label.MANMADE,),
    "vegetation": (Label.VEGETATION,),
    "barriers and others": (Label.BARRIER, Label.TRAFFIC_CONE, Label.OTHERS),
    "car": (Label.CAR,),
    "large vehicle": (Label.TRUCK, Label.BUS, Label.TRAILER, Label.CONSTRUCTION_VEHICLE),
    "two-wheeler": (Label.BICYCLE, Label.MOTORCYCLE),
    "pedestrian": (Label.PEDESTRIAN,),
}
_MARGIN = 17
_OFFSETS = np.moveaxis(np.indices((SIDE, SIDE)), 0, -1) - (SIDE - 1) / 2


def grids(scene: Scene, steps: tuple[int, ...]) -> np.ndarray:
    """(T, *GRID) labels that follow the ego by whole voxels and do not turn with it, so that none is resampled."""
    places = [np.rint(grid_to_world(scene, step)[:3, 3] / VOXEL) * VOXEL for step in steps]
    track = Track.through(np.array(steps, float), np.pad(places, ((0, 0), (0, 3))))
    following = replace(scene.with_actors(replace(scene.ego, track=track)), mount=(0.0, 0.0, 0.0))
    return np.stack([frame(following, step).semantics for step in steps])


def shuffled(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The control: the same cells in another order, which is the same in every frame."""
    side = GRID[0] // CELL
    cells = labels.reshape(-1, side, CELL, side, CELL, GRID[2]).transpose(1, 3, 0, 2, 4, 5)
    mixed = rng.permutation(cells.reshape(side * side, *cells.shape[2:])).reshape(cells.shape)
    return mixed.transpose(2, 0, 3, 1, 4, 5).reshape(labels.shape)


def crops(labels: np.ndarray, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """For each group in the first frame, crops (count, T, SIDE, SIDE, 16) centred on columns that hold it."""
    inner = labels[0, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    index = np.flatnonzero(inner != FREE)
    present, found = inner.ravel()[index], {}
    for name, classes in GROUPS.items():
        if len(columns := np.unique(index[np.isin(present, classes)] // GRID[2])):
            centres = np.column_stack(np.divmod(rng.choice(columns, count), len(inner))) + _MARGIN + 0.5
            at = (centres[:, None, None] + turned(_OFFSETS, rng.uniform(0, 2 * np.pi, (count, 1, 1)))).astype(int)
            found[name] = labels[:, at[..., 0], at[..., 1]].swapaxes(0, 1)
    return found
