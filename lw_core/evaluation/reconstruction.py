"""Reconstruction through the encoder and the decoder alone: no recorded voxel and no repair takes part."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from lw_core.evaluation.overlap import Overlap
from lw_core.generation.features.codec import decode_bodies, decode_cells, encode_patches
from lw_core.generation.level import Level, chunks
from lw_core.models.patches import PATCH, actor_patch, cell_patches, hull
from lw_core.models.weights import Models
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import FREE
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import GRID
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track
from lw_core.voxels.bodies import actor_voxels

_NEAR = 75.0


def reconstruction(scenes: Iterable[Scene], models: Models) -> dict[str, float]:
    """IoU by class over the lattice's first 200 × 200 × 16 voxels of all the scenes, and its mean."""
    overlap, counts = Overlap(), []
    for scene in scenes:
        block = scene.background.block((0, 0), GRID[:2])
        index = np.argwhere(block.labels != FREE)
        labels = np.full(GRID, FREE, np.uint8)
        _draw(labels, index + block.corner, block.labels[tuple(index.T)])
        actors = [actor for actor in scene.actors.values() if actor.id != EGO and actor.track.start == 0]
        for actor in actors:
            if actor.footprint:
                _draw(labels, actor.footprint.voxels, FREE)
        copy, latents = _decoded_cells(labels, (0, 0), models)
        overlap.add(_with_actors(labels, actors), _with_actors(copy, _decoded_actors(actors, models)))
        counts.append(len(latents) + len(actors))
    return {"mIoU": overlap.mean(), "latents": float(np.mean(counts)), **overlap.by_class()}


def decoded(scene: Scene, models: Models) -> Scene:
    """The scene near the ego's track, with every shape as the decoder gives it."""
    latents, track, ground = scene.background.latents, scene.ego.track.poses[:, :2], Background()
    near = (latents.position[:, :2] > np.nanmin(track, 0) - _NEAR) & (
        latents.position[:, :2] < np.nanmax(track, 0) + _NEAR
    )
    for first, shape, cells in chunks(latents.cell[near.all(1)]):
        level = Level.of(scene.background, first, shape)
        labels, _ = _decoded_cells(level.labels, level.corner, models)
        ground = ground.pasted(level.block(labels, cells), level.raised(level.latents))
    others = [actor for actor in scene.actors.values() if actor.id != EGO]
    return replace(scene.with_actors(*_decoded_actors(others, models)), background=ground)


def _decoded_cells(labels: np.ndarray, corner: tuple[int, int], models: Models) -> tuple[np.ndarray, Latents]:
    latents = Latents.of_voxels(labels, (*corner, 0), Origin.RECORDED)
    latents = replace(latents, feature=encode_patches(cell_patches(labels, corner, latents), latents.label, models))
    return decode_cells(latents, corner, (len(labels), labels.shape[1]), models), latents


def _decoded_actors(actors: list[Actor], models: Models) -> list[Actor]:
    """Each in the box that it was encoded in."""
    classes = np.array([actor.label for actor in actors], int)
    codes = encode_patches(np.array([actor_patch(actor) for actor in actors]).reshape(-1, *PATCH), classes, models)
    copies = []
    for actor, shape in zip(actors, decode_bodies(codes, classes, models), strict=True):
        box, poses = hull(actor)[:3] * np.array(actor.size)[:, None], actor.track.poses.copy()
        if box[:, 3].any():
            poses[:, :3] += [Pose(*pose).matrix()[:3, :3] @ box[:, 3] for pose in poses]
        length, width, height = box.diagonal().tolist()
        track = Track(poses, actor.track.start)
        copies.append(replace(actor, size=(length, width, height), track=track, shape=shape, footprint=None))
    return copies


def _with_actors(labels: np.ndarray, actors: list[Actor]) -> np.ndarray:
    for actor in actors:
        _draw(labels, actor_voxels(actor, actor.first_pose), int(actor.label))
    return labels


def _draw(labels: np.ndarray, index: np.ndarray, value: np.ndarray | int) -> None:
    inside = ((index >= 0) & (index < GRID)).all(1)
    labels[tuple(index[inside].T)] = np.broadcast_to(value, len(index))[inside]
