"""Scenes cut from the corpus's held-out towns, as if each had been imported from a perfect frame."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lw_core.generation.level import Level
from lw_core.models.layout import WINDOW
from lw_core.models.patches import GROUND_LAYER
from lw_core.scene.actor import EGO, Intent
from lw_core.scene.background import Background
from lw_core.scene.classes import Label
from lw_core.scene.latents import Latents, Origin
from lw_core.scene.lattice import GRID, ORIGIN, RATE, VOXEL, voxel_index
from lw_core.scene.scene import Scene
from lw_core.training.corpus.town import Town, town_files
from lw_core.training.specimens import figure_actor, voxelised
from lw_core.training.windows import Window

STEEPEST = 0.02


def held_out_scenes(corpus: Path, count: int, seed: int = 0) -> Iterator[Scene]:
    """Each is centred on a moving car, and every second one lies on a slope of up to 2%."""
    rng, files = np.random.default_rng(seed), town_files(corpus, "held-out")
    made = 0
    for path in rng.permutation(np.array(files * count)):
        town = Town.load(path)
        step = int(rng.integers(len(town.poses) - 1))
        speed = np.linalg.norm(town.poses[step + 1, :, :2] - town.poses[step, :, :2], axis=1) * RATE
        room = np.minimum(town.poses[step, :, :2], np.array(town.flow.shape) * VOXEL - town.poses[step, :, :2]).min(1)
        egos = np.flatnonzero((speed > 3) & (town.classes == Label.CAR) & (room > 40))
        if len(egos):
            yield _scene(town, step, int(rng.choice(egos)), speed, STEEPEST * (made % 2), rng)
            made += 1
            if made == count:
                return


def _scene(town: Town, step: int, ego: int, speed: np.ndarray, slope: float, rng: np.random.Generator) -> Scene:
    x, y, yaw = town.poses[step, ego].tolist()
    # Whole columns and quarter turns keep the voxels exact.
    window = Window(town, np.rint(np.array([x, y]) / VOXEL) * VOXEL, round(yaw / np.pi * 2) * np.pi / 2, WINDOW)
    gradient = rng.uniform(-1, 1, 2) * slope / np.sqrt(2)
    lift = np.rint(np.tensordot(gradient, np.indices(GRID[:2]) - GRID[0] / 2, 1)).astype(int).clip(-GROUND_LAYER)
    level = replace(Level.of(Background(), (0, 0), (WINDOW, WINDOW)), lift=lift)
    block = level.block(window.labels(), np.ones(level.shape, bool))
    block = replace(block, labels=block.labels[:, :, : GRID[2] - block.corner[2]])
    lanes = window.latents().lanes(level.first, level.shape)
    latents = Latents.of_voxels(block.labels, block.corner, Origin.RECORDED).along(lanes, level.first)

    poses = window.local(town.poses[step])
    rows = np.flatnonzero((np.abs(poses[:, :2]) < 39).all(1) & np.isfinite(speed) & ~town.scripted)
    actors = {}
    for number, row in enumerate([ego, *rows[rows != ego]]):
        floor = ORIGIN[2] + VOXEL * (GROUND_LAYER + 1 + lift[tuple(voxel_index(poses[row, :2]))])
        actor = voxelised(figure_actor(number, Label(town.classes[row]), town.sizes[row], poses[row], floor, rng))
        actors[number] = replace(actor, intent=Intent(speed=float(speed[row]), parked=bool(town.parked[row])))
    mount = (0.0, 0.0, -actors[EGO].first_pose.z)
    return Scene(Background().pasted(block, latents), actors, len(actors), mount=mount, name=str(town.source))
