"""Training G_L for objects. Its examples are made as it goes: planned roads at any angle, furnished by rule."""

import multiprocessing
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache, partial
from itertools import takewhile

import numpy as np
import shapely
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from lw_core.models import flow
from lw_core.models.layers import mixed_precision
from lw_core.models.roadside import CLASSES, NOTHING, WIDEST, RoadsideNet, class_of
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
POOL, FIRST_LANDS = 800, 80
"""Examples are drawn from the latest, as many as fill that many batches. At the start they are of so many lands."""
NETWORKS = 150
"""Planned for each setting. Building one takes longer than furnishing it."""
NEW_LAND = 0.25
"""The share of steps that add a land, where there are no workers to make them."""
THICKET_LANDS = 0.25
LEAST_SPREAD = 0.03
"""What is constant in the first examples may not be in the rest."""
_SETTING_ODDS = (0.42, 0.36, 0.13, 0.09)
_KEPT = {Row.PLANT: 0.25, Row.RAIL: 0.25, Row.BOUNDARY: 0.6, Row.STREET_TREE: 0.5}
"""The share of each row's sites that become examples. Buildings are the hard part, and all theirs do."""
_CORNER, _SHAPE = (-12 * CELL, -12 * CELL), (49 * CELL, 49 * CELL)
_JOBS_AHEAD = 4

Examples = tuple[np.ndarray, ...]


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
    return Land(_CORNER, label, kept, _random_thickets(rng) if rng.random() < THICKET_LANDS else None)


def _random_thickets(rng: np.random.Generator) -> np.ndarray:
    """They change over some 30 m, so that the two sides of a road can differ as in a real frame."""
    field = ndimage.gaussian_filter(rng.normal(size=np.array(_SHAPE) // CELL), 6.0, mode="wrap")
    return (rng.uniform(0.1, 0.8) + 0.35 * field / field.std()).clip(0, 1)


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


def _examples(rng: np.random.Generator) -> Examples:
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
    return np.concatenate(inputs).astype(np.float16), sites.row[rows], made.kind[rows], made.values[rows].astype("f4")


def _new_examples(workers: int, rng: np.random.Generator) -> Iterator[list[Examples]]:
    """For each step, those of the lands that have been furnished since the last."""
    while not workers:
        yield [_examples(rng)] if rng.random() < NEW_LAND else []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        jobs: deque[Future[Examples]] = deque()
        while True:
            jobs.extend(pool.submit(_examples, own) for own in rng.spawn(_JOBS_AHEAD * workers - len(jobs)))
            yield [jobs.popleft().result() for _ in list(takewhile(Future.done, jobs))]


class _Pool:
    """The latest examples, on the device."""

    def __init__(self, size: int, like: Examples, device: torch.device) -> None:
        blanks = (torch.from_numpy(part[:1]).to(device) for part in like)
        self._columns, self._added = [blank.new_empty(size, *blank.shape[1:]) for blank in blanks], 0

    def add(self, examples: Examples) -> None:
        count, first = len(examples[0]), self._columns[0]
        rows = torch.arange(self._added, self._added + count, device=first.device) % len(first)
        for column, part in zip(self._columns, examples, strict=True):
            column[rows] = torch.from_numpy(part).to(column.device)
        self._added += count

    def batch(self, count: int) -> list[Tensor]:
        first = self._columns[0]
        rows = torch.randint(min(self._added, len(first)), (count,), device=first.device)
        return [column[rows] for column in self._columns]


def _fit_scales(network: RoadsideNet, row: Tensor, kind: Tensor, values: Tensor) -> None:
    """A class that has been learnt at one scale keeps it."""
    classes = class_of(row, kind)
    for one in classes[(kind != NOTHING) & (network.spread[classes.clamp(max=CLASSES - 1), 0] == 0)].unique():
        own = values[(classes == one) & (kind != NOTHING)]
        network.mean[one], network.spread[one] = own.mean(0), own.std(0, correction=0).clamp(min=LEAST_SPREAD)


def objective(network: RoadsideNet, run: Run) -> Objective:
    first, batch = np.random.default_rng(0), run.batch or BATCH
    lands = [_examples(first) for _ in range(FIRST_LANDS)]
    columns = [np.concatenate(column) for column in zip(*lands, strict=True)]
    _fit_scales(network, *(torch.from_numpy(column).to(run.device) for column in columns[1:]))
    pool = _Pool(max(POOL * batch, len(columns[0])), lands[0], run.device)
    pool.add(tuple(columns))
    supply: Iterator[list[Examples]] | None = None

    def loss(rng: np.random.Generator) -> Tensor:
        nonlocal supply
        supply = supply or _new_examples(run.workers, rng)
        for examples in next(supply):
            pool.add(examples)
        inputs, row, kind, values = pool.batch(batch)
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
