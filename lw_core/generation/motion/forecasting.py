"""The desired speed of a recorded vehicle that G_M drives: one that stood, or that is taken over to react.

The constants were chosen on the tuning half of the logs.
"""

import numpy as np

from lw_core.generation.motion import paths
from lw_core.generation.motion.trips import Trip
from lw_core.models import motion_inputs as inputs
from lw_core.models.kernels import Record

SPEEDING_UP, SLOWING = 3.0, 2.0
"""It goes on changing speed as it does for about this many seconds."""
USUAL_SHARE, HELD_BACK, UNHINDERED = 0.7, 0.4, 0.1
"""Traffic's usual speed, as a share of the limit; and how much of the way to that a slower vehicle goes, if something
in view explains its speed and if nothing does."""
SPREAD, SPREAD_SHARE = 1.6, 0.1
"""Seeds vary the speed by this many m/s, and this share of it."""
UNDAUNTED = 6.0
"""One that goes faster than this many m/s, and is not braking, has right of way, whatever the map seems to say."""
ASSERTIVENESS = 1.0
"""People follow more closely, and corner faster, than G_M's average driver."""


def infer_desired_speed(agent: Record, path: np.ndarray, view: Record, trip: Trip, unposted: float) -> None:
    """One that stands for no reason in view is parked."""
    speed, acceleration, here = agent["speed"], agent["acceleration"], path[int(agent["station"])]
    usual = min(USUAL_SHARE * np.nan_to_num(here[paths.LIMIT], nan=unposted), agent["top_speed"])
    near = 12 + 4 * speed
    signal = view["stop_gap"] < near + 20 and view["stop_kind"] != inputs.NO_STOP
    explained = signal or view["leaders"][0]["gap"] < near or (speed > 0 and view["bend_gap"] < near)
    wanted = speed + acceleration * (SPEEDING_UP if acceleration > 0 else SLOWING)
    if agent["on_network"] and (speed > 0 or explained):
        share = HELD_BACK if explained or acceleration > 0.5 else UNHINDERED
        wanted += share * max(usual - wanted, 0.0)
    if view["stop_kind"] == inputs.STOP_SIGN and view["stop_gap"] < 6 and acceleration > 0.2:
        agent["served"] = path[int(agent["station"] + agent["length"] / 2 + view["stop_gap"] + 0.5), paths.SIGNAL]
    if not trip.likeliest:
        wanted += trip.draws.normal(1)[0] * (SPREAD + SPREAD_SHARE * speed)
    agent["has_priority"] = speed > UNDAUNTED and acceleration > -0.8
    if speed == 0 and trip.may_park and not (explained or view["hold_gap"] < near):
        agent["driven"], agent["fixed"] = False, True
    agent["set_speed"] = max(wanted, 0.0)
    if trip.actor.intent.assertiveness is None:
        agent["assertiveness"] = ASSERTIVENESS
