"""What stands beside the roads: car parks, parked cars and the objects of its setting, as voxels."""

from dataclasses import replace

import numpy as np
import shapely

from lw_core.formats.maps.corners import HALF_MEDIAN_M
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.site_inputs import Style
from lw_core.models.sites import Land
from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import areas_of, closed, polygon, strips, without_holes
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import FLOOR, VOXEL, voxel_index
from lw_core.scene.roads.network import CARRIAGEWAY, RoadNetwork
from lw_core.scene.track import turned
from lw_core.training.corpus.roadside import Roadside
from lw_core.voxels.object_shapes import WALL
from lw_core.voxels.paving import paving
from lw_core.voxels.polygons import columns

TOWN_SETTINGS = {"city": 0.42, "suburb": 0.52, "countryside": 0.06}
"""The shares of towns with sidewalks. The others are motorways."""
CAR_PARK_TOWNS = 0.35
_LARGEST_ISLAND_M2 = 900


class Dressing:
    """Paints one town around its roads.

    `labels` is the result, `flow` the yaw of traffic in each column, `bays` (x, y, yaw) the places where a vehicle is
    parked, and `network` the roads with the car parks that were added.
    """

    def __init__(self, network: RoadNetwork, extent: tuple[int, int], rng: np.random.Generator) -> None:
        self.bays: list[np.ndarray] = []
        self.car_parks: list[np.ndarray] = []
        self._ground = np.full(extent, FREE, np.uint8)
        self.network, self._rng = network, rng
        self._taken: list[shapely.Geometry] = []
        self._road = _surface(network, *CARRIAGEWAY, "road")
        roadside = _surface(network, "sidewalk", "verge")
        outline = without_holes(closed(self._road, HALF_MEDIAN_M), _LARGEST_ISLAND_M2)
        self._islands = outline - self._road
        self._corridor = without_holes(closed(outline | roadside, 0.5), _LARGEST_ISLAND_M2 / 4)
        self._frontages = list(shapely.get_rings(shapely.get_parts(shapely.orient_polygons(self._corridor))))
        shapely.prepare(self._corridor)
        self._pave(self._corridor, Label.TERRAIN)
        for island in shapely.get_parts(self._islands):
            self._pave(island, rng.choice([Label.TERRAIN, Label.OTHER_FLAT]))
        i, j = voxel_index([VOXEL / 2, VOXEL / 2]).tolist()
        paved = paving(network, (i, j), extent)
        np.copyto(self._ground, paved.label, where=np.isin(paved.label, (ROAD, Label.SIDEWALK)))
        self.flow = paved.flow
        self._kerbside(network)
        mapped = shapely.union_all([polygon(area.outline) for area in network.areas if area.kind == "building"])
        mapped -= self._corridor
        self._pave(mapped, Label.MANMADE)
        self._taken.append(mapped)
        if not roadside.is_empty and rng.random() < CAR_PARK_TOWNS:
            self._car_parks()
        setting = "motorway" if roadside.is_empty else str(rng.choice(list(TOWN_SETTINGS), p=[*TOWN_SETTINGS.values()]))
        land = Land((0, 0), self._ground, np.zeros(extent, bool))
        self.labels = Roadside(land, setting, Style(*rng.random(3)), rng).voxels()
        walls = mapped - mapped.buffer(-WALL, join_style="mitre")
        self.labels[(*columns(walls, extent), slice(GROUND_LAYER, None))] = Label.MANMADE

    def _pave(self, shape: shapely.Geometry, label: int) -> None:
        self._ground[columns(shape, self._ground.shape)] = label

    def _claim(self, shape: shapely.Geometry, gap: float) -> bool:
        if self._corridor.intersects(shape) or np.any(shapely.dwithin(self._taken, shape, gap)):
            return False
        self._taken.append(shape)
        return True

    def _kerbside(self, network: RoadNetwork) -> None:
        for lane in (lane for lane in network.lanes.values() if lane.kind == "parking"):
            places = stations(shapely.LineString(lane.centre), 6.6)[1:-1]
            self.bays += list(places[self._rng.random(len(places)) < self._rng.uniform(0.1, 0.8)])

    def _car_parks(self) -> None:
        for frontage in self._frontages:
            for place in stations(frontage, 9):
                if self._rng.random() < 0.04:
                    self._car_park(place, self._rng.uniform(11, 22))

    def _car_park(self, place: np.ndarray, half: float) -> None:
        lot = _plot(place, -half, half, 2, 19)
        if self._claim(lot, 1):
            paved = lot | _plot(place, -2.5, 2.5, -self._road.distance(shapely.Point(place[:2])) - 1, 3)
            self._pave(paved, ROAD)
            areas = areas_of(paved, "road", Relief(np.empty((0, 3)), FLOOR), f"car-park-{len(self.car_parks)}")
            self.network = replace(self.network, areas=self.network.areas + areas)
            self.car_parks.append(np.array(lot.centroid.coords[0]))
            full = self._rng.uniform(0.3, 0.9)
            for along in np.arange(1.6 - half, half - 1.5, 2.8):
                for depth in (4.8, 16.2):
                    if self._rng.random() < full and (depth > 10 or abs(along) > 3.6):
                        facing = place[2] + self._rng.choice([-1, 1]) * np.pi / 2
                        self.bays.append(np.array([*place[:2] + turned([along, -depth], place[2]), facing]))


def stations(line: shapely.Geometry, spacing: float) -> np.ndarray:
    """(N, 3): x, y and direction at even steps along a line."""
    distances = np.arange(spacing / 2, line.length, spacing)
    behind, here, ahead = (
        shapely.get_coordinates(shapely.line_interpolate_point(line, np.maximum(distances + lead, 0)))
        for lead in (-0.5, 0.0, 0.5)
    )
    return np.column_stack([here, np.arctan2(*(ahead - behind).T[::-1])])


def _surface(network: RoadNetwork, *kinds: str) -> shapely.Geometry:
    """What the lanes and areas of those kinds cover."""
    lanes = strips((lane for lane in network.lanes.values() if lane.kind in kinds), 0.1)
    return shapely.union_all([lanes, *(polygon(area.outline) for area in network.areas if area.kind in kinds)])


def _plot(place: np.ndarray, left: float, right: float, near: float, far: float) -> shapely.Geometry:
    """A rectangle along a frontage, from `near` to `far` metres away from the road."""
    return shapely.Polygon(place[:2] + turned([[left, -near], [right, -near], [right, -far], [left, -far]], place[2]))
