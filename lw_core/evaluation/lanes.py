"""Inferred lanes against the true ones, by length."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import shapely

from lw_core.evaluation.tables import percent
from lw_core.roads.moving import to_source
from lw_core.roads.samples import sampled
from lw_core.scene.actor import EGO
from lw_core.scene.background import Background, Block
from lw_core.scene.classes import MOTOR_VEHICLES
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import ORIGIN, TILE, voxel_index
from lw_core.scene.roads.network import Lane, RoadNetwork
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose
from lw_core.training.corpus.town import Town
from lw_core.voxels.inferring import inferred_network

TOLERANCE = 0.7
HALF_A_LANE = 1.75
MOST_ASKEW = np.radians(30)
_SPACING = 0.5


def lanes_of_scenes(scenes: Iterable[Scene], *, traffic: bool = False) -> dict[str, float]:
    """Each scene's own network is the truth. With `traffic`, inference also sees its vehicles' paths."""
    totals: Counter[str] = Counter()
    for scene in scenes:
        paths = {
            x.id: x.track.poses[:, [0, 1, 3]] for x in scene.actors.values() if traffic and x.label in MOTOR_VEHICLES
        }
        route = paths.pop(EGO, None)
        found = inferred_network(_voxels_alone(scene.background), scene.side, route, list(paths.values()))
        totals.update(compared(scene.roads, found, scene.background))
    return _figures(totals)


def lanes_of_towns(towns: Iterable[Town]) -> dict[str, float]:
    totals: Counter[str] = Counter()
    for town in towns:
        block = Block(town.labels, (0, 0, 0), np.ones(town.labels.shape[:2], bool))
        background = Background().pasted(block, Latents.of_voxels(town.labels, block.corner, Origin.RECORDED))
        truth = to_source(town.roads, Pose(ORIGIN[0], ORIGIN[1], 0.0, 0.0))
        totals.update(compared(truth, inferred_network(background, "right"), background))
    return _figures(totals)


def compared(truth: RoadNetwork, found: RoadNetwork, background: Background) -> dict[str, float]:
    """Metres of driving lane over the scene's ground: of each network, and of each that the other one matches."""
    lanes = [[lane for lane in network.lanes.values() if lane.kind == "driving"] for network in (truth, found)]
    metres: dict[str, float] = {}
    for name, (own, others) in {"true": lanes, "inferred": lanes[::-1]}.items():
        samples = sampled([lane.line for lane in own], _SPACING)
        share = np.array([lane.length for lane in own]) / np.bincount(samples.owner, minlength=len(own))
        length = share[samples.owner] * _in_scene(background, samples.points)
        open_road = np.array([not lane.junction for lane in own], bool)[samples.owner]
        distance = _to_nearest_alike(samples.points, samples.heading, others)
        metres |= {
            name: length.sum(),
            f"{name}, matched": length @ (distance <= TOLERANCE),
            f"{name}, near": length @ (distance <= HALF_A_LANE),
            f"{name} on the open road": length @ open_road,
            f"{name} on the open road, matched": length @ (open_road & (distance <= TOLERANCE)),
        }
    return metres


def _figures(totals: Counter[str]) -> dict[str, float]:
    def matched(whole: str) -> float:
        return percent(totals, f"{whole}, matched", whole)

    return {
        "true lanes km": totals["true"] / 1000,
        "recall %": matched("true"),
        "precision %": matched("inferred"),
        "recall without junctions %": matched("true on the open road"),
        "precision without junctions %": matched("inferred on the open road"),
        "recall within half a lane %": percent(totals, "true, near", "true"),
    }


def _to_nearest_alike(points: np.ndarray, headings: np.ndarray, lanes: list[Lane]) -> np.ndarray:
    """The distance from each point to the nearest lane that goes its way there; infinite beyond half a lane."""
    starts = np.concatenate([np.empty((0, 2)), *(lane.centre[:-1, :2] for lane in lanes)])
    stops = np.concatenate([np.empty((0, 2)), *(lane.centre[1:, :2] for lane in lanes)])
    sides, places = shapely.linestrings(np.stack([starts, stops], 1)), shapely.points(points[:, :2])
    point, side = shapely.STRtree(sides).query(places, "dwithin", HALF_A_LANE)
    alike = np.cos(np.arctan2(*(stops - starts)[side].T[::-1]) - headings[point]) >= np.cos(MOST_ASKEW)
    distance = np.full(len(points), np.inf)
    np.minimum.at(distance, point[alike], shapely.distance(places[point[alike]], sides[side[alike]]))
    return distance


def _in_scene(background: Background, points: np.ndarray) -> np.ndarray:
    keys, columns = np.divmod(voxel_index(points[:, :2]), TILE)
    known = np.zeros(len(points), bool)
    for key, tile in background.tiles.items():
        rows = (keys == key).all(1)
        known[rows] = tile.known[tuple(columns[rows].T)]
    return known


def _voxels_alone(background: Background) -> Background:
    """Without the directions on its latents, which came from the true lanes."""
    return Background(
        {
            key: replace(tile, latents=replace(tile.latents, yaw=np.full_like(tile.latents.yaw, np.nan)))
            for key, tile in background.tiles.items()
        }
    )
