"""Training G_L for objects. Its examples are made as it goes: planned roads at any angle, furnished by rule."""

from functools import cache, partial

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional as F

from lw_core.models import flow
from lw_core.models.layers import mixed_precision
from lw_core.models.roadside import NOTHING, WIDEST, RoadsideNet, class_of
from lw_core.models.site_inputs import Style, site_inputs
from lw_core.models.sites import TURNS, Land, Row, sites_on
from lw_core.roads import planning
from lw_core.roads.moving import to_source
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import CELL, VOXEL
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import ROAD_KINDS, SETTINGS, Conditions
from lw_core.scene.track import Pose, turned
from lw_core.training.corpus.roadside import Roadside
from lw_core.training.loop import Objective, Run
from lw_core.voxels.object_shapes import low_corner
from lw_core.voxels.paving import paving
from lw_core.voxels.polygons import columns

BATCH = 768
POOL, FIRST_LANDS = 400, 80
"""Pieces of land that batches are drawn from, at most and at the start."""
NETWORKS = 150
"""Planned for each setting. Building one takes longer than furnishing it."""
NEW_LAND = 0.25
"""The share of steps that add one."""
LEAST_SPREAD = 0.03
"""What is constant in the first examples may not be in the rest."""
_SETTING_ODDS = (0.42, 0.36, 0.13, 0.09)
_KEPT = {Row.PLANT: 0.25, Row.RAIL: 0.25, Row.BOUNDARY: 0.6, Row.STREET_TREE: 0.5, Row.FURNITURE: 0.6}
"""The share of each row's sites that become examples. Buildings are the hard part, and all theirs do."""
_CORNER, _SHAPE = (-12 * CELL, -12 * CELL), (49 * CELL, 49 * CELL)


def random_land(setting: str, rng: np.random.Generator) -> Land:
    """Real maps have odd blocks and driveways, and logs have tracks to keep clear, so some of these lands do too."""
    label = _turned_paving(_network(setting, int(rng.integers(NETWORKS))), rng)
    if rng.random() < 0.45:
        other = _turned_paving(_network(setting, int(rng.integers(NETWORKS))), rng)
        label = np.where((label == FREE) | (other == ROAD), other, label)
    kept = np.zeros(_SHAPE, bool)
    if rng.random() < 0.55:
        _add_driveways(label, kept, rng)
    for _ in range(rng.poisson(0.7)):
        track = rng.uniform(0, _SHAPE[0] * VOXEL, 2) + rng.normal(0, 12, (3, 2)).cumsum(0)
        kept[columns(shapely.LineString(track).buffer(rng.uniform(0.6, 2.0)), _SHAPE)] = True
    return Land(_CORNER, label, kept)


def _add_driveways(label: np.ndarray, kept: np.ndarray, rng: np.random.Generator) -> None:
    """Off the frontages: driveways, bulges in the sidewalk, and cars that are parked on the grass."""
    sites = sites_on(Land(_CORNER, label, kept))
    poses = sites.pose[(sites.row == Row.FRONT_BUILDING) & (rng.random(len(sites)) < rng.uniform(0.03, 0.2))]
    for x, y, yaw in poses - (*low_corner(_CORNER), 0.0):
        what, width, depth = rng.integers(3), rng.uniform(3, 8), rng.uniform(1, 10)
        near, far, half = ((-3, depth, width / 2), (-1, depth / 2, width), (depth, depth + 5.5, 1.5))[what]
        outline = turned([(-half, near), (half, near), (half, far), (-half, far)], yaw + rng.normal(0, 0.1)) + np.array(
            [x, y]
        )
        inside = columns(shapely.Polygon(outline), _SHAPE)
        if what == 2:
            kept[inside] = True
        else:
            label[inside] = np.where(label[inside] == ROAD, ROAD, (ROAD, Label.SIDEWALK)[what])


def held_out_land(setting: str, number: int, rng: np.random.Generator) -> Land:
    """Around the network of that number, which training never sees from NETWORKS on."""
    return Land(_CORNER, _turned_paving(_network(setting, number), rng), np.zeros(_SHAPE, bool))


def _turned_paving(network: RoadNetwork, rng: np.random.Generator) -> np.ndarray:
    x, y = rng.normal(0, 18, 2)
    return paving(to_source(network, Pose(x, y, 0.0, rng.uniform(-np.pi, np.pi))), _CORNER, _SHAPE).label


@cache
def _network(setting: str, number: int) -> RoadNetwork:
    rng = np.random.default_rng([SETTINGS.index(setting), number])
    usual = planning.MOTORWAYS if setting == "motorway" else [k for k in ROAD_KINDS if k not in planning.MOTORWAYS]
    kind = str(rng.choice(usual if rng.random() < 0.8 else ROAD_KINDS))
    return planning.planned_network(kind, Conditions(setting=setting), "right", rng)


def _examples(rng: np.random.Generator) -> list[Tensor]:
    """Inputs, row, kind and values for sites of one piece of land. Each sees the objects of earlier turns."""
    setting, style = int(rng.choice(len(SETTINGS), p=_SETTING_ODDS)), Style(*rng.random(3))
    land = random_land(SETTINGS[setting], rng)
    made = Roadside(land, SETTINGS[setting], style, rng)
    sites, there = made.sites, made.kind != NOTHING
    table = sites[there].objects(made.kind[there], made.values[there])
    kept = np.flatnonzero(rng.random(len(sites)) < np.array([_KEPT.get(row, 1.0) for row in Row])[sites.row])
    turns = [kept[sites.turn[kept] == turn] for turn in range(TURNS)]
    inputs = [
        site_inputs(land, sites[rows], np.full(len(rows), setting), style, table[sites.turn[there] < turn])
        for turn, rows in enumerate(turns)
    ]
    rows = np.concatenate(turns)
    parts = np.concatenate(inputs).astype(np.float16), sites.row[rows], made.kind[rows], made.values[rows].astype("f4")
    return [torch.from_numpy(part) for part in parts]


def _fit_scales(network: RoadsideNet, row: Tensor, kind: Tensor, values: Tensor) -> None:
    """A network that has learnt at one scale keeps it."""
    classes = class_of(row, kind)
    for one in classes[kind != NOTHING].unique() if not network.spread.any() else ():
        own = values[(classes == one) & (kind != NOTHING)]
        network.mean[one], network.spread[one] = own.mean(0), own.std(0, correction=0).clamp(min=LEAST_SPREAD)


def objective(network: RoadsideNet, run: Run) -> Objective:
    first = np.random.default_rng(0)
    pool = [_examples(first) for _ in range(FIRST_LANDS)]
    _fit_scales(network, *(torch.cat(column) for column in list(zip(*pool, strict=True))[1:]))

    def loss(rng: np.random.Generator) -> Tensor:
        if rng.random() < NEW_LAND:
            pool[:] = [*pool[1 - POOL :], _examples(rng)]
        lands = [pool[n] for n in rng.integers(len(pool), size=24)]
        picks = [torch.from_numpy(rng.integers(len(land[0]), size=BATCH // len(lands))) for land in lands]
        parts = ([column[rows] for column in land] for land, rows in zip(lands, picks, strict=True))
        inputs, row, kind, values = (torch.cat(column).to(run.device) for column in zip(*parts, strict=True))
        with mixed_precision(run.device):
            seen, logits = network.look(inputs.float(), row)
        # A kind too rare to have been among the first examples has no scale, and is not learnt.
        possible = logits.gather(1, kind[:, None])[:, 0] > -1e3
        # Few sites have an object, so each is noised twice.
        there = torch.nonzero(possible & (kind != NOTHING))[:, 0].repeat(2)
        classes = class_of(row[there], kind[there])
        standard = ((values[there] - network.mean[classes]) / network.spread[classes]).clamp(-WIDEST, WIDEST)
        denoise = partial(network, seen=seen[there], classes=classes)
        return F.cross_entropy(logits[possible], kind[possible]) + flow.loss(
            denoise, standard, torch.ones_like(standard)
        )

    return loss
