"""The roaming network at work: paths for actors that are on no lane or sidewalk."""

from functools import partial

import numpy as np
import torch
from scipy.interpolate import CubicSpline

from lw_core.generation.loading import tensor
from lw_core.generation.motion import paths
from lw_core.generation.motion.fleet import Fleet
from lw_core.generation.motion.ground_map import Roads
from lw_core.generation.motion.trips import Trip
from lw_core.models import flow, roaming, roaming_inputs
from lw_core.models.layers import mixed_precision
from lw_core.models.weights import Models
from lw_core.scene.classes import Label
from lw_core.scene.lattice import RATE
from lw_core.scene.track import turned

SAMPLES, STEPS, TEMPERATURE = 4, 4, 0.8
WALKING, MANOEUVRING = 1.2, 4.0
"""The least speeds, in m/s, for which a path is asked: one that stands would be given none."""
_SPLINE = CubicSpline(np.r_[0, roaming.KNOTS], np.eye(len(roaming.KNOTS) + 1)[:, 1:])(
    np.arange(0, roaming.KNOTS[-1] + 1, 2)
)


def roam(fleet: Fleet, world: int, trips: dict[int, Trip], ground: Roads, models: Models) -> None:
    """Lay the paths of those rows. Of its samples, each takes the one that gets furthest before the ground bars it."""
    agents, rows = fleet.agents[world], np.array(list(trips))
    own = agents[rows]
    speed = np.maximum(np.nan_to_num(own["speed"]), np.where(own["walks"], WALKING, MANOEUVRING))
    noise = np.array([trip.rng.standard_normal((SAMPLES, roaming.PLAN)) for trip in trips.values()])
    plans = _sampled(agents, rows, speed, ground, TEMPERATURE * noise, models)
    points = turned(_SPLINE @ roaming.from_plan(plans, speed[:, None]), own["yaw"][:, None, None])
    points += np.stack([own["x"], own["y"]], -1)[:, None, None]
    column, inside = ground.columns(points)
    off_road = (
        ground.road[column][..., roaming_inputs.EDGE] * roaming_inputs.EDGE_STEP < own["width"][:, None, None] / 4
    )
    barred = inside & (ground.blocked[column] | off_road & ~own["walks"][:, None, None])
    # One that is on such ground already may leave it.
    barred &= np.maximum.accumulate(~barred, -1)
    free = np.where(barred.any(-1), barred.argmax(-1), barred.shape[-1])
    for number, row in enumerate(rows.tolist()):
        best, agent = free[number].argmax(), agents[row]
        gone = np.r_[0, np.hypot(*np.diff(points[number, best], axis=0).T).cumsum()]
        if gone[-1] < 1:
            points[number, best] = (
                points[number, best, 0] + turned([1.0, 0.0], agent["yaw"]) * np.arange(len(gone))[:, None]
            )
        fleet.lay((world, row), paths.plain(points[number, best]), rounding=1)
        if free[number, best] < len(gone):
            agent["end"] = paths.BEHIND + gone[free[number, best]]
        if not agent["walks"]:
            fleet.paths[world, row, :, paths.LIMIT] = max(gone[-1] * RATE / roaming.KNOTS[-1], MANOEUVRING)


@torch.inference_mode()
def _sampled(
    agents: np.ndarray,
    rows: np.ndarray,
    speed: np.ndarray,
    ground: Roads,
    noise: np.ndarray,
    models: Models,
) -> np.ndarray:
    labels = np.select([agents["walks"], agents["cycles"]], [Label.PEDESTRIAN, Label.BICYCLE], Label.CAR)
    poses = np.column_stack([agents["x"] - ground.corner[0], agents["y"] - ground.corner[1], agents["yaw"]])
    states = roaming_inputs.actor_states(poses, np.column_stack([agents["length"], agents["width"]]), labels)
    states[:, roaming_inputs.SPEED], states[:, roaming_inputs.FIXED] = agents["speed"], agents["fixed"]
    states[rows, roaming_inputs.SPEED], states[~agents["present"], roaming_inputs.X] = speed, np.nan
    views = roaming_inputs.views_of(ground.road, states, rows, np.full((len(rows), 3), np.nan))
    with mixed_precision(models.device):
        context = models.roaming.context(*(tensor(view, models) for view in views))
        denoise = partial(models.roaming, context=context.repeat_interleave(noise.shape[1], 0))
        plans = flow.sample(denoise, tensor(noise, models).flatten(0, 1), STEPS)
    return plans.cpu().numpy().reshape(noise.shape)
