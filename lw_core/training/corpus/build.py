"""Building the corpus: one file a town, so that a stopped run resumes."""

import multiprocessing
import tempfile
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import shapely

from lw_core.errors import LatentWorldError
from lw_core.formats.maps import netconvert, osm, sumo
from lw_core.formats.maps.sumo_edges import edge_of, is_internal
from lw_core.formats.reading import array_names, read_xml, reading
from lw_core.progress import Progress, silent
from lw_core.roads.moving import to_source
from lw_core.roads.stop_lines import from_time
from lw_core.scene.classes import Label
from lw_core.scene.lattice import CELL, FLOOR, VOXEL
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.track import Pose
from lw_core.training.corpus import plans
from lw_core.training.corpus.actor_shapes import random_size
from lw_core.training.corpus.dressing import Dressing, stations
from lw_core.training.corpus.town import NO_FLOW, Town
from lw_core.training.corpus.traffic import WARM_UP, Member, edge_lanes, simulate

MAP_SUFFIXES = (".xodr", ".osm")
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
    """Make the towns that `out` lacks. Returns a line for each map that was refused.

    One random town in eight is held out, and one map in three.
    """
    _check_folder(out)
    jobs: list[tuple[str, str | Path]] = [(f"{n:04d}", "motorway" if n % 7 == 3 else "town") for n in range(towns)]
    if maps is not None:
        found = sorted(path for path in maps.rglob("*") if path.suffix.lower() in MAP_SUFFIXES)
        if not found:
            raise LatentWorldError(f"{maps} holds no .xodr or .osm file")
        jobs += [("map-" + "-".join(path.relative_to(maps).parts), path) for path in found]
    refusals = []
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        running = []
        for row, (name, source) in enumerate(jobs):
            number = int(name) if isinstance(source, str) else zlib.crc32(name.encode())
            held_out = row % 8 == 1 if row < towns else (row - towns) % 3 == 1
            path = out / ("held-out" if held_out else "train") / f"{name}.npz"
            path.parent.mkdir(parents=True, exist_ok=True)
            # A map stays in the split that it is in, whatever maps have been added since.
            if not any((out / split / path.name).exists() for split in ("train", "held-out")):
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


def _check_folder(out: Path) -> None:
    """Towns without networks were split by another rule, so adding to them could train on a map that is held out."""
    for path in sorted(out.glob("*/*.npz")):
        with reading(path):
            if not path.name.startswith("own") and "road_entry" not in array_names(path):
                raise LatentWorldError(
                    f"{out} was made by an earlier version, and its towns have no road networks. It can still be "
                    "trained on, but not added to; choose a new folder"
                )


def _write_town(path: Path, source: str | Path, seconds: int, seed: list[int]) -> None:
    make_town(source, seconds, np.random.default_rng(seed)).save(path)


def make_town(source: str | Path, seconds: int, rng: np.random.Generator) -> Town:
    """A 'town', a 'motorway' or the map at a path, with `seconds` of traffic."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if source == "town":
            plans.write_town(folder, rng.random() < 0.5, rng)
        elif source == "motorway":
            plans.write_motorway(folder, rng)
        network = _map(source, folder) if isinstance(source, Path) else netconvert.from_plan(folder)
        if not edge_lanes(network, "driving"):
            raise LatentWorldError("it has no lane for cars")
        poses, members = simulate(network, folder, seconds, rng)
    corner, extent = _frame(network)
    network = from_time(to_source(network, Pose(-corner[0], -corner[1], FLOOR, 0.0)), WARM_UP)
    poses[..., :2] -= corner
    dressing = Dressing(network, extent, rng)
    for _ in dressing.bays:
        label = Label(rng.choice([Label.CAR, Label.MOTORCYCLE], p=[0.95, 0.05]))
        members.append(Member(label, random_size(label, rng), "parked"))
    bays = np.reshape(dressing.bays, (-1, 3)) + rng.normal(0, [0.1, 0.1, 0.02], (len(dressing.bays), 3))
    lanes = np.concatenate([stations(shapely.LineString(lane.centre), 2) for lane in edge_lanes(network, "driving")])
    junctions = [*_junctions(network), *((*centre, 1) for centre in dressing.car_parks)]
    town = Town(
        dressing.labels,
        np.nan_to_num(np.rint(np.degrees(dressing.flow) / 2) % 180, nan=NO_FLOW).astype(np.uint8),
        lanes.astype(np.float32),
        np.array(junctions, np.float32).reshape(-1, 3),
        np.concatenate([poses, np.broadcast_to(bays, (len(poses), *bays.shape))], 1).astype(np.float32),
        np.array([member.label for member in members], np.uint8),
        np.array([member.size for member in members], np.float32),
        np.array([member.role == "parked" for member in members]),
        np.array([member.role in ("obstacle", "jaywalker") for member in members]),
        np.array(source.name if isinstance(source, Path) else source),
        np.array(bool(network.signals)),
    )
    return town.with_roads(dressing.network)


def _map(path: Path, folder: Path) -> RoadNetwork:
    """As SUMO sees it, so that the network is the one that its traffic drives on."""
    with reading(path):
        if path.suffix.lower() == ".osm":
            return osm.simulated_network(path, folder)
        root = read_xml(path)
        # netconvert stops at a signal without a type and at a direct junction.
        for signals in root.iterfind("road/signals"):
            signals[:] = [signal for signal in signals if signal.tag != "signal" or signal.get("type")]
        for junction in root.iterfind("junction[@type='direct']"):
            del junction[:]
        sumo.write(folder / "map.xodr", "OpenDRIVE", root)
        return netconvert.convert(folder, "--opendrive-files", "map.xodr", *netconvert.FOR_MAPS, *netconvert.WALKABLE)


def _junctions(network: RoadNetwork) -> list[tuple[float, float, int]]:
    """The x, y and number of arms of each junction and dead end. A roundabout has 0."""
    points: dict[str, list[np.ndarray]] = defaultdict(list)
    arms: dict[str, set[str]] = defaultdict(set)
    for lane in network.lanes.values():
        junction = network.junctions.get(lane.junction or "")
        if lane.junction and junction and is_internal(lane) != (junction.control == "roundabout"):
            points[lane.junction].append(lane.centre[:, :2])
            ends = (*network.predecessors[lane.id], *lane.successors) if is_internal(lane) else ()
            arms[lane.junction] |= {edge_of(network.lanes[name]).removeprefix("-") for name in ends}
    boxes = {name: np.concatenate(own) for name, own in points.items()}
    found = [(*(box.min(0) + box.max(0)) / 2, len(arms[name])) for name, box in boxes.items()]
    lanes = edge_lanes(network, "driving")
    continued = {edge_of(lane) for lane in lanes if lane.successors}
    ends_at = {edge_of(lane): lane.centre[-1] for lane in lanes if edge_of(lane) not in continued}
    return found + [(x, y, 1) for x, y, _ in ends_at.values()]


def _frame(network: RoadNetwork) -> tuple[np.ndarray, tuple[int, int]]:
    """The corner in metres and the extent in columns of the ground to voxelise."""
    points = np.concatenate([lane.centre[:, :2] for lane in edge_lanes(network, "driving")])
    low, high = points.min(0) - MARGIN, points.max(0) + MARGIN
    span = (high - low) * min(1.0, np.sqrt(LARGEST_AREA / np.prod(high - low)))
    corner = np.clip(np.median(points, 0) - span / 2, low, np.maximum(high - span, low))
    cells = (span / VOXEL // CELL).astype(int)
    return corner, (int(cells[0]) * CELL, int(cells[1]) * CELL)
