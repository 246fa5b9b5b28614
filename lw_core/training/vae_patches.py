"""Patches for the VAE and for G_F's actors: clean ones, sloped ones, and ones damaged as LiDAR would."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lw_core.models.patches import PATCH, PATCH_TO_BOX, actor_patch
from lw_core.scene.actor import Actor
from lw_core.scene.classes import GROUND, Label
from lw_core.scene.lattice import ORIGIN, VOXEL
from lw_core.scene.shapes import RecordedShape
from lw_core.scene.track import Pose, Track
from lw_core.training.corpus.actor_shapes import random_figure
from lw_core.voxels.bodies import LEAST_SIDE, WORLD_TO_LATTICE, actor_voxels, box_to_world

_FIGURE_TO_BOX = np.array(
    [[1 / 32, 0, 0, -31 / 64], [0, 1 / 16, 0, -15 / 32], [0, 0, 1 / 16, -15 / 32], [0, 0, 0, 1]], dtype=float
)
_INDEX = np.indices(PATCH).astype(np.float32)


def figure_actor(
    number: int, label: Label, size: np.ndarray, place: np.ndarray, floor: float, rng: np.random.Generator
) -> Actor:
    """An actor with a figure of the corpus, standing at `place` (x, y, yaw) on ground of height `floor`."""
    length, width, height = np.maximum(size, LEAST_SIDE).tolist()
    shape = RecordedShape(random_figure(label, (length, width, height), rng), _FIGURE_TO_BOX)
    pose = Pose(float(place[0]), float(place[1]), floor + height / 2, float(place[2]))
    return Actor(number, label, (length, width, height), Track.standing(pose), shape)


def voxelised(actor: Actor) -> Actor:
    """The actor as a frame would record it."""
    index = actor_voxels(actor, actor.first_pose)
    occupied = np.zeros(np.ptp(index, axis=0) + 1, bool)
    occupied[tuple((index - index.min(0)).T)] = True
    to_box = np.linalg.inv(WORLD_TO_LATTICE @ box_to_world(actor, actor.first_pose))
    to_box[:3, 3] += to_box[:3, :3] @ index.min(0)
    return replace(actor, shape=RecordedShape(occupied, to_box))


def actor_pair(label: Label, size: np.ndarray, damage: bool, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """What the encoder sees of an actor at a random pose on the lattice, and what the decoder should give."""
    floor = ORIGIN[2] + (rng.uniform(0, VOXEL) if rng.random() < 0.3 else 0.0)
    if damage:
        # Every voxel that a LiDAR point falls in is filled, so a recorded body is larger than the true one.
        size = size + rng.uniform(0, [0.5, 0.6, 0.9])
    actor = figure_actor(0, label, size, rng.uniform(-np.pi, np.pi, 3), floor, rng)
    seen = voxelised(actor)
    assert isinstance(actor.shape, RecordedShape) and isinstance(seen.shape, RecordedShape)
    if damage:
        kept = _thinned(seen.shape.occupied, rng, upright=True)
        patch = actor_patch(replace(seen, shape=replace(seen.shape, occupied=kept)))
        return patch, patch
    share = actor.shape.occupied.reshape(16, 2, 8, 2, 8, 2).mean((1, 3, 5))
    return actor_patch(seen), share.transpose(np.abs(PATCH_TO_BOX[:3, :3]).argmax(0)) >= 0.5


def tilted(patch: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    """A background patch on a slope and, unless it is ground, at another height in the grid."""
    slope = rng.normal(0, 0.06, 2)
    lift = np.rint(slope[0] * (_INDEX[0] - 3.5) + slope[1] * (_INDEX[1] - 3.5) + rng.uniform(-0.5, 0.5)).astype(int)
    if label not in GROUND:
        lift += rng.choice([-2, -1, 0, 1, 2, 3], p=[0.14, 0.26, 0.22, 0.26, 0.08, 0.04])
    source = _INDEX[2].astype(int) - lift
    moved = np.take_along_axis(patch, np.clip(source, 0, PATCH[2] - 1), 2) & (source >= 0)
    return moved if moved.any() else patch


def damaged(patch: np.ndarray, label: int, rng: np.random.Generator) -> np.ndarray:
    if label in GROUND and rng.random() < 0.25:
        patch = patch | np.roll(patch, rng.choice([-1, 1]), 2) & _thinned(np.ones((*PATCH[:2], 1), bool), rng)
    if label not in GROUND and rng.random() < (0.6 if label == Label.VEGETATION else 0.4):
        patch = ndimage.binary_dilation(patch, iterations=rng.integers(1, 4 if label == Label.VEGETATION else 2))
    if label in (Label.VEGETATION, Label.MANMADE) and rng.random() < 0.3:
        patch = np.roll(patch, rng.integers(PATCH[2]), 2)
    return _thinned(patch, rng, upright=label not in GROUND)


def _thinned(solid: np.ndarray, rng: np.random.Generator, upright: bool = False) -> np.ndarray:
    """Stripes, shadows, hollowing and speckle. What is `upright` may also be smeared by a layer."""
    index = np.indices(solid.shape)
    kept = solid & ~ndimage.binary_erosion(solid) if rng.random() < 0.45 else solid.copy()
    if rng.random() < 0.2:
        kept &= np.sin(np.tensordot(rng.normal(0, 1.0, 3), index, 1) + rng.uniform(0, 6.3)) > rng.uniform(-0.7, 0.4)
    if rng.random() < 0.5:
        depth = np.tensordot(rng.normal(0, 1, 3), index, 1)
        kept &= depth >= np.quantile(depth[solid], rng.uniform(0, 0.8))
    if rng.random() < 0.75:
        blotches = ndimage.gaussian_filter(rng.standard_normal(solid.shape), rng.uniform(0.5, 1.7), mode="wrap")
        blotches = blotches / blotches.std() + rng.normal(0, rng.uniform(0, 0.5), solid.shape)
        kept &= blotches > rng.uniform(-1.5, 1.0)
    if upright and rng.random() < 0.3:
        kept[..., :-1] |= kept[..., 1:].copy()
    return kept if kept.any() else solid
