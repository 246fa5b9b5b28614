"""Where the frames of an occupancy sequence lie, when they were taken, and from where."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from lw_core.errors import LatentWorldError
from lw_core.formats.grids import CARLA_TO_GRID, KITTI_TO_GRID
from lw_core.formats.reading import read_arrays, read_json, read_limited, reading
from lw_core.formats.recognition import frame_files, is_carla
from lw_core.formats.request import Request
from lw_core.scene.classes import actor_class
from lw_core.scene.edits import MAX_COORDINATE, SIZE_RANGE
from lw_core.scene.scene import Side
from lw_core.scene.track import Pose
from lw_core.voxels.extraction import Box

MAX_ANNOTATIONS = 512 << 20
_UNIOCC_POSE = "ego_to_world_transformation"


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


def annotated(path: Path, request: Request) -> Listing:
    """A scene of Occ3D's annotations.json. Its folders are named by hashes, so only the timestamps give the order."""
    if request.rate is not None:
        raise LatentWorldError(f"the option 'rate' does not apply to {path}, which has its own timestamps")
    annotations = read_json(path, MAX_ANNOTATIONS)
    name, notes = request.chosen_scene(list(annotations["scene_infos"]), path)
    infos = sorted(annotations["scene_infos"][name].values(), key=lambda info: int(info["timestamp"]))
    entries = []
    for info in infos:
        relative = Path(info["gt_path"].replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts:
            raise LatentWorldError(f"{path} names a frame outside its own folder: {relative}")
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_quat(np.roll(np.array(info["ego_pose"]["rotation"], float), -1)).as_matrix()
        pose[:3, 3] = info["ego_pose"]["translation"]
        time = (int(info["timestamp"]) - int(infos[0]["timestamp"])) / 1e6
        boxes = {int(row[0]): _box(row, pose) for row in info.get("boxes", ())} if "latentworld" in annotations else {}
        entries.append(Entry(path.parent / relative, time, pose, boxes))
    side = annotations.get("latentworld", {}).get("side")
    return Listing(name, entries, notes, side if side in ("left", "right") else None)


def numbered_archives(folder: Path, request: Request) -> Listing:
    """A folder of .npz frames, in the order of the numbers in their names."""
    paths = frame_files(folder, ".npz")
    paths = [path for path in paths if path.stem.endswith("_04")] or paths
    paths.sort(key=lambda path: [int(number) for number in re.findall(r"\d+", path.stem)])
    poses = [read_arrays(path, [_UNIOCC_POSE], 1 << 16).get(_UNIOCC_POSE) for path in paths]
    # UniOcc stores no clock. Its nuScenes drives, the only ones at 2 Hz, have at most 41 frames.
    rate = request.rate or (2.0 if poses[0] is not None and len(paths) <= 41 else 10.0)
    notes = [f"The source has no clock; {rate:g} Hz was assumed."] * (len(paths) > 1 and not request.rate)
    entries = [
        Entry(path, number / rate, None if pose is None else pose.astype(float, casting="same_kind").reshape(4, 4))
        for number, (path, pose) in enumerate(zip(paths, poses, strict=True))
    ]
    return Listing(folder.resolve().name, entries, notes)


def numbered_labels(folder: Path, request: Request) -> Listing:
    """CarlaSC's or SemanticKITTI's frames. A file's name is its row in the poses.txt beside its folder."""
    paths, root = sorted(frame_files(folder, ".label"), key=lambda path: int(path.stem)), folder.resolve().parent
    carla, poses = is_carla(paths[0]), None
    if (root / "poses.txt").is_file():
        poses = _matrices(root / "poses.txt", "")
        if len(poses) <= int(paths[-1].stem):
            raise LatentWorldError(f"{root / 'poses.txt'} has {len(poses)} rows, and none for {paths[-1].name}")
        if not carla:
            to_camera = _matrices(root / "calib.txt", "Tr:")[0]
            poses = np.linalg.inv(to_camera) @ poses @ to_camera
        to_grid = CARLA_TO_GRID if carla else KITTI_TO_GRID
        poses = to_grid @ poses @ np.linalg.inv(to_grid)
    first, rate = int(paths[0].stem), request.rate or 10.0
    rows = [(path, int(path.stem)) for path in paths]
    return Listing(
        root.name, [Entry(path, (n - first) / rate, None if poses is None else poses[n]) for path, n in rows]
    )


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
