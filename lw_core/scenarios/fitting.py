"""Finding the place on the ego's road where a template fits, or the constraint that keeps it from fitting."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.models.weights import Models
from lw_core.progress import Progress, within
from lw_core.scenarios.blame import MOVING
from lw_core.scenarios.ego_road import extended, road_from, seen_from
from lw_core.scenarios.ground import ground_at
from lw_core.scenarios.parameters import KMH, with_defaults
from lw_core.scenarios.templates import APPROACH, LANE_WIDTHS, SHIFTS, SOLVERS, Layout, Part, Site
from lw_core.scene.boxes import corners, plan_boxes
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.scenario import Setting
from lw_core.scene.scene import Scene
from lw_core.scene.track import Pose, wrap

CORNERING = 7.0
"""The most that a bend may ask of a vehicle that keeps its speed, in m/s²."""
KERB_ROOM = 0.5
"""The least distance from a moving vehicle's centre to the road's edge."""
_ALONG = 0.25
"""In radians: a pose that is less askew than this to a lane is driving along it."""
_TRIES = 24
"""Layouts that are looked at after the first that fits, for one that needs no cutting short."""


def fitted(scene: Scene, home: Pose, template: str, settings: Mapping[str, Setting]) -> Layout:
    """The template on the ground as it is, with every pose at the ground's height."""
    site, given = Site(scene, road_from(scene, home)), _given(template, settings)
    best, held, cause, tries = None, 0, "", 0
    for layout in SOLVERS[template](site, given):
        steps, fault = _holds(scene, layout)
        cause = cause or fault
        if steps > max(held, min(layout.until * RATE + 3, len(layout.ego) - 1)):
            ending = (f"the scene ends early: {fault}",) if fault else ()
            best, held = replace(layout, notes=layout.notes + ending), steps
        tries += best is not None
        if not fault or tries > _TRIES:
            break
    if best is None:
        raise LatentWorldError(cause or "there is no lane beside the ego's")
    cast = [replace(part, poses=_grounded(scene, part.poses[:held], part.size[2] / 2)) for part in best.cast]
    solved = {**best.solved, **given, "seconds": (held - 1) / RATE}
    return replace(best, ego=_riding(scene, home, best.ego[:held]), cast=cast, solved=solved)


def with_room(
    scene: Scene,
    home: Pose,
    template: str,
    settings: Mapping[str, Setting],
    seed: int,
    models: Models,
    progress: Progress,
) -> Scene:
    """With as much new ground as the template needs: ahead of the ego, and behind it if that is not enough."""
    given, lane = _given(template, settings), road_from(scene, home)
    if template == "turn-across-path":
        ahead, behind = float(given["target_speed"]) / KMH * APPROACH + 10, 12.0
    else:
        first = next(SOLVERS[template](Site(scene, lane), given), None)
        paths = [first.ego, *(part.poses for part in first.cast)] if first else []
        ahead = max(
            (_travel(poses) + np.linalg.norm(poses[0, :2] - home[:2]) - 25 * (n > 0) for n, poses in enumerate(paths)),
            default=0.0,
        )
        behind = 0.0
    scene = extended(scene, home, behind, ahead, seed, models, within(progress, 0, 0.6))
    try:
        layout = fitted(scene, home, template, settings)
    except LatentWorldError:
        scene = extended(scene, home, min(ahead, -min(SHIFTS)), ahead + 36, seed, models, within(progress, 0.6, 0.9))
        try:
            layout = fitted(scene, home, template, settings)
        except LatentWorldError:
            return scene
    for pose in (*layout.ego[::RATE], layout.ego[-1]):
        progress(0.9, "New ground")
        scene = seen_from(scene, pose[[0, 1, 3]], seed, models)
    return scene


def plan_ahead(scene: Scene, plan: np.ndarray, steps: int) -> np.ndarray:
    """The ego's plan (T, 6), led on along its lane at its last speed, up to `steps` or the road's end."""
    last, move = Pose(*plan[-1].tolist()), float(np.linalg.norm(plan[-1, :2] - plan[-2, :2]))
    travel = move * np.arange(steps - len(plan) + 1)
    if move * RATE < MOVING:
        return np.concatenate([plan, np.tile(plan[-1], (len(travel) - 1, 1))])
    # A template's actors were laid along the lane from the ego's home, which a turn leaves.
    for origin in filter(None, (scene.scenario.home if scene.scenario else None, last)):
        try:
            lane = road_from(scene, origin)
        except LatentWorldError:
            continue
        station, offset, _, askew, _, _ = lane.framed(plan[-1:])[0]
        if abs(offset) < 2 * LANE_WIDTHS[0] and abs(askew) < _ALONG:
            if len(travel := travel[station + travel < lane.stations[-1]]) < 3:
                break
            poses = lane.follow(station, travel, offset)
            heights = ground_at(scene, poses[:, :2]).height
            poses[:, 2], poses[:, 4:] = last.z + heights - heights[0], last[4:]
            return np.concatenate([plan, poses[1 : _holds(scene, Layout(poses, [], 0.0))[0]]])
    return plan


def _given(template: str, settings: Mapping[str, Setting]) -> dict[str, Setting]:
    given = with_defaults(template, settings)
    return given | {"start": round(float(given["start"]) * RATE) / RATE} if "start" in given else given


def _travel(poses: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1).sum())


def _holds(scene: Scene, layout: Layout) -> tuple[int, str]:
    """For how many steps the ground holds a layout, and what ends that."""
    steps, cause = len(layout.ego), ""
    for number, part in enumerate([Part(scene.ego.label, scene.ego.size, layout.ego), *layout.cast]):
        poses, walks = part.poses, part.label == Label.PEDESTRIAN
        speed = np.linalg.norm(np.gradient(poses[:, :2], axis=0), axis=1) * RATE
        who = (
            "the ego" if number == 0 else "the pedestrian" if walks else "the target" if number == 1 else "a parked car"
        )
        boxes = plan_boxes(poses, np.array(part.size) * (0.9, 0.7, 1))
        ground = ground_at(scene, np.concatenate([boxes[:, None, :2], corners(boxes)], 1))
        known, late = ground.known[:, 0], (np.arange(len(poses)) > layout.until * RATE) & (number > 0)
        faults = {
            f"{who} would run into something that stands by the road": ground.blocked.any(1),
            f"the road is too short for {who}": ~known & ~late,
        }
        if not walks and number < 2:
            faults[f"the road ends or is too narrow for {who}"] = known & (ground.edge[:, 0] < KERB_ROOM)
        if number == 0:
            cornering = np.abs(wrap(np.roll(poses[:, 3], -2) - poses[:, 3])) * RATE / 2 * speed
            cornering[-2:] = 0
            limit = speed.max() * KMH * np.sqrt(CORNERING / max(cornering.max(), CORNERING))
            faults[f"a bend is too tight for ego_speed (it allows {limit:.0f} km/h)"] = cornering > CORNERING
        for fault, where in faults.items():
            if where[:steps].any():
                steps = int(where.argmax())
                cause = f"{fault} at {steps / RATE:g} s"
    return steps, cause


def _grounded(scene: Scene, poses: np.ndarray, clearance: float) -> np.ndarray:
    poses = poses.copy()
    poses[:, 2] = ground_at(scene, poses[:, :2]).height + clearance
    return poses


def _riding(scene: Scene, home: Pose, poses: np.ndarray) -> np.ndarray:
    """The ego's poses, as high above the ground and as tilted against its slope as at `home`."""
    both = np.vstack([home, poses])
    ends = np.linspace(-20, 20, 9)
    probes = both[:, None, :2] + ends[:, None] * np.stack([np.cos(both[:, 3]), np.sin(both[:, 3])], -1)[:, None]
    heights = ground_at(scene, probes).height
    rise = heights @ ends / (ends @ ends)
    poses = _grounded(scene, poses, home.z - heights[0, len(ends) // 2])
    poses[:, 4], poses[:, 5] = np.round(home.pitch - rise[1:] + rise[0], 6), home.roll
    return poses
