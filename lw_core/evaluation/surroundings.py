"""What stands beside the roads, measured on the voxels and never on the objects that they were drawn from."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import shapely
from scipy import ndimage
from scipy.spatial import KDTree

from lw_core.evaluation.tables import percent
from lw_core.generation.features.geometry import shaped
from lw_core.generation.layout.settings import site_settings
from lw_core.generation.level import Level, columns_of
from lw_core.generation.outpainting.new_ground import next_window, with_ground_in
from lw_core.models.layout import WINDOW
from lw_core.models.site_inputs import Style
from lw_core.models.weights import Models
from lw_core.roads.queries import lane_at, locate
from lw_core.roads.routes import lanes_ahead
from lw_core.roads.surfaces import closed, footprint, polygon
from lw_core.scene.background import Block, is_ground
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import CELL, GRID, VOXEL, cell_index, voxel_centre, voxel_index
from lw_core.scene.roads.network import CARRIAGEWAY, RoadNetwork
from lw_core.scene.scene import SETTINGS, Scene
from lw_core.training.corpus.roadside import Roadside
from lw_core.training.roadside import NETWORKS, held_out_land
from lw_core.voxels.ground import surface
from lw_core.voxels.object_shapes import low_corner

LEAST_BUILDING = 48.0
"""In m²."""
BESIDE = 25.0
"""Land within this many metres of a road is beside it."""
_BLUR, _STRIDE = 1.5, 20.0

View = tuple[Scene | None, Block]
"""80 m of voxels, and the scene whose network and tracks they should agree with."""


def surroundings(views: Iterable[View]) -> dict[str, float]:
    rows, squares, errors = [], [], [np.empty(0)]
    for scene, block in views:
        rows.append(_land_tally(block, block.known) | (_clearance_tally(scene, block) if scene else {}))
        squares += squareness(block)
        errors += [edge_errors(scene.roads, block)] if scene else []
    total, error = {key: float(sum(row[key] for row in rows)) for key in rows[0]}, np.concatenate(errors)
    figures = {
        "buildings": len(squares),
        "squareness": float(np.median(squares)) if squares else np.nan,
        "built %": percent(total, "built", "land"),
        "planted %": percent(total, "planted", "land"),
        "holes in floors %": percent(total, "holes", "floors"),
    }
    if "lane" in total:
        figures["lanes built on %"] = percent(total, "lane_blocked", "lane")
        figures["tracks built on %"] = percent(total, "track_blocked", "track")
        figures["road's edge, 99th percentile m"] = float(np.quantile(error, 0.99)) if len(error) else np.nan
    return figures


def land_shares(views: Iterable[View], setting: str) -> dict[str, float]:
    """Of all the land beside the roads, and of the setting's own: a motorway's stays a motorway's in any setting."""
    tallies = [
        [_land_tally(block, counted) for counted in (block.known, _has_setting(scene, block, setting))]
        for scene, block in views
    ]
    figures: dict[str, float] = {}
    for land, rows in zip(("all land", "its own land"), zip(*tallies, strict=True), strict=True):
        total = {key: float(sum(row[key] for row in rows)) for key in rows[0]}
        figures |= {f"{part} % of {land}": percent(total, part, "land") for part in ("built", "planted")}
    return figures


def _floors(block: Block) -> np.ndarray:
    return (block.labels == Label.MANMADE).any(2) & ~is_ground(block.labels).any(2)


def squareness(block: Block) -> list[float]:
    """For each building, |Σ w e^(4iθ)| / Σ w over the gradient of its blurred footprint, with w its squared length.

    The side along which the scene's edge cuts a building is left out.
    """
    parts, count = ndimage.label(ndimage.binary_fill_holes(_floors(block)))
    seen, found = ndimage.minimum_filter(block.known, 9), []
    for part in np.flatnonzero(np.bincount(parts.ravel(), minlength=count + 1)[1:] * VOXEL**2 >= LEAST_BUILDING):
        dx, dy = np.gradient(ndimage.gaussian_filter((parts == part + 1).astype(float), _BLUR, mode="nearest"))
        weight = (dx**2 + dy**2) * seen
        if weight.sum() > 1:
            found.append(float(np.abs((weight * np.exp(4j * np.arctan2(dy, dx))).sum()) / weight.sum()))
    return found


def _has_setting(scene: Scene | None, block: Block, setting: str) -> np.ndarray:
    if not scene:
        return block.known
    middles = voxel_centre(np.argwhere(np.ones((WINDOW, WINDOW))) * CELL + block.corner[:2] + CELL / 2)
    cells = site_settings(scene.roads, middles, setting) == SETTINGS.index(setting)
    return block.known & columns_of(cells.reshape(WINDOW, WINDOW))


def _land_tally(block: Block, counted: np.ndarray) -> dict[str, float]:
    road, floors = (block.labels == ROAD).any(2), _floors(block)
    paved = road | np.isin(block.labels, (Label.SIDEWALK, Label.OTHER_FLAT)).any(2)
    land = counted & ~paved & road.any() & (ndimage.distance_transform_edt(~road) * VOXEL < BESIDE)
    return {
        "land": land.sum(),
        "built": (land & floors).sum(),
        "planted": (land & (block.labels == Label.VEGETATION).any(2)).sum(),
        "floors": floors.sum(),
        "holes": (ndimage.binary_fill_holes(floors) & ~floors & block.known).sum(),
    }


def _in_block(block: Block, points: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """Which points (..., 2) are on the block's known ground, and each one's column."""
    column = voxel_index(np.nan_to_num(points, nan=-1e6)) - block.corner[:2]
    at = tuple(np.moveaxis(column.clip(0, np.array(block.known.shape) - 1), -1, 0))
    return ((column >= 0) & (column < block.known.shape)).all(-1) & block.known[at], at


def _clearance_tally(scene: Scene, block: Block) -> dict[str, float]:
    """Columns in a lane, and points of recorded actors' boxes, with something in the way up to 1.6 m."""
    blocked = surface(block).blocked | _floors(block)
    middles = voxel_centre(np.argwhere(block.known) + block.corner[:2])
    place = locate(scene.roads, middles, kinds=CARRIAGEWAY, reach=3.0)
    in_lane = (place.distance < place.width / 2 - VOXEL / 2) & (np.abs(place.t) > place.distance - 0.01)
    recorded = [plan_boxes(a.track.poses, a.size) for a in scene.actors.values() if a.intent.pinned]
    boxes = np.concatenate([np.empty((0, 5)), *recorded])
    inside, at = _in_block(block, np.concatenate([corners(boxes), boxes[:, None, :2]], 1))
    return {
        "lane": in_lane.sum(),
        "lane_blocked": blocked[block.known][in_lane].sum(),
        "track": inside.sum(),
        "track_blocked": (blocked[at] & inside).sum(),
    }


def edge_errors(network: RoadNetwork, block: Block) -> np.ndarray:
    """Metres from each step of the voxels' road edge to the network's, and from every 0.4 m of that back."""
    road, low = (block.labels == ROAD).any(2), low_corner(block.corner)
    seen = shapely.box(*low - BESIDE, *low + np.array(road.shape) * VOXEL + BESIDE)
    lanes = (lane for lane in network.lanes.values() if lane.kind in CARRIAGEWAY)
    parts = [footprint(lane) for lane in lanes if seen.intersects(shapely.LineString(lane.centre[:, :2]))]
    parts += [polygon(area.outline) for area in network.areas if area.kind in ("road", "bay")]
    # A crack between two lanes that is thinner than a voxel is no edge.
    outline = closed(seen & shapely.union_all(parts), VOXEL / 2).boundary
    steps = [np.argwhere(np.diff(road, axis=axis)) + 0.5 + np.eye(2)[axis] / 2 for axis in (0, 1)]
    drawn, planned = low + VOXEL * np.concatenate(steps), shapely.get_coordinates(outline.segmentize(VOXEL))
    if not len(drawn) or not len(planned):
        return np.empty(0)
    inner = replace(block, known=ndimage.minimum_filter(block.known, 5, mode="constant"))
    outwards = shapely.distance(shapely.points(drawn[_in_block(inner, drawn)[0]]), outline)
    return np.concatenate([outwards, KDTree(drawn).query(planned[_in_block(inner, planned)[0]])[0]])


def view_at(scene: Scene, place: np.ndarray | tuple[float, float] = (0.0, 0.0)) -> View:
    i, j = ((cell_index(place) - WINDOW // 2) * CELL).tolist()
    return scene, scene.background.block((i, j), GRID[:2])


def by_features_alone(view: View, models: Models) -> View:
    """The same layout with all its shapes from G_F, and no repair."""
    scene, block = view
    assert scene
    level = Level.of(scene.background, (block.corner[0] // CELL, block.corner[1] // CELL), (WINDOW, WINDOW))
    pending = replace(level.latents, origin=np.full_like(level.latents.origin, Origin.PENDING))
    level = replace(level, labels=np.full_like(level.labels, FREE), latents=pending)
    return scene, shaped(level, level.known, np.random.default_rng(0), models, repair=False)[0]


def outpainted_views(scene: Scene, metres: float, models: Models) -> Iterator[View]:
    """One for every 80 m of new ground along the ego's lane, for so many metres or until that ends."""
    point, yaw = np.zeros(2), 0.0
    for stride in range(1, int(metres / _STRIDE) + 1):
        if not (here := lane_at(scene.roads, point, yaw)):
            return
        line = lanes_ahead(scene.roads, here.lane, here.s + 2 * _STRIDE).line
        if line.length < here.s + _STRIDE:
            return
        point, yaw = line.position(here.s + _STRIDE)[:2], float(line.heading(here.s + _STRIDE))
        while first := next_window(scene, np.array([*point, yaw]), 10.0):
            scene = with_ground_in(scene, first, 0, models, *first, scene.seeds.get("layout", 0))
        if stride % 4 == 0:
            yield view_at(scene, point)


def corpus_views(setting: str, styles: Iterable[Style]) -> Iterator[View]:
    """The corpus's rules in each style, on roads that G_L was not trained on."""
    for number, style in enumerate(styles, NETWORKS):
        rng = np.random.default_rng(number)
        land = held_out_land(setting, number, rng)
        labels = Roadside(land, setting, style, rng).voxels()
        middle = tuple(slice(-start, size - start) for start, size in zip(land.corner, GRID, strict=False))
        yield None, Block(labels[middle], (0, 0, 0), np.ones(GRID[:2], bool))
