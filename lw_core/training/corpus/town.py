"""One town of the corpus, and its file."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.lws_roads import packed, unpacked_network
from lw_core.scene.roads.network import RoadNetwork

NO_FLOW = 255
OWN = "own data"


@dataclass(frozen=True, eq=False)
class Town:
    """Level voxels and the traffic on them. Positions are in metres from the corner of column (0, 0)."""

    labels: np.ndarray  # (X, Y, 16) uint8, the ground in layer 2
    flow: np.ndarray  # (X, Y) uint8: the nearest lane's direction in steps of 2°, or NO_FLOW off the road
    lanes: np.ndarray  # (N, 3) float32: x, y and direction, every 2 m along each driving lane
    junctions: np.ndarray  # (N, 3) float32: x, y and the number of arms; 0 is a roundabout, 1 a dead end or car park
    poses: np.ndarray  # (T, A, 3) float32: x, y and yaw of each box's centre at 10 Hz, NaN where absent
    classes: np.ndarray  # (A,) uint8
    sizes: np.ndarray  # (A, 3) float32
    parked: np.ndarray  # (A,) bool
    scripted: np.ndarray  # (A,) bool: a hazard that others react to, and whose own motion is not to be learnt
    source: np.ndarray  # () str: 'town', 'motorway', OWN or the name of a map
    signals: np.ndarray  # () bool: the traffic may obey lights and signs, which no voxel shows
    bodies: np.ndarray = field(default_factory=lambda: np.empty((0, 128), np.uint8))
    """The packed patches of actors whose shapes were recorded. SUMO's actors get figures as they are needed."""
    body_rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """Which actor each of those belongs to."""
    road_entry: np.ndarray = field(default_factory=lambda: np.frombuffer(b"{}", np.uint8))
    road_numbers: np.ndarray = field(default_factory=lambda: np.empty(0))
    """`roads` as JSON, and the arrays that it names, end to end."""

    @cached_property
    def roads(self) -> RoadNetwork:
        """At the ground's height, and with its lights on the clock of `poses`. It is empty for the user's own data."""

        def get(reference: list[Any], *_: object, **__: object) -> np.ndarray:
            start, shape = reference
            return self.road_numbers[start : start + math.prod(shape)].reshape(shape)

        return unpacked_network(json.loads(self.road_entry.tobytes()), get)

    def with_roads(self, roads: RoadNetwork) -> Town:
        arrays, starts = [np.empty(0)], [0]

        def put(array: np.ndarray) -> tuple[int, tuple[int, ...]]:
            arrays.append(array.ravel())
            starts.append(starts[-1] + array.size)
            return starts[-2], array.shape

        entry = np.frombuffer(json.dumps(packed(roads, put)).encode(), np.uint8)
        return replace(self, road_entry=entry, road_numbers=np.concatenate(arrays))

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        with partial.open("wb") as file:
            np.savez_compressed(file, **{part.name: getattr(self, part.name) for part in fields(self)})
        partial.replace(path)

    @staticmethod
    def load(path: Path, voxels: bool = True) -> Town:
        with np.load(path) as arrays:
            return Town(**{name: arrays[name] if voxels or name != "labels" else np.empty(0) for name in arrays})

    @property
    def exemplary(self) -> bool:
        """Fit for the generators to imitate, as a map with its cut-off ends and flattened bridges is not."""
        return str(self.source) in ("town", "motorway", OWN) and len(self.lanes) > 0


def town_files(corpus: Path, split: str) -> list[Path]:
    """The towns of a split, 'train' or 'held-out'."""
    files = sorted((corpus / split).glob("*.npz"))
    if not files:
        raise LatentWorldError(f"{corpus / split} holds no towns; make them with `lw corpus -o {corpus}`")
    return files
