"""Reconstruction through the encoder and the decoder alone: no recorded voxel and no repair takes part."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.generation.codec import decode_bodies, decode_cells, encode_patches
from lw_core.models.patches import PATCH, actor_patch, cell_patches
from lw_core.models.weights import Models
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.classes import FREE, Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import GRID
from lw_core.scene.scene import Scene
from lw_core.voxels.bodies import actor_voxels


def reconstructed(scene: Scene, models: Models) -> tuple[np.ndarray, np.ndarray, int]:
    """The lattice's first 200 × 200 × 16 voxels, their reconstruction, and the number of latents between the two."""
    block = scene.background.block((0, 0), GRID[:2])
    index = np.argwhere(block.labels != FREE)
    labels = np.full(GRID, FREE, np.uint8)
    _draw(labels, index + block.corner, block.labels[tuple(index.T)])
    actors = [actor for actor in scene.actors.values() if actor.id != EGO]
    for actor in actors:
        if actor.footprint:
            _draw(labels, actor.footprint.voxels, FREE)
    latents = Latents.of_voxels(labels, (0, 0, 0), Origin.RECORDED)
    latents = replace(latents, feature=encode_patches(cell_patches(labels, (0, 0), latents), latents.label, models))
    classes = np.array([actor.label for actor in actors], int)
    codes = encode_patches(np.array([actor_patch(actor) for actor in actors]).reshape(-1, *PATCH), classes, models)
    shapes = decode_bodies(codes, classes, models)
    decoded = [replace(actor, shape=shape) for actor, shape in zip(actors, shapes, strict=True)]
    copy = _with_actors(decode_cells(latents, (0, 0), GRID[:2], models), decoded)
    return _with_actors(labels, actors), copy, len(latents) + len(actors)


def reconstruction(scenes: Iterable[Scene], models: Models) -> dict[str, object]:
    """IoU by class over all the scenes' voxels, and its mean over the classes that they hold."""
    confusion, counts = np.zeros((FREE + 1, FREE + 1)), []
    for scene in scenes:
        truth, copy, latents = reconstructed(scene, models)
        np.add.at(confusion, (truth, copy), 1)
        counts.append(latents)
    union = confusion.sum(0) + confusion.sum(1) - confusion.diagonal()
    iou = {Label(c).text: 100 * confusion[c, c] / union[c] for c in range(FREE) if confusion[c].any()}
    return {"miou": float(np.mean([*iou.values()])), "latents": float(np.mean(counts)), "iou": iou}


def _with_actors(labels: np.ndarray, actors: list[Actor]) -> np.ndarray:
    for actor in actors:
        _draw(labels, actor_voxels(actor, actor.first_pose), int(actor.label))
    return labels


def _draw(labels: np.ndarray, index: np.ndarray, value: np.ndarray | int) -> None:
    inside = ((index >= 0) & (index < GRID)).all(1)
    labels[tuple(index[inside].T)] = np.broadcast_to(value, len(index))[inside]
