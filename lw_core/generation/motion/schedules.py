"""How G_M drives a recorded actor's forecast: as an appointment that moves on ahead of it."""

import math
from collections.abc import Sequence

import numpy as np

from lw_core.generation.motion.trips import Schedule, Trip
from lw_core.models.kernels import Record
from lw_core.models.motion_inputs import FAR, GREEN, NO_STOP, STOP_SIGN
from lw_core.scene.lattice import RATE

AS_RECORDED = 8 * RATE
"""For this many steps an actor goes on in its recording's manner, and then as any other."""
LEAD, SLACK = 15, 3.0
"""G_M is given the place that is due in LEAD steps. A vehicle makes up no more than SLACK metres that it has lost."""
SECONDS = np.arange(AS_RECORDED + LEAD + 1) / RATE
"""Those of a schedule."""
MARGIN, SOON = 0.3, 2.5
"""It heeds another's path if, at their speeds, both would be there within MARGIN seconds of each other, and SOON."""
SETTING_OFF = 2.5
"""In m/s. Whoever is slower may soon be as fast as that, and a vehicle then has no right of way of its own."""
BICYCLE, TOGETHER = 2.2, 0.9
"""What is shorter than so many metres, and within so many m/s of a pedestrian, goes along with them."""


def keep_to_schedule(agent: Record, schedule: Schedule, step: int) -> None:
    place, now = (agent["x"], agent["y"]), step - schedule.start
    here, soon = schedule.distances[now], schedule.distances[now + LEAD]
    schedule.gone = min(max(schedule.gone + math.dist(place, schedule.place), here - SLACK), here + SLACK)
    schedule.place = place
    agent["due"], agent["due_in"] = agent["station"] + max(soon - schedule.gone, 0.0), LEAD / RATE
    agent["has_priority"] = agent["speed"] > SETTING_OFF and not agent["walks"]


def _soonest(gap: np.ndarray, speed: np.ndarray) -> np.ndarray:
    return gap / np.maximum(speed, SETTING_OFF)


def allow_for_schedules(views: np.ndarray, agents: np.ndarray, indices: np.ndarray, trips: Sequence[Trip]) -> None:
    """Hide from those trips' views what their schedules allow for already: bends, stop signs and remote conflicts.

    One whose schedule was made for a red light loses it when that turns green.
    """
    rows = [row for row, trip in enumerate(trips) if trip.schedule]
    if not rows:
        return
    own = views[rows]
    conflicts, speed = own["conflicts"], own["speed"][:, None] + 0.1
    other = conflicts["speed"] + 0.1
    soonest = np.where(own["walks"][:, None], conflicts["entry"] / speed, _soonest(conflicts["entry"], speed))
    too_late = soonest > conflicts["other_exit"] / other + MARGIN
    too_early = _soonest(conflicts["other_entry"], other) > conflicts["exit"] / speed + MARGIN
    conflicts["entry"][too_late | too_early | (conflicts["entry"] > 3 + SOON * speed)] = FAR
    # People step aside for one another and for a bicycle among them, and do not slow down.
    leaders, walks = own["leaders"], own["walks"][:, None] > 0
    beside = (leaders["length"] < BICYCLE) & (leaders["fixed"] == 0) & (np.abs(speed - leaders["speed"]) < TOGETHER)
    leaders["gap"][walks & ((leaders["walks"] > 0) | beside)] = FAR
    conflicts["entry"][walks & ((conflicts["walks"] > 0) | (conflicts["merges"] > 0) & (other < SETTING_OFF))] = FAR
    own["bend_gap"], own["bend_speed"], own["junction_exit"] = FAR, 0, FAR
    sign = own["stop_kind"] == STOP_SIGN
    own["stop_kind"][sign], own["stop_gap"][sign] = NO_STOP, FAR
    views[rows] = own
    for row in rows:
        trip = trips[row]
        if trip.schedule and trip.schedule.at_red and views["stop_kind"][row] == GREEN:
            trip.schedule, agents[tuple(indices[row])]["set_speed"] = None, np.nan
