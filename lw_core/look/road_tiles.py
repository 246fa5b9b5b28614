"""Which parts of the road network each tile shows.

An edit keeps the parts that it leaves alone, so a tile whose parts are the same objects keeps its meshes.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from lw_core.roads.building.numbering import is_inferred
from lw_core.scene.background import TileKey
from lw_core.scene.lattice import TILE, voxel_index
from lw_core.scene.roads.network import Area, Lane, Marking, RoadNetwork, Signal

Part = TypeVar("Part")
SYMBOL_REACH = 6.0
"""Metres from a stop line within which its symbols are painted."""
LANE_REACH = 6.0
"""Metres from a lane's middle within which it is taken to pave."""


class _Filed(Generic[Part]):
    """Things by the tiles that their bounds touch."""

    def __init__(self, parts: Sequence[Part], lines: Sequence[np.ndarray], margin: float) -> None:
        self._parts, self._lines, self._margin = parts, lines, margin
        self._found: dict[TileKey, tuple[Part, ...]] = {}

    def __getitem__(self, key: TileKey) -> tuple[Part, ...]:
        if key not in self._found:
            low, high = self._bounds
            rows = np.flatnonzero(((low <= key) & (key <= high)).all(1))
            self._found[key] = tuple(self._parts[row] for row in rows.tolist())
        return self._found[key]

    def near(self, key: TileKey, reach: int) -> tuple[Part, ...]:
        """Those within `reach` tiles of that one."""
        low, high = self._bounds
        rows = np.flatnonzero(((low - reach <= key) & (key <= high + reach)).all(1))
        return tuple(self._parts[row] for row in rows.tolist())

    @cached_property
    def _bounds(self) -> tuple[np.ndarray, np.ndarray]:
        points = np.concatenate([np.empty((0, 3)), *self._lines])[:, :2]
        firsts = np.cumsum([0, *map(len, self._lines)])[:-1]
        low, high = np.minimum.reduceat(points, firsts), np.maximum.reduceat(points, firsts)
        return voxel_index(low - self._margin) // TILE, voxel_index(high + self._margin) // TILE


class RoadTiles(NamedTuple):
    markings: _Filed[Marking]
    areas: _Filed[Area]
    stop_lines: _Filed[Signal]
    posts: _Filed[Signal]
    """Each signal is in one tile only."""
    lanes: _Filed[Lane]
    surfaces: _Filed[Area]

    def paved(self, key: TileKey) -> tuple[Lane | Area, ...]:
        return self.lanes[key] + self.surfaces[key]

    def painted(self, key: TileKey) -> tuple[Marking | Area | Signal, ...]:
        return self.markings[key] + self.areas[key] + self.stop_lines[key]


_filed: WeakKeyDictionary[RoadNetwork, RoadTiles] = WeakKeyDictionary()


def road_tiles(network: RoadNetwork) -> RoadTiles:
    if network not in _filed:
        areas, signals, lanes = network.crossings + network.bays, [*network.signals.values()], [*network.lanes.values()]
        markings = [*network.markings, *_inferred_lines(network)]
        _filed[network] = RoadTiles(
            markings=_Filed(markings, [marking.points for marking in markings], 1.0),
            areas=_Filed(areas, [area.outline for area in areas], 1.0),
            stop_lines=_Filed(signals, [signal.stop_line for signal in signals], SYMBOL_REACH),
            posts=_Filed(signals, [signal.stop_line.mean(0, keepdims=True) for signal in signals], 0.0),
            lanes=_Filed(lanes, [lane.centre for lane in lanes], LANE_REACH),
            surfaces=_Filed(network.areas, [area.outline for area in network.areas], 1.0),
        )
    return _filed[network]


def _inferred_lines(network: RoadNetwork) -> Iterator[Marking]:
    """Occupancy has no paint, so a broken line is drawn between each two inferred lanes, as on the new road beyond."""
    for lane in network.lanes.values() if network.inferred else ():
        if lane.kind == "driving" and not lane.junction and is_inferred(network, lane.id):
            for name, side in ((lane.left, 1), (lane.right, -1)):
                if name and name > lane.id and network.lanes[name].kind == "driving":
                    yield Marking(lane.line.position(lane.line.stations, side * lane.width / 2), "broken")
