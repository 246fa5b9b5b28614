"""From the pointer to the road point that is meant, and to the road or the lane under it."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

import numpy as np

from lw_core.roads import building
from lw_core.roads.queries import LanePlace, lane_at
from lw_core.scene.roads.network import CARRIAGEWAY, Lane, LaneKind
from lw_core.scene.roads.plan import Place, RoadPoint
from lw_core.voxels import road_edits
from lw_editor.roads.picking import OnRoad, road_near
from lw_editor.roads.tool import Draft, RoadTool
from lw_editor.viewport.pointer import Pointer
from lw_editor.viewport.view import Viewport

ANGLE_STEP, ANGLE_CATCH = math.radians(15), math.radians(2)
END_CATCH = 4.0
"""Metres from the end of an imported road or a ramp within which a point catches on it."""


class Aim(NamedTuple):
    point: RoadPoint
    heading: float | None = None
    """Of the road that it has caught on, if any."""


@dataclass(frozen=True)
class Aiming:
    view: Viewport
    tool: RoadTool

    def new_point(self, pointer: Pointer, draft: Draft | None = None) -> Aim | None:
        """On the ground. It catches on roads, and a draft's next side catches on round angles."""
        scene = self.view.document.scene
        if (ground := self.view.frame.ground_at(pointer.pixel)) is None:
            return None
        if draft and scene.background.ground_height(*place(ground)) is None:
            point = RoadPoint(*place(ground), z=draft.trail[-1].z)
        else:
            [point] = road_edits.road_points(scene, [place(ground)])
        if not self._snapping(pointer):
            return Aim(point)
        caught = self._caught(point, draft.road.id if draft else None)
        if caught and draft:
            return self._squared(caught, draft.trail[-1])
        return caught or Aim(_straightened(point, draft))

    def moved_point(self, pointer: Pointer, road: int, point: RoadPoint, *, is_end: bool) -> RoadPoint | None:
        """It keeps its height, unless it is an end that catches on another road."""
        if (ground := self.view.frame.camera.on_level(pointer.pixel, point.z)) is None:
            return None
        moved = RoadPoint(*place(ground), point.radius, point.z)
        caught = self._caught(moved, road) if is_end and self._snapping(pointer) else None
        return caught.point if caught else moved

    def road_at(self, ground: np.ndarray, reach: float = 0.0, but: int | None = None) -> OnRoad | None:
        roads = [road for road in self.tool.roads.values() if road.id != but]
        return road_near(roads, self.view.document.scene.side, ground, reach)

    def lane_at(self, ground: np.ndarray) -> Lane | None:
        for kinds in (("driving",), get_args(LaneKind)):
            if (found := lane_at(self.view.document.scene.roads, ground, kinds=kinds)) and _inside(found):
                return found.lane
        return None

    def _snapping(self, pointer: Pointer) -> bool:
        return self.view.snap and not pointer.shift

    def _squared(self, aim: Aim, last: RoadPoint) -> Aim:
        """A side that meets a drawn road at nearly a right angle meets it at exactly that."""
        start, end = np.array([last.x, last.y]), np.array([aim.point.x, aim.point.y])
        met = self.road_at(end)
        square = met and road_near([met.road], self.view.document.scene.side, start, math.inf)
        if square and math.dist(square.foot[:2], end) < 2 * ANGLE_CATCH * math.dist(start, end):
            return Aim(road_point(square.foot), square.heading)
        return aim

    def _caught(self, point: RoadPoint, own: int | None) -> Aim | None:
        """On another drawn road's line, at the end of any other road, or where it is on one."""
        network, ground = self.view.document.scene.roads, np.array([point.x, point.y, point.z])
        if near := self.road_at(ground, but=own):
            return Aim(road_point(near.foot), near.heading)
        for end in building.open_ends(network):
            if end.road is None and math.dist(end.point[:2], place(ground)) < END_CATCH:
                return Aim(road_point(end.point), end.heading)
        found = lane_at(network, ground, kinds=CARRIAGEWAY)
        if found and _inside(found) and (own is None or building.drawn_road_of(network, found.lane.id) != own):
            return Aim(point, float(found.lane.line.heading(found.s)))
        return None


def place(ground: np.ndarray) -> Place:
    return float(ground[0]), float(ground[1])


def road_point(ground: np.ndarray | tuple[float, float, float]) -> RoadPoint:
    return RoadPoint(float(ground[0]), float(ground[1]), z=round(float(ground[2]), 3))


def _straightened(point: RoadPoint, draft: Draft | None) -> RoadPoint:
    if draft is None:
        return point
    *earlier, last = (complex(each.x, each.y) for each in draft.trail[-2:])
    side = complex(point.x, point.y) - last
    off = math.remainder(cmath.phase(side) - (cmath.phase(last - earlier[0]) if earlier else draft.heading), ANGLE_STEP)
    end = last + side * cmath.rect(1, -off)
    return replace(point, x=end.real, y=end.imag) if abs(off) < ANGLE_CATCH else point


def _inside(found: LanePlace) -> bool:
    return bool(abs(found.t) <= found.lane.width_at(found.s) / 2 and -1 < found.s < found.lane.length + 1)
