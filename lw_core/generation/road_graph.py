"""A window's road as a graph of cells: where it leaves the window, where it dead-ends, and what kind it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from lw_core.scene.classes import ROAD, Label
from lw_core.scene.latents import Latents

_EIGHT = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class RoadGraph:
    road: np.ndarray  # (X, Y) float: the share of each cell that is road
    sidewalk: np.ndarray

    @staticmethod
    def of(latents: Latents, first: tuple[int, int], shape: tuple[int, int]) -> "RoadGraph":
        covers = np.zeros((2, *shape))
        for cover, label in zip(covers, (ROAD, Label.SIDEWALK), strict=True):
            own = latents[latents.label == label]
            cover[tuple((own.cell - first).T)] = own.cover
        return RoadGraph(*covers)

    @cached_property
    def cells(self) -> np.ndarray:
        return self.road > 0.45

    @cached_property
    def _rim(self) -> np.ndarray:
        return np.pad(np.zeros(np.array(self.road.shape) - 2, bool), 1, constant_values=True)

    def exits(self, median: int = 0) -> list[np.ndarray]:
        """The cells (N, 2) of each place where road meets the window's edge; gaps up to 2 × `median` cells join."""
        at_rim = self.cells & self._rim
        groups, count = ndimage.label(
            ndimage.binary_dilation(at_rim, iterations=median) & self._rim if median else at_rim
        )
        return [np.argwhere((groups == group) & at_rim) for group in range(1, count + 1)]

    def stray(self) -> np.ndarray:
        """(X, Y) bool: road that lies on no way from one exit to another, such as an island or a dead end."""
        number = np.cumsum(self.cells).reshape(self.cells.shape) - 1
        count, exits = int(self.cells.sum()), self.exits()
        if len(exits) < 2:
            return self.cells
        pairs = [np.s_[:-1, :], np.s_[1:, :]], [np.s_[:, :-1], np.s_[:, 1:]]
        links = np.concatenate(
            [np.stack([number[a], number[b]])[:, self.cells[a] & self.cells[b]] for a, b in pairs], 1
        )
        graph = sparse.csr_array((np.ones(links.shape[1]), links.astype(np.int32)), shape=(count, count))
        starts = [number[tuple(cells.T)] for cells in exits]
        distance = np.array([sparse.csgraph.dijkstra(graph, False, start, min_only=True) for start in starts])
        direct = np.array([[row[start].min() for start in starts] for row in distance])
        np.fill_diagonal(direct, np.inf)
        detour = (distance[:, None] + distance - np.where(np.isinf(direct), -np.inf, direct)[..., None]).min((0, 1)) / 2
        # The far side of a roundabout, and the kerb of a wide road, are a detour too; but they enclose or border a way.
        stray = np.zeros_like(self.cells)
        stray[self.cells] = (detour > 5.5) & (distance.min(0) > 3)
        return stray & ~ndimage.binary_dilation(self._island, _EIGHT, 3)

    def gaps(self) -> int:
        """Cells along the road's outer edge that have no sidewalk near, on a road that has sidewalks."""
        if self.sidewalk.sum() < 4:
            return 0
        outline = ndimage.binary_fill_holes(ndimage.binary_closing(np.pad(self.cells, 3, "edge"), _EIGHT))[3:-3, 3:-3]
        kerb = ndimage.binary_dilation(outline) & ~outline & ~self._rim
        return int((kerb & (ndimage.maximum_filter(self.sidewalk, 3) < 0.3)).sum())

    def undivided(self) -> int:
        """Rows across the window in which the road has no median."""
        inner = ndimage.binary_erosion(ndimage.binary_closing(self.cells, np.ones((1, 3))), np.ones((1, 3)))
        return int((((1 - self.road) * inner).sum(1) < 0.45).sum())

    @cached_property
    def _island(self) -> np.ndarray:
        """What the road encloses, if that is round enough to be a roundabout's middle."""
        enclosed = ndimage.binary_fill_holes(self.road > 0.3) & (self.road <= 0.3)
        parts = ndimage.label(ndimage.binary_opening(enclosed, np.ones((2, 2))))[0]
        for number, box in enumerate(ndimage.find_objects(parts), 1):
            own = parts[box] == number
            if 6 <= own.sum() < 70 and own.mean() > 0.6 and max(own.shape) <= 1.5 * min(own.shape):
                return parts == number
        return np.zeros_like(enclosed)

    def kind(self) -> str | None:
        """One of ROAD_KINDS, for a window whose middle is on a lane along +x."""
        exits = self.exits(median=1)
        if self._island.any():
            return "roundabout" if len(exits) >= 3 else None
        if len(exits) != 2:
            return {3: "t-junction", 4: "crossroads"}.get(len(exits))
        if self.sidewalk.sum() < 4:
            return "motorway"
        middle = len(self.road) // 2
        across = ndimage.label(ndimage.binary_closing(self.cells[middle], np.ones(3)))[0]
        here = np.flatnonzero(across == across[middle]).mean()
        return "curve" if max(abs(cells[:, 1].mean() - here) for cells in exits) > 1.6 else "street"
