"""Scenes through the VAE: voxels to features, and features to Gaussians and back to voxels."""

from dataclasses import replace

import numpy as np
import torch

from lw_core.generation.level import Level, chunks, columns_of
from lw_core.generation.loading import load_models, tensor
from lw_core.models.patches import PATCH, PATCH_TO_BOX, actor_patch, cell_patches, hull, patch_corners
from lw_core.models.vae import GAUSSIANS
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent
from lw_core.scene.actor import EGO
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import FEATURES, VOXEL, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.scene.shapes import Gaussians
from lw_core.voxels.bodies import box_to_world
from lw_core.voxels.splat import splat_cells


@torch.inference_mode()
def encode_patches(patches: np.ndarray, labels: np.ndarray, models: Models) -> np.ndarray:
    return models.vae.encode(tensor(patches, models), tensor(labels, models))[0].cpu().numpy()


@torch.inference_mode()
def decode_patches(features: np.ndarray, labels: np.ndarray, models: Models) -> Gaussians:
    """GAUSSIANS for each latent in turn, in its patch's indices."""
    centre, whitening, log_weight = models.vae.decode(tensor(features, models), tensor(labels, models))
    return Gaussians(*(part.flatten(0, 1).cpu().numpy() for part in (centre, whitening, log_weight.exp())))


def decode_bodies(features: np.ndarray, labels: np.ndarray, models: Models) -> list[Gaussians]:
    """Each actor's shape, in its unit box."""
    boxed = decode_patches(features, labels, models).transformed(PATCH_TO_BOX)
    arrays = (boxed.centre, boxed.whitening, boxed.weight)
    parts = (array.astype(np.float32).reshape(-1, GAUSSIANS, *array.shape[1:]) for array in arrays)
    return [Gaussians(*part) for part in zip(*parts, strict=True)]


def decode_cells(latents: Latents, corner: tuple[int, int], columns: tuple[int, int], models: Models) -> np.ndarray:
    """Labels (*columns, 16) from lattice index `corner` on. Each latent is splatted into its own cell, densest wins."""
    corners = patch_corners(latents) - (*corner, 0)
    return splat_cells(decode_patches(latents.feature, latents.label, models), latents.label, corners, columns)


def with_features(level: Level, models: Models) -> Latents:
    """The window's latents, encoding those that have a shape and no features."""
    latents = level.latents
    missing = np.isnan(latents.feature[:, 0]) & (latents.origin != Origin.PENDING)
    feature = latents.feature.copy()
    patches = cell_patches(level.labels, level.corner, latents[missing])
    feature[missing] = encode_patches(patches, latents.label[missing], models)
    return replace(latents, feature=feature)


def adopted(scene: Scene, models: Models) -> Scene:
    """The scene without any features of other weights. Its shapes stay, and give new features on need."""
    if scene.weights in ("", models.identity):
        return replace(scene, weights=models.identity)
    tiles = {
        key: replace(tile, latents=replace(tile.latents, feature=np.full_like(tile.latents.feature, np.nan)))
        for key, tile in scene.background.tiles.items()
    }
    actors = {number: replace(actor, feature=None) for number, actor in scene.actors.items()}
    return replace(scene, background=replace(scene.background, tiles=tiles), actors=actors, weights=models.identity)


def encode(scene: Scene, *, models: Models | None = None, progress: Progress = silent) -> Scene:
    """Give a feature vector to every latent that has a shape. No shape changes."""
    models = models or load_models()
    scene = adopted(scene, models)
    background, latents = scene.background, scene.background.latents
    windows = list(chunks(latents.cell[np.isnan(latents.feature[:, 0]) & (latents.origin != Origin.PENDING)]))
    for done, (first, shape, cells) in enumerate(windows):
        progress(done / len(windows), "Encoding")
        level = Level.of(background, first, shape)
        same = replace(level.source, known=level.source.known & columns_of(cells))
        background = background.pasted(same, level.raised(with_features(level, models)))
    bare = [actor for actor in scene.actors.values() if actor.feature is None and actor.shape is not None]
    patches = np.array([actor_patch(actor) for actor in bare]).reshape(-1, *PATCH)
    features = encode_patches(patches, np.array([actor.label for actor in bare], int), models)
    actors = (replace(actor, feature=feature) for actor, feature in zip(bare, features, strict=True))
    return replace(scene.with_actors(*actors), background=background)


def gaussians(
    scene: Scene, step: float = 0, *, models: Models | None = None, progress: Progress = silent
) -> tuple[Gaussians, np.ndarray]:
    """The scene's semantic Gaussians at a step, in the world frame, and the class of each. The ego has none."""
    models = models or load_models()
    scene = encode(scene, models=models, progress=progress)
    parts, labels = [decode_patches(np.empty((0, FEATURES)), np.empty(0, int), models)], [np.empty(0, np.uint8)]
    for first, shape, _ in chunks(scene.background.latents.cell):
        level = Level.of(scene.background, first, shape)
        latents = level.latents[level.latents.origin != Origin.PENDING]
        corner = voxel_centre(patch_corners(latents))
        corner[:, 2] += level.raised(latents).position[:, 2] - latents.position[:, 2]
        part = decode_patches(latents.feature, latents.label, models)
        parts.append(Gaussians(part.centre * VOXEL + corner.repeat(GAUSSIANS, 0), part.whitening / VOXEL, part.weight))
        labels.append(latents.label)
    for actor in scene.actors.values():
        if actor.id != EGO and actor.feature is not None and (pose := actor.track.at(step)):
            labels.append(np.array([actor.label], np.uint8))
            body = actor.shape if isinstance(actor.shape, Gaussians) else None
            body = body or decode_bodies(actor.feature[None], labels[-1], models)[0].transformed(hull(actor))
            parts.append(body.transformed(box_to_world(actor, pose)))
    arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("centre", "whitening", "weight"))
    return Gaussians(*(array.astype(np.float32) for array in arrays)), np.concatenate(labels).repeat(GAUSSIANS)
