"""The user's files as G_M learns from them: maps to practise on, and recorded driving to imitate."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import ndimage

from lw_core import formats
from lw_core.errors import LatentWorldError
from lw_core.generation.motion import paths, routes
from lw_core.generation.motion.agents import new_agents
from lw_core.generation.motion.fleet import Fleet
from lw_core.generation.motion.lane_map import lane_map
from lw_core.generation.motion.matching import routes_from
from lw_core.generation.motion.sampling import REPLAN
from lw_core.models import motion
from lw_core.models.motion_inputs import VIEW
from lw_core.progress import Progress
from lw_core.scene.classes import VEHICLES
from lw_core.scene.lattice import RATE
from lw_core.scene.scene import Scene
from lw_core.training.motion import teacher
from lw_core.training.own_data import sources

SMOOTHING = 7
"""The steps over which a tracker's jitter is averaged away."""
FURTHEST_ASIDE = 1.5
"""A vehicle is imitated while it stays within this many metres of a route."""


def read_scenes(data: Path, progress: Progress) -> Iterator[Scene]:
    """Those in a folder or below it that can be imported."""
    found, count = [source for source in sources(data) if not isinstance(source, str)], 0
    for done, (path, name) in enumerate(found):
        progress(done / len(found), "motion: importing")
        with suppress(LatentWorldError):
            yield formats.load(path, scene=name)
            count += 1
    if not count:
        raise LatentWorldError(f"nothing in {data} can be imported")


def recorded_moments(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """Views of the vehicles that follow lanes, and plans with their recorded accelerations and the teacher's steering.

    A vehicle's desired speed is taken to be the highest that it has in the recording.
    """
    actors, roads = list(scene.actors.values()), lane_map(scene.roads, scene.side)
    poses = np.stack([actor.track.during(0, scene.steps)[:, [0, 1, 3]] for actor in actors], 1) * (
        1,
        roads.hand,
        roads.hand,
    )
    speeds = _smoothed(np.linalg.norm(np.gradient(poses[..., :2], axis=0), axis=-1) * RATE)
    accelerations = _smoothed(np.gradient(speeds, axis=0) * RATE).clip(-8, 4)
    labels = np.array([actor.label for actor in actors])
    blank = new_agents(labels, np.array([actor.size for actor in actors]))
    blank["set_speed"] = np.nan_to_num(speeds).max(0)
    blank["fixed"] |= [actor.intent.parked for actor in actors]
    fleet, rng = Fleet([roads], blank[None].copy()), np.random.default_rng(0)
    agents, views, plans = fleet.agents[0], [np.zeros(0, VIEW)], [np.zeros((0, motion.PLAN), np.float32)]
    for step in range(0, scene.steps - motion.KNOTS[-1], REPLAN):
        agents[:] = blank
        (agents["x"], agents["y"], agents["yaw"]), agents["present"] = poses[step].T, np.isfinite(poses[step, :, 0])
        agents["speed"], agents["acceleration"] = np.nan_to_num([speeds[step], accelerations[step]])
        known = np.isfinite(accelerations[step + np.r_[0, motion.KNOTS]]).all(0)
        for row in np.flatnonzero(known & np.isin(labels, VEHICLES) & (blank["set_speed"] > 1)).tolist():
            agents["driven"][row] = _routed(fleet, row, poses[step + motion.KNOTS, row, :2], rng)
        rows = np.flatnonzero(agents["driven"])
        views.append(fleet.views(fleet.signal_states(np.array([step / RATE])))[0, rows])
        plans.append(teacher.plans(views[-1], agents, fleet.paths[0], rows, teacher.styles(len(rows), rng)))
        plans[-1][:, : motion.CURVATURES] = accelerations[step + motion.KNOTS][:, rows].T / motion.ACCELERATION_UNIT
        plans[-1][:, motion.CHANGES :] = 0
    return np.concatenate(views), np.concatenate(plans)


def _smoothed(values: np.ndarray) -> np.ndarray:
    return ndimage.convolve1d(values, np.full(SMOOTHING, 1 / SMOOTHING), 0, mode="nearest")


def _routed(fleet: Fleet, row: int, places: np.ndarray, rng: np.random.Generator) -> bool:
    """Lay its path along the lanes that lead through its coming places, if any do."""
    if found := fleet.lane_under((0, row)):
        (lane, s), roads, agent = found, fleet.roads[0], fleet.agents[0, row]
        for route in routes_from(roads, lane, s + np.hypot(*(places[-1] - (agent["x"], agent["y"])))):
            fleet.take((0, row), routes.carried_on(roads, route, s, rng.random), s)
            if (
                np.linalg.norm(fleet.paths[0, row, :, None, : paths.HEADING] - places, axis=-1).min(0) < FURTHEST_ASIDE
            ).all():
                return True
    return False
