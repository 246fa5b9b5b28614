"""AssignRouteAction, AcquirePositionAction and FollowTrajectoryAction."""

import math

import numpy as np

from lw_core.errors import LatentWorldError
from lw_core.scene.storyboard.actions import AcquirePositionAction, AssignRouteAction, FollowTrajectoryAction
from lw_core.scene.storyboard.positions import Polyline, Spline
from lw_core.simulation.script.actions.pacing import Pacing
from lw_core.simulation.script.body import STANDING, Body, Running
from lw_core.simulation.script.paths import Sample, clamped, interpolated, place_in
from lw_core.simulation.script.positions import curve_of, itinerary, place_of, resolve, route_of
from lw_core.simulation.script.stage import Stage
from lw_core.simulation.script.trajectories import Curve


def assign_route(action: AssignRouteAction, stage: Stage, body: Body) -> None:
    body.take_route(route_of(action.route, stage))


def acquire_position(action: AcquirePositionAction, stage: Stage, body: Body) -> None:
    here = place_of(body)._replace(spot=body.lane_spot())
    body.take_route(itinerary([here, resolve(action.position, stage)], stage))


class FollowTrajectory(Running):
    """It puts the actor at its start. One that sets out in reverse goes along it facing backwards, unless the
    trajectory states headings: then it goes the way that it drives. It ends at either end.
    """

    curve: Curve

    def __init__(self, action: FollowTrajectoryAction, stage: Stage, body: Body) -> None:
        self.curve = curve = curve_of(action.trajectory, stage, body, smooth=action.following_mode == "follow")
        self.s = min(max(action.initial_distance_offset, 0.0), curve.length)
        self._body, self._closed = body, action.trajectory.closed and curve.length > 0
        self._gear = math.copysign(1, body.speed) if body.speed else 0.0
        if isinstance(shape := action.trajectory.shape, Spline):
            self._gear = -1.0 if shape.reverse else 1.0
        elif curve.stated:
            self._gear = -1.0 if _faces_back(curve, self.s) else 1.0
        self._times: list[float] = []
        self._pacing: Pacing | None = None
        if timing := action.timing:
            if not curve.times or timing.scale <= 0:
                raise LatentWorldError("a timed trajectory needs a time at each point, and a scale above 0")
            self._times, self._gear = [time * timing.scale + timing.offset for time in curve.times], 1.0
            skipped = interpolated(curve.stations, self._times, self.s) - self._times[0] if self.s else 0.0
            self._clock = skipped + stage.time * timing.absolute
            if body.bound and action.following_mode == "follow" and isinstance(shape, Polyline):
                due = [(vertex.time or 0.0) * timing.scale + timing.offset for vertex in shape.vertices]
                self._pacing = Pacing(due, np.interp(due, self._times, curve.stations).tolist(), abs(body.speed))
        stage.run(body, self, pace=bool(timing), course=True)
        if body.scripted:
            self.move(0.0, 0.0)

    def calm(self) -> float:
        if self._times:
            return self._times[-1] - self._clock
        speed = abs(self._body.speed)
        return math.inf if self._closed or speed < STANDING else self._left() / speed / 2

    def move(self, distance: float, seconds: float) -> None:
        if self._times:
            self._keep_time(seconds)
            return
        self._gear = self._gear or (distance and math.copysign(1, distance))
        self.keep_up(distance * self._gear)
        on_it = clamped(self.s, 0.0, self.curve.length)
        self._put(self.curve.at(on_it))
        if self.done:
            self._body.drive((self.s - on_it) * self._gear)

    def keep_up(self, distance: float) -> None:
        self.s = (self.s + distance) % self.curve.length if self._closed else self.s + distance
        self.done = self.s < 0 or (self.s >= self.curve.length and (distance > 0 or not self.curve.length))

    def _left(self) -> float:
        return self.s if self._gear * self._body.speed < 0 else self.curve.length - self.s

    def _keep_time(self, seconds: float) -> None:
        times, stations, body = self._times, self.curve.stations, self._body
        self._clock += seconds
        clock, briskness = self._pacing.at(self._clock) if self._pacing else (self._clock, 1.0)
        row, share = place_in(times, clock)
        length, duration = stations[row + 1] - stations[row], times[row + 1] - times[row]
        self.s, self.done = stations[row] + share * length, self._clock >= times[-1] - 1e-9
        self._put(self.curve.between(row, share))
        if duration > 0:
            dx, dy, _ = (self.curve.points[row + 1] - self.curve.points[row]).tolist()
            backwards = dx * math.cos(body.yaw) + dy * math.sin(body.yaw) < -length / 2
            body.speed = length / duration * briskness * (-1 if backwards else 1) * (self._clock >= times[0])

    def _put(self, sample: Sample) -> None:
        x, y, z, heading, slope = sample
        backwards = self._gear < 0 and not self.curve.stated
        self._body.put(x, y, z, heading + math.pi * backwards)
        self._body.pitch = math.atan(slope) * (1 if self._body.speed < 0 else -1)


def _faces_back(curve: Curve, s: float) -> bool:
    """Whether the heading that it states there points against the way that it runs."""
    return bool(curve.length) and math.cos(curve.at(s)[3] - float(curve.line.heading(s))) < -1e-6
