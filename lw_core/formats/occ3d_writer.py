"""A sequence in Occ3D-nuScenes' layout, with instances, flow and boxes beside its own three arrays."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from lw_core.formats.clip import EGO_FRAME, Clip, quaternion
from lw_core.formats.files import staged_folder, write_arrays
from lw_core.scene.lattice import GRID, ORIGIN, RATE, VOXEL, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned, wrap
from lw_core.voxels.frames import Frame, frame
from lw_core.voxels.sensors import visibility


def write(clip: Clip, out: Path) -> None:
    scene = clip.scene
    name = re.sub(r"[^\w-]+", "_", scene.name)[:100] or "scene"
    description = clip.description(EGO_FRAME) | {
        "grid": {"shape": GRID, "voxel": VOXEL, "min": ORIGIN.tolist()},
        "flow": "m/s over the ground, along the grid's x and y",
        "boxes": "id, class, x, y, z, yaw, pitch, roll, length, width, height, in the frame of ego_pose",
    }
    tokens = ["", *(f"{number:08d}" for number in range(len(clip.steps))), ""]
    with staged_folder(out, description) as folder, (folder / "annotations.json").open("w") as annotations:
        head = {"train_split": [], "val_split": [name], "latentworld": {"side": scene.side}}
        # Written piece by piece: an hour's boxes would not fit in memory as Python objects.
        annotations.write(f'{json.dumps(head)[:-1]}, "scene_infos": {{{json.dumps(name)}: {{')
        for number, step, states in clip.states():
            view, path = frame(scene, step), Path("gts", name, tokens[number + 1], "labels.npz")
            lidar, camera = visibility(scene, view)
            arrays = {"semantics": view.semantics, "mask_lidar": lidar, "mask_camera": camera}
            instances = view.instances.astype(np.uint16 if scene.next_id <= 2**16 else np.int32)
            (folder / path).parent.mkdir(parents=True)
            write_arrays(folder / path, {**arrays, "instances": instances, "flow": flow(scene, view, step)})
            entry = {
                "timestamp": str(round(step / RATE * 1e6)),
                "camera_sensor": {},
                "ego_pose": _ego_pose(scene.source.origin.matrix() @ view.to_world),
                "gt_path": path.as_posix(),
                "prev": tokens[number],
                "next": tokens[number + 2],
                "boxes": [[a.id, a.label.text, *(round(n, 5) for n in (*row[:6], *a.size))] for a, row in states],
            }
            annotations.write(f'{"," * bool(number)}\n"{tokens[number + 1]}": {json.dumps(entry)}')
        annotations.write("}}}\n")


def flow(scene: Scene, view: Frame, step: float) -> np.ndarray:
    """(200, 200, 16, 2) float16: the velocity over the ground of each actor's voxels, along the grid's axes."""
    flat = np.flatnonzero(view.instances.ravel() != 0)
    ids, owner = np.unique(view.instances.ravel()[flat], return_inverse=True)
    states = np.array([_state(scene, actor_id, step) for actor_id in ids.tolist()]).reshape(-1, 5)[owner]
    points = voxel_centre(np.stack(np.unravel_index(flat, GRID), 1)) @ view.to_world[:2, :3].T + view.to_world[:2, 3]
    velocity = states[:, 2:4] + states[:, 4:] * turned(points - states[:, :2], np.pi / 2)
    field = np.zeros((*GRID, 2), np.float16)
    field.reshape(-1, 2)[flat] = np.clip(velocity @ view.to_world[:2, :2], -6e4, 6e4)
    return field


def _state(scene: Scene, actor_id: int, step: float) -> tuple[float, ...]:
    """x, y, their rates of change and the yaw rate, from the steps on either side."""
    track = scene.actors[actor_id].track
    poses = [(offset, pose) for offset in (-1, 0, 1) if (pose := track.at(step + offset))]
    (early, before), (late, after), now = poses[0], poses[-1], dict(poses)[0]
    change = after.x - before.x, after.y - before.y, float(wrap(after.yaw - before.yaw))
    return now.x, now.y, *(part * RATE / max(late - early, 1) for part in change)


def _ego_pose(matrix: np.ndarray) -> dict[str, Any]:
    x, y, z, w = quaternion(matrix)
    return {"translation": matrix[:3, 3].tolist(), "rotation": [w, x, y, z]}
