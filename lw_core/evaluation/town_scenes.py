"""Scenes cut from the corpus's towns, as if each had been imported from a perfect recording."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.level import Level
from lw_core.models.layout import WINDOW
from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.actor import EGO, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import CELL, GRID, ORIGIN, RATE, VOXEL, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.vae_patches import figure_actor, voxelised
from lw_core.training.windows import Window

WIDE = 45
"""Cells along the side of a scene that keeps the ego's view inside it for a few seconds."""
_A_VISIT = 4
"""Scenes taken from a town each time that it is read."""


def town_scenes(
    corpus: Path, split: str, count: int, seed: int = 0, *, steps: int = 1, cells: int = WINDOW, slope: float = 0.0
) -> Iterator[Scene]:
    """Each is centred on a moving car, and has `steps` of the town's traffic. Every second one lies on a `slope`."""
    rng, files = np.random.default_rng(seed), town_files(corpus, split)
    made, each = 0, min(-(-count // len(files)), _A_VISIT)
    for index in np.concatenate([rng.permutation(len(files)) for _ in range(count + 2)]):
        town = Town.load(files[index])
        if not town.exemplary or len(town.poses) <= steps:
            continue
        for step in rng.integers(len(town.poses) - steps, size=each).tolist():
            poses = town.poses[step : step + steps + 1]
            room = np.minimum(poses[0, :, :2], np.array(town.flow.shape) * VOXEL - poses[0, :, :2]).min(1)
            fit = (town.classes == Label.CAR) & (room > 40) & np.isfinite(poses).all((0, 2))
            egos = np.flatnonzero(fit & (np.linalg.norm(poses[1, :, :2] - poses[0, :, :2], axis=1) * RATE > 3))
            if len(egos):
                yield _scene(town, poses, int(rng.choice(egos)), cells, slope * (made % 2), rng)
                made += 1
                if made == count:
                    return
    raise LatentWorldError(f"{corpus / split} has too little traffic that lasts {steps / RATE:g} s")


def _scene(town: Town, poses: np.ndarray, ego: int, cells: int, slope: float, rng: np.random.Generator) -> Scene:
    steps = len(poses) - 1
    # A wide scene is centred a little way along the drive. Whole columns and quarter turns keep the voxels exact.
    x, y, yaw = poses[min(steps - 1, RATE) * (cells > WINDOW), ego].tolist()
    window = Window(town, np.rint(np.array([x, y]) / VOXEL) * VOXEL, round(yaw / np.pi * 2) * np.pi / 2, cells)
    gradient, side = rng.uniform(-1, 1, 2) * slope / np.sqrt(2), cells * CELL
    lift = np.rint(np.tensordot(gradient, np.indices((side, side)) - side / 2, 1)).astype(int).clip(-GROUND_LAYER)
    level = replace(Level.of(Background(), (0, 0), (cells, cells)), lift=lift)
    block = level.block(window.labels(), np.ones(level.shape, bool))
    block = replace(block, labels=block.labels[:, :, : GRID[2] - block.corner[2]])
    lanes = window.latents().lanes(level.first, level.shape)
    latents = Latents.of_voxels(block.labels, block.corner, Origin.RECORDED).along(lanes, level.first)

    speed, poses = np.linalg.norm(poses[1, :, :2] - poses[0, :, :2], axis=1) * RATE, window.local(poses[:-1])
    inside = (np.abs(poses[..., :2] - ORIGIN[:2] - side * VOXEL / 2) < side * VOXEL / 2 - 1).all(2).any(0)
    # In a still scene nothing would tell that an obstacle is about to be taken away.
    rows = np.flatnonzero(inside & (np.isfinite(speed) & ~town.scripted | (steps > 1)))
    actors = {}
    for number, row in enumerate([ego, *rows[rows != ego]]):
        present = np.flatnonzero(np.isfinite(poses[:, row, 0]))
        place = poses[present, row]
        floor = ORIGIN[2] + VOXEL * (GROUND_LAYER + 1 + lift[tuple(voxel_index(place[:, :2]).clip(0, side - 1).T)])
        actor = figure_actor(number, Label(town.classes[row]), town.sizes[row], place[0], floor[0], rng)
        if steps == 1:
            actor = replace(voxelised(actor), intent=Intent(speed=float(speed[row]), parked=bool(town.parked[row])))
        else:
            rest = np.column_stack([floor + actor.size[2] / 2, place[:, 2], np.zeros((len(place), 2))])
            actor = replace(actor, track=Track.through(present, np.column_stack([place[:, :2], rest])))
        actors[number] = actor
    mount = (0.0, 0.0, -actors[EGO].first_pose.z)
    return Scene(Background().pasted(block, latents), actors, len(actors), steps, mount=mount, name=str(town.source))
