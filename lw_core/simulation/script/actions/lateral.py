"""LaneChangeAction and LaneOffsetAction."""

import math

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.actions import DynamicsShape, LaneChangeAction, LaneOffsetAction
from lw_core.simulation.script.actions.dynamics import PEAK, limit, seconds_for, shaped
from lw_core.simulation.script.body import STANDING, Body, Running
from lw_core.simulation.script.distances import offset
from lw_core.simulation.script.lanes import Spot
from lw_core.simulation.script.stage import Stage

PEAK_ACCELERATION: dict[DynamicsShape, float] = {"step": 0.0, "linear": 6.0, "cubic": 6.0, "sinusoidal": math.pi**2 / 2}
"""Of a shift of 1 m in 1 s. A linear one has none, and is given the time of a cubic one."""
SHIFTING = 0.05
"""The longest stride, in seconds."""


class LaneChange(Running):
    """The speed is along the actor's path, so it gains less along the lane. It does not slide over while it stands."""

    def __init__(self, action: LaneChangeAction, stage: Stage, body: Body) -> None:
        self._body, self._dynamics, self._gone = body, action.dynamics, 0.0
        spot, _ = stage.lanes.across(body.occupied()[0], _lanes_to_the_left(action, stage, body))
        self._first, self._last = spot.t, action.offset * spot.path.flip
        shape, value, dimension = action.dynamics.shape, abs(action.dynamics.value), action.dynamics.dimension
        self._length = seconds_for((self._last - self._first) * PEAK[shape], value) if dimension == "rate" else value
        stage.run(body, self, course=True)
        if body.scripted:
            body.put_in_lane(spot, body.yaw - spot.sample()[3])

    def calm(self) -> float:
        return min(SHIFTING, (self._length - self._gone) / max(self._pace(), STANDING))

    def move(self, distance: float, seconds: float) -> None:
        body, shape, shift = self._body, self._dynamics.shape, self._last - self._first
        at_once = shape == "step" or not self._length
        if not (distance or at_once):
            return
        self._gone += abs(distance) / self._slant() if self._dynamics.dimension == "distance" else seconds
        made, slope = (1.0, 0.0) if at_once else shaped(shape, self._gone / self._length)
        t = self._first + shift * made
        is_timed = not at_once and self._dynamics.dimension != "distance"
        if body.bound and is_timed and (over := abs(t - body.lane_spot().t)) > abs(distance) + 1e-9:
            # An entity moves over no faster than it drives, so the change takes longer.
            self._gone -= seconds * (1 - abs(distance) / over)
            made, slope = shaped(shape, self._gone / self._length)
            t = self._first + shift * made
        along = distance if at_once else rest(distance, t - body.lane_spot().t)
        sideways = slope and shift * slope * self._pace() / self._length
        body.shift(along, t, math.atan2(sideways, abs(rest(body.speed, sideways))))
        self.done = made == 1

    def _pace(self) -> float:
        return abs(self._body.speed) / self._slant() if self._dynamics.dimension == "distance" else 1.0

    def _slant(self) -> float:
        """Metres of its path to a metre along the lane, in a change over a distance, which counts along the lane."""
        if not self._length:
            return 1.0
        _, slope = shaped(self._dynamics.shape, self._gone / self._length)
        return math.hypot(1.0, (self._last - self._first) * slope / self._length)


class LaneOffset(Running):
    """The speed stays along the lane."""

    def __init__(self, action: LaneOffsetAction, stage: Stage, body: Body) -> None:
        self._action, self._body, self._elapsed = action, body, 0.0
        self._other = None if action.entity is None else stage.present(action.entity)
        self._flip = body.lane_spot().path.flip
        self._first, self._last = body.lane_spot().t, self._target()
        push = (self._last - self._first) * PEAK_ACCELERATION[action.shape]
        self._duration = math.sqrt(seconds_for(push, limit(action.max_lateral_acceleration)))
        stage.run(body, self, course=True)

    def calm(self) -> float:
        return min(SHIFTING, self._duration - self._elapsed) if self._elapsed < self._duration else SHIFTING

    def move(self, distance: float, seconds: float) -> None:
        self._elapsed += seconds
        before = self._last
        if self._action.continuous and self._other and self._other is not self._body and self._other.present:
            self._last = self._target()
        made, slope = shaped(self._action.shape, self._elapsed / self._duration if self._duration else 1.0)
        shift = self._last - self._first
        sideways = (slope and shift * slope / self._duration) + (seconds and made * (self._last - before) / seconds)
        self._body.shift(distance, self._first + shift * made, _swing(sideways, self._body))
        self.done = made == 1 and not self._action.continuous

    def _target(self) -> float:
        body = self._body
        theirs = body.lane_spot().t + offset(body, self._other, "road").aside * body.way if self._other else 0.0
        left = self._flip
        if self._other:
            left = body.way * (1 if math.cos(offset(body, self._other, "road").other_askew) >= 0 else -1)
        return theirs + self._action.offset * left


def _lanes_to_the_left(action: LaneChangeAction, stage: Stage, body: Body) -> int:
    """From the actor's own lane to the target, as that lane's traffic sees it."""
    own, way = body.occupied()
    if action.entity is None:
        if (source := own.path.lane.source) is None:
            raise LatentWorldError(f"lane {own.path.lane.id} is of no road with numbered lanes; name an actor's lane")
        return (_rank(round(action.lane)) - _rank(source.number)) * own.path.flip
    other = stage.present(action.entity)
    if other is body:
        return round(action.lane) * way
    theirs, their_way = other.occupied()
    apart = offset(body, other, "road")
    facing = way if math.cos(apart.other_askew) >= 0 else -way
    middle = own.t + apart.aside * way - theirs.t * their_way * facing
    if own.path.lane.source and theirs.path.lane.source and own.path.road == theirs.path.road:
        between = (_rank(theirs.path.lane.source.number) - _rank(own.path.lane.source.number)) * own.path.flip
    else:
        between = _lanes_to(Spot(own.path, own.s, middle), stage)
    return between + round(action.lane) * facing


def _lanes_to(point: Spot, stage: Stage) -> int:
    side = 1 if point.t > 0 else -1
    gaps = [abs(point.t), *(abs(spot.t) for spot, _ in stage.lanes.sideways(point, side))]
    return side * gaps.index(min(gaps))


def _rank(lane: int) -> int:
    """OpenDRIVE's lane ids skip 0."""
    return lane - (lane > 0)


def rest(whole: float, sideways: float) -> float:
    """What is left of a move, or of a speed, to go forward with."""
    return math.copysign(math.sqrt(max(whole**2 - sideways**2, 0.0)), whole)


def _swing(sideways: float, body: Body) -> float:
    return math.atan(sideways / abs(body.speed)) if abs(body.speed) > STANDING else 0.0
