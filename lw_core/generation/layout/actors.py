"""Layout diffusion for actors, and the rules that line vehicles up with their lane and drop the misplaced."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from lw_core.generation.features.codec import decode_bodies
from lw_core.generation.features.geometry import sample_bodies
from lw_core.generation.layout.lane_alignment import ASKEW, in_lanes, in_parking_lanes, parking_places, with_headway
from lw_core.generation.level import Level
from lw_core.generation.loading import tensor
from lw_core.models import flow, layout, traffic
from lw_core.models.layers import mixed_precision
from lw_core.models.patches import GROUND_LAYER
from lw_core.models.traffic import Placements
from lw_core.models.weights import Models
from lw_core.scene.actor import Actor, Intent
from lw_core.scene.boxes import corners, plan_boxes, separation
from lw_core.scene.classes import FREE, ROAD, Label
from lw_core.scene.lattice import CELL, ORIGIN, VOXEL, voxel_centre, voxel_index
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, Track, wrap
from lw_core.scene.traffic import drawn_classes, taken_ground
from lw_core.voxels.ground import surface

STEPS = 8
SPREAD = np.r_[np.ones(10), np.full(traffic.CHANNELS - 10, 1.25)]
"""Of each channel's noise. So few steps favour the commonest class, and louder noise for the classes evens that."""
_BAY_CARS = np.array([4.5, 1.85, 1.6])
CLEARANCE = 0.45
"""Just over a voxel, so that neighbours stay apart in the grid too."""


def new_actors(
    scene: Scene,
    level: Level,
    cells: np.ndarray,
    standing: np.ndarray,
    density: tuple[float, float],
    rng: np.random.Generator,
    models: Models,
    step: int = 0,
    repair: bool = True,
) -> list[Actor]:
    """Actors for `cells` of a window from `step` on, with the scene's next ids, around the boxes `standing` (N, 5)."""
    level, cells = level.around(cells, 2)
    if not cells[level.index(level.latents[level.latents.label == ROAD])].any():
        return []
    found = _as_asked(scene, level, _sample(level, standing, density, scene.side == "left", rng, models), rng)
    cell = voxel_index(found.pose[:, :2]) // CELL - level.first
    walkable = (level.latents.label == Label.SIDEWALK).any()
    asked = np.where(found.label == Label.PEDESTRIAN, density[1] * walkable, density[0]) > 0
    asked |= in_parking_lanes(scene, found.pose) & bool(scene.conditions.parked)
    rows = rng.permutation(np.flatnonzero(asked & cells[tuple(np.minimum(cell, np.array(cells.shape) - 1).T)]))
    if not len(rows):
        return []
    labels, poses = found.label[rows], found.pose[rows]
    sizes, codes = (part[:, 0] for part in sample_bodies(labels, np.ones((len(rows), 3)), [rng] * len(rows), models, 1))
    lane = level.latents.lanes(level.first, level.shape)[tuple(axis // CELL for axis in _columns(level, poses[:, :2]))]
    along, suits = np.abs(wrap(poses[:, 2] - lane)) < ASKEW, np.ones(len(rows), bool)
    if repair:
        poses[:, 2] = np.where(along & (labels != Label.PEDESTRIAN), lane, poses[:, 2])
        if scene.roads.lanes and not scene.roads.inferred:
            poses, along = in_lanes(scene, labels, poses)
            suits = along
    boxes, walks = np.column_stack([poses, sizes[:, :2]]), labels == Label.PEDESTRIAN
    kept = np.arange(len(rows))
    if repair:
        kept = np.flatnonzero(_well_placed(level, boxes, walks, along) & suits)
        kept = kept[(separation(boxes[kept, None], _near(taken_ground(scene, step), level)) > 0).all(1)]
        kept = kept[_apart(with_headway(scene, boxes[kept]), walks[kept], with_headway(scene, standing))]
    shapes = decode_bodies(codes, labels, models)
    actors = []
    for number, row in enumerate(kept, scene.next_id):
        length, width, height = sizes[row].tolist()
        floor = ORIGIN[2] + VOXEL * (GROUND_LAYER + 1 + level.lift[_columns(level, poses[row, :2])])
        pose = Pose(poses[row, 0], poses[row, 1], float(floor) + height / 2, poses[row, 2])
        track = Track.standing(pose, max(scene.steps - step, 1), step)
        actors.append(Actor(number, Label(labels[row]), (length, width, height), track, shapes[row], codes[row]))
    return actors


def parked_in_bays(scene: Scene, share: float, rng: np.random.Generator, models: Models) -> list[Actor]:
    """Cars in that share of the bays that are on the scene's ground, with the scene's next ids."""
    outlines = [bay.outline for bay in scene.roads.bays if scene.background.has(bay.outline[:, :2]).all()]
    outlines = [outline for outline in outlines if rng.random() < share]
    if not outlines:
        return []
    labels, middles = np.full(len(outlines), Label.CAR), np.array([outline.mean(0) for outline in outlines])
    sizes, codes = (
        part[:, -1]
        for part in sample_bodies(
            labels, _BAY_CARS * rng.uniform(0.92, 1.05, (len(labels), 1)), [rng] * len(labels), models
        )
    )
    yaws = np.array([np.arctan2(*(outline[1] - outline[0])[1::-1]) for outline in outlines])
    boxes, shapes = np.column_stack([middles[:, :2], yaws, sizes[:, :2]]), decode_bodies(codes, labels, models)
    actors = []
    for number, row in enumerate(np.flatnonzero(_apart(boxes, labels < 0, standing_boxes(scene))), scene.next_id):
        (x, y, z), (length, width, height) = middles[row].tolist(), sizes[row].tolist()
        track = Track.standing(Pose(x, y, z + height / 2, float(yaws[row])), scene.steps)
        car = Actor(number, Label.CAR, (length, width, height), track, shapes[row], codes[row])
        actors.append(replace(car, intent=Intent(parked=True), bay=(x, y)))
    return actors


def _as_asked(scene: Scene, level: Level, found: Placements, rng: np.random.Generator) -> Placements:
    """With the user's mix of classes and share of parked vehicles, where those are stated."""
    conditions, (labels, poses) = scene.conditions, (found.label.copy(), found.pose)
    parked = in_parking_lanes(scene, poses)
    if conditions.mix:
        driving = (labels != Label.PEDESTRIAN) & ~parked
        labels[driving] = drawn_classes(conditions, driving.sum(), rng)
    if conditions.parked is not None:
        low = voxel_centre(np.array(level.corner) - 0.5)
        places = parking_places(scene, low, low + np.array(level.lift.shape) * VOXEL)
        places = places[rng.random(len(places)) < conditions.parked]
        labels, poses = np.r_[labels[~parked], np.full(len(places), Label.CAR)], np.vstack([poses[~parked], places])
    return Placements(labels, poses)


def standing_boxes(scene: Scene, step: int = 0) -> np.ndarray:
    poses = [(pose, actor.size) for actor in scene.actors.values() if (pose := actor.track.at(step))]
    return np.array([plan_boxes(np.array(pose), size) for pose, size in poses]).reshape(-1, 5)


@torch.inference_mode()
def _sample(
    level: Level,
    standing: np.ndarray,
    density: tuple[float, float],
    left: bool,
    rng: np.random.Generator,
    models: Models,
) -> Placements:
    ground = layout.to_cells(level.as_seen(), level.first, level.shape)
    classes = np.where(standing[:, 3] < 1.2, Label.PEDESTRIAN, Label.CAR)
    present = traffic.to_cells(Placements(classes, standing[:, :3]), level.first, level.shape)
    if left:
        ground, present = layout.mirrored(ground), traffic.mirrored(present)
    given = {"ground": ground, "present": present, "density": np.array(density)}
    with mixed_precision(models.device):
        denoise = partial(models.traffic, **{name: tensor(array[None], models) for name, array in given.items()})
        noise = flow.noise(rng, (1, *present.shape), models.device) * tensor(SPREAD, models)
        cells = flow.sample(denoise, noise, STEPS, traffic.SHIFT)
    found = cells[0].cpu().numpy()
    return traffic.to_placements(traffic.mirrored(found) if left else found, level.first)


def _near(boxes: np.ndarray, level: Level) -> np.ndarray:
    index = voxel_index(boxes[:, :2]) - level.corner
    return boxes[((index > -4 * CELL) & (index < np.add(level.lift.shape, 4 * CELL))).all(1)]


def _columns(level: Level, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    index = np.clip(voxel_index(xy) - level.corner, 0, np.array(level.lift.shape) - 1)
    return index[..., 0], index[..., 1]


def _well_placed(level: Level, boxes: np.ndarray, walks: np.ndarray, along: np.ndarray) -> np.ndarray:
    """Nobody stands in a wall; a vehicle is on the road, and faces `along` its lane."""
    ground = surface(level.source)
    inner = boxes * [1, 1, 1, 0.9, 0.75]
    points = _columns(level, np.concatenate([corners(inner), boxes[:, None, :2]], 1))
    free = ~ground.blocked[points].any(1) & (ground.label[points] != FREE).all(1)
    return free & (walks | (ground.label[points] == ROAD).all(1) & along)


def _apart(boxes: np.ndarray, walks: np.ndarray, standing: np.ndarray) -> np.ndarray:
    kept = (separation(boxes[:, None], standing) > CLEARANCE).min(1, initial=True)
    close = separation(boxes[:, None], boxes) < CLEARANCE
    for row in np.argsort(walks, kind="stable"):
        if kept[row]:
            kept &= ~close[row]
            kept[row] = True
    return kept


def without_shapes(actors: list[Actor]) -> list[Actor]:
    return [replace(actor, shape=None, feature=None) for actor in actors]
