"""What a driver is told at each step, and what it answers."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple, Protocol

import numpy as np

from lw_core.models.kernels import kernel
from lw_core.scenarios.lane import Lane, feet, point_at
from lw_core.scenarios.sight import visible
from lw_core.scene.boxes import plan_boxes
from lw_core.scene.lattice import RATE
from lw_core.scene.roads.network import RoadNetwork, Signal
from lw_core.scene.roads.reference import Side
from lw_core.scene.scene import Scene
from lw_core.scene.track import Track, turned, wrap
from lw_core.simulation.signals import Lights
from lw_core.voxels.frames import frame


class Controls(NamedTuple):
    acceleration: float
    """m/s². The ego brakes to a standstill and never reverses."""
    curvature: float = 0.0
    """1/m, positive to the left."""


class StopLine(NamedTuple):
    distance: float
    """From the ego's front, along its route."""
    state: str
    """`red`, `amber`, `green` or `off` for a light, and `stop` or `yield` for a sign."""


@dataclass(eq=False)
class Stops:
    """The stop lines of a route, which are found only if a driver asks."""

    route: Lane
    lights: Lights

    @cached_property
    def on_route(self) -> list[tuple[float, Signal]]:
        signals = list(self.lights.network.signals.values())
        stations, offsets = self.route.locate(np.reshape([signal.stop_line for signal in signals], (-1, 2, 3)))
        # A line's left end is first, so one that faces other traffic does not straddle the route this way round.
        across = (offsets[:, 0] > 0) & (offsets[:, 1] < 0) & (np.ptp(stations, axis=1) < np.ptp(offsets, axis=1))
        return sorted(
            ((float(stations[row].mean()), signals[row]) for row in np.flatnonzero(across)), key=itemgetter(0)
        )


@dataclass(eq=False)
class Observation:
    """Rows are the actors that are present, and row 0 is the ego. Nothing in it tells what the others will do."""

    time: float
    speed: float
    acceleration: float
    """Over the last step."""
    wanted_speed: float
    """The speed that the ego's plan has for the end of this step."""
    route: Lane
    """The line of the ego's plan, in the world."""
    station: float
    offset: float
    """Where the ego is along its route, and how far to the left of it."""
    ids: np.ndarray  # (N,)
    labels: np.ndarray  # (N,)
    poses: np.ndarray  # (N, 6) in the world
    sizes: np.ndarray  # (N, 3)
    velocities: np.ndarray  # (N, 2) in the world
    _scene: Scene
    _stops: "Stops"
    _planned_speeds: np.ndarray
    """From `wanted_speed` on, a step apart."""

    def wanted_speed_in(self, seconds: float) -> float:
        return float(self._planned_speeds[min(round(seconds * RATE), len(self._planned_speeds) - 1)])

    @property
    def roads(self) -> RoadNetwork:
        return self._scene.roads

    @property
    def side(self) -> Side:
        """Of the road, on which traffic keeps."""
        return self._scene.side

    @property
    def stop_line(self) -> StopLine | None:
        """The next one on the route."""
        front = self.station + self.sizes[0, 0] / 2
        for station, signal in self._stops.on_route:
            if station > front:
                state = self._stops.lights.state(signal, self.time) if signal.kind == "light" else signal.kind
                return StopLine(float(station - front), state)
        return None

    @cached_property
    def on_route(self) -> np.ndarray:
        """(N, 3): each one's station and offset, and the route's heading there."""
        return feet(self.route.table, self.poses)

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 5): x, y, yaw, length and width in the ego's frame, with x forward and y left."""
        boxes = plan_boxes(self.poses, self.sizes)
        boxes[:, :2], boxes[:, 2] = turned(boxes[:, :2] - boxes[0, :2], -boxes[0, 2]), wrap(boxes[:, 2] - boxes[0, 2])
        return boxes

    @cached_property
    def occupancy(self) -> np.ndarray:
        """(200, 200, 16) uint8: Occ3D's classes on the ego's grid."""
        return frame(self.scene, 0).semantics

    @cached_property
    def scene(self) -> Scene:
        """This moment as a scene of one frame."""
        pairs = zip(self.ids.tolist(), self.poses, strict=True)
        actors = {i: replace(self._scene.actors[i], track=Track(pose[None])) for i, pose in pairs}
        return replace(self._scene, actors=actors, steps=1, scenario=None)

    def sees(self, row: int) -> bool:
        """Whether any part of that actor shows from the driver's seat."""
        return visible(self._scene.background, self.poses, self.sizes, row)

    def keep_lane(self, offset: float = 0.0) -> float:
        """The curvature that holds the ego on its route, or that many metres to the left of it."""
        return _following(self.route.table, self.station, self.offset - offset, self.poses[0, 3], self.speed)


@kernel
def _following(route: np.ndarray, station: float, error: float, yaw: float, speed: float) -> float:
    reach, middle, span = max(4.0, 0.6 * speed), station + speed / 20, max(speed / 10, 1.0)
    bend = (point_at(route, middle + span / 2)[2] - point_at(route, middle - span / 2)[2]) / span
    return bend - 2 * math.sin(yaw - point_at(route, station)[2]) / reach - error / reach**2


class Driver(Protocol):
    """A new one is made for each run. It may count the futures that its last step imagined in `branches`."""

    def step(self, seen: Observation) -> Controls: ...
