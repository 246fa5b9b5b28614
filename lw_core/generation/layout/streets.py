"""Layout diffusion on a scene: a new street, a region made anew, and more traffic."""

from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.generation.features.codec import adopted
from lw_core.generation.features.geometry import CONTEXT, shaped, with_bodies
from lw_core.generation.layout.actors import new_actors, parked_in_bays, standing_boxes, without_shapes
from lw_core.generation.layout.cells import laid_out
from lw_core.generation.layout.free_roads import free_layout
from lw_core.generation.layout.objects import furnished
from lw_core.generation.level import Cell, Level, chunks, columns_of
from lw_core.generation.loading import load_models, random
from lw_core.models.layout import WINDOW
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.weights import Models
from lw_core.progress import Progress, silent
from lw_core.roads import planning
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Background
from lw_core.scene.background_edits import without_lost_latents
from lw_core.scene.classes import FREE, ROAD, TYPICAL_SIZE, Label
from lw_core.scene.edits import MAX_COORDINATE, outdated
from lw_core.scene.lattice import CELL, ORIGIN, VOXEL, cell_index
from lw_core.scene.roads.network import RoadNetwork
from lw_core.scene.scene import Conditions, Scene, Side
from lw_core.scene.track import Pose, Track
from lw_core.scene.traffic import check_traffic, set_traffic, stated
from lw_core.voxels.inferring import inferred_network, updated_network
from lw_core.voxels.object_shapes import low_corner, spans
from lw_core.voxels.object_voxels import with_objects_drawn

_LAYOUT_KINDS = {"on-ramp": "motorway", "off-ramp": "motorway", "car-park": None}
"""What G_L is told of the kinds that it does not know."""
PAST_LIGHTS = 2
"""Cells of ground beyond a stop line."""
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
    """A new 80 m scene, around roads that are planned from the seed and the `conditions`.

    Without `geometry` it stops at the layout, for `regenerate` to finish. Without `repair` it is the networks'
    first sample as it comes: nothing is ranked, smoothed or dropped.
    """
    models = models or load_models()
    if side not in ("right", "left"):
        raise LatentWorldError("traffic keeps to the 'right' or to the 'left'")
    if conditions.setting and not models.roadside:
        raise LatentWorldError("these weights know no settings; add them with 'lw train roadside -o THEIR_FOLDER'")
    density = densities(conditions, seed)
    rng = random(seed, "layout")
    road = planning.road_kind(conditions, rng)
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
    if not conditions.free_roads:
        scene = replace(scene, roads=planning.planned_network(road, conditions, side, rng))
    first, everywhere = _first_ground(scene.roads)
    level = Level.of(scene.background, first, everywhere.shape, scene.roads)
    if level.exact and models.roadside:
        scene, level = furnished(scene, level, everywhere, ~everywhere, seed, rng, models, repair)
    else:
        lay_out = free_layout if conditions.free_roads and repair else laid_out
        level = lay_out(level, everywhere, _LAYOUT_KINDS.get(road, road), side, rng, models)
    progress(0.5, "Geometry")
    block, latents = shaped(level, everywhere, random(seed, "geometry", 0, 0), models, repair)
    scene = replace(scene, background=scene.background.pasted(block, latents))
    if conditions.free_roads:
        scene = replace(scene, roads=inferred_network(scene.background, side, np.zeros((1, 3))))
    progress(0.8, "Traffic")
    finished = Level.of(scene.background, first, everywhere.shape)
    actors = new_actors(
        scene, finished, everywhere, standing_boxes(scene), density, random(seed, "traffic"), models, repair=repair
    )
    parked = density[0] if conditions.parked is None else conditions.parked
    actors += parked_in_bays(scene.with_actors(*actors), parked, random(seed, "traffic", 2), models)
    if geometry:
        return with_bodies(scene.with_actors(*actors), [EGO], seed, models)
    bare = Background(objects=scene.background.objects).pasted(
        replace(block, labels=np.full_like(block.labels, FREE)), level.latents
    )
    return replace(scene.with_actors(*without_shapes(actors)), background=bare)


def _first_ground(roads: RoadNetwork) -> tuple[Cell, np.ndarray]:
    """The first cell and the cells of a new scene: 80 m square, or more if it has part of a junction with lights."""
    low, high = np.zeros(2, int), np.full(2, WINDOW)
    lines = [signal.stop_line[:, :2] for signal in roads.signals.values() if signal.kind == "light"]
    lights = cell_index(np.reshape(lines, (-1, 2)))
    if ((lights >= low) & (lights < high)).all(1).any():
        low, high = np.minimum(low, lights.min(0) - PAST_LIGHTS), np.maximum(high, lights.max(0) + 1 + PAST_LIGHTS)
    return (int(low[0]), int(low[1])), np.ones(high - low, bool)


def inpaint(
    scene: Scene,
    low: tuple[float, float],
    high: tuple[float, float],
    *,
    seed: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """New layout and geometry for the cells that a rectangle touches. Roads and actors stay where they are."""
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
    window = int(first[0]), int(first[1])
    scene = painted(_without_objects_within(scene, start, stop), window, cells, seed, random(seed, "layout"), models)
    return outdated(replace(without_lost_latents(scene), seeds={**scene.seeds, "inpainting": seed}), 0)


def _without_objects_within(scene: Scene, start: np.ndarray, stop: np.ndarray) -> Scene:
    """For the cells from `start` to `stop`, which are to be made anew. An object that reaches out of them stays."""
    objects, low, high = scene.background.objects, *(low_corner(tuple(cell * CELL)) for cell in (start, stop))
    near = objects.near(low, high)
    columns = (spans(row, low)[:, :2] for row in near.table)
    inside = np.array([((own >= 0) & (own < (stop - start) * CELL)).all() for own in columns], bool)
    return replace(scene, background=replace(scene.background, objects=objects.without(near.id[inside])))


def add_traffic(
    scene: Scene,
    conditions: Conditions = Conditions(),  # noqa: B008
    *,
    seed: int = 0,
    models: Models | None = None,
    progress: Progress = silent,
) -> Scene:
    """New actors at time 0, around those that are there and clear of all scripted and recorded tracks.

    The scene keeps the traffic settings that `conditions` states.
    """
    models = models or load_models()
    scene = set_traffic(adopted(scene, models), **stated(conditions))
    density = densities(conditions, seed)
    if scene.roads.whole and scene.conditions.traffic is None:
        # Other vehicles are to come as these leave.
        scene = set_traffic(scene, traffic=density[0])
    windows = list(chunks(scene.background.latents.cell))
    for done, (first, shape, cells) in enumerate(windows):
        progress(done / len(windows), "Traffic")
        level, standing = Level.of(scene.background, first, shape), standing_boxes(scene)
        rng = random(seed, "traffic", *first, scene.next_id)
        scene = scene.with_actors(*new_actors(scene, level, cells, standing, density, rng, models))
    return outdated(scene, 0)


def densities(conditions: Conditions, seed: int) -> tuple[float, float]:
    """The traffic and pedestrian densities, with the seed's choice for those that are left open."""
    asked, drawn = (
        (conditions.traffic, conditions.pedestrians),
        random(seed, "traffic", 1).uniform([0.35, 0.04], [0.6, 0.2]),
    )
    check_traffic(conditions)
    vehicles, walkers = (float(own if value is None else value) for value, own in zip(asked, drawn, strict=True))
    return vehicles, walkers


def painted(scene: Scene, first: Cell, cells: np.ndarray, seed: int, rng: np.random.Generator, models: Models) -> Scene:
    """The scene with new layout and geometry in `cells` of the window from cell `first` on."""
    level = Level.of(scene.background, first, (len(cells), cells.shape[1]), scene.roads)
    new, free = not (level.known & cells).any(), scene.conditions.free_roads
    # Beyond recorded ground, the network is drawn, and so is exact.
    level = replace(level, exact=level.exact or (new and not free and level.roads is not None))
    if level.exact and models.roadside and not free:
        bare = scene.background.bare_cells(first, level.shape) & ~cells & new
        scene, level = furnished(scene, level, cells, bare, seed, rng, models)
        background = scene.background.pasted(*shaped(level, cells, rng, models)) if cells.any() else scene.background
        if bare.any():
            background = with_objects_drawn(background, level.corner, columns_of(bare))
        done = map(tuple, (np.argwhere(bare | cells) + first).tolist())
        return replace(scene, background=replace(background, bare=background.bare.difference(done)))
    if not cells.any():
        return scene
    kind = "motorway" if level.roads and _is_motorway(level.roads.label) else None
    lay_out = free_layout if free and new else laid_out
    background = scene.background.pasted(
        *shaped(lay_out(level, cells, kind, scene.side, rng, models), cells, rng, models)
    )
    roads = updated_network(scene.roads, scene.background, background, scene.side) if free else scene.roads
    return replace(scene, background=background, roads=roads)


def _is_motorway(ground: np.ndarray) -> bool:
    return bool((ground == ROAD).mean() > 0.12 and not (ground == Label.SIDEWALK).any())
