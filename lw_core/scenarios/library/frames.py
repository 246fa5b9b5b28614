"""From a place beside a way on one road to the same place beside a way on another."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lw_core.roads.path_lines import Planar
from lw_core.scenarios.templates.ways import NARROWEST, Way
from lw_core.scene.roads.network import RoadNetwork
from lw_core.simulation.script.lanes import Lanes, Spot

WIDEST = 5.0
"""Test tracks have lanes of any width. What is further out in one counts as beside the lane."""
BLEND = 0.5
"""Within so many metres of a lane's edge, a place goes partly with the next lane, so that a track has no jump."""


class Strip(NamedTuple):
    """A driving lane, by how it lies to a way."""

    oncoming: bool
    lanes: int
    """Lanes to the way's left, or below 0 to its right. Oncoming ones count from the nearest, which is 1."""

    def __str__(self) -> str:
        if self.oncoming:
            return "an oncoming lane" if self.lanes == 1 else f"{self.lanes} oncoming lanes"
        some = "a lane" if abs(self.lanes) == 1 else f"{abs(self.lanes)} lanes"
        return f"{some} to the {'left' if self.lanes > 0 else 'right'}"


OWN = Strip(oncoming=False, lanes=0)


class Course(NamedTuple):
    network: RoadNetwork
    way: Way

    def strips(self, s: float) -> dict[Strip, tuple[float, float]]:
        """The t of each one's middle, and its width."""
        lanes, position = Lanes.of(self.network), self.way.position(min(max(s, 0.0), self.way.line.length))
        middle = Spot(lanes.path(position.lane), position.s, 0.0)
        found, oncoming = {OWN: (0.0, min(middle.path.width(middle.s), WIDEST))}, 0
        for side in (1, -1):
            count = 0
            for spot, sense in lanes.sideways(middle, side):
                if spot.path.lane.kind == "driving" and (width := spot.path.width(spot.s)) >= NARROWEST:
                    count, oncoming = count + (sense > 0), oncoming + (sense < 0)
                    found[Strip(sense < 0, oncoming if sense < 0 else side * count)] = -spot.t * sense, width
        return found

    def strip_at(self, s: float, t: float) -> Strip | None:
        return next((key for key, (middle, width) in self.strips(s).items() if abs(t - middle) <= width / 2), None)


@dataclass(frozen=True, eq=False)
class Frame:
    """Distances along the way stay as they are, and so speeds and gaps do."""

    old: Course
    new: Course
    shift: float
    """The new s, less the old."""
    by_lanes: bool = False
    """A vehicle keeps to the same lane, however wide that is. Anything else keeps its metres from the way."""
    middle: float = 0.0
    """The old t that comes to lie on the new way."""

    def along(self, x: float, y: float, yaw: float) -> tuple[float, float, float]:
        """The new s and t, and the yaw from the way's."""
        s, t = map(float, self.old.way.line.locate((x, y)))
        return s + self.shift, t + (-self.middle or self._aside(s, t)), yaw - float(self.old.way.line.heading(s))

    def pose(self, x: float, y: float, yaw: float = 0.0) -> Planar:
        s, t, askew = self.along(x, y, yaw)
        new_x, new_y, _ = self.new.way.line.position(s, t).tolist()
        return new_x, new_y, askew + float(self.new.way.line.heading(s))

    def height(self, x: float, y: float) -> float:
        """Of the new way, beside an old place."""
        return float(self.new.way.line.position(self.along(x, y, 0.0)[0])[2])

    def _aside(self, s: float, t: float) -> float:
        if not self.by_lanes or abs(t) < NARROWEST / 2:
            return 0.0
        old, new = self.old.strips(s), self.new.strips(s + self.shift)
        knots = sorted(
            (middle + side * (width / 2 - BLEND), new[strip][0] - middle)
            for strip, (middle, width) in old.items()
            for side in (-1, 1)
            if strip in new
        )
        return float(np.interp(t, *np.transpose(knots)))
