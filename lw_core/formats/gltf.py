"""The scene at one moment as a binary glTF mesh: a node for each class of background, and one for each actor."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import trimesh
from trimesh.visual.material import PBRMaterial

from lw_core.formats.clip import Clip
from lw_core.formats.files import staged_file
from lw_core.scene.actor import EGO
from lw_core.scene.classes import FREE, Label
from lw_core.scene.lattice import voxel_centre
from lw_core.scene.palette import EGO_COLOUR, PALETTES
from lw_core.scene.track import Pose
from lw_core.voxels.bodies import actor_voxels
from lw_core.voxels.mesh import exposed_quads, quad_triangles

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
FRAME = "glTF's, with y up: the scene's world (x, y, z) is at (x, z, -y)"


def write(clip: Clip, out: Path, palette: str) -> None:
    scene, colours, model = clip.scene, PALETTES[palette], trimesh.Scene()
    corners: dict[int, list[np.ndarray]] = defaultdict(list)
    for number, tile in enumerate(scene.background.tiles.values()):
        clip.progress(number / len(scene.background.tiles), "meshing")
        quads = exposed_quads(tile.labels)
        for label in np.unique(quads.label).tolist():
            corners[label].append(voxel_centre(quads.corners[quads.label == label] + tile.corner))
    for label, parts in sorted(corners.items()):
        _add(model, Label(label).text, np.concatenate(parts), colours[label], np.eye(4))
    for actor in scene.actors.values():
        if pose := actor.track.at(clip.steps[0]):
            # Sampled in the actor's own frame, so that its sides are smooth at any heading.
            voxels = actor_voxels(actor, Pose(0.0, 0.0, 0.0, 0.0))
            body = np.full(np.ptp(voxels, axis=0) + 1, FREE, np.uint8)
            body[tuple((voxels - voxels.min(0)).T)] = actor.label
            name, colour = (
                ("ego", EGO_COLOUR) if actor.id == EGO else (f"{actor.label.text}_{actor.id}", colours[actor.label])
            )
            _add(model, name, voxel_centre(exposed_quads(body).corners + voxels.min(0)), colour, pose.matrix())
    model.metadata.update(clip.description(FRAME))
    with staged_file(out) as staged:
        staged.write_bytes(model.export(file_type="glb"))


def _add(model: trimesh.Scene, name: str, corners: np.ndarray, colour: np.ndarray, to_world: np.ndarray) -> None:
    """One node, from the corners (Q, 4, 3) of its rectangles."""
    faces = quad_triangles(len(corners))
    linear = [*(colour / 255) ** 2.2, 1.0]
    material = PBRMaterial(name=name, baseColorFactor=linear, metallicFactor=0.0, roughnessFactor=1.0)
    visual = trimesh.visual.TextureVisuals(material=material)
    mesh = trimesh.Trimesh(corners.reshape(-1, 3) @ Y_UP[:3, :3].T, faces, visual=visual, process=False)
    model.add_geometry(mesh, node_name=name, geom_name=name, transform=Y_UP @ to_world @ Y_UP.T)
