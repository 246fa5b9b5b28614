"""Tiles and actors as their exact voxels."""

import numpy as np
from scipy import ndimage

from lw_core.look.mesh import Mesh
from lw_core.look.plots import WINDOW, Plot
from lw_core.look.style import Style
from lw_core.scene.actor import Actor
from lw_core.scene.background import Block, Tile, is_ground, top_layer
from lw_core.scene.classes import FREE, GROUND, Label
from lw_core.scene.latents import Origin
from lw_core.scene.lattice import CELL, TILE, VOXEL, voxel_centre
from lw_core.scene.objects import LABELS, Kind, Objects
from lw_core.scene.shapes import RecordedShape
from lw_core.scene.track import Pose
from lw_core.voxels.bodies import actor_voxels, box_to_world
from lw_core.voxels.ground import relief
from lw_core.voxels.mesh import UNDERSIDE, Quads, exposed_quads, quad_triangles
from lw_core.voxels.object_shapes import low_corner, spans
from lw_core.voxels.object_voxels import objects_over
from lw_core.voxels.road_ground import WALL_LAYERS

_FACE_LIGHT = np.array([0.84, 0.68, 0.64, 0.8, 0.5, 1.0])
_ORIGIN_STRIDE = 32
"""A voxel's value is its label plus this times its origin, so that the mesher keeps origins apart."""


def tile_cubes(tile: Tile, look: Style, labels: np.ndarray | None = None) -> Mesh:
    """Of all its voxels, or else of those `labels` in their place."""
    floor = relief(tile) if np.isfinite(tile.ground).any() else np.full((TILE, TILE), voxel_centre(tile.corner)[2])
    values = _shown(tile, floor, look) if labels is None else labels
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
    stand_ins, tints = _pending_blocks(tile, look)
    points, colours = np.concatenate([points, stand_ins]), np.concatenate([colours, tints])
    return Mesh(points.reshape(-1, 3), colours.reshape(-1, 3), quad_triangles(len(points)))


def _shown(block: Block, floor: np.ndarray, look: Style) -> np.ndarray:
    shown = np.arange(256, dtype=np.uint8)
    shown[list(look.hidden)] = FREE
    values = shown.take(block.labels)
    if look.cut is not None:
        values[(block.layer_heights > floor[..., None] + look.cut) & ~is_ground(values)] = FREE
    return values


def loose_voxels(plot: Plot, objects: Objects, look: Style) -> np.ndarray:
    """The labels of the plot's block, without the ground and the objects, which are drawn smooth."""
    labels, low = _shown(plot.block, plot.surface.height, look), low_corner(plot.block.corner)
    labels[is_ground(labels)] = FREE
    near = objects_over(objects, plot.block.corner, (WINDOW, WINDOW))
    for label in np.unique(LABELS[near.kind]):
        columns = np.concatenate([spans(row, low)[:, :2] for row in near.table[LABELS[near.kind] == label]])
        taken = np.zeros((WINDOW, WINDOW), bool)
        taken[tuple(columns[((columns >= 0) & (columns < WINDOW)).all(1)].T)] = True
        # G_F may grow a plant a little past its plain shape.
        taken = ndimage.maximum_filter(taken, 5 if label == LABELS[Kind.TREE] else 3)
        labels[taken[..., None] & (labels == label)] = FREE
    if look.cut is None:
        _roof_over(labels, plot)
    return labels


def _roof_over(labels: np.ndarray, plot: Plot) -> None:
    """Fill each building that is only a floor and walls, to just under the top of its walls."""
    built = labels == Label.MANMADE
    top, floor = top_layer(built), built.argmax(2)
    based = (top > 0) & np.isnan(plot.block.ground)
    bare = based & (top - floor <= 2)
    if bare.any():
        rooms = ndimage.binary_propagation(ndimage.binary_erosion(bare, iterations=2), mask=bare)
        walls = based & ~bare & ndimage.binary_dilation(rooms)
        layers = np.arange(labels.shape[2]) - floor[rooms, None]
        height = np.median((top - floor)[walls]) - 1 if walls.any() else WALL_LAYERS
        labels[rooms] = np.where((layers >= 0) & (layers < height), Label.MANMADE, labels[rooms])


def _pending_blocks(tile: Tile, look: Style) -> tuple[np.ndarray, np.ndarray]:
    """Corners and colours (Q, 4, 3) of a block for each latent that has no voxels yet, as large as its cover."""
    latents = tile.latents[(tile.latents.origin == Origin.PENDING) & ~np.isin(tile.latents.label, list(look.hidden))]
    if not len(latents):
        return np.empty((0, 4, 3)), np.empty((0, 4, 3))
    cube = _from_above(exposed_quads(np.zeros((1, 1, 1), np.uint8)))
    side = np.sqrt(latents.cover) * (CELL - 0.5) * VOXEL
    # Of two blocks of ground that overlap, the smaller stands out.
    height = np.where(np.isin(latents.label, GROUND), VOXEL - side / 20, np.clip(side, 1.0, 2.0))
    corners = latents.position[:, None, None] + cube.corners * np.column_stack([side, side, height])[:, None, None]
    colours = look.colours(latents.label, latents.origin)[:, None] * _FACE_LIGHT[cube.face, None]
    return corners.reshape(-1, 4, 3), colours.reshape(-1, 1, 3).repeat(4, 1)


def body_grid(actor: Actor) -> tuple[int, ...]:
    """How many voxels of about the usual size fill an actor's box."""
    return tuple(max(2, round(side / VOXEL)) for side in actor.size)


def _grid_to_box(counts: tuple[int, ...]) -> np.ndarray:
    to_box = np.diag([*1 / np.array(counts), 1.0])
    to_box[:3, 3] = (1 / np.array(counts) - 1) / 2
    return to_box


def body_voxels(actor: Actor, counts: tuple[int, ...]) -> np.ndarray:
    """What its shape fills of a grid of that many cells over its box."""
    occupied, rest = np.zeros(counts, bool), Pose(0, 0, 0, 0)
    index = actor_voxels(actor, rest, np.linalg.inv(box_to_world(actor, rest) @ _grid_to_box(counts)))
    occupied[tuple(np.clip(index, 0, np.array(counts) - 1).T)] = True
    return occupied


def body_cubes(actor: Actor, look: Style) -> Mesh:
    """In the actor's unit box."""
    if isinstance(actor.shape, RecordedShape):
        occupied, to_box = actor.shape.occupied, actor.shape.to_box
    else:
        occupied, to_box = body_voxels(actor, body_grid(actor)), _grid_to_box(body_grid(actor))
    quads = _from_above(exposed_quads(np.where(occupied, 0, FREE)))
    points = quads.corners.reshape(-1, 3) @ to_box[:3, :3].T + to_box[:3, 3]
    light = _FACE_LIGHT[quads.face].repeat(4) * (0.93 + 0.3 * points[:, 2])
    return Mesh(points, look.actor_colour(actor) * light[:, None], quads.triangles)


def _from_above(quads: Quads) -> Quads:
    """No camera goes under the ground."""
    return quads[quads.face != UNDERSIDE]
