"""Which setting and style G_L is asked for, by rule: the user's, a recorded frame's, the road's, or else the seed's."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.generation.loading import random
from lw_core.models.site_inputs import Style
from lw_core.roads import pieces
from lw_core.roads.planning import MOTORWAYS
from lw_core.roads.queries import lane_index
from lw_core.scene.classes import GROUND, ROAD, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import SETTINGS, Scene

CITY_SHARE = 0.45
"""Of the streets whose setting is left to the seed. The rest are suburbs."""
FAST = 24.0
"""A lane with a higher limit in m/s is a motorway's, unless it has a sidewalk."""
_STREET_WIDTH = 20.0
MOTORWAY_MARGIN = 45.0
"""Land within this many metres of such a lane is the motorway's, whatever the setting."""
_WALLED = {"countryside": (0.0, 0.04), "suburb": (0.17, 0.26), "city": (0.3, 0.32)}
_GREEN = {"countryside": (0.05, 0.38), "suburb": (0.07, 0.23), "city": (0.01, 0.07)}
"""The corpus's `recorded_shares`, where a style is 0 and where it is 1."""
_TALL, _LEAST_COVER = 1.2, 0.1
"""A wall's centroid is this many metres high, and it covers more of its cell than a pole does."""
_BESIDE = 6
"""In cells."""
_THICKET_BAND, _THICKET_SAMPLE, _THICKET_FADE = 4, 30, 40.0
"""In cells: how far from the road plants count, how many of the nearest are looked at, and how far those hold."""
_THICKET_COVER = (0.12, 0.5)
"""The share of that band which the corpus has under plants, with no thicket and with the thickest."""


def seeds_choice(seed: int) -> tuple[str, Style]:
    rng = random(seed, "layout", 1)
    style = Style(*rng.random(3).tolist())
    return "city" if rng.random() < CITY_SHARE else "suburb", style


def setting_and_style(scene: Scene, seed: int) -> tuple[str, Style]:
    (setting, style), asked = seeds_choice(scene.seeds.get("layout", seed)), scene.conditions.setting
    if asked or scene.conditions.road in MOTORWAYS:
        return asked or "motorway", style
    if recorded := _recorded(scene):
        return _taking_after(recorded, style)
    kinds = {lane.kind for lane in scene.roads.lanes.values()} | {area.kind for area in scene.roads.areas}
    return setting if "sidewalk" in kinds else "countryside", style


def thickets(scene: Scene, corner: tuple[int, int], shape: tuple[int, int]) -> np.ndarray | None:
    """`Land.thickets` for those columns: as the nearest recorded roadside has them, and far off as all of it has."""
    if scene.conditions.setting or not (recorded := _recorded(scene)):
        return None
    first = recorded.cell.min(0)
    road, cover = np.zeros((2, *recorded.cell.max(0) + 1 - first))
    for raster, label in ((road, ROAD), (cover, Label.VEGETATION)):
        own = recorded[recorded.label == label]
        raster[tuple((own.cell - first).T)] = own.cover
    paved = road > 0.5
    beside = ~paved & (ndimage.distance_transform_edt(~paved) <= _THICKET_BAND)
    if not paved.any() or beside.sum() < _THICKET_SAMPLE:
        return None
    cells = np.moveaxis(np.indices(np.array(shape) // CELL), 0, -1) + np.array(corner) // CELL - first
    distance, nearest = KDTree(np.argwhere(beside)).query(cells, _THICKET_SAMPLE)
    local, usual = cover[beside][nearest].mean(-1), cover[beside].mean()
    return np.interp(
        usual + (local - usual) * np.exp(-((distance[..., 0] / _THICKET_FADE) ** 2)), _THICKET_COVER, (0, 1)
    )


def _recorded(scene: Scene) -> Latents | None:
    """Those of an occupancy frame. A log's and a map's ground tell nothing of what stands beside it."""
    if not scene.roads.inferred:
        return None
    latents = scene.background.latents
    return latents[latents.origin == Origin.RECORDED]


def site_settings(network: RoadNetwork, points: np.ndarray, setting: str) -> np.ndarray:
    """(N,): the index in SETTINGS for each point."""
    index, found = lane_index(network), np.full(len(points), SETTINGS.index(setting))
    if not len(points):
        return found
    rows = index.pieces.within(points.min(0) - MOTORWAY_MARGIN, points.max(0) + MOTORWAY_MARGIN)
    fast = np.array([(lane.speed_limit or 0.0) > FAST and not lane.junction for lane in index.lanes], bool)
    starts, owner = index.pieces.table[rows, pieces.X : pieces.Z], index.pieces.owner[rows]
    # Some maps give their town streets a motorway's limit.
    walks, starts = starts[index.kinds[owner] == "sidewalk"], starts[fast[owner]]
    starts = starts[KDTree(walks).query(starts)[0] > _STREET_WIDTH]
    found[KDTree(starts).query(points)[0] < MOTORWAY_MARGIN] = SETTINGS.index("motorway")
    return found


def recorded_shares(latents: Latents) -> tuple[float, float]:
    """Of the cells beside the road, the shares with a tall wall and with plants. Further off, LiDAR sees too little."""
    cell = latents.cell - latents.cell.min(0)
    ground = latents.position[np.isin(latents.label, GROUND)]
    floor = ground[KDTree(ground[:, :2]).query(latents.position[:, :2])[1], 2] if len(ground) else 0.0
    tall = (latents.position[:, 2] - floor > _TALL) & (latents.cover > _LEAST_COVER)
    road, walled, green = np.zeros((3, *cell.max(0) + 1), bool)
    road[tuple(cell[latents.label == ROAD].T)] = True
    walled[tuple(cell[tall & (latents.label == Label.MANMADE)].T)] = True
    green[tuple(cell[(latents.label == Label.VEGETATION) & (latents.cover > _LEAST_COVER)].T)] = True
    beside = ndimage.maximum_filter(road, 2 * _BESIDE + 1) & ~road
    return float(walled[beside].sum() / max(beside.sum(), 1)), float(green[beside].sum() / max(beside.sum(), 1))


def _taking_after(latents: Latents, style: Style) -> tuple[str, Style]:
    walled, green = recorded_shares(latents)

    def misfit(setting: str) -> float:
        """Thickets make any setting greener, so only too few plants count against one."""
        return abs(walled - float(np.clip(walled, *_WALLED[setting]))) + max(_GREEN[setting][0] - green, 0.0)

    setting = min(_WALLED, key=misfit)
    built, planted = (float(np.interp(x, ends[setting], (0, 1))) for x, ends in ((walled, _WALLED), (green, _GREEN)))
    return setting, style._replace(built=built, planted=planted)
