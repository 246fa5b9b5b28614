"""Building the corpus: one file a town, so that a stopped run resumes."""

import itertools
import multiprocessing
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from scipy import spatial

from lw_core.errors import LatentWorldError
from lw_core.formats.maps import network as networks
from lw_core.formats.maps.network import MAP_SUFFIXES, Network
from lw_core.formats.maps.paving import pave, stations
from lw_core.models.patches import GROUND_LAYER
from lw_core.progress import Progress, silent
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import CELL, VOXEL
from lw_core.training.corpus import plans
from lw_core.training.corpus.dressing import Dressing
from lw_core.training.corpus.figures import random_size
from lw_core.training.corpus.town import NO_FLOW, Town
from lw_core.training.corpus.traffic import Member, simulate

MARGIN = 56.0
LARGEST_AREA = 800.0**2
"""Of a larger map, only this many square metres around its middle are voxelised."""


def build_corpus(
    out: Path,
    towns: int = 320,
    maps: Path | None = None,
    seconds: int = 45,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Make the towns that `out` lacks, holding one in eight out. Returns a line for each map that SUMO refused."""
    jobs: list[tuple[str, str | Path]] = [(f"{n:04d}", "motorway" if n % 7 == 3 else "town") for n in range(towns)]
    if maps is not None:
        found = sorted(path for path in maps.rglob("*") if path.suffix.lower() in MAP_SUFFIXES)
        if not found:
            raise LatentWorldError(f"{maps} holds no .xodr or .osm file")
        jobs += [("map-" + "-".join(path.relative_to(maps).parts), path) for path in found]
    refusals = []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        running = []
        for name, source in jobs:
            number = int(name) if isinstance(source, str) else zlib.crc32(name.encode())
            path = out / ("held-out" if number % 8 == 1 else "train") / f"{name}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                running.append((source, pool.submit(_write_town, path, source, seconds, [seed, number])))
        try:
            for done, (source, job) in enumerate(running):
                progress(done / len(running), "towns")
                try:
                    job.result()
                except LatentWorldError as error:
                    if isinstance(source, str):
                        raise
                    refusals.append(f"{source.name}: {error}")
        finally:
            pool.shutdown(cancel_futures=True)
    return refusals


def _write_town(path: Path, source: str | Path, seconds: int, seed: list[int]) -> None:
    make_town(source, seconds, np.random.default_rng(seed)).save(path)


def make_town(source: str | Path, seconds: int, rng: np.random.Generator) -> Town:
    """A 'town', a 'motorway' or the map at a path, with `seconds` of traffic."""
    with tempfile.TemporaryDirectory() as name:
        folder, signals = Path(name), source == "town" and rng.random() < 0.5
        if source == "town":
            plans.write_town(folder, signals, rng)
        elif source == "motorway":
            plans.write_motorway(folder, rng)
        network = networks.from_map(source, folder) if isinstance(source, Path) else networks.from_plan(folder)
        if not network.of_kind("driving"):
            raise LatentWorldError("it has no lane for cars")
        poses, members = simulate(network, folder, seconds, rng)
    corner, extent = _frame(network)
    network = _shifted(network, -corner)
    poses[..., :2] -= corner
    dressing = Dressing(network, pave(network), extent, rng)
    for _ in dressing.bays:
        label = Label(rng.choice([Label.CAR, Label.MOTORCYCLE], p=[0.95, 0.05]))
        members.append(Member(label, random_size(label, rng), "parked"))
    bays = np.reshape(dressing.bays, (-1, 3)) + rng.normal(0, [0.1, 0.1, 0.02], (len(dressing.bays), 3))
    lanes = np.concatenate([stations(shapely.LineString(lane.points), 2) for lane in network.of_kind("driving")])
    junctions = [(*junction.centre, junction.arms) for junction in network.junctions]
    junctions += [(*centre, 0) for centre in network.roundabouts] + [(*centre, 1) for centre in dressing.car_parks]
    return Town(
        dressing.labels,
        _flow(dressing.labels, network, lanes),
        lanes.astype(np.float32),
        np.array(junctions, np.float32),
        np.concatenate([poses, np.broadcast_to(bays, (len(poses), *bays.shape))], 1).astype(np.float32),
        np.array([member.label for member in members], np.uint8),
        np.array([member.size for member in members], np.float32),
        np.array([member.role == "parked" for member in members]),
        np.array([member.role in ("obstacle", "jaywalker") for member in members]),
        np.array(source.name if isinstance(source, Path) else source),
        np.array(signals),
    )


def _frame(network: Network) -> tuple[np.ndarray, tuple[int, int]]:
    """The corner in metres and the extent in columns of the ground to voxelise."""
    points = np.concatenate([lane.points for lane in network.of_kind("driving")])
    low, high = points.min(0) - MARGIN, points.max(0) + MARGIN
    span = (high - low) * min(1.0, np.sqrt(LARGEST_AREA / np.prod(high - low)))
    corner = np.clip(np.median(points, 0) - span / 2, low, np.maximum(high - span, low))
    cells = (span / VOXEL // CELL).astype(int)
    return corner, (int(cells[0]) * CELL, int(cells[1]) * CELL)


def _shifted(network: Network, by: np.ndarray) -> Network:
    def moved(shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, lambda points: points + by)

    return replace(
        network,
        lanes=[replace(lane, points=lane.points + by) for lane in network.lanes],
        junctions=[replace(node, outline=moved(node.outline), centre=node.centre + by) for node in network.junctions],
        roundabouts=[centre + by for centre in network.roundabouts],
        buildings=[moved(outline) for outline in network.buildings],
    )


def _flow(labels: np.ndarray, network: Network, lanes: np.ndarray) -> np.ndarray:
    """Each road column takes its nearest lane's direction. Car parks, and junctions but for roundabouts, have none."""
    ring = []
    for lane, centre in itertools.product(network.of_kind("turning"), network.roundabouts):
        radius = np.linalg.norm(lane.points - centre, axis=1)
        if np.ptp(radius) < 2.5 and radius[0] < 20:
            ring.append(stations(shapely.LineString(lane.points), 2))
    lanes = np.concatenate([lanes, *ring])
    road = np.argwhere(labels[:, :, GROUND_LAYER] == ROAD)
    distance, nearest = spatial.cKDTree(lanes[:, :2]).query((road + 0.5) * VOXEL, distance_upper_bound=4.8)
    near = np.isfinite(distance)
    flow = np.full(labels.shape[:2], NO_FLOW, np.uint8)
    flow[tuple(road[near].T)] = np.rint(np.degrees(lanes[nearest[near], 2]) / 2) % 180
    return flow
