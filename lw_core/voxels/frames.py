"""A frame: the world seen from the ego's pose, on Occ3D's grid."""

import itertools
from dataclasses import dataclass

import numba
import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.actor import EGO, Actor
from lw_core.scene.background import Block
from lw_core.scene.classes import FREE, GROUND
from lw_core.scene.lattice import GRID, RATE, voxel_centre
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose
from lw_core.voxels.bodies import WORLD_TO_LATTICE, actor_voxels

LIFT = 3
"""Ground up to this many layers below the grid is drawn in its lowest layer, so that a road there survives a climb."""
LATTICE_TO_WORLD = np.linalg.inv(WORLD_TO_LATTICE)
_GRID_CORNERS = np.array([(*corner, 1) for corner in itertools.product(*((0, side - 1) for side in GRID))])
_FIRST_GROUND, _LAST_GROUND = int(min(GROUND)), int(max(GROUND))


@dataclass(frozen=True, eq=False)
class Frame:
    semantics: np.ndarray  # (200, 200, 16) uint8
    instances: np.ndarray  # (200, 200, 16) int32: the actor's id, 0 for none
    inside: np.ndarray  # (200, 200, 16) bool, read-only: False beyond the scene's edge
    to_world: np.ndarray  # (4, 4), from the grid's frame in metres to the world


def grid_to_world(scene: Scene, step: float) -> np.ndarray:
    """(4, 4), from the frame of the ego's grid to the world. Where the ego's track has no pose, its nearest holds."""
    if not 0 <= step <= scene.steps - 1:
        raise LatentWorldError(f"the scene has no frame at {step / RATE:g} s; it lasts {scene.seconds:g} s")
    track = scene.ego.track
    pose = track.at(step)
    if pose is None:
        rows = np.flatnonzero(np.isfinite(track.poses[:, 0]))
        pose = Pose(*track.poses[rows[np.abs(rows + track.start - step).argmin()]].tolist())
    return pose.matrix() @ Pose(*scene.mount, 0.0).matrix()


def at_home(actor: Actor, pose: Pose) -> bool:
    """Whether an actor stands as it was recorded, so that the ground filled in under it stays hidden."""
    if actor.footprint is None or not actor.recorded:
        return False
    return all(abs(now - then) < 1e-6 for now, then in zip(pose, actor.footprint.pose, strict=True))


def frame(scene: Scene, step: float) -> Frame:
    """The occupancy around the ego at a step, which may be fractional. The ego itself is not drawn."""
    to_world = grid_to_world(scene, step)
    to_lattice = WORLD_TO_LATTICE @ to_world @ LATTICE_TO_WORLD
    reach = _GRID_CORNERS @ to_lattice[:2].T
    low, high = np.floor(reach.min(0)).astype(int), np.ceil(reach.max(0)).astype(int)
    block = scene.background.block(tuple(low.tolist()), tuple((high - low + 1).tolist()))
    (x0, y0), (x1, y1) = voxel_centre([low, high]).tolist()
    near = []
    for actor in scene.actors.values():
        pose, margin = actor.track.at(step), max(actor.size)
        if pose and actor.id != EGO and x0 - margin < pose.x < x1 + margin and y0 - margin < pose.y < y1 + margin:
            near.append((actor, pose, at_home(actor, pose)))
    for actor, _, home in near:
        if home and actor.footprint:
            local = actor.footprint.voxels - block.corner
            block.labels[tuple(local[((local >= 0) & (local < block.labels.shape)).all(1)].T)] = FREE

    semantics, known = resampled(block, to_lattice, GRID, LIFT)
    instances = np.zeros(GRID, np.int32)
    world_to_grid = WORLD_TO_LATTICE @ np.linalg.inv(to_world)
    # Small actors go last, so that a bus cannot swallow the pedestrian whom it touches.
    near.sort(key=lambda entry: -entry[0].size[0] * entry[0].size[1] * entry[0].size[2])
    bodies = [(actor, actor_voxels(actor, pose, world_to_grid), home) for actor, pose, home in near]
    for actor, voxels, home in bodies:
        _paint(semantics, instances, voxels, int(actor.label), actor.id, 0 if home else 2)
    for actor, voxels, _ in bodies:
        _rescue(semantics, instances, voxels, int(actor.label), actor.id)
    return Frame(semantics, instances, np.broadcast_to(known[..., None], GRID), to_world)


def resampled(
    block: Block, to_lattice: np.ndarray, shape: tuple[int, int, int], lift: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A block's labels and known columns on another grid, whose indices `to_lattice` (4, 4) maps to the lattice.

    Every column over ground gets ground, however the grid is tilted.
    """
    matrix = to_lattice[:3].copy()
    matrix[:, 3] += 0.5 - np.array(block.corner)
    labels, known = np.full(shape, FREE, np.uint8), np.zeros(shape[:2], bool)
    _sample(np.ascontiguousarray(block.labels), np.ascontiguousarray(block.known), matrix, lift, labels, known)
    return labels, known


@numba.njit(cache=True, nogil=True, inline="always")
def _is_ground(label: int) -> bool:
    return _FIRST_GROUND <= label <= _LAST_GROUND


@numba.njit(cache=True, nogil=True)
def _sample(source: np.ndarray, known: np.ndarray, m: np.ndarray, lift: int, out: np.ndarray, seen: np.ndarray) -> None:
    nx, ny, nz = source.shape
    layers = out.shape[2]
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            x, y = m[0, 0] * i + m[0, 1] * j + m[0, 3], m[1, 0] * i + m[1, 1] * j + m[1, 3]
            z = m[2, 0] * i + m[2, 1] * j + m[2, 3]
            if not (0 <= x < nx and 0 <= y < ny and known[int(x), int(y)]):
                continue
            seen[i, j] = True
            a, b, floor = int(x), int(y), int(np.floor(z))
            top_x, top_y = x + m[0, 2] * (layers - 1), y + m[1, 2] * (layers - 1)
            upright = a <= top_x < a + 1 and b <= top_y < b + 1
            if upright:
                for k in range(max(0, -floor), min(layers, nz - floor)):
                    out[i, j, k] = source[a, b, floor + k]
            else:
                for k in range(max(0, -floor), min(layers, nz - floor)):
                    u, v = x + m[0, 2] * k, y + m[1, 2] * k
                    if 0 <= u < nx and 0 <= v < ny:
                        out[i, j, k] = source[int(u), int(v), floor + k]
            # A leaning column can slip between two steps of a slope, and any column can start above the ground.
            for c in range(min(nz, floor if upright else floor + layers) - 1, max(0, floor - lift) - 1, -1):
                if _is_ground(source[a, b, c]):
                    grounded = False
                    for k in range(layers):
                        if _is_ground(out[i, j, k]):
                            grounded = True
                            break
                    if not grounded:
                        out[i, j, max(0, c - floor)] = source[a, b, c]
                    break


@numba.njit(cache=True, nogil=True)
def _paint(
    semantics: np.ndarray, instances: np.ndarray, voxels: np.ndarray, label: int, actor: int, depth: int
) -> None:
    """Draw a body, but for its voxels in the ground or up to `depth` layers under it."""
    nx, ny, nz = semantics.shape
    for n in range(len(voxels)):
        i, j, k = voxels[n, 0], voxels[n, 1], voxels[n, 2]
        if 0 <= i < nx and 0 <= j < ny and 0 <= k < nz:
            buried = False
            for above in range(k, min(nz, k + depth + 1)):
                buried |= _is_ground(semantics[i, j, above])
            if not buried:
                semantics[i, j, k], instances[i, j, k] = label, actor


@numba.njit(cache=True, nogil=True)
def _rescue(semantics: np.ndarray, instances: np.ndarray, voxels: np.ndarray, label: int, actor: int) -> None:
    """Give a body that the ground or other actors have hidden the first spare voxel above it."""
    nx, ny, nz = semantics.shape
    best = -1
    for n in range(len(voxels)):
        i, j, k = voxels[n, 0], voxels[n, 1], voxels[n, 2]
        if 0 <= i < nx and 0 <= j < ny and -LIFT <= k < nz:
            if k >= 0 and instances[i, j, k] == actor:
                return
            if best < 0 or k > voxels[best, 2]:
                best = n
    if best >= 0:
        i, j, lowest = voxels[best, 0], voxels[best, 1], max(0, voxels[best, 2])
        for k in range(lowest, nz):
            if _is_ground(semantics[i, j, k]):
                lowest = k + 1
        for k in range(lowest, nz):
            if instances[i, j, k] == 0:
                semantics[i, j, k], instances[i, j, k] = label, actor
                return
