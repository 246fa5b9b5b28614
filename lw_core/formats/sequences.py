"""Where the frames of an occupancy sequence lie, when they were taken, and from where."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from scipy.spatial.transform import Rotation

from lw_core.errors import LatentWorldError
from lw_core.formats import carlasc
from lw_core.formats.grids import CARLA_TO_GRID, KITTI_TO_GRID
from lw_core.formats.reading import expect, read_arrays, read_json, read_limited, reading
from lw_core.formats.recognition import ANNOTATIONS, frame_files
from lw_core.formats.request import Request
from lw_core.scene.classes import actor_class
from lw_core.scene.edits import MAX_COORDINATE, SIZE_RANGE
from lw_core.scene.scene import Side
from lw_core.scene.track import Pose
from lw_core.voxels.extraction import Box
from lw_core.voxels.odometry import TOP_SPEED

MAX_ANNOTATIONS = 512 << 20
_UNIOCC_POSE = "ego_to_world_transformation"
_NUSCENES_SAMPLES = "v1.0-*/sample.json"
_NUSCENES_RATE, _NUSCENES_FRAMES = 2.0, 41
_USUAL_RATE = 10.0
_BoxRow = tuple[int, str, float, float, float, float, float, float, float, float, float]


class _EgoPose(TypedDict):
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]


class _Frame(TypedDict):
    timestamp: str | int | float
    gt_path: str
    ego_pose: _EgoPose


class _Annotations(TypedDict):
    scene_infos: dict[str, Any]
    latentworld: NotRequired[dict[str, Any]]


class _Sample(TypedDict):
    token: str
    timestamp: int


@dataclass(frozen=True, eq=False)
class Entry:
    path: Path
    time: float = 0.0
    pose: np.ndarray | None = None  # (4, 4), from the grid's frame to the source's world
    boxes: Mapping[int, Box] = field(default_factory=dict)
    """In the source's world."""


@dataclass(frozen=True, eq=False)
class Listing:
    name: str
    entries: list[Entry]
    notes: list[str] = field(default_factory=list)
    side: Side | None = None


def read_annotations(path: Path) -> _Annotations:
    return expect(read_json(path, MAX_ANNOTATIONS), _Annotations)


def annotated(path: Path, request: Request) -> Listing:
    """A scene of Occ3D's annotations.json. Its folders are named by hashes, so only the timestamps give the order."""
    _refuse_rate(path, request)
    annotations = read_annotations(path)
    name, notes = request.chosen_scene(list(annotations["scene_infos"]), path)
    infos = [*expect(annotations["scene_infos"][name], dict[str, _Frame]).values()]
    infos.sort(key=lambda info: int(info["timestamp"]))
    entries = []
    for info in infos:
        relative = Path(info["gt_path"].replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts:
            raise LatentWorldError(f"{path} names a frame outside its own folder: {relative}")
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_quat(np.roll(np.array(info["ego_pose"]["rotation"], float), -1)).as_matrix()
        pose[:3, 3] = info["ego_pose"]["translation"]
        time = (int(info["timestamp"]) - int(infos[0]["timestamp"])) / 1e6
        rows = expect(info.get("boxes", []), list[_BoxRow]) if "latentworld" in annotations else []
        boxes = {row[0]: _box(row, pose) for row in rows}
        entries.append(Entry(path.parent / relative, time, pose, boxes))
    side = annotations.get("latentworld", {}).get("side")
    return Listing(name, entries, notes, side if side in ("left", "right") else None)


def token_folders(folder: Path, request: Request) -> Listing:
    """One scene of Occ3D or OpenOcc: a folder a frame, named by nuScenes' token. Other files give their order."""
    folder = folder.resolve()
    frames, root = {path.parent.name: path for path in folder.glob("*/labels.npz")}, folder.parent.parent
    if (root / ANNOTATIONS).is_file():
        listing = annotated(root / ANNOTATIONS, replace(request, scene=folder.name))
        # Occ3D's annotations serve OpenOcc too, though they name Occ3D's own files.
        entries = [replace(each, path=folder.joinpath(*each.path.parts[-2:])) for each in listing.entries]
        return replace(listing, entries=entries)
    if len(frames) == 1 or all(name.isdecimal() and len(name) < 16 for name in frames):
        paths = [frames[name] for name in sorted(frames, key=lambda name: name.zfill(16))]
        rate, notes = _rate(request, _NUSCENES_RATE, len(paths))
        return Listing(folder.name, [Entry(path, number / rate) for number, path in enumerate(paths)], notes)
    for table in sorted(root.glob(_NUSCENES_SAMPLES)):
        with reading(table):
            stamps = {each["token"]: each["timestamp"] for each in expect(read_json(table), list[_Sample])}
        if frames.keys() <= stamps.keys():
            _refuse_rate(folder, request)
            tokens = sorted(frames, key=stamps.__getitem__)
            return Listing(folder.name, [Entry(frames[t], (stamps[t] - stamps[tokens[0]]) / 1e6) for t in tokens])
    raise LatentWorldError(
        f"the names of the frames in {folder} do not give their order; put nuScenes' v1.0-trainval/sample.json or "
        f"Occ3D's {ANNOTATIONS} in {root}, or open one frame"
    )


def numbered_archives(folder: Path, request: Request) -> Listing:
    """A folder of .npz frames, in the order of the numbers in their names."""
    paths = frame_files(folder, ".npz")
    paths = [path for path in paths if path.stem.endswith("_04")] or paths
    paths.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", path.stem)])
    poses = [_uniocc_pose(path) for path in paths]
    # UniOcc's only clock is the name of the data set, such as Carla-2Hz-val, one or two folders up.
    names = "/".join(reversed(folder.resolve().parts[-3:]))
    if not request.rate and (named := re.search(r"(?<![\d.])(2|10)Hz", names, re.IGNORECASE)):
        rate, notes = float(named[1]), [f"It was read at {named[1]} Hz, as its folder's name says."]
    else:
        rate, notes = _rate(request, _likely_rate(poses), len(paths))
    entries = [Entry(path, number / rate, pose) for number, (path, pose) in enumerate(zip(paths, poses, strict=True))]
    return Listing(folder.resolve().name, entries, notes)


def numbered_labels(folder: Path, request: Request) -> Listing:
    """CarlaSC's or SemanticKITTI's frames. A file's name is its row in the poses.txt beside its folder."""
    paths, root = sorted(frame_files(folder, ".label"), key=lambda path: int(path.stem)), folder.resolve().parent
    carla, poses = carlasc.layout(paths[0]), None
    if (root / "poses.txt").is_file():
        poses = _matrices(root / "poses.txt", "")
        if len(poses) <= int(paths[-1].stem):
            raise LatentWorldError(f"{root / 'poses.txt'} has {len(poses)} rows, and none for {paths[-1].name}")
        if not carla:
            to_camera = _matrices(root / "calib.txt", "Tr:")[0]
            poses = np.linalg.inv(to_camera) @ poses @ to_camera
        to_grid = CARLA_TO_GRID if carla else KITTI_TO_GRID
        poses = to_grid @ poses @ np.linalg.inv(to_grid)
    first, rate = int(paths[0].stem), request.rate or _USUAL_RATE
    rows = [(path, int(path.stem)) for path in paths]
    return Listing(
        root.name, [Entry(path, (n - first) / rate, None if poses is None else poses[n]) for path, n in rows]
    )


def _uniocc_pose(path: Path) -> np.ndarray | None:
    pose = read_arrays(path, [_UNIOCC_POSE], 1 << 16).get(_UNIOCC_POSE)
    if pose is not None and (pose.size != 16 or pose.dtype.kind not in "uif"):
        raise LatentWorldError(f"{path}: '{_UNIOCC_POSE}' is not a 4 x 4 matrix of numbers")
    return None if pose is None else pose.astype(float).reshape(4, 4)


def _likely_rate(poses: list[np.ndarray | None]) -> float:
    """UniOcc's drives at 2 Hz are as short as nuScenes', or else would be too fast at 10 Hz."""
    places = np.array([pose[:2, 3] for pose in poses if pose is not None])
    if not len(places):
        return _USUAL_RATE
    too_fast = np.linalg.norm(np.diff(places, axis=0), axis=1).max(initial=0) * _USUAL_RATE > TOP_SPEED
    return _NUSCENES_RATE if len(poses) <= _NUSCENES_FRAMES or too_fast else _USUAL_RATE


def _rate(request: Request, likely: float, frames: int) -> tuple[float, list[str]]:
    note = f"The source has no clock; {likely:g} Hz was assumed. If that is wrong, import again and give the rate."
    return request.rate or likely, [note] * (frames > 1 and not request.rate)


def _refuse_rate(path: Path, request: Request) -> None:
    if request.rate is not None:
        raise LatentWorldError(f"the option 'rate' does not apply to {path}, which has its own timestamps")


def _matrices(path: Path, prefix: str) -> np.ndarray:
    """(N, 4, 4) from the lines that start with `prefix` and go on with twelve numbers."""
    with reading(path):
        lines = read_limited(path).decode("utf-8-sig").splitlines()
        rows = [line.removeprefix(prefix).split() for line in lines if line.strip() and line.startswith(prefix)]
        return np.array([[*row, 0, 0, 0, 1] for row in rows], float).reshape(len(rows), 4, 4)


def _box(row: list[Any], ego: np.ndarray) -> Box:
    *pose, length, width, height = map(float, row[2:])
    sized = all(SIZE_RANGE[0] <= side <= 2 * SIZE_RANGE[1] for side in (length, width, height))
    near = np.abs(np.array(pose) - (*ego[:3, 3], 0, 0, 0)).max() <= 3 * MAX_COORDINATE
    if not (sized and near and 0 <= int(row[0]) < 2**30):
        raise ValueError(f"the box of actor {row[0]} is impossible")
    return Box(actor_class(row[1]), Pose(*pose), (length, width, height))
