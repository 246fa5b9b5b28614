"""The scene at one moment as a binary glTF mesh: a node for each class of background, and one for each actor."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import trimesh
from trimesh.visual.material import PBRMaterial

from lw_core.formats.clip import Clip
from lw_core.formats.files import staged_file
from lw_core.look.bodies import body_mesh
from lw_core.look.ground import ground_of
from lw_core.look.land import loose_mesh
from lw_core.look.mesh import Mesh, joined
from lw_core.look.objects import drawn, placed
from lw_core.look.paint import paint_mesh, widened
from lw_core.look.plots import Plot
from lw_core.look.road_tiles import road_tiles
from lw_core.look.signs import signs_mesh
from lw_core.look.style import Style
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Tile, TileKey
from lw_core.scene.classes import FREE, GROUND, Label
from lw_core.scene.lattice import RATE, voxel_centre
from lw_core.scene.objects import LABELS
from lw_core.scene.palette import PALETTES
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose
from lw_core.simulation.signals import scripted_signals
from lw_core.voxels.bodies import actor_voxels
from lw_core.voxels.mesh import exposed_quads, quad_triangles

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
FRAME = "glTF's, with y up: the scene's world (x, y, z) is at (x, z, -y)"


def write(clip: Clip, out: Path, palette: str, shapes: str) -> None:
    scene, model, seconds = clip.scene, trimesh.Scene(), clip.steps[0] / RATE
    look = Style(palette=palette, layers=Style.layers | ({"voxels"} if shapes == "voxels" else set()))
    parts: dict[str, list[Mesh]] = defaultdict(list)
    for number, key in enumerate(scene.background.tiles):
        clip.progress(number / len(scene.background.tiles), "meshing")
        found = _voxels(scene.background.tiles[key], look) if look.exact else _land(scene, key, seconds, look)
        for name, mesh in found:
            parts[name].append(mesh)
    for thing in () if look.exact else placed(scene.background.objects).every():
        parts[Label(LABELS[thing.kind]).text].append(drawn(thing, None)[0])
    for name, meshes in sorted(parts.items()):
        _add(model, name, joined(meshes), np.eye(4))
    for actor in scene.actors.values():
        if pose := actor.track.at(clip.steps[0]):
            name = "ego" if actor.id == EGO else f"{actor.label.text}_{actor.id}"
            _add(model, name, _body(actor, look), pose.matrix())
    model.metadata.update(clip.description(FRAME))
    with staged_file(out) as staged:
        staged.write_bytes(model.export(file_type="glb"))


def _land(scene: Scene, key: TileKey, seconds: float, look: Style) -> Iterator[tuple[str, Mesh]]:
    """A tile as the window draws it, without its objects and shadows."""
    filed, played = road_tiles(scene.roads), scripted_signals(scene)
    plot, objects = Plot(key, scene.background, scene.roads, filed.paved(key)), scene.background.objects
    yield from ((label.text, mesh) for label, mesh in ground_of(plot, frozenset()).meshes.items())
    for label in set(np.unique(plot.tile.labels).tolist()) - {FREE, *GROUND}:
        yield Label(label).text, loose_mesh(plot, objects, replace(look, hidden=frozenset(range(FREE)) - {label}))
    yield "markings", widened(paint_mesh(plot, filed.painted(key), exact=False))
    states = [played.get(signal.id, signal).state(seconds) for signal in filed.posts[key]]
    yield "signals", signs_mesh(plot, scene.side, filed.posts[key], states)


def _voxels(tile: Tile, look: Style) -> Iterator[tuple[str, Mesh]]:
    quads = exposed_quads(tile.labels)
    for label in np.unique(quads.label).tolist():
        corners = voxel_centre(quads.corners[quads.label == label] + tile.corner)
        yield Label(label).text, _plain(corners, PALETTES[look.palette][label])


def _body(actor: Actor, look: Style) -> Mesh:
    """In the actor's own frame, so that its sides are smooth at any heading."""
    if not look.exact:
        mesh = body_mesh(actor, look)
        return replace(mesh, points=mesh.points * actor.size)
    voxels = actor_voxels(actor, Pose(0.0, 0.0, 0.0, 0.0))
    body = np.full(np.ptp(voxels, axis=0) + 1, FREE, np.uint8)
    body[tuple((voxels - voxels.min(0)).T)] = actor.label
    return _plain(voxel_centre(exposed_quads(body).corners + voxels.min(0)), look.actor_colour(actor))


def _plain(corners: np.ndarray, colour: np.ndarray) -> Mesh:
    """From the corners (Q, 4, 3) of its rectangles."""
    return Mesh(corners.reshape(-1, 3), np.tile(colour, (4 * len(corners), 1)), quad_triangles(len(corners)))


def _add(model: trimesh.Scene, name: str, mesh: Mesh, to_world: np.ndarray) -> None:
    """One node. Its colour is its material's if it has but one, and else its vertices'."""
    if not len(mesh.points):
        return
    linear = np.pad((mesh.colours.clip(0, 255) / 255) ** 2.2, ((0, 0), (0, 1)), constant_values=1.0)
    is_plain = (linear == linear[0]).all()
    base = linear[0] if is_plain else np.ones(4)
    material = PBRMaterial(name=name, baseColorFactor=base, metallicFactor=0.0, roughnessFactor=1.0)
    visual = trimesh.visual.TextureVisuals(material=material)
    if not is_plain:
        visual.vertex_attributes["color"] = np.rint(255 * linear).astype(np.uint8)
    node = trimesh.Trimesh(mesh.points @ Y_UP[:3, :3].T, mesh.triangles, visual=visual, process=False)
    model.add_geometry(node, node_name=name, geom_name=name, transform=Y_UP @ to_world @ Y_UP.T)
