"""A recording for Foxglove: the occupancy grid, the actors' boxes and the ego's pose."""

import json
from pathlib import Path

import foxglove
import numpy as np
from foxglove import channels, messages

from lw_core.errors import LatentWorldError
from lw_core.formats.clip import SOURCE_FRAME, Clip, quaternion
from lw_core.formats.files import staged_file
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import GRID, ORIGIN, RATE, VOXEL
from lw_core.scene.palette import EGO_COLOUR, PALETTES
from lw_core.scene.track import Pose
from lw_core.voxels.frames import frame

_FIELDS = ("red", "green", "blue", "alpha", "label")


def write(clip: Clip, out: Path, palette: str) -> None:
    scene, colours, context = clip.scene, PALETTES[palette], foxglove.Context()
    labels = np.arange(len(Label))
    cells = np.column_stack([colours, 255 * (labels != FREE), labels]).astype(np.uint8)
    transforms = channels.FrameTransformChannel("/tf", context=context)
    grids = channels.VoxelGridChannel("/occupancy", context=context)
    boxes = channels.SceneUpdateChannel("/actors", context=context)
    with staged_file(out) as staged:
        try:
            with foxglove.open_mcap(staged, context=context) as writer:
                description = clip.description(f"'world' is {SOURCE_FRAME}; 'ego' is the grid's")
                writer.write_metadata("latentworld", {name: json.dumps(value) for name, value in description.items()})
                for _, step, states in clip.states():
                    view, nanoseconds = frame(scene, step), round(step / RATE * 1e9)
                    stamp = messages.Timestamp(*divmod(nanoseconds, 10**9))
                    place, turn = _rigid(scene.source.origin.matrix() @ view.to_world)
                    transform = messages.FrameTransform(
                        timestamp=stamp, parent_frame_id="world", child_frame_id="ego", translation=place, rotation=turn
                    )
                    transforms.log(transform, log_time=nanoseconds)
                    grids.log(_grid(cells.take(view.semantics.T, 0), stamp), log_time=nanoseconds)
                    gone = messages.SceneEntityDeletion(timestamp=stamp, type=messages.SceneEntityDeletionType.All)
                    entities = [_entity(actor, Pose(*row[:6]), colours, stamp) for actor, row in states]
                    boxes.log(messages.SceneUpdate(deletions=[gone], entities=entities), log_time=nanoseconds)
        except RuntimeError as error:
            raise LatentWorldError(f"cannot write {out}: {error}") from error


def _rigid(matrix: np.ndarray) -> tuple[messages.Vector3, messages.Quaternion]:
    x, y, z, w = quaternion(matrix)
    return _vector(*matrix[:3, 3]), messages.Quaternion(x=x, y=y, z=z, w=w)


def _vector(x: float, y: float, z: float) -> messages.Vector3:
    return messages.Vector3(x=x, y=y, z=z)


def _grid(cells: np.ndarray, stamp: messages.Timestamp) -> messages.VoxelGrid:
    """From `cells` (Z, Y, X, fields). Foxglove's grid starts at a corner, not at a voxel's centre."""
    byte = messages.PackedElementFieldNumericType.Uint8
    return messages.VoxelGrid(
        timestamp=stamp,
        frame_id="ego",
        pose=messages.Pose(position=_vector(*ORIGIN), orientation=messages.Quaternion(w=1.0)),
        row_count=GRID[1],
        column_count=GRID[0],
        cell_size=_vector(VOXEL, VOXEL, VOXEL),
        slice_stride=GRID[1] * GRID[0] * len(_FIELDS),
        row_stride=GRID[0] * len(_FIELDS),
        cell_stride=len(_FIELDS),
        fields=[messages.PackedElementField(name=name, offset=n, type=byte) for n, name in enumerate(_FIELDS)],
        data=cells.tobytes(),
    )


def _entity(actor: Actor, pose: Pose, colours: np.ndarray, stamp: messages.Timestamp) -> messages.SceneEntity:
    place, turn = _rigid(pose.matrix())
    red, green, blue = (EGO_COLOUR if actor.id == EGO else colours[actor.label]) / 255
    cube = messages.CubePrimitive(
        pose=messages.Pose(position=place, orientation=turn),
        size=_vector(*actor.size),
        color=messages.Color(r=red, g=green, b=blue, a=0.4),
    )
    metadata = [messages.KeyValuePair(key="class", value=actor.label.text)]
    return messages.SceneEntity(timestamp=stamp, frame_id="world", id=str(actor.id), metadata=metadata, cubes=[cube])
