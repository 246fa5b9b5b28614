"""What stands beside the roads: buildings, car parks, trees, poles, fences and roadworks, as voxels."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage

from lw_core.formats.maps.corners import HALF_MEDIAN_M
from lw_core.models.patches import GROUND_LAYER
from lw_core.roads.samples import Relief
from lw_core.roads.surfaces import areas_of, closed, polygon, strips, without_holes
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import FLOOR, GRID, VOXEL, voxel_index
from lw_core.scene.roads.network import CARRIAGEWAY, RoadNetwork
from lw_core.scene.track import turned
from lw_core.voxels.paving import paving
from lw_core.voxels.polygons import columns

_ABOVE = GROUND_LAYER + 1
_LARGEST_ISLAND_M2 = 900


class Dressing:
    """Paints one town around its roads.

    `labels` is the result, `flow` the yaw of traffic in each column, `bays` (x, y, yaw) the places where a vehicle is
    parked, and `network` the roads with the car parks that were added.
    """

    def __init__(self, network: RoadNetwork, extent: tuple[int, int], rng: np.random.Generator) -> None:
        self.labels = np.full((*extent, GRID[2]), FREE, np.uint8)
        self.bays: list[np.ndarray] = []
        self.car_parks: list[np.ndarray] = []
        self._ground = self.labels[:, :, GROUND_LAYER]
        self.network, self._rng = network, rng
        self._taken: list[shapely.Geometry] = []
        self._road = _surface(network, *CARRIAGEWAY, "road")
        roadside = _surface(network, "sidewalk", "verge")
        outline = without_holes(closed(self._road, HALF_MEDIAN_M), _LARGEST_ISLAND_M2)
        self._islands = outline - self._road
        self._corridor = without_holes(closed(outline | roadside, 0.5), _LARGEST_ISLAND_M2 / 4)
        self._frontages = list(shapely.get_rings(shapely.get_parts(shapely.orient_polygons(self._corridor))))
        shapely.prepare(self._corridor)
        self._ground[:] = Label.TERRAIN
        for island in shapely.get_parts(self._islands):
            self._pave(island, rng.choice([Label.TERRAIN, Label.OTHER_FLAT]))
        i, j = voxel_index([VOXEL / 2, VOXEL / 2]).tolist()
        paved = paving(network, (i, j), extent)
        np.copyto(self._ground, paved.label, where=np.isin(paved.label, (ROAD, Label.SIDEWALK)))
        self.flow = paved.flow
        self._kerbside(network)
        if roadside.is_empty:
            self._guard_rails()
        else:
            self._plots([polygon(area.outline) for area in network.areas if area.kind == "building"])
            self._furniture()
        self._greenery()

    def _pave(self, shape: shapely.Geometry, label: int) -> None:
        self._ground[columns(shape, self.labels.shape)] = label

    def _raise(self, shape: shapely.Geometry, label: int, top: float, bottom: float = 0.0) -> None:
        layers = slice(_ABOVE + round(bottom / VOXEL), _ABOVE + max(round(top / VOXEL), 1))
        self.labels[(*columns(shape, self.labels.shape), layers)] = label

    def _claim(self, shape: shapely.Geometry, gap: float) -> bool:
        if self._corridor.intersects(shape) or np.any(shapely.dwithin(self._taken, shape, gap)):
            return False
        self._taken.append(shape)
        return True

    def _kerbside(self, network: RoadNetwork) -> None:
        for lane in (lane for lane in network.lanes.values() if lane.kind == "parking"):
            places = stations(shapely.LineString(lane.centre), 6.6)[1:-1]
            if len(places) > 4 and self._rng.random() < 0.2:
                self._roadworks(places[:4])
                places = places[5:]
            self.bays += list(places[self._rng.random(len(places)) < self._rng.uniform(0.1, 0.8)])

    def _roadworks(self, places: np.ndarray) -> None:
        line = shapely.LineString(places[:, :2])
        self._raise(line.buffer(0.3, cap_style="flat"), Label.BARRIER, self._rng.uniform(0.8, 1.3))
        for place in stations(line, self._rng.uniform(2, 4)):
            self._raise(_plot(place, -0.2, 0.2, -1.1, -0.7), Label.TRAFFIC_CONE, 0.8)

    def _guard_rails(self) -> None:
        for island in shapely.get_parts(self._islands):
            middle = island.buffer(0.35 - shapely.maximum_inscribed_circle(island, 0.05).length)
            self._raise(middle, Label.BARRIER, self._rng.uniform(0.8, 1.2))
        rail = self._corridor.buffer(1.3) - self._corridor.buffer(0.8)
        self._raise(rail, Label.BARRIER, 0.8)

    def _plots(self, mapped: list[shapely.Geometry]) -> None:
        rng = self._rng
        for outline in mapped:
            self._taken.append(outline)
            self._building(outline - self._corridor)
        setback, built = rng.choice([0.3, 3.0, 6.0]), 0.0 if len(mapped) > 20 else rng.uniform(0.2, 1.3)
        parks = rng.choice([0.0, 0.06], p=[0.65, 0.35])
        for frontage in self._frontages:
            for place in stations(frontage, 9):
                half, depth, near = rng.uniform(5, 16), rng.uniform(9, 24), setback + rng.uniform(0, 2)
                if rng.random() < parks:
                    self._car_park(place, half + 6)
                elif rng.random() < built and self._claim(body := _plot(place, -half, half, near, near + depth), 3):
                    notch = rng.uniform(-half, half)
                    court = _plot(place, notch, notch + rng.uniform(5, 30), near - 1, near + rng.uniform(2, depth / 2))
                    self._building(body - court if rng.random() < 0.4 else body)
                    if near > 3 and rng.random() < 0.5:
                        hedge = rng.random() < 0.5
                        edge = _plot(place, -half, half, 0.5, 1.6 if hedge else 0.95) - self._corridor
                        self._raise(edge, Label.VEGETATION if hedge else Label.MANMADE, rng.uniform(0.8, 2))

    def _building(self, outline: shapely.Geometry) -> None:
        """Walls on a slab, with no roof, as a vehicle's LiDAR would map it."""
        self._pave(outline, Label.MANMADE)
        height = self._rng.choice([6.0, self._rng.uniform(3, 5)], p=[0.7, 0.3])
        self._raise(outline - outline.buffer(-0.55, join_style="mitre"), Label.MANMADE, height)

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

    def _furniture(self) -> None:
        rng = self._rng
        for frontage in self._frontages:
            height, arm = rng.uniform(3.5, 6), rng.choice([0.0, 2.0])
            for place in stations(frontage, rng.uniform(22, 40)):
                self._raise(_plot(place, -0.21, 0.21, -0.42, 0), Label.MANMADE, height)
                if arm:
                    self._raise(_plot(place, -0.25, 0.25, -arm, 0), Label.MANMADE, height, height - 0.4)
            for place in stations(frontage, 17):
                draw = rng.random()
                if draw < 0.05:
                    self._raise(_plot(place, 0, rng.uniform(0.6, 1.8), -0.1, 0.7), Label.OTHERS, rng.uniform(0.7, 1.3))
                elif draw < 0.06:
                    self._raise(_plot(place, 0, rng.uniform(2, 8), 0, 0.55), Label.BARRIER, rng.uniform(0.8, 1.3))

    def _greenery(self) -> None:
        rng = self._rng
        open_ground = (self._ground == Label.TERRAIN) & (self.labels[:, :, _ABOVE] == FREE)
        room = ndimage.distance_transform_cdt(open_ground, "chessboard")
        lushness = rng.uniform(0.15, 1.0)
        for frontage in self._frontages:
            if rng.random() < 0.55:
                offset = rng.uniform(1, 2.5)
                for place in stations(frontage, rng.uniform(9, 16)):
                    self._plant(place[:2] + turned([0, -offset], place[2]), room, bush=False)
        area = self._ground.size * VOXEL**2
        groves = ndimage.zoom(rng.random((14, 14)), np.array(room.shape) / 14, order=1)
        for spot in rng.uniform(0, np.array(room.shape) - 1, (int(area * lushness / 90), 2)):
            if groves[int(spot[0]), int(spot[1])] > rng.uniform(0.35, 0.9):
                self._plant(spot * VOXEL, room, bush=rng.random() < 0.3)

    def _plant(self, at: np.ndarray, room: np.ndarray, bush: bool) -> None:
        i, j = (at / VOXEL).astype(int)
        if not (10 <= i < room.shape[0] - 10 and 10 <= j < room.shape[1] - 10) or room[i, j] < 2:
            return
        rng = self._rng
        near = self.labels[i - 10 : i + 11, j - 10 : j + 11]
        x, y, z = np.ogrid[-10:11, -10:11, : GRID[2]]
        radius = min(rng.uniform(2, 4), room[i, j]) if bush else rng.uniform(3.5, 7)
        middle, tall = (_ABOVE, rng.uniform(2, 4.5)) if bush else (rng.uniform(12, 14), rng.uniform(2.8, 4.2))
        crown = np.zeros(near.shape, bool)
        for dx, dy, dz in rng.normal(0, radius / 5, (1 if bush else 2, 3)):
            crown |= ((x - dx) ** 2 + (y - dy) ** 2) / radius**2 + ((z - middle - dz / 2) / tall) ** 2 < 1
        crown[10, 10, : int(middle)] = True
        # Crowns are cut back over the road, as they are for buses.
        crown &= (near[:, :, [GROUND_LAYER]] != ROAD) | (z > 11)
        near[crown & (z >= _ABOVE) & (near == FREE)] = Label.VEGETATION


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
