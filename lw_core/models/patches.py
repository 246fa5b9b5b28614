"""What the VAE sees of a latent: 8 × 8 × 16 voxels, of a background latent's cell or of an actor's box."""

import numpy as np

from lw_core.scene.actor import Actor
from lw_core.scene.classes import GROUND
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import CELL, GRID, voxel_index
from lw_core.scene.shapes import RecordedShape
from lw_core.voxels.bodies import actor_voxels, box_to_world

PATCH = (CELL, CELL, GRID[2])
GROUND_LAYER = 2
"""The layer that holds the ground in a level world, and in a ground latent's patch."""
PATCH_TO_BOX = np.array(
    [[0, 0, 1 / 16, -15 / 32], [1 / 8, 0, 0, -7 / 16], [0, 1 / 8, 0, -7 / 16], [0, 0, 0, 1]], dtype=float
)
"""From a patch's indices to the unit box: the patch's long axis runs along the actor."""


def patch_corners(latents: Latents) -> np.ndarray:
    """(N, 3): the lattice index of each patch's first voxel. A ground latent's patch follows its height."""
    floor = np.where(np.isin(latents.label, GROUND), voxel_index(latents.position)[:, 2] - GROUND_LAYER, 0)
    return np.column_stack([latents.cell * CELL, floor])


def cell_patches(labels: np.ndarray, corner: tuple[int, int], latents: Latents) -> np.ndarray:
    """(N, *PATCH) bool, from `labels` (X, Y, 16) of whole cells whose first column has lattice index `corner`."""
    start = patch_corners(latents)
    cell = (start[:, :2] - corner) // CELL
    cells = labels.reshape(labels.shape[0] // CELL, CELL, -1, CELL, PATCH[2])
    patches = cells[cell[:, 0], :, cell[:, 1]] == latents.label[:, None, None, None]
    for floor in np.unique(start[:, 2][start[:, 2] != 0]):
        patches[start[:, 2] == floor] = np.roll(patches[start[:, 2] == floor], -floor, 3)
    return patches


def hull(actor: Actor) -> np.ndarray:
    """(4, 4), from the box that an actor is encoded in to its own unit box, which that one holds.

    Recorded voxels can stick out of the actor's box: a car's lowest ones are in the ground's layer.
    """
    low, high = np.full(3, -0.5), np.full(3, 0.5)
    if isinstance(actor.shape, RecordedShape):
        linear, shift = actor.shape.to_box[:3, :3], actor.shape.to_box[:3, 3]
        centres, margin = np.argwhere(actor.shape.occupied) @ linear.T + shift, np.linalg.norm(linear, axis=1) / 2
        low = np.where(centres.min(0) < low, centres.min(0) - margin, low)
        high = np.where(centres.max(0) > high, centres.max(0) + margin, high)
    matrix = np.diag([*(high - low), 1.0])
    matrix[:3, 3] = (low + high) / 2
    return matrix


def actor_patch(actor: Actor) -> np.ndarray:
    """PATCH bool: the actor's shape in its `hull`."""
    pose = actor.first_pose
    index = actor_voxels(actor, pose, np.linalg.inv(box_to_world(actor, pose) @ hull(actor) @ PATCH_TO_BOX))
    patch = np.zeros(PATCH, bool)
    patch[tuple(index[((index >= 0) & (index < PATCH)).all(1)].T)] = True
    return patch
