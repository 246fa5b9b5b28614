"""Our own scene file: an .npz archive with a JSON header. Arrays of one kind are joined, for speed."""

import json
import math
from collections import defaultdict
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.formats.files import MAX_UNPACKED, read_arrays, staged_file, write_arrays
from lw_core.formats.request import MAX_ACTORS, Request
from lw_core.scene.actor import EGO, Actor, Footprint, Intent, Waypoint
from lw_core.scene.background import Background, Tile
from lw_core.scene.classes import FREE, actor_class
from lw_core.scene.edits import MAX_COORDINATE, SIZE_RANGE
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import FEATURES, GRID, RATE, TILE
from lw_core.scene.scenario import TRIGGERS, Scenario, Script, Trigger
from lw_core.scene.scene import MAX_SECONDS, Conditions, Masks, Scene, Source
from lw_core.scene.shapes import Gaussians, RecordedShape, Shape
from lw_core.scene.track import Pose, Track

VERSION = 1
HEADER = "latentworld_scene"
_POOLS = ("uint8", "bool", "int32", "int64", "float16", "float32", "float64")
Entry = dict[str, Any]


class _Writer:
    """Appends arrays to one pool for each type, and gives the reference that finds them again."""

    def __init__(self) -> None:
        self.pools: dict[str, list[np.ndarray]] = defaultdict(list)
        self._used: dict[str, int] = defaultdict(int)

    def __call__(self, array: np.ndarray) -> list[Any]:
        kind = array.dtype.name
        if kind not in _POOLS:
            raise TypeError(f"a scene file cannot hold arrays of {kind}")
        self.pools[kind].append(array.ravel())
        self._used[kind] += array.size
        return [kind, self._used[kind] - array.size, array.shape]


class _Reader:
    def __init__(self, pools: dict[str, np.ndarray]) -> None:
        self._pools = pools

    def __call__(self, reference: list[Any], *expected: int | None, finite: bool = False) -> np.ndarray:
        """The array, which must have the expected shape; None stands for any length."""
        kind, start, shape = reference
        array = self._pools[kind][start : start + math.prod(shape)].reshape(shape)
        _require(all(want in (None, got) for want, got in zip(expected, shape, strict=True)), "an array's shape")
        _require(not finite or bool(np.isfinite(array).all()), "a shape's numbers")
        return array


def save(scene: Scene, path: Path, ground: str | None = None) -> None:
    """`ground` names a scene file in the same folder that holds the background, which is then left out of this one."""
    scene = replace(scene, background=Background()) if ground else scene
    if len(scene.actors) > MAX_ACTORS or scene.seconds > MAX_SECONDS:
        raise LatentWorldError(f"a scene file holds at most {MAX_ACTORS} actors and {MAX_SECONDS} s")
    put, tiles = _Writer(), scene.background.tiles.values()
    header = {
        "version": VERSION,
        **{
            name: getattr(scene, name)
            for name in ("name", "next_id", "steps", "side", "mount", "stale_from", "weights")
        },
        "seeds": dict(scene.seeds),
        "conditions": asdict(scene.conditions),
        "source": asdict(scene.source),
        "scenario": scene.scenario and _scenario_entry(scene.scenario, put),
        "ground": ground,
        "masks": scene.masks and [put(scene.masks.lidar), put(scene.masks.camera), scene.masks.checksum],
        "actors": [_actor_entry(actor, put) for actor in scene.actors.values()],
        "tiles": [[tile.corner, put(tile.labels), put(tile.known), len(tile.latents)] for tile in tiles],
        "latents": {field.name: put(getattr(scene.background.latents, field.name)) for field in fields(Latents)},
    }
    text = json.dumps(header, default=lambda number: number.tolist()).encode()
    arrays = {HEADER: np.frombuffer(text, np.uint8), **{kind: np.concatenate(put.pools[kind]) for kind in put.pools}}
    if sum(array.nbytes + 128 for array in arrays.values()) > MAX_UNPACKED:
        raise LatentWorldError(f"the scene is larger than a scene file's limit of {MAX_UNPACKED >> 20} MB")
    with staged_file(path) as staged:
        write_arrays(staged, arrays)


def read(path: Path, request: Request) -> Scene:
    arrays = read_arrays(path, (HEADER, *_POOLS))
    header, get = json.loads(arrays[HEADER].tobytes()), _Reader(arrays)
    if header["version"] > VERSION:
        raise LatentWorldError(f"{path} has format version {header['version']}; update LatentWorld to open it")
    steps, masks, source = int(header["steps"]), header["masks"], header["source"]
    _require(1 <= steps <= MAX_SECONDS * RATE + 1, f"its duration (at most {MAX_SECONDS} s)")
    _require(len(header["actors"]) <= MAX_ACTORS, f"its number of actors (at most {MAX_ACTORS})")
    _require(header["side"] in ("left", "right"), "the side of the road")
    actors = {actor.id: actor for actor in (_actor(entry, get) for entry in header["actors"])}
    _require(EGO in actors and min(actors) >= 0 and max(actors) < header["next_id"] < 2**31, "the actors' ids")
    return Scene(
        _shared_ground(path, header["ground"]) if header.get("ground") else _background(header, get),
        actors,
        int(header["next_id"]),
        steps,
        request.side or header["side"],
        _triple(header["mount"], -100.0, 100.0),
        None if header["stale_from"] is None else int(header["stale_from"]),
        {str(stage): int(seed) for stage, seed in header["seeds"].items()},
        str(header["weights"]),
        Conditions(**header["conditions"]),
        masks and Masks(get(masks[0], *GRID), get(masks[1], *GRID), masks[2]),
        str(header["name"]),
        Source(str(source["format"]), _pose(source["origin"]), str(source["road_map"]), tuple(source["notes"])),
        _scenario(header["scenario"], get) if header.get("scenario") else None,
    )


def _shared_ground(path: Path, name: str) -> Background:
    if not path.with_name(name).is_file():
        raise LatentWorldError(f"{path} is a sweep's case, and needs {name} in the same folder")
    arrays = read_arrays(path.with_name(name), (HEADER, *_POOLS))
    return _background(json.loads(arrays[HEADER].tobytes()), _Reader(arrays))


def _scenario_entry(scenario: Scenario, put: _Writer) -> Entry:
    return {
        **{field.name: getattr(scenario, field.name) for field in fields(Scenario)},
        "scripts": [
            [
                actor,
                put(script.plan.poses),
                script.plan.start,
                script.checksum,
                script.trigger and asdict(script.trigger),
            ]
            for actor, script in scenario.scripts.items()
        ],
        "set_aside": [_actor_entry(actor, put) for actor in scenario.set_aside],
    }


def _scenario(entry: Entry, get: _Reader) -> Scenario:
    scripts = {}
    for actor, poses, start, checksum, trigger in entry["scripts"]:
        plan = Track(get(poses, None, 6, finite=True), int(start))
        cue = trigger and Trigger(trigger["kind"], float(trigger["value"]), int(trigger["step"]))
        _require(len(plan.poses) and plan.start >= 0, "a script")
        _require(not cue or (cue.kind in TRIGGERS and plan.start <= cue.step < plan.stop), "a trigger")
        scripts[int(actor)] = Script(plan, int(checksum), cue or None)
    settings, solved = (
        {name: value if isinstance(value, str) else float(value) for name, value in entry[key].items()}
        for key in ("settings", "solved")
    )
    return Scenario(
        str(entry["template"]),
        settings,
        solved,
        tuple(map(int, entry["cast"])),
        str(entry["driver"]),
        scripts,
        _pose(entry["home"]) if entry["home"] else None,
        tuple(_actor(actor, get) for actor in entry["set_aside"]),
        tuple(map(str, entry["notes"])),
    )


def _actor_entry(actor: Actor, put: _Writer) -> Entry:
    return {
        "id": actor.id,
        "class": actor.label.text,
        "size": actor.size,
        "start": actor.track.start,
        "poses": put(actor.track.poses),
        "shape": actor.shape and {field.name: put(getattr(actor.shape, field.name)) for field in fields(actor.shape)},
        "feature": None if actor.feature is None else put(actor.feature),
        "size_pinned": actor.size_pinned,
        "stale": actor.stale,
        "intent": asdict(actor.intent),
        "footprint": actor.footprint and [actor.footprint.pose, put(actor.footprint.voxels)],
    }


def _actor(entry: Entry, get: _Reader) -> Actor:
    poses, intent, footprint = get(entry["poses"], None, 6), entry["intent"], entry["footprint"]
    present = (np.abs(poses) <= 10 * MAX_COORDINATE).all(1)
    _require(present[0] and present[-1] and np.isnan(poses[~present, 0]).all() and entry["start"] >= 0, "a track")
    waypoints = tuple(Waypoint(**point) for point in intent["waypoints"])
    return Actor(
        int(entry["id"]),
        actor_class(entry["class"]),
        _triple(entry["size"], 1e-3, 2 * SIZE_RANGE[1]),
        Track(poses, int(entry["start"])),
        entry["shape"] and _shape(entry["shape"], get),
        entry["feature"] and get(entry["feature"], FEATURES),
        bool(entry["size_pinned"]),
        bool(entry["stale"]),
        Intent(**{**intent, "goal": intent["goal"] and tuple(intent["goal"]), "waypoints": waypoints}),
        footprint and Footprint(_pose(footprint[0]), get(footprint[1], None, 3)),
    )


def _shape(entry: Entry, get: _Reader) -> Shape:
    if "occupied" in entry:
        shape = RecordedShape(get(entry["occupied"], None, None, None), get(entry["to_box"], 4, 4, finite=True))
        reach = np.abs(shape.to_box[:3]) @ (*shape.occupied.shape, 1)
        _require(shape.occupied.any() and reach.max() < 100 and np.linalg.det(shape.to_box) != 0, "a recorded shape")
        return shape
    weight = get(entry["weight"], None, finite=True)
    centre, whitening = (
        get(entry[name], len(weight), *[3] * n, finite=True) for name, n in (("centre", 1), ("whitening", 2))
    )
    return Gaussians(centre, whitening, weight)


def _background(header: Entry, get: _Reader) -> Background:
    count = sum(entry[3] for entry in header["tiles"])
    widths = {"position": (3,), "feature": (FEATURES,)}
    columns = [get(header["latents"][field.name], count, *widths.get(field.name, ())) for field in fields(Latents)]
    tiles, first = {}, 0
    for corner, labels, known, count in header["tiles"]:
        x, y, z = map(int, corner)
        latents = Latents(*(column[first : first + count] for column in columns))
        tile = Tile(get(labels, TILE, TILE, None), (x, y, z), get(known, TILE, TILE), latents)
        _require(x % TILE == 0 and y % TILE == 0 and abs(z) < 25_000, "a tile's place")
        _require(tile.labels.dtype == np.uint8 and tile.labels.max() <= FREE and tile.known.dtype == bool, "a tile")
        tiles[x // TILE, y // TILE] = tile
        first += count
    return Background(tiles)


def _pose(numbers: list[float]) -> Pose:
    _require(all(map(math.isfinite, numbers)), "a pose")
    return Pose(*numbers)


def _triple(numbers: list[float], low: float, high: float) -> tuple[float, float, float]:
    a, b, c = map(float, numbers)
    _require(all(low <= number <= high for number in (a, b, c)), "a size")
    return a, b, c


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with {what}")
