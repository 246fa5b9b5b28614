"""Layout diffusion on a scene: a new street, a region made anew, and more traffic."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from lw_core.errors import LatentWorldError
from lw_core.generation.codec import adopted
from lw_core.generation.geometry import CONTEXT, shaped, with_bodies
from lw_core.generation.level import Cell, Level, chunks, columns_of
from lw_core.generation.loading import load_models, random, tensor
from lw_core.generation.placement import new_actors, standing_boxes, without_shapes
from lw_core.generation.road_graph import RoadGraph
from lw_core.models import flow, layout
from lw_core.models.layers import mixed_precision
from lw_core.models.layout import WINDOW
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.classes import FREE, ROAD, TYPICAL_SIZE, Label
from lw_core.scene.edits import MAX_COORDINATE, outdated
from lw_core.scene.latents import Latents
from lw_core.scene.lattice import ORIGIN, VOXEL, cell_index
from lw_core.scene.scene import ROAD_KINDS, Conditions, Scene, Side
from lw_core.scene.track import Pose, Track

STEPS = 10
TRIES = 4
"""Layouts sampled for a window at most. The first without a fault is taken, or else the one with the least."""
KIND_SHARES = (0.26, 0.17, 0.2, 0.2, 0.09, 0.08)
"""How often a seed picks each of ROAD_KINDS."""
LARGEST_REGION = 64
"""Cells along the side of a region to inpaint."""


def generate(
    seed: int = 0,
    conditions: Conditions = Conditions(),  # noqa: B008
    *,
    side: Side = "right",
    geometry: bool = True,
    repair: bool = True,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """A new 80 m scene. Without `geometry` it stops at the layout, for `regenerate` to finish.

    Without `repair` it is the networks' first sample as it comes: nothing is ranked, smoothed or dropped.
    """
    models = models or load_models()
    if side not in ("right", "left"):
        raise LatentWorldError("traffic keeps to the 'right' or to the 'left'")
    density = densities(conditions, seed)
    rng = random(seed, "layout")
    road = conditions.road or ROAD_KINDS[rng.choice(len(ROAD_KINDS), p=KIND_SHARES)]
    size, floor = TYPICAL_SIZE[Label.CAR], ORIGIN[2] + (GROUND_LAYER + 1) * VOXEL
    ego = Actor(EGO, Label.CAR, size, Track.standing(Pose(0.0, 0.0, floor + size[2] / 2, 0.0)))
    scene = Scene(
        Background(),
        {EGO: ego},
        EGO + 1,
        side=side,
        mount=(0.0, 0.0, -ego.first_pose.z),
        seeds={"layout": seed} | ({"geometry": seed} if geometry else {}),
        weights=models.identity,
        conditions=conditions,
        name=f"{road}-{seed}",
    )
    progress(0.0, "Layout")
    everywhere = np.ones((WINDOW, WINDOW), bool)
    level = laid_out(Level.of(scene.background, (0, 0), everywhere.shape), everywhere, road, side, rng, models, repair)
    progress(0.5, "Geometry")
    block, latents = shaped(level, everywhere, random(seed, "geometry", 0, 0), models, repair)
    scene = replace(scene, background=scene.background.pasted(block, latents))
    progress(0.8, "Traffic")
    finished = Level.of(scene.background, (0, 0), everywhere.shape)
    actors = new_actors(
        scene, finished, everywhere, standing_boxes(scene), density, random(seed, "traffic"), models, repair=repair
    )
    if geometry:
        return with_bodies(scene.with_actors(*actors), [EGO], seed, models)
    bare = Background().pasted(replace(block, labels=np.full_like(block.labels, FREE)), level.latents)
    return replace(scene.with_actors(*without_shapes(actors)), background=bare)


def inpaint(
    scene: Scene,
    low: tuple[float, float],
    high: tuple[float, float],
    *,
    seed: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """New layout and geometry for the cells that a rectangle touches. Actors stay where they are."""
    models = models or load_models()
    corners = np.sort([low, high], 0)
    if not (np.abs(corners) <= MAX_COORDINATE).all():
        raise LatentWorldError("a region's corners must be finite, and near the scene")
    start, stop = cell_index(corners[0]), cell_index(corners[1] - 1e-6) + 1
    if (stop - start).max() > LARGEST_REGION or (stop <= start).any():
        raise LatentWorldError(f"a region must have an area, and sides of at most {LARGEST_REGION * 3.2:.0f} m")
    shape = np.maximum(stop - start + 2 * CONTEXT, WINDOW)
    first = start - (shape - (stop - start)) // 2
    cells = np.zeros(shape, bool)
    cells[tuple(slice(a, b) for a, b in zip(start - first, stop - first, strict=True))] = True
    progress(0.0, "Layout")
    scene = adopted(scene, models)
    scene = painted(scene, (int(first[0]), int(first[1])), cells, random(seed, "layout"), models, standing_boxes(scene))
    return outdated(replace(scene, seeds={**scene.seeds, "inpainting": seed}), 0)


def add_traffic(
    scene: Scene,
    conditions: Conditions = Conditions(),  # noqa: B008
    *,
    seed: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """New actors at time 0, around those that are there and clear of any pinned actor's first seconds."""
    models = models or load_models()
    scene, density = adopted(scene, models), densities(conditions, seed)
    pinned = [actor for actor in scene.actors.values() if actor.intent.pinned]
    ways = [standing_boxes(replace(scene, actors={a.id: a for a in pinned}), step) for step in range(4, 21, 4)]
    windows = list(chunks(scene.background.latents.cell))
    for done, (first, shape, cells) in enumerate(windows):
        progress(done / len(windows), "Traffic")
        level, standing = Level.of(scene.background, first, shape), np.concatenate([standing_boxes(scene), *ways])
        rng = random(seed, "traffic", *first, scene.next_id)
        scene = scene.with_actors(*new_actors(scene, level, cells, standing, density, rng, models))
    return outdated(scene, 0)


def densities(conditions: Conditions, seed: int) -> tuple[float, float]:
    """The traffic and pedestrian densities, with the seed's choice for those that are left open."""
    if conditions.road not in (None, *ROAD_KINDS):
        raise LatentWorldError(f"'{conditions.road}' is not a road kind; choose from {', '.join(ROAD_KINDS)}")
    asked, drawn = (
        (conditions.traffic, conditions.pedestrians),
        random(seed, "traffic", 1).uniform([0.3, 0.02], [0.7, 0.2]),
    )
    if not all(value is None or 0 <= value <= 1 for value in asked):
        raise LatentWorldError("a density must be between 0 and 1")
    vehicles, walkers = (float(own if value is None else value) for value, own in zip(asked, drawn, strict=True))
    return vehicles, walkers


def painted(
    scene: Scene, first: Cell, cells: np.ndarray, rng: np.random.Generator, models: Models, standing: np.ndarray
) -> Scene:
    """The scene with new layout and geometry in `cells` of the window from cell `first` on."""
    level = Level.of(scene.background, first, (len(cells), cells.shape[1]))
    level = laid_out(level, cells, None, scene.side, rng, models, standing=standing)
    return replace(scene, background=scene.background.pasted(*shaped(level, cells, rng, models)))


def laid_out(
    level: Level,
    cells: np.ndarray,
    road: str | None,
    side: Side,
    rng: np.random.Generator,
    models: Models,
    repair: bool = True,
    standing: np.ndarray | None = None,
) -> Level:
    """The window with pending latents in `cells`. A `road` kind asks for a new scene, centred on a lane."""
    known = level.known & ~cells
    old = level.latents[known[level.index(level.latents)]]
    context = level.as_seen()
    context = context[known[level.index(context)]]
    given = layout.to_cells(context, level.first, level.shape)
    best: tuple[float, Latents] | None = None
    for _ in range(TRIES if repair else 1):
        new = layout.to_latents(_sample(given, known, road, side, rng, models), level.first)
        new = new[~known[level.index(new)]]
        graph = RoadGraph.of(Latents.join([context, new]), level.first, level.shape)
        faults = _faults(graph, level, cells, road, standing)
        best = (faults, new) if best is None or faults < best[0] else best
        if faults < 1:
            break
    assert best is not None
    labels = np.where(columns_of(cells)[..., None], np.uint8(FREE), level.labels)
    return replace(level, labels=labels, latents=Latents.join([old, best[1][cells[level.index(best[1])]]]))


def _faults(graph: RoadGraph, level: Level, cells: np.ndarray, road: str | None, standing: np.ndarray | None) -> float:
    """Under 1 for a layout that is good enough."""
    faults = (graph.stray() & cells).sum() / 3
    if road is not None:
        middle = WINDOW // 2
        ego_off = graph.road[middle - 1 : middle + 2, middle].min() < 0.6
        return faults + graph.gaps() / 4 + 8 * (graph.kind() != road) + 100 * ego_off
    if standing is not None:
        before = RoadGraph.of(level.latents[level.latents.label == ROAD], level.first, level.shape)
        place = cell_index(standing[:, :2]) - level.first
        place = tuple(place[((place >= 0) & (place < level.shape)).all(1)].T)
        faults += 2 * (before.cells & ~graph.cells & cells)[place].sum()
    return faults


@torch.inference_mode()
def _sample(
    given: np.ndarray, known: np.ndarray, road: str | None, side: Side, rng: np.random.Generator, models: Models
) -> np.ndarray:
    if side == "left":
        given, known = layout.mirrored(given), known[:, ::-1]
    inputs = {"given": given, "known": known[..., None], "style": layout.style(road, centred=road is not None)}
    with mixed_precision(models.device):
        denoise = partial(models.layout, **{name: tensor(array[None], models) for name, array in inputs.items()})
        cells = flow.sample(denoise, flow.noise(rng, (1, *given.shape), models.device), STEPS, layout.SHIFT)
    found = cells[0].cpu().numpy()
    return layout.mirrored(found) if side == "left" else found
