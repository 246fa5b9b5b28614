"""Outpainting: new roads, ground and traffic wherever the ego is about to see, with all that exists frozen."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lw_core.generation.features.codec import adopted
from lw_core.generation.layout.actors import new_actors
from lw_core.generation.layout.streets import densities, painted
from lw_core.generation.level import Level
from lw_core.generation.loading import load_models, random
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent
from lw_core.roads.growing import grown
from lw_core.scene.actor import Actor
from lw_core.scene.classes import ROAD, Label
from lw_core.scene.lattice import CELL, GRID, RATE, VOXEL, cell_index, voxel_centre
from lw_core.scene.roads.plan import OpenEnd
from lw_core.scene.scene import Scene
from lw_core.scene.track import turned
from lw_core.voxels.road_ground import followed

WINDOW = 28
"""In cells: a little wider than the ego's view, so that a bend does not call for a strip at its side."""
LEAST_CONTEXT = 0.27
"""The share of a window that should exist already."""
GROWTH_MARGIN = 40.0
"""Metres around a window within which no road is left with an open end."""
TOWN_REACH, ROADSIDE = 500.0, 10
"""Drawn roads get surroundings within the first, in metres, of the ego's start, and for that many cells each side."""
_STRIDE = WINDOW - 4
"""Windows overlap, so that each sees its neighbours' ground."""
VIEW_REACH = 40
"""Cells around the ego that can matter."""
_BEHIND = 10.0
_HALF = GRID[0] * VOXEL / 2


def lookahead(ego: np.ndarray) -> float:
    """The metres that an ego at (x, y, yaw, speed) may cover before the ground is next looked at."""
    return 2 + 0.6 * float(ego[3])


def in_view(cells: np.ndarray, ego: np.ndarray, ahead: float, aside: float = 0.0) -> np.ndarray:
    """Which cells (..., 2) an ego at (x, y, yaw) sees, if it may be so many metres further ahead or aside."""
    x, y = _seen_from(cells, ego)
    return (x > -_BEHIND) & (x < _HALF + ahead) & (np.abs(y) < _HALF - 3 + aside)


def _seen_from(cells: np.ndarray, ego: np.ndarray) -> np.ndarray:
    return np.moveaxis(turned(voxel_centre(cells * CELL + (CELL - 1) / 2) - ego[:2], -ego[2]), -1, 0)


def next_window(scene: Scene, ego: np.ndarray, ahead: float) -> tuple[int, int] | None:
    """The first cell of the next window to fill, if an ego at (x, y, yaw) sees past the scene within `ahead` m."""
    first, side = cell_index(ego[:2]) - VIEW_REACH, 2 * VIEW_REACH
    known = scene.background.known_cells((int(first[0]), int(first[1])), (side, side))
    cells = np.moveaxis(np.indices(known.shape), 0, -1) + first
    missing = ~known & in_view(cells, ego, ahead)
    if not missing.any():
        return None
    x, y = _seen_from(cells, ego)
    soon = ~known & (x > 0) & (x < _HALF + ahead + 50) & (np.abs(y) < _HALF + 6)
    # The road ahead of the ego must be in the window, and well inside it, before anything beside it.
    urgency = missing * (1 + 8 * np.exp(-((y / 16) ** 2)) * (x > 0)) + 0.15 * soon
    gain, context, covers = _in_windows(urgency), _in_windows(known), _in_windows(missing) > 0
    score = np.round(gain * np.minimum(context / WINDOW**2 / LEAST_CONTEXT + 1e-3, 1) ** 6, 6) + 1e-3
    corner = first + np.unravel_index((score * covers).argmax(), score.shape)
    return int(corner[0]), int(corner[1])


def _in_windows(cells: np.ndarray) -> np.ndarray:
    """The sum over the window from each cell on."""
    return sliding_window_view(sliding_window_view(cells, WINDOW, 0).sum(2), WINDOW, 1).sum(2)


def with_roads_across(
    scene: Scene,
    first: tuple[int, int],
    seed: int,
    frontier: OpenEnd | None = None,
    shape: tuple[int, ...] = (WINDOW, WINDOW),
) -> Scene:
    """With the network grown out through the window from cell `first` on, before any ground can close its ends."""
    if scene.conditions.free_roads:
        return scene
    low = voxel_centre(np.array(first) * CELL - 0.5)
    by_place = partial(random, seed, "layout", scene.seeds.get("layout", 0))
    roads = grown(scene, low - GROWTH_MARGIN, low + np.array(shape) * CELL * VOXEL + GROWTH_MARGIN, by_place, frontier)
    return (
        scene if roads is scene.roads else replace(scene, roads=roads, background=followed(scene, roads, spread=False))
    )


def with_ground_in(
    scene: Scene, first: tuple[int, int], seed: int, models: Models, *key: int, frontier: OpenEnd | None = None
) -> Scene:
    """With roads and ground in the missing cells of the window from cell `first` on."""
    cells = ~scene.background.known_cells(first, (WINDOW, WINDOW))
    return painted(
        with_roads_across(scene, first, seed, frontier), first, cells, seed, random(seed, "layout", *key), models
    )


def place_key(scene: Scene, first: tuple[int, int]) -> tuple[int, ...]:
    """Two scenes that are animated with one seed should not come to the same ground."""
    return (*first, scene.seeds.get("layout", 0))


def outpainted(
    scene: Scene,
    first: tuple[int, int],
    standing: np.ndarray,
    step: int,
    seed: int,
    models: Models,
    frontier: OpenEnd | None = None,
) -> tuple[Scene, list[Actor]]:
    """The scene with a window's missing cells filled, and the actors that enter on them at `step`."""
    cells = ~scene.background.known_cells(first, (WINDOW, WINDOW))
    scene = with_ground_in(scene, first, seed, models, *place_key(scene, first), frontier=frontier)
    return scene, actors_on(scene, first, cells, standing, step, seed, models)


def actors_on(
    scene: Scene, first: tuple[int, int], cells: np.ndarray, standing: np.ndarray, step: int, seed: int, models: Models
) -> list[Actor]:
    """Those that enter at `step` on the roads and sidewalks of a window's new `cells`."""
    level, paved = Level.of(scene.background, first, (len(cells), cells.shape[1])), np.zeros_like(cells)
    paved[level.index(level.latents[np.isin(level.latents.label, (ROAD, Label.SIDEWALK))])] = True
    if not (paved := paved & cells).any():
        return []
    density = densities(scene.conditions, scene.seeds.get("layout", seed))
    rng = random(seed, "traffic", *place_key(scene, first))
    return new_actors(scene, level, paved, standing, density, rng, models, step)


def surround(scene: Scene, *, seed: int = 0, models: Models | None = None, progress: Progress = silent) -> Scene:
    """Fill in what the ego sees beyond the scene along its track, and the world around the roads that were drawn.

    If there is nothing to fill, the result is the scene itself.
    """
    models = models or load_models()
    poses = scene.ego.track.poses[::RATE, [0, 1, 3]]
    poses = poses[np.isfinite(poses[:, 0])]
    views, windows = [poses[0] + [0, 0, np.pi], *poses], _around_drawn_roads(scene)
    filled = start = adopted(scene, models)
    for done, pose in enumerate(views):
        while first := next_window(filled, pose, 0.0):
            progress(done / (len(views) + len(windows)), "Surroundings")
            filled = with_ground_in(filled, first, seed, models, *first)
    for done, first in enumerate(windows, len(views)):
        progress(done / (len(views) + len(windows)), "Surroundings")
        ground, shape = filled.background, (WINDOW, WINDOW)
        if (~ground.known_cells(first, shape) | ground.bare_cells(first, shape)).any():
            filled = with_ground_in(filled, first, seed, models, *first)
    return scene if filled.background is start.background else filled


def _around_drawn_roads(scene: Scene) -> list[tuple[int, int]]:
    """The first cells of windows that cover the bare ground of a scene with drawn roads, and what lies beside it."""
    ego = cell_index(np.array(scene.ego.first_pose[:2]))
    bare = np.array(list(scene.background.bare) if scene.roads.plan.roads else [], int).reshape(-1, 2)
    bare = bare[np.hypot(*(bare - ego).T) * CELL * VOXEL <= TOWN_REACH]
    wanted = (bare[:, None] + ROADSIDE * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])).reshape(-1, 2)
    steps = np.unique((wanted - ego + _STRIDE // 2) // _STRIDE, axis=0)
    nearest_first = steps[np.hypot(*steps.T).argsort(kind="stable")]
    return [(i, j) for i, j in (ego + nearest_first * _STRIDE - WINDOW // 2).tolist()]
