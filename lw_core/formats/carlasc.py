"""Which of CarlaSC's grids a file of bare labels holds. Its releases differ only in their `params.json`."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.reading import expect, read_json, reading
from lw_core.scene.lattice import VOXEL

PARAMETERS = "params.json"
_CLASSES = 23
_MAX_VOXELS = 16 << 20
_LOWEST, _HIGHEST = (-40.0, -40.0, -2.8), (40.0, 40.0, 4.6)
"""Our grid, in the LiDAR's frame."""
Triple = tuple[float, float, float]


class _Parameters(TypedDict):
    grid_size: Triple
    min_bound: Triple
    max_bound: Triple


@dataclass(frozen=True)
class Layout:
    shape: tuple[int, ...]
    low: tuple[float, ...] = (-25.6, -25.6, -2.0)
    high: tuple[float, ...] = (25.6, 25.6, 1.0)

    @property
    def voxel(self) -> tuple[float, ...]:
        return tuple(np.subtract(self.high, self.low) / self.shape)

    @property
    def bytes(self) -> int:
        return 4 * math.prod(self.shape)


COARSE, FINE = Layout((128, 128, 8)), Layout((256, 256, 16))


def layout(path: Path) -> Layout | None:
    """None if the file is not CarlaSC's."""
    size, folder = path.stat().st_size, path.absolute().parent
    if (folder / PARAMETERS).is_file():
        stated = _stated(folder / PARAMETERS)
        if size != stated.bytes:
            raise LatentWorldError(
                f"{path} is cut off, or is not the grid that {PARAMETERS} describes: {size} bytes for {stated.bytes}"
            )
        return stated
    if folder.parent.name.lower() == "cylindrical":
        raise _cylindrical(folder)
    # A fine grid has as many bytes as SemanticKITTI's, whose 16-bit labels make large numbers when read in pairs.
    if size == FINE.bytes and 0 < np.fromfile(path, "<u4").max() < _CLASSES:
        return FINE
    return COARSE if size == COARSE.bytes else None


def _stated(path: Path) -> Layout:
    with reading(path):
        given = expect(read_json(path), _Parameters)
        if given.get("coordinates", "cartesian") != "cartesian":
            raise _cylindrical(path.parent)
        if not all(1 <= side <= _MAX_VOXELS and side % 1 == 0 for side in given["grid_size"]):
            raise ValueError("grid_size must be whole numbers above 0")
        stated = Layout(tuple(map(int, given["grid_size"])), *(tuple(given[key]) for key in ("min_bound", "max_bound")))
        inside = np.less_equal(_LOWEST, stated.low).all() and np.less_equal(stated.high, _HIGHEST).all()
        fine_enough = all(0 < side < VOXEL + 1e-3 for side in stated.voxel)
    if not (inside and fine_enough and math.prod(stated.shape) <= _MAX_VOXELS):
        raise LatentWorldError(
            f"{path} describes a grid that is not read: voxels must be at most {VOXEL} m, at most {_MAX_VOXELS:,} "
            f"in number, and lie from {_LOWEST} to {_HIGHEST} m"
        )
    return stated


def _cylindrical(folder: Path) -> LatentWorldError:
    return LatentWorldError(
        f"{folder} is CarlaSC's cylindrical release, which is not read; open the same scene of its cartesian release"
    )
