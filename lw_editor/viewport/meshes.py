"""Tiles, actors, latents, lanes and Gaussians as coloured triangles and points.

Light is baked into the colours, since that is all that software GL has time for.
"""

from dataclasses import dataclass

import numpy as np

from lw_core.scene.actor import Actor
from lw_core.scene.background import Tile
from lw_core.scene.classes import FREE, GROUND, ROAD
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import CELL, ORIGIN, TILE, VOXEL, voxel_centre, voxel_index
from lw_core.scene.shapes import Gaussians, RecordedShape
from lw_core.scene.track import Pose, turned
from lw_core.voxels.bodies import actor_voxels, box_to_world
from lw_core.voxels.ground import relief
from lw_core.voxels.mesh import UNDERSIDE, Quads, exposed_quads
from lw_core.voxels.splat import splat
from lw_editor.viewport.look import ORIGIN_COLOURS, Look

_FACE_LIGHT = np.array([0.8, 0.62, 0.68, 0.74, 0.5, 1.0])
_SUN = np.array([-0.35, 0.15, 0.92])
_ORIGIN_STRIDE = 32
"""A voxel's value is its label plus this times its origin, so that the mesher keeps origins apart."""
_CHEVRON = np.array([[0.7, 0], [-0.5, 0.55], [-0.05, 0], [-0.5, -0.55]])
_OCTAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]], np.float32)
_OCTAHEDRON_FACES = np.array([face for a in range(4) for face in ((a, (a + 1) % 4, 4), ((a + 1) % 4, a, 5))])


@dataclass(frozen=True, eq=False)
class Mesh:
    points: np.ndarray  # (P, 3)
    colours: np.ndarray  # (P, 3), 0 to 255
    triangles: np.ndarray | None = None  # (T, 3); None draws the points as dots


def warm_up() -> None:
    """Load the compiled kernels, which takes too long for the GUI thread."""
    exposed_quads(np.zeros((2, 2, 2), np.uint8))
    splat(Gaussians(np.zeros((1, 3)), np.eye(3)[None], np.ones(1)), (1, 1, 1))


def tile_mesh(tile: Tile, look: Look) -> Mesh:
    floor = relief(tile) if np.isfinite(tile.ground).any() else np.full((TILE, TILE), voxel_centre(tile.corner)[2])
    shown = np.arange(256, dtype=np.uint8)
    shown[list(look.hidden)] = FREE
    values = shown[tile.labels]
    if look.cut is not None:
        heights = ORIGIN[2] + (tile.corner[2] + np.arange(values.shape[2]) + 0.5) * VOXEL
        values[(heights > floor[..., None] + look.cut) & ~np.isin(values, GROUND)] = FREE
    if look.palette == "origin":
        origins = np.zeros((TILE // CELL, TILE // CELL, FREE + 1), np.uint8)
        origins[*(tile.latents.cell % (TILE // CELL)).T, tile.latents.label] = tile.latents.origin
        values += _ORIGIN_STRIDE * np.take_along_axis(origins.repeat(CELL, 0).repeat(CELL, 1), values, 2)
    quads = _from_above(exposed_quads(values))
    origin, label = np.divmod(quads.label, _ORIGIN_STRIDE)
    # Merged faces meet in T-junctions, where the sky would show through single pixels unless they overlap a little.
    overlap = np.sign(quads.corners - quads.corners.mean(1, keepdims=True)) * 0.01
    points = voxel_centre(quads.corners + overlap + tile.corner)
    column = np.clip(quads.corners[..., :2], 0, TILE - 1).astype(int)
    # Things darken towards their feet, which sets them on the ground and makes height readable from above.
    lift = np.interp(points[..., 2] - floor[column[..., 0], column[..., 1]], (0, 5), (0.74, 1.06))
    face = _FACE_LIGHT[quads.face, None]
    light = np.where(np.isin(label, GROUND)[:, None], (1 + face) / 2, face * lift)
    colours = look.colours(label, origin)[:, None] * light[..., None]
    return Mesh(points.reshape(-1, 3), colours.reshape(-1, 3), quads.triangles)


def body_grid(actor: Actor) -> tuple[int, ...]:
    """How many voxels of about the usual size fill an actor's box."""
    return tuple(max(2, round(side / VOXEL)) for side in actor.size)


def body_mesh(actor: Actor, look: Look) -> Mesh:
    """In the actor's unit box."""
    if isinstance(actor.shape, RecordedShape):
        occupied, to_box = actor.shape.occupied, actor.shape.to_box
    else:
        counts, rest = np.array(body_grid(actor)), Pose(0, 0, 0, 0)
        to_box = np.diag([*1 / counts, 1.0])
        to_box[:3, 3] = (1 / counts - 1) / 2
        occupied = np.zeros(counts, bool)
        index = actor_voxels(actor, rest, np.linalg.inv(box_to_world(actor, rest) @ to_box))
        occupied[tuple(np.clip(index, 0, counts - 1).T)] = True
    quads = _from_above(exposed_quads(np.where(occupied, 0, FREE)))
    points = quads.corners.reshape(-1, 3) @ to_box[:3, :3].T + to_box[:3, 3]
    light = _FACE_LIGHT[quads.face].repeat(4) * (0.93 + 0.3 * points[:, 2])
    return Mesh(points, look.actor_colour(actor) * light[:, None], quads.triangles)


def latent_dots(tile: Tile, look: Look, *, pending_only: bool) -> Mesh:
    latents = tile.latents
    latents = latents[
        ~np.isin(latents.label, list(look.hidden)) & (not pending_only or latents.origin == Origin.PENDING)
    ]
    colours = look.colours(latents.label, latents.origin)
    if pending_only and len(latents) < len(tile.latents) / 2:
        colours = ORIGIN_COLOURS[latents.origin]
    return Mesh(latents.position, colours * 1.15)


def lane_arrows(tile: Tile) -> Mesh:
    roads = tile.latents[(tile.latents.label == ROAD) & (tile.latents.cover > 0.4) & np.isfinite(tile.latents.yaw)]
    centres, yaws = roads.position, roads.yaw
    ground = tile.ground[tuple((voxel_index(centres[:, :2]) % TILE).T)]
    points = np.empty((len(yaws), 4, 3))
    points[..., :2] = centres[:, None, :2] + turned(_CHEVRON, yaws[:, None])
    points[..., 2] = np.fmax(ground, centres[:, 2] + VOXEL / 2)[:, None] + 0.06
    triangles = (4 * np.arange(len(yaws))[:, None] + np.array([0, 1, 2, 0, 2, 3])).reshape(-1, 3)
    return Mesh(points.reshape(-1, 3), np.full((4 * len(yaws), 3), 205), triangles)


def ellipsoids(gaussians: Gaussians, colours: np.ndarray) -> Mesh:
    """Each Gaussian as an octahedron that reaches about as far as it alone would fill space. `colours` is (K, 3)."""
    strong = gaussians.weight > 0.5
    directions, sharpness, _ = np.linalg.svd(gaussians.whitening[strong].transpose(0, 2, 1))
    directions *= np.sign(np.linalg.det(directions))[:, None, None]
    radius = np.sqrt(2 * np.log(2.5 * gaussians.weight[strong]))[:, None] / sharpness
    normals = _OCTAHEDRON @ directions.transpose(0, 2, 1)
    offsets = (_OCTAHEDRON * np.minimum(radius, 3.0)[:, None]) @ directions.transpose(0, 2, 1)
    shaded = colours[strong, None] * (0.74 + 0.36 * normals @ _SUN)[..., None]
    triangles = (6 * np.arange(strong.sum())[:, None, None] + _OCTAHEDRON_FACES).reshape(-1, 3)
    return Mesh((gaussians.centre[strong, None] + offsets).reshape(-1, 3), shaded.reshape(-1, 3), triangles)


def _from_above(quads: Quads) -> Quads:
    """No camera goes under the ground."""
    return quads[quads.face != UNDERSIDE]
