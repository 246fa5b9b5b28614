"""LateralDistanceAction: keeping to one side of another actor."""

import math

from lw_core.scene.storyboard.actions import DynamicConstraints, LateralDistanceAction
from lw_core.simulation.script.actions.dynamics import FEEDBACK, STIFFNESS, built_up, limit
from lw_core.simulation.script.actions.lateral import rest
from lw_core.simulation.script.body import Body, Running
from lw_core.simulation.script.distances import Offset, between_boxes, offset
from lw_core.simulation.script.paths import clamped, in_frame
from lw_core.simulation.script.stage import Stage

REACHED = 0.01
"""Metres from its distance at which an action that is not continuous ends."""
STIFFEST = 100.0
"""In 1/s². A stiffer spring would ring at the stride that it is played in."""


class LateralDistance(Running):
    """It goes along its lane or, in entity coordinates, parallel to the other actor, on or off the road.

    The constraints are on its motion across that. Without any it is put there at once.
    """

    def __init__(self, action: LateralDistanceAction, stage: Stage, body: Body) -> None:
        self._action, self._body, self._other, self._pull = action, body, stage.present(action.entity), 0.0
        self._parallel = action.coordinate_system == "entity"
        self._turn = math.pi * (math.cos(body.yaw - self._other.yaw) < 0)
        if not self._parallel:
            body.lane_spot()
        askew = body.yaw - self._other.yaw - self._turn if self._parallel else body.askew + math.pi * (body.way < 0)
        self._sideways = body.speed * math.sin(askew) if action.constraints else 0.0
        self._first_side = 1 if self._apart().aside <= 0 else -1
        stage.run(body, self, course=True)

    def calm(self) -> float:
        return FEEDBACK

    def move(self, distance: float, seconds: float) -> None:
        body, limits = self._body, self._action.constraints
        move = excess = self._excess() if self._other.present else 0.0
        if limits is not None and seconds:
            self._sideways = self._steered(excess, limits, seconds)
        if limits is not None:
            move = self._sideways * seconds
            distance = rest(distance, move)
        self.done = not self._other.present or (not self._action.continuous and abs(excess - move) < REACHED)
        angle = 0.0 if self.done else math.atan2(self._sideways, abs(rest(body.speed, self._sideways)))
        if self._parallel:
            heading = self._other.yaw + self._turn
            dx, dy = in_frame(distance, move, -heading)
            body.put(body.x + dx, body.y + dy, body.z, heading + angle * math.copysign(1, body.speed))
            if spot := body.spot():
                body.z = spot.sample()[2]
        else:
            body.shift(distance, body.lane_spot().t + move * body.way, angle * body.way)

    def _steered(self, excess: float, limits: DynamicConstraints, seconds: float) -> float:
        """Its next speed to the left, out of its own speed: by a critically damped spring, or else flat out."""
        top = min(limit(limits.max_speed), abs(self._body.speed))
        if limits.max_acceleration is None and limits.max_deceleration is None:
            return clamped(excess / seconds, -top, top)
        faster = limit(limits.max_acceleration or limits.max_deceleration or 0.0)
        slower = limit(limits.max_deceleration or faster)
        stiffness = min(STIFFNESS * faster, STIFFEST)
        pull = excess * stiffness - self._sideways * 2 * math.sqrt(stiffness)
        most = faster if pull * self._sideways >= 0 else slower
        self._pull = built_up(self._pull, clamped(pull, -most, most), limits, seconds)
        return clamped(self._sideways + self._pull * seconds, -top, top)

    def _apart(self) -> Offset:
        """The actor's own swing is left out, which would feed back."""
        body, other = self._body, self._other
        if self._parallel:
            return Offset(*in_frame(other.x - body.x, other.y - body.y, other.yaw + self._turn), 0.0, self._turn)
        return offset(body, other, "road")._replace(own_askew=0.0)

    def _excess(self) -> float:
        """How far the actor has to go to its left."""
        aside, taken = (apart := self._apart()).aside, 0.0
        if self._action.freespace:
            _, aside, _, taken = between_boxes(self._body, self._other, apart)
        facing = 1 if math.cos(apart.other_askew) >= 0 else -1
        sides = {"leftToReferencedEntity": facing, "rightToReferencedEntity": -facing}
        return aside + sides.get(self._action.displacement, self._first_side) * (abs(self._action.distance) + taken)
