"""Directions of travel. Occupancy has no lanes, so they are read from the road's shape and kept on its latents."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lw_core.scene.background import Background
from lw_core.scene.classes import ROAD
from lw_core.scene.lattice import CELL, VOXEL, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import wrap


def lane_direction(scene: Scene, x: float, y: float) -> float | None:
    """The yaw that traffic has at a point, or None away from the road."""
    i, j = voxel_index([x, y]).tolist()
    latents = scene.background.latents_in((i - 2 * CELL, j - 2 * CELL), (4 * CELL + 1, 4 * CELL + 1))
    latents = latents[(latents.label == ROAD) & np.isfinite(latents.yaw)]
    distance = np.linalg.norm(latents.position[:, :2] - (x, y), axis=1)
    if not len(latents) or distance.min() > CELL * VOXEL:
        return None
    # Only the latents that agree with the nearest are averaged: the oncoming lane would cancel it.
    nearest = float(latents.yaw[distance.argmin()])
    turn = wrap(latents.yaw - nearest)
    weight = latents.cover * np.exp(-0.5 * (distance / 2.5) ** 2) * (np.abs(turn) < np.pi / 6)
    return float(wrap(nearest + (weight @ turn) / max(weight.sum(), 1e-9)))


def with_lanes(background: Background, directions: Callable[[np.ndarray], np.ndarray]) -> Background:
    """With the yaws (N,) that `directions` gives for the positions (N, 2) of the road latents."""
    latents = background.latents
    on_road, yaw = latents.label == ROAD, latents.yaw.copy()
    if on_road.any():
        yaw[on_road] = directions(latents.position[on_road, :2])
    ends = np.cumsum([len(tile.latents) for tile in background.tiles.values()], dtype=int)
    parts = zip(background.tiles.items(), np.split(yaw, ends), strict=False)
    return Background({key: replace(tile, latents=replace(tile.latents, yaw=own)) for (key, tile), own in parts})
